// A concat is a map from each input onto its slice of dst. Where dst or a post-op's tensor cannot
// be cut there, the slices are of scratch, and one more map takes that to dst.
#include <string.h>

#include "ops/elementwise.h"
#include "ops/lower.h"
#include "ops/print.h"
#include "plan/map.h"

#define FIRST_DESC_SIZE 48
enum { DST, FIRST_SRC };

static int axis_of(const brz_operation *op) { return op->settings[0]; }
static int64_t length_of(const brz_operation *op, int operand) {
    return op->operands[operand].tensor.dims[axis_of(op)];
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_concat_desc desc;
    BRZ_TRY(brz_import("the concat descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", desc.dst, BRZ_WRITTEN));
    BRZ_TRY(brz_elementwise_add_inputs(op, desc.srcs, desc.src_count, BRZ_QUANTISED));
    int axis = 0;
    BRZ_TRY(brz_elementwise_axis(op, desc.axis, &axis));
    op->settings[0] = (unsigned char)axis;
    return brz_operation_add_post_ops(op, desc.post_ops);
}

static brz_status check(const brz_operation *op) {
    const brz_tensor *dst = &op->operands[DST].tensor;
    const int axis = axis_of(op), count = brz_elementwise_input_count(op);
    int64_t total = 0;
    for (const brz_operand *src = &op->operands[FIRST_SRC]; src < &op->operands[FIRST_SRC + count];
         src++) {
        brz_tensor widened = src->tensor;
        widened.dims[axis] = dst->dims[axis];
        if (widened.rank != dst->rank || memcmp(widened.dims, dst->dims, sizeof dst->dims) != 0)
            return brz_fail(BRZ_INVALID, "%s is %s and dst %s: they may differ only in dim %d",
                            src->name, BRZ_DIMS_OF(&src->tensor), BRZ_DIMS_OF(dst), axis);
        if (__builtin_add_overflow(total, src->tensor.dims[axis], &total)) total = INT64_MAX;
    }
    if (total == dst->dims[axis]) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "dst's dim %d is %" PRId64 ", but the inputs' add up to %" PRId64,
                    axis, dst->dims[axis], total);
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    brz_layout_like(&op->operands[DST].tensor, &op->operands[FIRST_SRC].tensor);
}

// A slice starts on a whole block.
static bool can_cut(const brz_view *view, int axis, int64_t start) {
    int64_t tile = 1;
    for (int b = 0; b < view->block_count; b++)
        if (view->blocks[b].dim == axis) tile *= view->blocks[b].size;
    return start % tile == 0;
}

static bool can_cut_all(const brz_operation *op, int count) {
    brz_chain chain;
    brz_lower_dst(op, &chain);
    brz_lower_post_ops(op, &chain);
    for (int s = 0; s < chain.step_count; s++)
        if (chain.steps[s].algorithm == BRZ_DROPOUT) return false; // it numbers elements from 0
    int64_t start = 0;
    for (int i = 0; i < count; start += length_of(op, FIRST_SRC + i++))
        for (int v = 0; v < chain.view_count && length_of(op, FIRST_SRC + i); v++)
            if (!can_cut(&chain.views[v], axis_of(op), start)) return false;
    return true;
}

static void cut(brz_view *view, int axis, int64_t start) {
    const int64_t bytes = brz_view_axis_offset(view, axis, start) * brz_dtype_bytes(view->dtype);
    view->place.offset += bytes;
    while (bytes % view->alignment) view->alignment /= 2;
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    const int axis = axis_of(op), count = brz_elementwise_input_count(op);
    const bool is_direct = can_cut_all(op, count);
    const brz_space whole = brz_lower_space(op, DST);
    const brz_view target =
        is_direct ? brz_lower_view(op, DST)
                  : brz_elementwise_scratch(plan, brz_elementwise_carrier(op), &whole);
    int64_t start = 0;
    for (int src = FIRST_SRC; src < FIRST_SRC + count; start += length_of(op, src++)) {
        if (length_of(op, src) == 0) continue;
        const brz_space space = brz_lower_space(op, src);
        brz_map map = {.has_src = true, .src = brz_lower_view_on(op, src, NULL)};
        brz_chain_init(&map.chain, &space, &target);
        cut(&map.chain.views[0], axis, start);
        brz_lower_dequantise(op, src, &map.chain);
        const int first_of_post_ops = map.chain.view_count;
        if (is_direct) brz_lower_post_ops(op, &map.chain);
        for (int v = first_of_post_ops; v < map.chain.view_count; v++)
            cut(&map.chain.views[v], axis, start);
        BRZ_TRY(brz_plan_map(plan, &map));
    }
    return is_direct ? BRZ_OK : brz_elementwise_finish(op, &target, plan);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const int count = brz_elementwise_input_count(op);
    brz_elementwise_print_inputs(op, count, text);
    brz_text_printf(text, " --axis=%d", axis_of(op));
    brz_print_post_ops(text, op);
    for (int i = 0; i < count; i++)
        brz_text_printf(text, i ? ":%s" : " %s", BRZ_DIMS_OF(&op->operands[FIRST_SRC + i].tensor));
}

const brz_operation_kind brz_concat_kind = {"concat",       describe, check,
                                            choose_layouts, lower,    print};

brz_status brz_concat_create(brz_device *device, const brz_concat_desc *desc,
                             brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_CONCAT, primitive);
}
