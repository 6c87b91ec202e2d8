// A contraction of plain matrices on Hopper's tensor cores.
#include "gpu/generic/contraction_thin.h"
#include "gpu/nvidia/sm90/kernel.h"
#include "gpu/nvidia/sm90/offers.h"
#include "gpu/nvidia/sm90/slices.h"
#include "gpu/nvidia/sm90/zero_points.h"

enum {
    FEW_ROWS = 8,
    FEW_TERMS = 8,
    LONG_K = 16384, // up to here, splits within a cluster are enough
};

static bool widens_weights(const brz_contraction *problem) {
    const int bits = brz_dtype_bits(problem->b.dtype);
    return bits <= 8 && bits < brz_dtype_bits(brz_sm90_input_type(problem));
}

// The generic kernel would have ended by the time that an input had been repacked.
static bool is_too_small_to_repack(const brz_contraction *problem) {
    enum { SHORT_K = 32, FEW_PRODUCTS = 1 << 26 };
    brz_sm90_matrices matrices;
    return problem->k <= SHORT_K && !brz_is_present(&problem->twin) &&
           brz_space_count(&problem->chain.space) * problem->k <= FEW_PRODUCTS &&
           !(brz_sm90_map_input(problem, &problem->a, brz_axis_m(problem), &matrices) &&
             brz_sm90_map_input(problem, &problem->b, brz_axis_n(problem), &matrices));
}

// Once its ring has filled, this kernel reads long rows faster.
static bool is_better_thin(const brz_contraction *problem) {
    enum { SHORT_K = 32, FEW_PRODUCTS = 1 << 21 };
    return brz_is_thin(problem) &&
           (problem->k <= SHORT_K ||
            brz_space_count(&problem->chain.space) * problem->k <= FEW_PRODUCTS);
}

static const char *objection(const brz_contraction *problem) {
    const int step = 128 / brz_dtype_bytes(brz_sm90_input_type(problem));
    const char *why = brz_sm90_zero_points_objection(problem);
    if (why) return why;
    if (!brz_sm90_scales_cover(problem, step))
        return "scales that vary along K must each cover 128 bytes of it, and 128 columns";
    if (brz_size_m(problem) <= FEW_ROWS && widens_weights(problem))
        return "so few rows would not repay widening the weights";
    if (problem->k < FEW_TERMS && brz_size_n(problem) < FEW_TERMS)
        return "so few terms and columns would not repay padding the operands";
    if (is_too_small_to_repack(problem))
        return "so few products would not repay repacking an input";
    return NULL;
}

// Slices meet in f32, which would round integer sums.
static bool can_slice(const brz_contraction *problem) {
    return problem->chain.space.rank < BRZ_MAX_RANK && !brz_sums_integers(problem) &&
           !brz_has_factors(&problem->a_factors) && !brz_has_factors(&problem->b_factors) &&
           !brz_cuts_m(problem);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *contraction,
                   brz_choices *choices) {
    const brz_contraction *problem = contraction;
    if (!brz_sm90_can_multiply(hw, problem, choices)) return;
    const char *why = objection(problem);
    if (!tuning->impl[0] && is_better_thin(problem)) why = "dot products are faster";
    if (why) {
        brz_decline(choices, "%s", why);
        return;
    }
    const brz_sm90_work work = {.product = problem, .a_rereads = 1, .b_rereads = 1};
    brz_sm90_offer_whole(hw, tuning, &work, choices);
    if (problem->k > LONG_K && can_slice(problem))
        brz_sm90_offer_sliced(hw, tuning, &work, choices);
    for (int c = 0; c < choices->count && brz_sm90_input_type(problem) == BRZ_F8_E4M3; c++)
        brz_extend_label(&choices->configs[c], BRZ_SHORT_SUMS_LABEL);
}

static brz_status multiply(brz_plan *plan, const brz_contraction *problem,
                           const brz_config *config) {
    brz_sm90_inputs inputs = {0};
    BRZ_TRY(brz_sm90_plan_input(plan, problem, brz_axis_m(problem), &inputs.a));
    BRZ_TRY(brz_sm90_plan_input(plan, problem, brz_axis_n(problem), &inputs.b));
    BRZ_TRY(
        brz_sm90_sum_operand(plan, problem, &inputs.a.view, brz_axis_m(problem), &inputs.a_sums));
    BRZ_TRY(
        brz_sm90_sum_operand(plan, problem, &inputs.b.view, brz_axis_n(problem), &inputs.b_sums));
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

// Copies of the weights would cost more than fusing gains.
static bool map_twins(const brz_contraction *problem, brz_sm90_inputs *inputs) {
    const int n = brz_axis_n(problem);
    return brz_is_wide_float(problem->b.dtype) && problem->twin.dtype == problem->b.dtype &&
           brz_sm90_map_input(problem, &problem->b, n, &inputs->b) &&
           brz_sm90_map_input(problem, &problem->twin, n, &inputs->twin) &&
           inputs->b.transposed == inputs->twin.transposed;
}

static void choose_for_twins(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                             brz_choices *choices) {
    const brz_sm90_work work = {.product = problem, .a_rereads = 1, .b_rereads = 1};
    brz_sm90_inputs inputs;
    if (!brz_sm90_accepts(hw, problem, choices)) return;
    if (map_twins(problem, &inputs))
        brz_sm90_offer_whole(hw, tuning, &work, choices);
    else
        brz_decline(choices, "the tensor cores cannot read both weights in place, and alike");
}

static brz_status emit_twins(brz_plan *plan, const void *problem, const brz_config *config) {
    brz_sm90_inputs inputs = {0};
    map_twins(problem, &inputs);
    BRZ_TRY(brz_sm90_plan_input(plan, problem, brz_axis_m(problem), &inputs.a));
    return brz_sm90_launch(plan, problem, config, &inputs);
}

const brz_impl brz_sm90_twins = {"sm90:gated", choose_for_twins, emit_twins};
