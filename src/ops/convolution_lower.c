// From a convolution or a deconvolution to the convolution family, and the layouts that suit it.
#include "ops/convolution.h"
#include "ops/lower.h"
#include "ops/quantisation.h"
#include "plan/convolution.h"
#include "plan/reshape.h"

static bool is_transposed(const brz_operation *op) { return op->kind == &brz_deconvolution_kind; }

// The image that the window slides over, and the one with an element for each position.
static brz_role input_role(const brz_operation *op) {
    return is_transposed(op) ? BRZ_ROLE_DST : BRZ_ROLE_SRC;
}
static brz_role output_role(const brz_operation *op) {
    return is_transposed(op) ? BRZ_ROLE_SRC : BRZ_ROLE_DST;
}

static brz_convolution_pass pass_of(const brz_operation *op) {
    const brz_role result = brz_weighted_result(op);
    return result == BRZ_ROLE_WEIGHTS ? BRZ_CONVOLUTION_BACKWARD_WEIGHTS
           : result == input_role(op) ? BRZ_CONVOLUTION_BACKWARD_DATA
                                      : BRZ_CONVOLUTION_FORWARD;
}

// The axis of a filter that a dim of the weights lies along.
static int filter_axis(const brz_operation *op, int dim) {
    const int rank = (int)brz_weighted_operand(op, BRZ_ROLE_WEIGHTS)->tensor.rank;
    const int axis = dim + !brz_convolution_settings_of(op)->has_groups_dim;
    if (axis >= BRZ_FILTER_TAPS) return BRZ_FILTER_RANK - rank + dim;
    return axis != BRZ_FILTER_GROUP && is_transposed(op) ? BRZ_FILTER_OUT + BRZ_FILTER_IN - axis
                                                         : axis;
}

// Whether the weights' first dim counts through several groups' channels.
static bool hides_groups(const brz_operation *op) {
    const brz_convolution_settings *s = brz_convolution_settings_of(op);
    return s->groups > 1 && !s->has_groups_dim;
}

// Returns false if the weights have no dim for the groups, and the layout needs one.
static bool choose_filter_layout(const brz_hw *hw, const brz_operation *op, brz_tensor *weights) {
    const int64_t groups = brz_convolution_settings_of(op)->groups;
    const int first = filter_axis(op, 0);
    brz_tensor filter = {.rank = BRZ_FILTER_RANK, .dims = {groups, 1, 1, 1, 1, 1}};
    for (int dim = 0; dim < (int)weights->rank; dim++)
        filter.dims[filter_axis(op, dim)] = weights->dims[dim];
    if (hides_groups(op)) filter.dims[first] /= groups;
    brz_convolution_filter_layout(hw, pass_of(op), &filter);
    if (hides_groups(op)) {
        const int64_t block = brz_tensor_block(&filter, first), size = filter.dims[first];
        if (size == 1) filter.strides[first] = filter.strides[BRZ_FILTER_GROUP];
        if (size % block ||
            filter.strides[BRZ_FILTER_GROUP] != size / block * filter.strides[first])
            return false;
    }
    weights->layout = BRZ_STRIDED;
    weights->block_count = filter.block_count;
    for (int dim = 0; dim < (int)weights->rank; dim++) {
        weights->strides[dim] = filter.strides[filter_axis(op, dim)];
        for (uint32_t b = 0; b < filter.block_count; b++)
            if (filter.blocks[b].dim == filter_axis(op, dim))
                weights->blocks[b] = (brz_block){dim, filter.blocks[b].size};
    }
    return true;
}

// Images are channels-last, the fastest everywhere. But a GPU's kernels for small groups need both
// images in one order.
void brz_convolution_choose_layouts(const brz_hw *hw, brz_operation *op) {
    brz_tensor *weights = &op->operands[brz_weighted_index(op, BRZ_ROLE_WEIGHTS)].tensor;
    brz_tensor *src = &op->operands[brz_weighted_index(op, BRZ_ROLE_SRC)].tensor;
    brz_tensor *dst = &op->operands[brz_weighted_index(op, BRZ_ROLE_DST)].tensor;
    int channels_last[BRZ_WINDOW_RANK] = {BRZ_BATCH};
    for (int i = 1; i < (int)src->rank; i++)
        channels_last[i] = i + 1 < (int)src->rank ? i + 1 : BRZ_CHANNEL;
    const int64_t groups = brz_convolution_settings_of(op)->groups;
    if (hw->dialect != BRZ_DIALECT_NONE &&
        brz_has_small_groups(hw, groups, src->dims[BRZ_CHANNEL] / groups,
                             dst->dims[BRZ_CHANNEL] / groups)) {
        if (src->layout != BRZ_ANY) brz_layout_like(dst, src);
        if (dst->layout != BRZ_ANY) brz_layout_like(src, dst);
    }
    if (src->layout == BRZ_ANY) brz_tensor_pack(src, channels_last);
    if (dst->layout == BRZ_ANY) brz_tensor_pack(dst, channels_last);
    if (weights->layout == BRZ_ANY && !choose_filter_layout(hw, op, weights))
        brz_tensor_pack(weights, channels_last);
}

