// A sum is a map of the first input with a step for each other. If they are too many for one
// chain, earlier maps leave their sum in f32 scratch. Only the last writes dst, so dst may be any
// input's memory.
#include <string.h>

#include "ops/elementwise.h"
#include "ops/lower.h"
#include "ops/print.h"
#include "ops/unary.h"
#include "plan/map.h"

#define FIRST_DESC_SIZE 56
enum { DST, FIRST_SRC };

_Static_assert(BRZ_MAX_INPUTS * sizeof(float) <= sizeof((brz_operation *)0)->settings,
               "the settings are the factors");

static float factor(const brz_operation *op, int input) {
    float value;
    memcpy(&value, op->settings + (size_t)input * sizeof value, sizeof value);
    return value;
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_sum_desc desc;
    BRZ_TRY(brz_import("the sum descriptor", &desc, sizeof desc, theirs, *(const uint32_t *)theirs,
                       FIRST_DESC_SIZE));
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", desc.dst, BRZ_WRITTEN));
    BRZ_TRY(brz_elementwise_add_inputs(op, desc.srcs, desc.src_count, BRZ_READ));
    for (size_t i = 0; i < desc.src_count; i++) {
        const float value = desc.factors ? desc.factors[i] : 1;
        memcpy(op->settings + i * sizeof value, &value, sizeof value);
    }
    return brz_operation_add_post_ops(op, desc.post_ops);
}

static brz_status check(const brz_operation *op) {
    const int count = brz_elementwise_input_count(op);
    for (int i = 0; i < count; i++) BRZ_TRY(brz_elementwise_check_dims(op, FIRST_SRC + i, DST));
    return BRZ_OK;
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    brz_layout_like(&op->operands[DST].tensor, &op->operands[FIRST_SRC].tensor);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    const int count = brz_elementwise_input_count(op);
    const brz_space space = brz_lower_space(op, DST);
    brz_view partial = {0};
    for (int next = 1;;) {
        const bool is_first = !partial.dtype;
        const bool is_last = count - next + op->step_count <= BRZ_MAX_POST_OPS;
        brz_map map = {.has_src = true, .src = is_first ? brz_lower_view(op, FIRST_SRC) : partial};
        if (is_first && !is_last) partial = brz_elementwise_scratch(plan, BRZ_F32, &space);
        if (is_last)
            brz_lower_dst(op, &map.chain);
        else
            brz_chain_init(&map.chain, &space, &partial);

        if (is_first && factor(op, 0) != 1)
            brz_chain_append(&map.chain, BRZ_POW, factor(op, 0), 1, NULL, NULL);
        for (const int64_t end = brz_lesser(count, next + BRZ_MAX_POST_OPS); next < end; next++) {
            const brz_view src = brz_lower_view(op, FIRST_SRC + next);
            brz_chain_append(&map.chain, BRZ_SUM, factor(op, next), 0, &src, NULL);
        }
        if (is_last) brz_lower_post_ops(op, &map.chain);
        BRZ_TRY(brz_plan_map(plan, &map));
        if (is_last) return BRZ_OK;
    }
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const int count = brz_elementwise_input_count(op);
    brz_elementwise_print_inputs(op, count, text);
    for (int i = 0; i < count; i++) {
        brz_text_put(text, i ? ":" : " --scales=");
        brz_text_float(text, factor(op, i));
    }
    brz_unary_print_problem(op, text);
}

const brz_operation_kind brz_sum_kind = {"sum", describe, check, choose_layouts, lower, print};

brz_status brz_sum_create(brz_device *device, const brz_sum_desc *desc, brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_SUM, primitive);
}
