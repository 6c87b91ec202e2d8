#include "plan/contraction.h"

#include <string.h>

#include "core/tensor.h"
#include "cpu/cpu.h"
#include "gpu/lists.h"
#include "plan/axes.h"
#include "plan/map.h"

void brz_contraction_copy_operands(brz_contraction *to, const brz_contraction *from) {
    memcpy(to, from, offsetof(brz_contraction, chain));
}

static bool stays_whole(const brz_view *operand, const brz_factors *factors) {
    return brz_dtype_is_integer(operand->dtype) && !brz_is_present(&factors->scales) &&
           (!brz_is_present(&factors->zero_points) ||
            brz_dtype_is_integer(factors->zero_points.dtype));
}

bool brz_sums_integers(const brz_contraction *problem) {
    return problem->k && !problem->ends_cut_k && stays_whole(&problem->a, &problem->a_factors) &&
           stays_whole(&problem->b, &problem->b_factors);
}

static bool varies_along(const brz_view *view, int axis) {
    return view->strides[axis] || brz_view_is_blocked(view, axis);
}

int64_t brz_group_along_k(const brz_view *factor) {
    for (int b = 0; b < factor->block_count && factor->grouped; b++)
        if (factor->blocks[b].dim == BRZ_AXIS_K) return factor->blocks[b].size;
    return varies_along(factor, BRZ_AXIS_K);
}

int brz_factors_depth(const brz_contraction *problem, int limit) {
    const brz_factors *a = &problem->a_factors, *b = &problem->b_factors;
    const int64_t sizes = limit | brz_group_along_k(&a->scales) | brz_group_along_k(&b->scales) |
                          brz_group_along_k(&a->zero_points) | brz_group_along_k(&b->zero_points);
    return (int)(sizes & -sizes);
}

static void hoist(brz_chain *chain, brz_view *scales) {
    if (!brz_is_present(scales) || brz_group_along_k(scales)) return;
    brz_chain_append(chain, BRZ_MUL, 0, 0, scales, NULL);
    const brz_step step = chain->steps[chain->step_count - 1];
    memmove(chain->steps + 1, chain->steps, (size_t)(chain->step_count - 1) * sizeof step);
    chain->steps[0] = step;
    *scales = (brz_view){0};
}

void brz_contraction_hoist_scales(brz_contraction *problem) {
    hoist(&problem->chain, &problem->b_factors.scales);
    hoist(&problem->chain, &problem->a_factors.scales);
}

static void list_views(brz_contraction *problem, brz_axes *axes) {
    brz_view *const optional[] = {&problem->a_factors.scales, &problem->a_factors.zero_points,
                                  &problem->b_factors.scales, &problem->b_factors.zero_points,
                                  &problem->twin};
    brz_axes_init(axes, &problem->chain, &problem->a, &problem->b);
    for (int i = 0; i < BRZ_COUNT(optional); i++)
        if (brz_is_present(optional[i])) axes->views[axes->view_count++] = optional[i];
}

static void merge_batch(brz_contraction *problem) {
    brz_axes axes;
    list_views(problem, &axes);
    int kept[BRZ_MAX_RANK], rank = 0;
    for (int axis = 0; axis < axes.space->rank; axis++)
        if (axes.space->dims[axis] > 1 || axis >= brz_axis_m(problem)) kept[rank++] = axis;
    brz_axes_select(&axes, rank, kept);

    for (int outer = brz_axis_m(problem) - 1; outer >= 0; outer--) {
        const bool into_m = outer + 1 == brz_axis_m(problem);
        const bool b_varies = varies_along(&problem->b, outer) ||
                              varies_along(&problem->b_factors.scales, outer) ||
                              varies_along(&problem->b_factors.zero_points, outer);
        if (!into_m || !b_varies) brz_axes_merge(&axes, outer);
    }
}

void brz_contraction_transpose(brz_contraction *problem) {
    const int m = brz_axis_m(problem), n = brz_axis_n(problem);
    int order[BRZ_MAX_RANK];
    for (int axis = 0; axis <= n; axis++) order[axis] = axis < m ? axis : m + n - axis;
    brz_axes axes;
    list_views(problem, &axes);
    brz_axes_select(&axes, n + 1, order);
    const brz_view a = problem->a;
    const brz_factors a_factors = problem->a_factors;
    problem->a = problem->b;
    problem->a_factors = problem->b_factors;
    problem->b = a;
    problem->b_factors = a_factors;
}

// A single column becomes a single row, which small-M kernels serve well.
static void make_row_major(brz_contraction *problem) {
    const brz_view *dst = &problem->chain.views[0];
    const bool by_columns = brz_view_axis_offset(dst, brz_axis_m(problem), 1) <
                            brz_view_axis_offset(dst, brz_axis_n(problem), 1);
    if (brz_size_m(problem) > 1 && (brz_size_n(problem) == 1 || by_columns))
        brz_contraction_transpose(problem);
}

