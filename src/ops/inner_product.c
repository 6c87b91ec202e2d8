// Inner product, as a contraction. An image's channels and spatial dims are its features, and make
// one axis in the order in which the weights hold them.
#include "ops/lower.h"
#include "ops/quantisation.h"
#include "ops/spatial.h"
#include "ops/weighted.h"
#include "plan/contraction.h"
#include "plan/reshape.h"

#define FIRST_DESC_SIZE 96

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_inner_product_desc desc;
    BRZ_TRY(brz_import("the inner product descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    BRZ_TRY(brz_weighted_describe(op, BRZ_WEIGHTED_DESC(desc)));
    return brz_spatial_add_post_ops(op, desc.post_ops);
}

static brz_status check(const brz_operation *op) {
    const brz_operand *src = brz_weighted_operand(op, BRZ_ROLE_SRC);
    const brz_operand *weights = brz_weighted_operand(op, BRZ_ROLE_WEIGHTS);
    const brz_operand *dst = brz_weighted_operand(op, BRZ_ROLE_DST);
    const uint32_t rank = src->tensor.rank;
    if (rank < 2 || rank > BRZ_WINDOW_RANK)
        return brz_fail(BRZ_INVALID,
                        "%s has %u dims, but must have 2 to 5: batch, channels and spatial ones",
                        src->name, rank);
    if (weights->tensor.rank != rank)
        return brz_fail(BRZ_INVALID, "%s has %u dims, but must have %u, as %s does", weights->name,
                        weights->tensor.rank, rank, src->name);
    if (dst->tensor.rank != 2)
        return brz_fail(BRZ_INVALID, "%s has %u dims, but must have 2: batch and channels",
                        dst->name, dst->tensor.rank);
    BRZ_TRY(brz_weighted_expect(weights, 0, dst->tensor.dims[BRZ_CHANNEL], "the channels of", dst));
    for (int dim = 1; dim < (int)rank; dim++) BRZ_TRY(brz_spatial_check_dim(weights, dim, src));
    return brz_weighted_check(op);
}

// Dim 0, then the features from the outermost in memory. BRZ_ANY is channels-last.
static void feature_order(const brz_tensor *model, int *order) {
    const int rank = (int)model->rank;
    int by_stride[BRZ_MAX_RANK];
    brz_tensor_order(model, by_stride);
    order[0] = 0;
    for (int i = 0, count = 1; i < rank; i++) {
        const int dim = model->layout != BRZ_ANY ? by_stride[i] : (i + 2) % rank;
        if (dim) order[count++] = dim;
    }
}

// Matmul's layout, for weights that a pass reads: K is the features, or else the output channels.
static void choose_weights_layout(const brz_hw *hw, bool sums_features, const int *order,
                                  brz_tensor *weights) {
    const int last = (int)weights->rank - 1, features = !sums_features, channels = sums_features;
    brz_tensor matrix = {.dtype = weights->dtype, .rank = 2, .dims = {1, 1}};
    for (int dim = 0; dim <= last; dim++)
        matrix.dims[dim ? features : channels] *= weights->dims[dim];
    brz_contraction_weights_layout(hw, &matrix);
    const int64_t block = brz_tensor_block(&matrix, features),
                  innermost = weights->dims[order[last]];
    if (last > 1 && innermost % block) { // its blocks would straddle the features' dims
        brz_tensor_pack(weights, order);
        return;
    }
    weights->layout = BRZ_STRIDED;
    weights->block_count = matrix.block_count;
    for (uint32_t b = 0; b < matrix.block_count; b++)
        weights->blocks[b] =
            (brz_block){matrix.blocks[b].dim == features ? order[last] : 0, matrix.blocks[b].size};
    weights->strides[0] = matrix.strides[channels];
    int64_t stride = matrix.strides[features];
    for (int i = last; i > 0; i--) {
        weights->strides[order[i]] = stride;
        stride *= i == last ? innermost / block : weights->dims[order[i]];
    }
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    brz_tensor *src = &op->operands[brz_weighted_index(op, BRZ_ROLE_SRC)].tensor;
    brz_tensor *weights = &op->operands[brz_weighted_index(op, BRZ_ROLE_WEIGHTS)].tensor;
    brz_tensor *dst = &op->operands[brz_weighted_index(op, BRZ_ROLE_DST)].tensor;
    const brz_role result = brz_weighted_result(op);
    int order[BRZ_WINDOW_RANK] = {0};
    feature_order(weights->layout != BRZ_ANY ? weights : src, order);
    if (src->layout == BRZ_ANY) brz_tensor_pack(src, order);
    if (dst->layout == BRZ_ANY) brz_tensor_pack(dst, NULL);
    if (weights->layout != BRZ_ANY) return;
    if (result == BRZ_ROLE_WEIGHTS)
        brz_tensor_pack(weights, order);
    else
        choose_weights_layout(hw, result == BRZ_ROLE_DST, order, weights);
}

// Puts dim 0 on the axis `first`, and the others, in `order`, on `rest`.
static bool flatten(brz_view *view, const brz_space *space, const int *order, int first, int rest) {
    brz_join joins[] = {{first, 1, {0}, false}, {rest, space->rank - 1, {0}, false}};
    for (int i = 1; i < space->rank; i++) joins[1].from[i - 1] = space->rank > 2 ? order[i] : 1;
    return brz_view_join(view, space, 2, joins);
}

// Flattens a view that is read, through a copy if its features are not one axis.
static brz_status make_flat(brz_plan *plan, brz_space space, const int *order, int first, int rest,
                            brz_view *view) {
    if (!brz_is_present(view) || flatten(view, &space, order, first, rest) ||
        !brz_space_count(&space))
        return BRZ_OK;
    const bool broadcasts = !view->strides[0] && !brz_view_is_blocked(view, 0);
    if (broadcasts) space.dims[0] = 1;
    BRZ_TRY(brz_plan_repack(plan, &space, order, view));
    if (broadcasts) view->strides[0] = 0;
    flatten(view, &space, order, first, rest);
    plan->impl[0] = '\0'; // for the contraction to name
    return BRZ_OK;
}

static brz_status lower_operand(const brz_operation *op, brz_plan *plan, brz_role role,
                                const int *order, int first, int rest, brz_view *view,
                                brz_factors *factors) {
    const int index = brz_weighted_index(op, role);
    const brz_space space = brz_lower_space(op, index);
    *view = brz_lower_view_on(op, index, NULL);
    *factors = brz_lower_factors(op, index, (int[]){0, 1, 2, 3, 4});
    BRZ_TRY(make_flat(plan, space, order, first, rest, &factors->scales));
    BRZ_TRY(make_flat(plan, space, order, first, rest, &factors->zero_points));
    return make_flat(plan, space, order, first, rest, view);
}

static int64_t count_features(const brz_operation *op) {
    brz_space image = brz_lower_space(op, brz_weighted_index(op, BRZ_ROLE_SRC));
    image.dims[BRZ_BATCH] = 1;
    return brz_space_count(&image);
}

enum { M, N, K = BRZ_AXIS_K };

static brz_status lower_forward(const brz_operation *op, brz_plan *plan, const int *order) {
    brz_contraction product = {.k = count_features(op), .math = op->math};
    BRZ_TRY(lower_operand(op, plan, BRZ_ROLE_SRC, order, M, K, &product.a, &product.a_factors));
    BRZ_TRY(lower_operand(op, plan, BRZ_ROLE_WEIGHTS, order, N, K, &product.b, &product.b_factors));
    brz_weighted_lower_chain(op, &product.chain);
    return brz_plan_contraction(plan, &product);
}

// Either gradient is diff_dst, or its transpose, times the other tensor with features. One whose
// features are not one axis passes through scratch.
static brz_status lower_backward(const brz_operation *op, brz_plan *plan, const int *order) {
    const bool of_src = brz_weighted_result(op) == BRZ_ROLE_SRC;
    const brz_space space = brz_lower_space(op, 0);
    if (!brz_space_count(&space)) return BRZ_OK;
    brz_contraction product = {.k = brz_weighted_operand(op, BRZ_ROLE_DST)->tensor.dims[of_src],
                               .math = op->math};
    BRZ_TRY(lower_operand(op, plan, BRZ_ROLE_DST, order, of_src ? M : K, of_src ? K : M, &product.a,
                          &product.a_factors));
    BRZ_TRY(lower_operand(op, plan, of_src ? BRZ_ROLE_WEIGHTS : BRZ_ROLE_SRC, order, K, N,
                          &product.b, &product.b_factors));

    const brz_view result = brz_lower_view_on(op, 0, NULL);
    brz_view staged = result, flat = result;
    const bool is_staged = !flatten(&flat, &space, order, M, N);
    if (is_staged) {
        flat = staged = brz_plan_dense(plan, result.dtype, &space, order);
        flatten(&flat, &space, order, M, N);
    }
    brz_chain_init(&product.chain, &(brz_space){2, {space.dims[0], count_features(op)}}, &flat);
    BRZ_TRY(brz_plan_contraction(plan, &product));
    return is_staged ? brz_plan_copy(plan, &space, &staged, &result) : BRZ_OK;
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    int order[BRZ_WINDOW_RANK] = {0};
    feature_order(&brz_weighted_operand(op, BRZ_ROLE_WEIGHTS)->tensor, order);
    if (brz_weighted_result(op) == BRZ_ROLE_DST) return lower_forward(op, plan, order);
    BRZ_TRY(lower_backward(op, plan, order));
    return brz_weighted_plan_bias_gradient(op, plan);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const brz_tensor *src = &brz_weighted_operand(op, BRZ_ROLE_SRC)->tensor;
    brz_weighted_print(op, text);
    for (int dim = 2; dim < (int)src->rank; dim++)
        brz_text_printf(text, "i%c%" PRId64, "whd"[(int)src->rank - 1 - dim], src -> dims[dim]);
}

const brz_operation_kind brz_inner_product_kind = {.name = "ip",
                                                   .describe = describe,
                                                   .check = check,
                                                   .choose_layouts = choose_layouts,
                                                   .lower = lower,
                                                   .print = print};

brz_status brz_inner_product_create(brz_device *device, const brz_inner_product_desc *desc,
                                    brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_INNER_PRODUCT, primitive);
}
