#include "ops/spatial.h"

#include "ops/lower.h"
#include "ops/print.h"

brz_status brz_spatial_describe(brz_operation *op, const brz_tensor *src, const brz_tensor *dst,
                                const brz_tensor *diff_src, const brz_tensor *diff_dst) {
    if (!diff_dst) {
        if (diff_src) return brz_fail(BRZ_INVALID, "diff_src is given, but diff_dst is NULL");
        BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", dst, BRZ_WRITTEN));
        return brz_operation_add(op, BRZ_SRC, "src", src, BRZ_READ);
    }
    if (src || dst)
        return brz_fail(BRZ_INVALID,
                        "%s is given with diff_dst, but this backward pass has no use for it",
                        src ? "src" : "dst");
    BRZ_TRY(brz_operation_add(op, BRZ_DIFF(BRZ_SRC), "diff_src", diff_src, BRZ_WRITTEN));
    return brz_operation_add(op, BRZ_DIFF(BRZ_DST), "diff_dst", diff_dst, BRZ_READ);
}

brz_status brz_spatial_add_post_ops(brz_operation *op, brz_post_ops post_ops) {
    if (!brz_spatial_is_backward(op)) return brz_operation_add_post_ops(op, post_ops);
    if (!post_ops.count) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "there are %u post-ops, but a backward pass takes none",
                    post_ops.count);
}

bool brz_spatial_is_backward(const brz_operation *op) { return op->operands[0].slot != BRZ_DST; }

const brz_operand *brz_spatial_input(const brz_operation *op) {
    return &op->operands[brz_spatial_is_backward(op) ? BRZ_SPATIAL_WRITTEN : BRZ_SPATIAL_READ];
}

const brz_operand *brz_spatial_output(const brz_operation *op) {
    return &op->operands[brz_spatial_is_backward(op) ? BRZ_SPATIAL_READ : BRZ_SPATIAL_WRITTEN];
}

static brz_status check_rank(const brz_operand *operand, const brz_operand *model) {
    if (operand->tensor.rank == model->tensor.rank) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "%s has %u dims, but must have %u, as %s does", operand->name,
                    operand->tensor.rank, model->tensor.rank, model->name);
}

brz_status brz_spatial_check_dim(const brz_operand *operand, int dim, const brz_operand *model) {
    if (operand->tensor.dims[dim] == model->tensor.dims[dim]) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "dim %d of %s is %" PRId64 ", but must be %" PRId64 ", as in %s",
                    dim, operand->name, operand->tensor.dims[dim], model->tensor.dims[dim],
                    model->name);
}

brz_status brz_spatial_check_same_dims(const brz_operand *operand, const brz_operand *model) {
    BRZ_TRY(check_rank(operand, model));
    for (int dim = 0; dim < (int)model->tensor.rank; dim++)
        BRZ_TRY(brz_spatial_check_dim(operand, dim, model));
    return BRZ_OK;
}

brz_status brz_spatial_check(const brz_operation *op, int least_rank) {
    const brz_operand *input = brz_spatial_input(op), *output = brz_spatial_output(op);
    const int rank = (int)input->tensor.rank;
    if (rank < least_rank || rank > BRZ_WINDOW_RANK)
        return brz_fail(BRZ_INVALID,
                        "%s has %d dims, but must have %d to %d: batch, channels and spatial ones",
                        input->name, rank, least_rank, BRZ_WINDOW_RANK);
    BRZ_TRY(check_rank(output, input));
    BRZ_TRY(brz_spatial_check_dim(output, BRZ_BATCH, input));
    return brz_spatial_check_dim(output, BRZ_CHANNEL, input);
}

brz_status brz_spatial_import_window(brz_window *window, int spatial_rank, int64_t least_pad) {
    const struct {
        const char *name;
        int64_t *values, least;
        bool has_default;
    } fields[] = {{"kernel", window->kernel, 1, false},
                  {"strides", window->strides, 1, true},
                  {"dilations", window->dilations, 1, true},
                  {"pad_before", window->pad_before, least_pad, false},
                  {"pad_after", window->pad_after, -INT32_MAX, false}};
    for (int f = 0; f < BRZ_COUNT(fields); f++) {
        for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
            int64_t *value = &fields[f].values[i];
            if (i >= spatial_rank && *value)
                return brz_fail(BRZ_INVALID,
                                "window.%s[%d] is %" PRId64
                                ", but must be 0: the tensors have %d spatial dims",
                                fields[f].name, i, *value, spatial_rank);
            if (i >= spatial_rank) continue;
            if (!*value && fields[f].has_default) *value = 1;
            if (*value < fields[f].least || *value > INT32_MAX)
                return brz_fail(BRZ_INVALID,
                                "window.%s[%d] is %" PRId64 ", but must be from %" PRId64 " to %d",
                                fields[f].name, i, *value, fields[f].least, INT32_MAX);
        }
    }
    return BRZ_OK;
}

