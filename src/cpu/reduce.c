// The reduce family on the CPU: a unit folds its tiles into results that stay in the L1 cache.
#include "cpu/reduce.h"

#include <stdalign.h>
#include <stdlib.h>

#include "cpu/sweep.h"
#include "cpu/workers.h"

typedef struct reduce_task {
    const brz_reduce_kernels *kernels;
    int workers;
    bool finishes;
    brz_cpu_sweep sweep;
    brz_partials partials;
    brz_reduce problem;
} reduce_task;

typedef struct reduce_run {
    const reduce_task *task;
    const brz_ref *args;
} reduce_run;

typedef struct results {
    alignas(BRZ_LINE) float first[BRZ_SWEEP_POINTS], second[BRZ_SWEEP_POINTS];
    float centre[BRZ_SWEEP_POINTS];
    float count; // of each one's terms
} results;

static brz_rows fetch_terms(const brz_tile *tile, const brz_chain *term, float *room) {
    alignas(BRZ_LINE) float operand[BRZ_TILE_FLOATS], condition[BRZ_TILE_FLOATS];
    brz_rows values = brz_tile_fetch(tile, &term->views[0], room);
    for (const brz_step *step = term->steps; step < term->steps + term->step_count; step++) {
        if (step->algorithm == BRZ_STORE) {
            brz_tile_write(tile, &term->views[step->operand], values);
            continue;
        }
        brz_step_job job = {.out = {room + BRZ_TILE_FLOATS, tile->cols},
                            .x = values,
                            .rows = tile->rows,
                            .cols = tile->cols,
                            .alpha = step->alpha,
                            .beta = step->beta};
        if (step->operand >= 0) job.y = brz_tile_fetch(tile, &term->views[step->operand], operand);
        if (step->condition >= 0)
            job.condition = brz_tile_fetch(tile, &term->views[step->condition], condition);
        tile->kernels->step(step->algorithm, &job);
        values = job.out;
    }
    return values;
}

// Moments are summed around the first tile's mean, so that a large one costs no accuracy.
static void choose_centres(const reduce_task *task, const brz_fold_job *job, results *r) {
    const int points = job->along_rows ? job->rows : job->cols;
    const float share = 1.0f / (float)(job->along_rows ? job->cols : job->rows);
    for (int i = 0; i < points; i++)
        r->centre[i] = job->terms.at[job->along_rows ? i * job->terms.pitch : i];
    task->kernels->fold[BRZ_FOLD_MOMENTS](job);
    for (int i = 0; i < points; i++) {
        r->centre[i] += r->first[i] * share;
        r->first[i] = r->second[i] = 0;
    }
}

static void fold_unit(const reduce_task *task, const brz_sweep_unit *unit, results *r) {
    const brz_reduce *problem = &task->problem;
    alignas(BRZ_LINE) float terms[2 * BRZ_TILE_FLOATS], other[BRZ_TILE_FLOATS];
    brz_fold_job job = {.along_rows = task->sweep.along_rows,
                        .first = r->first,
                        .second = r->second,
                        .centre = r->centre};
    for (int64_t index = unit->first; index < unit->end; index++) {
        const brz_tile tile = brz_cpu_sweep_tile(&task->sweep, unit, index);
        job.rows = tile.rows;
        job.cols = tile.cols;
        if (problem->fold == BRZ_FOLD_GRADIENT)
            job.other = brz_tile_fetch(&tile, &problem->other, other);
        job.terms = fetch_terms(&tile, &problem->term, terms);
        if (problem->fold == BRZ_FOLD_MOMENTS && index == unit->first)
            choose_centres(task, &job, r);
        task->kernels->fold[problem->fold](&job);
        r->count += (float)(job.along_rows ? tile.cols : tile.rows);
    }
}

// Leaves the fields of BRZ_FOLD_MOMENTS in the three arrays.
static void to_moments(results *r, int points) {
    const float count = r->count, share = 1 / count;
    for (int i = 0; i < points; i++) {
        const float excess = r->first[i] * share, squares = r->second[i] - excess * r->first[i];
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): no unit is empty
        r->first[i] = r->centre[i] + excess;
        r->second[i] = squares < 0 ? 0 : squares;
        r->centre[i] = count;
    }
}

