#include "plan/channel_norm.h"

#include "cpu/reduce.h"
#include "gpu/lists.h"

static bool on_cpu(const brz_plan *plan) { return plan->device->hw.dialect == BRZ_DIALECT_NONE; }

brz_status brz_plan_norm_coefficients(brz_plan *plan, const brz_norm_coefficients *problem) {
    static const brz_impl *const cpu_list[] = {&brz_cpu_norm_coefficients, NULL};
    return brz_dispatch(plan, "norm coefficients",
                        on_cpu(plan) ? cpu_list : brz_gpu_norm_coefficients, problem);
}

brz_status brz_plan_affine(brz_plan *plan, brz_affine *problem) {
    static const brz_impl *const cpu_list[] = {&brz_cpu_affine, NULL};
    brz_axes axes;
    brz_axes_init(&axes, &problem->chain, &problem->src, &problem->gradient);
    axes.views[axes.view_count++] = &problem->mask;
    for (int c = 0; c < brz_affine_coefficients(problem); c++)
        axes.views[axes.view_count++] = &problem->coefficients[c];
    BRZ_TRY(brz_sweep_arrange(&axes, &problem->chain.views[0], &problem->swept));
    return brz_dispatch(plan, "affine", on_cpu(plan) ? cpu_list : brz_gpu_affines, problem);
}

brz_status brz_plan_norm(brz_plan *plan, const brz_norm *problem) {
    static const brz_impl *const cpu_list[] = {&brz_staged_norm, NULL};
    return brz_dispatch(plan, "channel norm", on_cpu(plan) ? cpu_list : brz_gpu_norms, problem);
}

brz_status brz_plan_channel_sums(brz_plan *plan, const brz_channel_sums *problem) {
    static const brz_impl *const cpu_list[] = {&brz_channel_sums_by_reductions, NULL};
    if (!problem->sums[0].dtype && !problem->sums[1].dtype) return BRZ_OK;
    return brz_dispatch(plan, "channel sums", on_cpu(plan) ? cpu_list : brz_gpu_channel_sums,
                        problem);
}

static brz_status reduce_field(brz_plan *plan, const brz_channel_sums *problem, int field) {
    const brz_partials *partials = &problem->partials;
    const brz_space space = {3, {problem->samples, problem->channels, partials->splits}};
    brz_view src = {.place = partials->view.place,
                    .dtype = BRZ_F32,
                    .alignment = partials->results % 4 ? 4 : 16,
                    .strides = {problem->channels, 1, partials->results}};
    src.place.offset += field * partials->splits * partials->results * (int64_t)sizeof(float);
    brz_reduce sum = {.fold = BRZ_FOLD_SUM};
    brz_chain_init(&sum.term, &space, &src);
    if (field && problem->weights.dtype)
        brz_chain_append(&sum.term, BRZ_MUL, 0, 0, &problem->weights, NULL);
    brz_chain_init(&sum.chain, &(brz_space){3, {1, problem->channels, 1}}, &problem->sums[field]);
    return brz_plan_reduce(plan, &sum);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "for each"});
}

static brz_status emit(brz_plan *plan, const void *given, const brz_config *config) {
    (void)config;
    const brz_channel_sums *problem = given;
    for (int field = 0; field < BRZ_COUNT(problem->sums); field++)
        if (problem->sums[field].dtype) BRZ_TRY(reduce_field(plan, problem, field));
    return BRZ_OK;
}

const brz_impl brz_channel_sums_by_reductions = {"reductions", choose, emit};
