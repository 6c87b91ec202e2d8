// The affine family on the CPU: a unit reads its coefficients once, and applies them tile by tile.
#include <stdalign.h>
#include <stdlib.h>

#include "cpu/reduce.h"
#include "cpu/sweep.h"
#include "cpu/workers.h"

typedef struct affine_task {
    const brz_reduce_kernels *kernels;
    int workers;
    brz_cpu_sweep sweep;
    brz_affine problem;
} affine_task;

typedef struct affine_run {
    const affine_task *task;
    const brz_ref *args;
} affine_run;

static void run_tile(const affine_task *task, const brz_tile *tile, brz_affine_job *job) {
    const brz_affine *problem = &task->problem;
    const brz_chain *chain = &problem->chain;
    alignas(BRZ_LINE) float buffers[4][BRZ_TILE_FLOATS];
    job->rows = tile->rows;
    job->cols = tile->cols;
    job->src = brz_tile_fetch(tile, &problem->src, buffers[0]);
    if (problem->gradient.dtype)
        job->gradient = brz_tile_fetch(tile, &problem->gradient, buffers[1]);
    if (problem->mask.dtype) job->mask = brz_tile_fetch(tile, &problem->mask, buffers[2]);
    const brz_rows dst = chain->step_count ? (brz_rows){0} : brz_tile_in_place(tile, chain->views);
    job->out = dst.at ? dst : (brz_rows){buffers[3], tile->cols};
    task->kernels->affine(job);
    if (!dst.at) brz_tile_finish(tile, chain, job->out, job->out);
}

static void run_unit(const void *context, int worker, int64_t index) {
    (void)worker;
    const affine_run *run = context;
    const affine_task *task = run->task;
    const brz_sweep_unit unit = brz_cpu_sweep_unit(&task->sweep, run->args, index);
    alignas(BRZ_LINE) float coefficients[BRZ_GAIN + 1][BRZ_SWEEP_POINTS];
    brz_affine_job job = {.along_rows = task->sweep.along_rows};
    for (int c = 0; c < brz_affine_coefficients(&task->problem); c++) {
        brz_tile_read(&unit.home, &task->problem.coefficients[c],
                      brz_sweep_points(&unit, coefficients[c]));
        job.coefficients[c] = coefficients[c];
    }
    for (int64_t t = unit.first; t < unit.end; t++) {
        const brz_tile tile = brz_cpu_sweep_tile(&task->sweep, &unit, t);
        run_tile(task, &tile, &job);
    }
}

static brz_status run_affine(const void *state, brz_stream *stream, const brz_ref *args) {
    const affine_task *task = state;
    brz_share_units(stream->device, task->workers, task->sweep.slots * task->sweep.splits, run_unit,
                    &(affine_run){task, args});
    return BRZ_OK;
}

static brz_status emit(brz_plan *plan, const void *affine, const brz_config *config) {
    (void)config;
    const brz_affine *problem = affine;
    const brz_chain *chain = &problem->chain;
    const brz_hw *hw = &plan->device->hw;
    affine_task *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();
    task->kernels = BRZ_FOR_ISA(brz_reducers, hw->isa);
    task->problem = *problem;
    task->sweep =
        brz_cpu_sweep_cut(hw, &chain->space, problem->swept, &chain->views[0], BRZ_TILE_FLOATS);
    task->workers =
        brz_workers_for(hw, (double)brz_space_count(&chain->space) * (1 + chain->step_count) / 4);
    return brz_plan_add(plan, (brz_task){.run = run_affine, .state = task});
}

const brz_impl brz_cpu_affine = {"cpu:affine", brz_cpu_sweep_choose, emit};
