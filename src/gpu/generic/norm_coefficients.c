// Plans the kernel that turns a channel norm's partial results into coefficients.
#include "gpu/generic/sweep.h"
#include "jit/access.h"
#include "plan/channel_norm.h"

extern const brz_source brz_source_norm_coefficients_cl;

enum { ITEMS_PER_THREAD = 4 };

typedef struct job {
    const brz_norm_coefficients *problem;
    int depth;
} job;

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "coefficients"});
}

static void emit_optional(brz_recipe *recipe, const brz_space *space, const char *flag,
                          const char *name, const brz_view *view, bool stores) {
    brz_define(recipe, flag, view->dtype != 0);
    if (!view->dtype) return;
    brz_emit_view(recipe, name, space, view);
    (stores ? brz_emit_store : brz_emit_load)(recipe, name, space, view, 1);
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_norm_coefficients *p = j->problem;
    const brz_fold fold = p->backward ? BRZ_FOLD_GRADIENT : BRZ_FOLD_MOMENTS;
    const brz_space channels = {2, {p->samples, p->groups * p->group_size}};
    const brz_space statistics = {2, {p->samples, p->groups}};
    recipe->entry = "norm_coefficients";
    recipe->files[0] = &brz_source_folds_cl;
    recipe->files[1] = &brz_source_norm_coefficients_cl;
    brz_gpu_start_early(plan, recipe);
    brz_emit_space(recipe, &channels);
    brz_define(recipe, "FOLD", fold);
    brz_define(recipe, "FIELDS", brz_fold_fields(fold));
    brz_define(recipe, "STATES", 1);
    brz_define(recipe, "BACKWARD", p->backward);
    brz_define(recipe, "HAS_PARTIALS", p->partials.splits > 0);
    brz_define(recipe, "HAS_STATISTICS", p->mean.dtype != 0);
    brz_define(recipe, "WRITES_SUMS", p->diff_scale.dtype || p->diff_shift.dtype);

    brz_pass_size(recipe, "depth", j->depth);
    brz_pass_size(recipe, "statistics", brz_space_count(&statistics));
    brz_pass_size(recipe, "groups", p->groups);
    brz_pass_size(recipe, "group_size", p->group_size);
    brz_pass_size(recipe, "splits", p->partials.splits);
    brz_pass_size(recipe, "results", p->partials.results);
    brz_pass_size(recipe, "pitch", p->pitch);
    brz_pass_float(recipe, "epsilon", p->epsilon);
    brz_pass_float(recipe, "share", (float)(1 / (double)p->terms));
    brz_pass_view(recipe, "partials", &p->partials.view);
    brz_pass_view(recipe, "result", &(brz_view){.place = p->result, .dtype = BRZ_F32});
    brz_reach(recipe,
              brz_greater(BRZ_MAX_FIELDS * p->partials.splits, BRZ_COEFFICIENTS) * p->pitch);

    if (p->mean.dtype) {
        brz_emit_view(recipe, "mean", &statistics, &p->mean);
        brz_emit_view(recipe, "variance", &statistics, &p->variance);
    }
    emit_optional(recipe, &channels, "HAS_SCALE", "scale", &p->scale, false);
    emit_optional(recipe, &channels, "HAS_SHIFT", "shift", &p->shift, false);
    emit_optional(recipe, &channels, "HAS_DIFF_SCALE", "diff_scale", &p->diff_scale, true);
    emit_optional(recipe, &channels, "HAS_DIFF_SHIFT", "diff_shift", &p->diff_shift, true);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const brz_norm_coefficients *p = problem;
    const int threads = brz_gpu_sweep_threads(&plan->device->hw);
    const int64_t wanted = p->group_size * brz_greater(p->partials.splits / ITEMS_PER_THREAD, 1);
    job j = {p, 1};
    while (j.depth < wanted && j.depth < threads) j.depth *= 2;
    const int64_t groups = brz_ceil_div(p->samples * p->groups, threads / j.depth);
    return brz_generic_launch(plan, groups, threads, describe, &j);
}

const brz_impl brz_generic_norm_coefficients = {"generic", choose, emit};
