#include "plan/contraction.h"

#include "core/tensor.h"
#include "cpu/cpu.h"
#include "gpu/lists.h"
#include "plan/axes.h"
#include "plan/map.h"

static void merge_batch(brz_contraction *problem, const brz_axes *axes) {
    int kept[BRZ_MAX_RANK], rank = 0;
    for (int axis = 0; axis < axes->space->rank; axis++)
        if (axes->space->dims[axis] > 1 || axis >= brz_axis_m(problem)) kept[rank++] = axis;
    brz_axes_select(axes, rank, kept);

    for (int outer = brz_axis_m(problem) - 1; outer >= 0; outer--) {
        const bool into_m = outer + 1 == brz_axis_m(problem);
        const bool b_varies = problem->b.strides[outer] || brz_view_is_blocked(&problem->b, outer);
        if (!into_m || !b_varies) brz_axes_merge(axes, outer);
    }
}

// (a b)^T = b^T a^T. A single column becomes a single row, which small-M kernels serve well.
static void make_row_major(brz_contraction *problem, const brz_axes *axes) {
    const int m = brz_axis_m(problem), n = brz_axis_n(problem);
    const brz_view *dst = &problem->chain.views[0];
    const bool by_columns = brz_view_axis_offset(dst, m, 1) < brz_view_axis_offset(dst, n, 1);
    if (brz_size_m(problem) == 1 || (brz_size_n(problem) > 1 && !by_columns)) return;

    int order[BRZ_MAX_RANK];
    for (int axis = 0; axis < m; axis++) order[axis] = axis;
    order[m] = n;
    order[n] = m;
    brz_axes_select(axes, n + 1, order);
    const brz_view a = problem->a;
    problem->a = problem->b;
    problem->b = a;
}

static brz_status plan_empty_sum(brz_plan *plan, const brz_contraction *problem) {
    brz_map map = {.has_src = false};
    brz_chain_copy(&map.chain, &problem->chain);
    return brz_plan_map(plan, &map);
}

brz_status brz_plan_contraction(brz_plan *plan, brz_contraction *problem) {
    static const brz_impl *const cpu_contractions[] = {&brz_cpu_contraction, NULL};
    if (problem->k == 0) return plan_empty_sum(plan, problem);

    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    brz_axes axes;
    brz_axes_init(&axes, &problem->chain, &problem->a, &problem->b);
    merge_batch(problem, &axes);
    if (!on_cpu) make_row_major(problem, &axes);
    return brz_dispatch(plan, "contraction", on_cpu ? cpu_contractions : brz_gpu_contractions,
                        problem);
}

// Rows start on 16 bytes; long ones on a cache line, so that a tile's row does not straddle two.
static int64_t padded_row(int64_t length, brz_dtype dtype) {
    const int bytes = brz_dtype_bytes(dtype);
    return brz_round_up(length, (length * bytes > 512 ? 128 : 16) / bytes);
}

// A map has no summed axis, so k takes the place of the axis that the operand lacks.
static brz_view with_k_as(brz_view view, int axis) {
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
        if (operand.strides[axis] || brz_view_is_blocked(&operand, axis))
            copy.strides[axis] = elements;
        else
            space.dims[axis] = 1;
        elements *= space.dims[axis];
    }
    copy.place = brz_plan_scratch(plan, elements * brz_dtype_bytes(dtype));
    *packed = copy;

    brz_map map = {.has_src = true, .src = with_k_as(operand, k_axis)};
    copy = with_k_as(copy, k_axis);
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
