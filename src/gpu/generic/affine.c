// Plans the affine kernel.
#include "gpu/generic/sweep.h"
#include "plan/channel_norm.h"

extern const brz_source brz_source_affine_cl;

typedef struct job {
    const brz_affine *problem;
    brz_gpu_sweep sweep;
} job;

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    static const char *const names[] = {"centre", "slope", "intercept", "gain"};
    const brz_affine *problem = ((const job *)context)->problem;
    const brz_gpu_sweep *sweep = &((const job *)context)->sweep;
    brz_gpu_sweep_emit(plan, recipe, sweep);
    recipe->entry = "affine";
    recipe->files[1] = &brz_source_affine_cl;
    brz_define(recipe, "TENSORS", sweep->tensors);
    brz_gpu_sweep_input(recipe, sweep, "src", &problem->src);
    if (problem->gradient.dtype) brz_gpu_sweep_input(recipe, sweep, "gradient", &problem->gradient);
    if (problem->mask.dtype) brz_gpu_sweep_input(recipe, sweep, "mask", &problem->mask);
    for (int c = 0; c < brz_affine_coefficients(problem); c++)
        brz_gpu_sweep_input(recipe, sweep, names[c], &problem->coefficients[c]);
    brz_gpu_sweep_chain(plan, recipe, &problem->chain, sweep->width, true);
}

static brz_status emit(brz_plan *plan, const void *affine, const brz_config *config) {
    const brz_affine *problem = affine;
    const bool is_light = problem->chain.view_count == 1 && problem->chain.step_count <= 2;
    job j = {problem,
             {.space = &problem->chain.space,
              .swept = problem->swept,
              .tensors = 1 + !!problem->gradient.dtype + !!problem->mask.dtype,
              .resident = is_light ? 3 : 2,
              .waves = config->variant}};
    brz_gpu_sweep_fit(&j.sweep, &plan->device->hw, &problem->chain.views[0]);
    return brz_generic_launch(plan, j.sweep.tiles * j.sweep.splits, j.sweep.threads, describe, &j);
}

const brz_impl brz_generic_affine = {"generic", brz_gpu_sweep_choose, emit};