static void run_unit(const void *context, int worker, int64_t index) {
    (void)worker;
    const reduce_run *run = context;
    const reduce_task *task = run->task;
    const brz_reduce *problem = &task->problem;
    const brz_cpu_sweep *sweep = &task->sweep;
    // A caller that takes partial results reads the source again, and finds its start in the cache.
    if (problem->partials) index = sweep->slots * sweep->splits - 1 - index;
    const brz_sweep_unit unit = brz_cpu_sweep_unit(sweep, run->args, index);

    results r;
    const float identity = brz_fold_identity(problem->fold);
    r.count = 0;
    for (int i = 0; i < unit.points; i++) r.first[i] = identity, r.second[i] = r.centre[i] = 0;
    if (problem->fold == BRZ_FOLD_GRADIENT)
        brz_tile_read(&unit.home, &problem->centre, brz_sweep_points(&unit, r.centre));
    fold_unit(task, &unit, &r);
    if (problem->fold == BRZ_FOLD_MOMENTS) to_moments(&r, unit.points);

    if (task->finishes) {
        const brz_rows values = brz_sweep_points(&unit, r.first);
        brz_tile_finish(&unit.home, &problem->chain, values, values);
        return;
    }
    float *const fields[BRZ_MAX_FIELDS] = {r.first, r.second, r.centre};
    for (int field = 0; field < brz_fold_fields(problem->fold); field++) {
        brz_view plane = task->partials.view;
        plane.place.offset +=
            (field * sweep->splits + unit.split) * task->partials.results * (int64_t)sizeof(float);
        brz_tile_write(&unit.home, &plane, brz_sweep_points(&unit, fields[field]));
    }
}

static brz_status run_reduce(const void *state, brz_stream *stream, const brz_ref *args) {
    const reduce_task *task = state;
    brz_share_units(stream->device, task->workers, task->sweep.slots * task->sweep.splits, run_unit,
                    &(reduce_run){task, args});
    return BRZ_OK;
}

// Rows that are folded where they lie need no buffer, so their tiles can be larger.
static int tile_floats(const brz_reduce *problem) {
    enum { UNBUFFERED_FLOATS = 8 * BRZ_TILE_FLOATS };
    const brz_chain *term = &problem->term;
    const brz_view *src = &term->views[0];
    const int col = term->space.rank - 1;
    const bool is_in_place = src->dtype == BRZ_F32 && !src->block_count && src->strides[col] == 1 &&
                             src->strides[col - 1] && !term->step_count;
    return is_in_place && brz_fold_fields(problem->fold) == 1 &&
                   brz_sweeps_rows(&term->space, problem->swept)
               ? UNBUFFERED_FLOATS
               : BRZ_TILE_FLOATS;
}

static brz_status emit(brz_plan *plan, const void *reduce, const brz_config *config) {
    (void)config;
    const brz_reduce *problem = reduce;
    const brz_chain *term = &problem->term;
    const brz_hw *hw = &plan->device->hw;
    reduce_task *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();
    task->kernels = BRZ_FOR_ISA(brz_reducers, hw->isa);
    task->problem = *problem;
    task->sweep =
        brz_cpu_sweep_cut(hw, &term->space, problem->swept, &term->views[0], tile_floats(problem));
    task->workers =
        brz_workers_for(hw, (double)brz_space_count(&term->space) * (1 + term->step_count) / 4);
    task->finishes = task->sweep.splits == 1 && !problem->partials;
    if (!task->finishes) task->partials = brz_reduce_reserve(plan, problem, task->sweep.splits);
    BRZ_TRY(brz_plan_add(plan, (brz_task){.run = run_reduce, .state = task}));
    return task->finishes ? BRZ_OK : brz_reduce_finish(plan, problem, &task->partials);
}

const brz_impl brz_cpu_reduce = {"cpu:reduce", brz_cpu_sweep_choose, emit};
