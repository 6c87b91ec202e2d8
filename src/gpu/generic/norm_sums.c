// Plans the kernel that finishes a channel norm's diff_shift and diff_scale together.
#include "gpu/generic/sweep.h"
#include "jit/access.h"
#include "plan/channel_norm.h"

extern const brz_source brz_source_norm_sums_cl;

enum {
    SECTOR_FLOATS = 8,
    MOST_STEPS = 64, // with more rows than this for each thread, reductions spread out better
};

static int across_of(const brz_hw *hw) {
    return (int)brz_lesser(SECTOR_FLOATS, brz_gpu_sweep_threads(hw));
}

static int64_t rows_of(const brz_channel_sums *p) { return p->samples * p->partials.splits; }

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    const bool is_forced = tuning->impl[0];
    if (!is_forced && rows_of(problem) > MOST_STEPS * brz_gpu_sweep_threads(hw) / across_of(hw))
        brz_decline(choices, "each channel has %" PRId64 " partial sums", rows_of(problem));
    else
        brz_offer(choices, &(brz_config){.label = "sums"});
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    static const char *const names[] = {"diff_shift", "diff_scale"};
    static const char *const flags[] = {"HAS_DIFF_SHIFT", "HAS_DIFF_SCALE"};
    const brz_channel_sums *p = context;
    const brz_space space = {2, {p->samples, p->channels}};
    recipe->entry = "norm_sums";
    recipe->files[0] = &brz_source_folds_cl;
    recipe->files[1] = &brz_source_norm_sums_cl;
    brz_gpu_start_early(plan, recipe);
    brz_emit_space(recipe, &space);
    brz_define(recipe, "FOLD", BRZ_FOLD_GRADIENT);
    brz_define(recipe, "FIELDS", 2);
    brz_define(recipe, "STATES", 1);
    brz_define(recipe, "ACROSS", across_of(&plan->device->hw));
    brz_define(recipe, "HAS_WEIGHTS", p->weights.dtype != 0);
    brz_pass_size(recipe, "rows", rows_of(p));
    brz_pass_view(recipe, "partials", &p->partials.view);
    brz_reach(recipe, 2 * rows_of(p) * p->channels);
    if (p->weights.dtype) brz_emit_view(recipe, "weights", &space, &p->weights);
    for (int field = 0; field < BRZ_COUNT(p->sums); field++) {
        brz_define(recipe, flags[field], p->sums[field].dtype != 0);
        if (!p->sums[field].dtype) continue;
        brz_emit_view(recipe, names[field], &space, &p->sums[field]);
        brz_emit_store(recipe, names[field], &space, &p->sums[field], 1);
    }
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const brz_hw *hw = &plan->device->hw;
    const int64_t channels = ((const brz_channel_sums *)problem)->channels;
    return brz_generic_launch(plan, brz_ceil_div(channels, across_of(hw)),
                              brz_gpu_sweep_threads(hw), describe, problem);
}

const brz_impl brz_generic_channel_sums = {"generic", choose, emit};