// These give the factors too, if the tensor has any.
static brz_view lower_image(const brz_operation *op, brz_role role, brz_factors *factors) {
    const int index = brz_weighted_index(op, role), rank = (int)op->operands[index].tensor.rank;
    int axes[BRZ_WINDOW_RANK] = {BRZ_BATCH, BRZ_CHANNEL};
    for (int dim = 2; dim < rank; dim++) axes[dim] = BRZ_WINDOW_RANK - rank + dim;
    if (role == BRZ_ROLE_SRC) *factors = brz_lower_factors(op, index, axes);
    return brz_lower_view_on(op, index, axes);
}

static brz_view lower_filter(const brz_operation *op, brz_factors *factors) {
    const int index = brz_weighted_index(op, BRZ_ROLE_WEIGHTS);
    const brz_tensor *weights = &op->operands[index].tensor;
    int axes[BRZ_FILTER_RANK] = {0};
    for (int dim = 0; dim < (int)weights->rank; dim++) axes[dim] = filter_axis(op, dim);
    brz_view view = brz_lower_view_on(op, index, axes);
    *factors = brz_lower_factors(op, index, axes);
    brz_view *const views[] = {&view, &factors->scales, &factors->zero_points};
    const int64_t channels = weights->dims[0] / brz_convolution_settings_of(op)->groups;
    for (int v = 0; v < BRZ_COUNT(views) && hides_groups(op); v++)
        brz_view_split(views[v], axes[0], channels, BRZ_FILTER_GROUP);
    return view;
}

static void lower_sizes(const brz_operation *op, brz_convolution *problem) {
    const brz_convolution_settings *s = brz_convolution_settings_of(op);
    const brz_tensor *input = &brz_weighted_operand(op, input_role(op))->tensor;
    const brz_tensor *output = &brz_weighted_operand(op, output_role(op))->tensor;
    problem->images = input->dims[BRZ_BATCH];
    problem->groups = s->groups;
    problem->in_channels = input->dims[BRZ_CHANNEL] / s->groups;
    problem->out_channels = output->dims[BRZ_CHANNEL] / s->groups;
    for (int axis = 0; axis < BRZ_MAX_SPATIAL; axis++) {
        const int dim = (int)input->rank - BRZ_MAX_SPATIAL + axis, i = dim - 2;
        problem->axes[axis] =
            i < 0 ? (brz_window_axis){1, 1, 1, 1, 1, 0}
                  : (brz_window_axis){input->dims[dim],       output->dims[dim],
                                      s->window.kernel[i],    s->window.strides[i],
                                      s->window.dilations[i], s->window.pad_before[i]};
    }
}

brz_status brz_convolution_lower(const brz_operation *op, brz_plan *plan) {
    brz_convolution problem = {.pass = pass_of(op), .math = op->math};
    problem.input = lower_image(op, input_role(op), &problem.image_factors);
    problem.output = lower_image(op, output_role(op), &problem.image_factors);
    problem.filter = lower_filter(op, &problem.filter_factors);
    lower_sizes(op, &problem);
    if (problem.pass == BRZ_CONVOLUTION_BACKWARD_WEIGHTS) {
        const brz_space space = brz_convolution_filter_space(&problem);
        brz_chain_init(&problem.chain, &space, &problem.filter);
    } else {
        brz_axes axes;
        brz_weighted_lower_chain(op, &problem.chain);
        brz_axes_init(&axes, &problem.chain, NULL, NULL);
        brz_window_extend(&axes);
    }
    BRZ_TRY(brz_plan_convolution(plan, &problem));
    return brz_weighted_plan_bias_gradient(op, plan);
}
