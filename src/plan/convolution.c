#include "plan/convolution.h"

#include "core/tensor.h"
#include "cpu/kernels.h"
#include "gpu/lists.h"
#include "plan/map.h"

const int brz_channels_last[] = {BRZ_BATCH, BRZ_DEPTH, BRZ_HEIGHT, BRZ_WIDTH, BRZ_CHANNEL};
const int brz_filter_order[] = {BRZ_FILTER_GROUP,    BRZ_FILTER_OUT,      BRZ_FILTER_TAPS,
                                BRZ_FILTER_TAPS + 1, BRZ_FILTER_TAPS + 2, BRZ_FILTER_IN};

brz_space brz_convolution_input_space(const brz_convolution *p) {
    return (brz_space){BRZ_WINDOW_RANK,
                       {p->images, p->groups * p->in_channels, p->axes[0].input, p->axes[1].input,
                        p->axes[2].input}};
}

brz_space brz_convolution_filter_space(const brz_convolution *p) {
    return (brz_space){BRZ_FILTER_RANK,
                       {p->groups, p->out_channels, p->in_channels, p->axes[0].kernel,
                        p->axes[1].kernel, p->axes[2].kernel}};
}

brz_space brz_convolution_output_space(const brz_convolution *p) {
    return (brz_space){BRZ_WINDOW_RANK,
                       {p->images, p->groups * p->out_channels, p->axes[0].output,
                        p->axes[1].output, p->axes[2].output}};
}

brz_status brz_plan_convolution(brz_plan *plan, brz_convolution *problem) {
    static const brz_impl *const cpu_convolutions[] = {&brz_convolution_by_products, NULL};
    if (!brz_space_count(&problem->chain.space)) return BRZ_OK;
    const brz_space input = brz_convolution_input_space(problem);
    const brz_space output = brz_convolution_output_space(problem);
    if (!brz_space_count(&input) || !brz_space_count(&output)) {
        brz_map zeros = {.has_src = false};
        brz_chain_copy(&zeros.chain, &problem->chain);
        return brz_plan_map(plan, &zeros);
    }
    BRZ_TRY(brz_convolution_hoist_scales(plan, problem));
    plan->impl[0] = '\0'; // for the convolution's own implementation to name
    if (brz_has_factors(&problem->image_factors) || brz_has_factors(&problem->filter_factors)) {
        brz_contraction product;
        if (brz_convolution_as_contraction(problem, &product))
            return brz_plan_contraction(plan, &product);
        BRZ_TRY(brz_convolution_apply_factors(plan, problem));
        plan->impl[0] = '\0';
    }
    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    return brz_dispatch(plan, "convolution", on_cpu ? cpu_convolutions : brz_gpu_convolutions,
                        problem);
}

bool brz_has_small_groups(const brz_hw *hw, int64_t groups, int64_t in_channels,
                          int64_t out_channels) {
    const double weights = (double)in_channels * (double)out_channels;
    return groups > 1 && weights <= (hw->dialect == BRZ_DIALECT_NONE ? 8 : 16);
}

// Taps and the summed channels always make one even K. Vectors lie across small groups. Otherwise a
// GPU has K contiguous, which matrix units read in every type, and the CPU has panels of results.
void brz_convolution_filter_layout(const brz_hw *hw, brz_convolution_pass pass,
                                   brz_tensor *filter) {
    enum { GROUP = BRZ_FILTER_GROUP, D = BRZ_FILTER_TAPS, H, W };
    const bool on_cpu = hw->dialect == BRZ_DIALECT_NONE;
    const int summed = pass == BRZ_CONVOLUTION_BACKWARD_DATA ? BRZ_FILTER_OUT : BRZ_FILTER_IN;
    const int kept = BRZ_FILTER_OUT + BRZ_FILTER_IN - summed;
    const int64_t *dims = filter->dims;
    filter->block_count = 0;
    if (brz_has_small_groups(hw, dims[GROUP], dims[summed], dims[kept])) {
        brz_tensor_pack(filter, (int[]){kept, D, H, W, summed, GROUP});
    } else if (on_cpu && dims[kept] <= BRZ_PANEL / 2) {
        brz_tensor_pack(filter, (int[]){GROUP, D, H, W, summed, kept});
    } else {
        if (on_cpu) filter->blocks[filter->block_count++] = (brz_block){kept, BRZ_PANEL};
        brz_tensor_pack(filter, (int[]){GROUP, kept, D, H, W, summed});
    }
}
