// A shuffle is a transpose: a map over a space in which the axis is split in two. If a tensor is
// blocked along that axis, or there is no room for another, it transposes a row-major copy.
#include <string.h>

#include "ops/elementwise.h"
#include "ops/lower.h"
#include "ops/print.h"
#include "ops/unary.h"
#include "plan/map.h"

#define FIRST_DESC_SIZE 56
enum { DST, SRC };

typedef struct settings {
    int64_t group_size;
    int axis;
} settings;

static settings settings_of(const brz_operation *op) {
    settings s;
    memcpy(&s, op->settings, sizeof s);
    return s;
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_shuffle_desc desc;
    BRZ_TRY(brz_import("the shuffle descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    BRZ_TRY(brz_unary_describe(op, desc.src, desc.dst, desc.post_ops));
    settings s = {.group_size = desc.group_size ? desc.group_size : 1};
    BRZ_TRY(brz_elementwise_axis(op, desc.axis, &s.axis));
    memcpy(op->settings, &s, sizeof s);
    return BRZ_OK;
}

static brz_status check(const brz_operation *op) {
    BRZ_TRY(brz_unary_check(op));
    const settings s = settings_of(op);
    const int64_t length = op->operands[DST].tensor.dims[s.axis];
    if (s.group_size > 0 && length % s.group_size == 0) return BRZ_OK;
    return brz_fail(BRZ_INVALID,
                    "group_size is %" PRId64 "; it must be a positive divisor of dim %d, %" PRId64,
                    s.group_size, s.axis, length);
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    brz_layout_like(&op->operands[DST].tensor, &op->operands[SRC].tensor);
}

// `axis` comes to count the places in a group, and a new last axis the groups.
static brz_status plan_split(brz_plan *plan, brz_map *map, int axis, int64_t group_size) {
    brz_space *space = &map->chain.space;
    const int added = space->rank++;
    const int64_t groups = space->dims[axis] / group_size;
    space->dims[axis] = group_size;
    space->dims[added] = groups;
    map->src.strides[added] = map->src.strides[axis] * group_size;
    for (brz_view *view = map->chain.views; view < map->chain.views + map->chain.view_count;
         view++) {
        view->strides[added] = view->strides[axis];
        view->strides[axis] *= groups;
    }
    return brz_plan_map(plan, map);
}

static brz_status lower_through_scratch(const brz_operation *op, settings s, brz_plan *plan) {
    const brz_space space = brz_lower_space(op, DST);
    const brz_dtype dtype = brz_elementwise_carrier(op);
    const brz_view before = brz_elementwise_scratch(plan, dtype, &space);
    const brz_view after = brz_elementwise_scratch(plan, dtype, &space);
    brz_map copy = {.has_src = true, .src = brz_lower_view(op, SRC)};
    brz_chain_init(&copy.chain, &space, &before);
    BRZ_TRY(brz_plan_map(plan, &copy));

    brz_space flat = {3, {1, 1, 1}};
    for (int axis = 0; axis < space.rank; axis++)
        flat.dims[(axis >= s.axis) + (axis > s.axis)] *= space.dims[axis];
    const brz_view flat_after = brz_view_dense(after.place, dtype, &flat);
    brz_map turn = {.has_src = true, .src = brz_view_dense(before.place, dtype, &flat)};
    brz_chain_init(&turn.chain, &flat, &flat_after);
    BRZ_TRY(plan_split(plan, &turn, 1, s.group_size));
    return brz_elementwise_finish(op, &after, plan);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    const settings s = settings_of(op);
    brz_map map = {.has_src = true, .src = brz_lower_view(op, SRC)};
    brz_lower_dst(op, &map.chain);
    brz_lower_post_ops(op, &map.chain);
    bool can_split = map.chain.space.rank < BRZ_MAX_RANK && !brz_view_is_blocked(&map.src, s.axis);
    for (int v = 0; v < map.chain.view_count; v++)
        can_split &= !brz_view_is_blocked(&map.chain.views[v], s.axis);
    return can_split ? plan_split(plan, &map, s.axis, s.group_size)
                     : lower_through_scratch(op, s, plan);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const settings s = settings_of(op);
    brz_unary_print_tensors(op, " --dt=", " --tag=", text);
    brz_text_printf(text, " --axis=%d --group=%" PRId64, s.axis, s.group_size);
    brz_unary_print_problem(op, text);
}

const brz_operation_kind brz_shuffle_kind = {"shuffle",      describe, check,
                                             choose_layouts, lower,    print};

brz_status brz_shuffle_create(brz_device *device, const brz_shuffle_desc *desc,
                              brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_SHUFFLE, primitive);
}
