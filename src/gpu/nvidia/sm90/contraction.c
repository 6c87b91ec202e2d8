// A contraction of plain matrices on Hopper's tensor cores.
#include "gpu/nvidia/sm90/cost.h"
#include "gpu/nvidia/sm90/kernel.h"
#include "gpu/nvidia/sm90/slices.h"

enum {
    FEW_ROWS = 8,
    LONG_K = 16384, // up to here, splits within a cluster are enough
};

static bool widens_weights(const brz_contraction *problem) {
    const int bits = brz_dtype_bits(problem->b.dtype);
    return bits <= 8 && bits < brz_dtype_bits(brz_sm90_input_type(problem));
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *contraction,
                   brz_choices *choices) {
    const brz_sm90_work work = {.product = contraction, .a_rereads = 1, .b_rereads = 1};
    if (!brz_sm90_accepts(hw, work.product, choices)) return;
    if (brz_size_m(work.product) <= FEW_ROWS && widens_weights(work.product)) {
        brz_decline(choices, "so few rows would not repay widening the weights");
        return;
    }
    brz_sm90_offer_whole(hw, tuning, &work, choices);
    // Slices meet in f32, which would round integer sums.
    if (work.product->k > LONG_K && work.product->chain.space.rank < BRZ_MAX_RANK &&
        !brz_sums_integers(work.product))
        brz_sm90_offer_sliced(hw, tuning, &work, choices);
}

static brz_status multiply(brz_plan *plan, const brz_contraction *problem,
                           const brz_config *config) {
    brz_sm90_inputs inputs = {0};
    BRZ_TRY(brz_sm90_plan_input(plan, problem, brz_axis_m(problem), &inputs.a));
    BRZ_TRY(brz_sm90_plan_input(plan, problem, brz_axis_n(problem), &inputs.b));
    return brz_sm90_launch(plan, problem, config, &inputs);
}

static brz_status emit(brz_plan *plan, const void *contraction, const brz_config *config) {
    const brz_contraction *problem = contraction;
    if (!config->slices) return multiply(plan, problem, config);
    brz_contraction sliced;
    const brz_view partials = brz_sm90_slice(plan, problem, config->slices, &sliced);
    BRZ_TRY(multiply(plan, &sliced, config));
    return brz_sm90_add_slices(plan, &partials, config->slices, &problem->chain);
}

const brz_impl brz_sm90_contraction = {"sm90", choose, emit};