brz_status brz_spatial_check_output(const brz_window *window, int dim, const brz_operand *input,
                                    const brz_operand *output) {
    const int i = dim - 2;
    const int64_t size = input->tensor.dims[dim];
    if (size == 0) return brz_spatial_check_dim(output, dim, input);

    const int64_t padded = size + window->pad_before[i] + window->pad_after[i];
    const int64_t extent = (window->kernel[i] - 1) * window->dilations[i] + 1;
    if (padded < extent)
        return brz_fail(BRZ_INVALID,
                        "dim %d of %s is %" PRId64
                        " with its padding, but must be at least %" PRId64 ", the window's extent",
                        dim, input->name, padded, extent);
    const int64_t expected = (padded - extent) / window->strides[i] + 1;
    if (output->tensor.dims[dim] == expected) return BRZ_OK;
    return brz_fail(BRZ_INVALID,
                    "dim %d of %s is %" PRId64 ", but must be %" PRId64 ": (%" PRId64
                    " padded inputs - an extent of %" PRId64 ") / a stride of %" PRId64 " + 1",
                    dim, output->name, output->tensor.dims[dim], expected, padded, extent,
                    window->strides[i]);
}

// Unlike brz_layout_like, this keeps the blocks where sizes differ.
static void follow_layout(brz_tensor *tensor, const brz_tensor *model) {
    int order[BRZ_MAX_RANK];
    brz_tensor_order(model, order);
    tensor->block_count = model->block_count;
    for (uint32_t b = 0; b < model->block_count; b++) tensor->blocks[b] = model->blocks[b];
    brz_tensor_pack(tensor, order);
}

void brz_spatial_choose_layouts(brz_operation *op, int count) {
    const brz_tensor *model = NULL;
    for (int i = count - 1; i >= 0; i--)
        if (op->operands[i].tensor.layout != BRZ_ANY) model = &op->operands[i].tensor;
    if (!model) { // channels-last is the fastest everywhere
        brz_tensor *first = &op->operands[0].tensor;
        int order[BRZ_MAX_RANK] = {BRZ_BATCH};
        for (int i = 1; i < (int)first->rank; i++)
            order[i] = i + 1 < (int)first->rank ? i + 1 : BRZ_CHANNEL;
        brz_tensor_pack(first, order);
        model = first;
    }
    for (int i = 0; i < count; i++)
        if (op->operands[i].tensor.layout == BRZ_ANY) follow_layout(&op->operands[i].tensor, model);
}

void brz_spatial_lower(const brz_operation *op, brz_chain *chain, brz_view *read, brz_view *third) {
    brz_lower_dst(op, chain);
    brz_lower_post_ops(op, chain);
    if (read) *read = brz_lower_view_on(op, BRZ_SPATIAL_READ, NULL);
    if (third) *third = brz_lower_view_on(op, BRZ_SPATIAL_THIRD, NULL);

    brz_axes axes;
    brz_axes_init(&axes, chain, read, third);
    brz_window_extend(&axes);
}

void brz_spatial_lower_window(const brz_operation *op, brz_window_problem *problem) {
    const brz_tensor *input = &brz_spatial_input(op)->tensor;
    const brz_tensor *output = &brz_spatial_output(op)->tensor;
    problem->backward = brz_spatial_is_backward(op);
    problem->spatial_rank = (int)input->rank - 2;
    problem->has_winners = brz_operation_find(op, BRZ_WORKSPACE) != BRZ_NO_OPERAND;
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        const int dim = (int)input->rank - BRZ_MAX_SPATIAL + i;
        problem->axes[i] = (brz_window_axis){
            dim < 2 ? 1 : input->dims[dim], dim < 2 ? 1 : output->dims[dim], 1, 1, 1, 0};
    }
    brz_spatial_lower(op, &problem->chain, &problem->src,
                      problem->has_winners ? &problem->winners : NULL);
}

void brz_spatial_print_layouts(const brz_operation *op, brz_text *text) {
    const brz_tensor tensors[] = {brz_spatial_input(op)->tensor, brz_spatial_output(op)->tensor};
    brz_print_tag(text, " --tag=", &tensors[0]);
    brz_print_tag(text, " --dtag=", &tensors[1]);
    brz_print_strides(text, " --strides=", 2, tensors);
}

void brz_spatial_print_start(const brz_operation *op, brz_text *text) {
    const int64_t *dims = op->operands[0].tensor.dims;
    brz_print_post_ops(text, op);
    brz_text_printf(text, " mb%" PRId64 "ic%" PRId64, dims[BRZ_BATCH], dims[BRZ_CHANNEL]);
}

void brz_spatial_print_key(const brz_operation *op, char letter, int dim, int64_t value,
                           brz_text *text) {
    const int from_last = (int)op->operands[0].tensor.rank - 1 - dim;
    brz_text_printf(text, "%s%c%c%" PRId64, letter == 'i' ? "_" : "", letter, "whd"[from_last],
                    value);
}