static brz_status plan_empty_sum(brz_plan *plan, const brz_contraction *problem) {
    brz_map map = {.has_src = false};
    brz_chain_copy(&map.chain, &problem->chain);
    return brz_plan_map(plan, &map);
}

static brz_status plan_twins(brz_plan *plan, brz_contraction *problem) {
    if (plan->device->hw.dialect == BRZ_DIALECT_NONE || plan->in_f64 || !problem->k ||
        brz_has_factors(&problem->a_factors) || brz_has_factors(&problem->b_factors) ||
        brz_has_factors(&problem->twin_factors))
        return brz_plan_twins_apart(plan, problem);
    merge_batch(problem);
    return brz_dispatch(plan, "gated product", brz_gpu_gated_products, problem);
}

brz_status brz_plan_contraction(brz_plan *plan, brz_contraction *problem) {
    static const brz_impl *const cpu_contractions[] = {&brz_cpu_contraction, NULL};
    if (brz_is_present(&problem->twin)) return plan_twins(plan, problem);
    if (problem->k == 0 && !brz_cuts_m(problem)) return plan_empty_sum(plan, problem);

    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    if (problem->k == 0) problem->a_factors = problem->b_factors = (brz_factors){0};
    brz_contraction_hoist_scales(problem);
    if (!brz_is_present(&problem->ends)) {
        merge_batch(problem);
        if (!on_cpu) make_row_major(problem);
    }
    return brz_dispatch(plan, "contraction", on_cpu ? cpu_contractions : brz_gpu_contractions,
                        problem);
}

// Rows start on 16 bytes; long ones on a cache line, so that a tile's row does not straddle two.
static int64_t padded_row(int64_t length, brz_dtype dtype) {
    const int bits = brz_dtype_bits(dtype);
    return brz_round_up(length, (length * bits / 8 > 512 ? 128 : 16) * 8 / bits);
}

brz_view brz_with_k_as(brz_view view, int axis) {
    view.strides[axis] = view.strides[BRZ_AXIS_K];
    view.strides[BRZ_AXIS_K] = 0;
    for (int b = 0; b < view.block_count; b++)
        if (view.blocks[b].dim == BRZ_AXIS_K) view.blocks[b].dim = axis;
    return view;
}

brz_status brz_contraction_repack(brz_plan *plan, const brz_contraction *problem, int outer_axis,
                                  int inner_axis, brz_dtype dtype, brz_view *packed) {
    const int m = brz_axis_m(problem), n = brz_axis_n(problem);
    const int k_axis = outer_axis == m ? n : m;
    const brz_view operand = outer_axis == m ? problem->a : problem->b;
    brz_space space = problem->chain.space;
    space.dims[k_axis] = problem->k;

    const bool k_inside = inner_axis == BRZ_AXIS_K;
    const int64_t row_length = space.dims[k_inside ? k_axis : outer_axis];
    const int64_t row_count = space.dims[k_inside ? outer_axis : k_axis];
    const int64_t pitch = padded_row(row_length, dtype);
    brz_view copy = {.dtype = dtype, .alignment = 16};
    copy.strides[inner_axis] = 1;
    copy.strides[k_inside ? outer_axis : BRZ_AXIS_K] = pitch;
    int64_t elements = row_count * pitch;
    for (int axis = m - 1; axis >= 0; axis--) {
        if (varies_along(&operand, axis))
            copy.strides[axis] = elements;
        else
            space.dims[axis] = 1;
        elements *= space.dims[axis];
    }
    copy.place = brz_plan_scratch(plan, elements * brz_dtype_bytes(dtype));
    *packed = copy;

    brz_map map = {.has_src = true, .src = brz_with_k_as(operand, k_axis), .pads_rows = true};
    copy = brz_with_k_as(copy, k_axis);
    brz_chain_init(&map.chain, &space, &copy);
    return brz_plan_map(plan, &map);
}

void brz_contraction_weights_layout(const brz_hw *hw, brz_tensor *weights) {
    if (hw->dialect == BRZ_DIALECT_NONE) {
        brz_cpu_weights_layout(hw, weights);
        return;
    }
    // N x K with aligned rows, which matrix units read in every type.
    const int k = (int)weights->rank - 2, n = k + 1;
    int order[BRZ_MAX_RANK];
    for (int dim = 0; dim < k; dim++) order[dim] = dim;
    order[k] = n;
    order[n] = k;
    const int64_t depth = weights->dims[k];
    weights->dims[k] = padded_row(depth, weights->dtype);
    brz_tensor_pack(weights, order);
    weights->dims[k] = depth;
}
