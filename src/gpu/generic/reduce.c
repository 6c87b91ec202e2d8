// Plans the reduce kernel. It has one injector, which serves the term if that has steps.
#include "plan/reduce.h"

#include "gpu/generic/reduce_rows.h"
#include "gpu/generic/sweep.h"
#include "jit/access.h"

extern const brz_source brz_source_reduce_cl;

typedef struct job {
    const brz_reduce *problem;
    brz_gpu_sweep sweep;
    bool finishes;
    brz_partials partials;
} job;

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_reduce *problem = j->problem;
    const brz_gpu_sweep *sweep = &j->sweep;
    const int states = brz_sweeps_rows(sweep->space, sweep->swept) ? 1 : sweep->width;
    const int fields = brz_fold_fields(problem->fold);
    brz_gpu_sweep_emit(plan, recipe, sweep);
    recipe->entry = "reduce";
    recipe->files[1] = &brz_source_folds_cl;
    recipe->files[2] = &brz_source_sums_cl;
    recipe->files[3] = &brz_source_reduce_cl;
    brz_define(recipe, "FOLD", problem->fold);
    brz_define(recipe, "FIELDS", fields);
    brz_define(recipe, "STATES", states);
    brz_define(recipe, "HAS_TERM", problem->term.step_count > 0);
    brz_define(recipe, "FINISHES", j->finishes);

    brz_gpu_sweep_input(recipe, sweep, "src", &problem->term.views[0]);
    if (problem->fold == BRZ_FOLD_GRADIENT) {
        brz_gpu_sweep_input(recipe, sweep, "other", &problem->other);
        brz_gpu_sweep_input(recipe, sweep, "centre", &problem->centre);
    }
    if (problem->term.step_count)
        brz_gpu_sweep_chain(plan, recipe, &problem->term, sweep->width, false);
    if (j->finishes) {
        brz_gpu_sweep_chain(plan, recipe, &problem->chain, states, true);
        return;
    }
    brz_emit_view(recipe, "partials", sweep->space, &j->partials.view);
    brz_define(recipe, "PARTIAL_WIDTH",
               brz_view_run_width(&j->partials.view, sweep->space->rank - 1, states));
    brz_pass_size(recipe, "results", j->partials.results);
    brz_reach(recipe, fields * sweep->splits * j->partials.results);
}

// A configuration with no waves is the kernel for short rows.
static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    if (brz_has_short_rows(hw, problem)) brz_offer(choices, &(brz_config){.label = "short rows"});
    brz_gpu_sweep_choose(hw, tuning, problem, choices);
}

static brz_status emit(brz_plan *plan, const void *reduce, const brz_config *config) {
    const brz_reduce *problem = reduce;
    if (!config->variant) return brz_reduce_short_rows(plan, problem);
    const int tensors = problem->term.view_count + (problem->fold == BRZ_FOLD_GRADIENT);
    const bool is_light = tensors == 1 && problem->term.step_count <= 1;
    const bool is_heavy =
        tensors > 4 || (tensors > 2 && brz_space_count(&problem->term.space) > INT32_MAX / 2);
    // A caller that takes partial results reads the source again, and finds its start in the cache.
    job j = {.problem = problem,
             .sweep = {.space = &problem->term.space,
                       .swept = problem->swept,
                       .tensors = tensors,
                       .resident = is_light   ? 4
                                   : is_heavy ? 2
                                              : 3,
                       .waves = config->variant,
                       .mirrored = problem->partials != NULL}};
    brz_gpu_sweep_fit(&j.sweep, &plan->device->hw, &problem->term.views[0]);
    j.finishes = j.sweep.splits == 1 && !problem->partials && !problem->term.step_count;
    if (!j.finishes) j.partials = brz_reduce_reserve(plan, problem, j.sweep.splits);
    BRZ_TRY(
        brz_generic_launch(plan, j.sweep.tiles * j.sweep.splits, j.sweep.threads, describe, &j));
    return j.finishes ? BRZ_OK : brz_reduce_finish(plan, problem, &j.partials);
}

const brz_impl brz_generic_reduce = {"generic", choose, emit};
