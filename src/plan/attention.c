#include "plan/attention.h"

#include <math.h>
#include <string.h>

#include "gpu/lists.h"
#include "plan/map.h"

int brz_attention_band(const brz_attention *problem, int rows) {
    const int64_t queries = brz_ceil_div(rows, problem->group) + 1;
    return (int)brz_lesser(problem->keys, queries + problem->before + problem->after);
}

brz_space brz_attention_space(const brz_attention *p, brz_attention_tensor tensor) {
    const int heads = p->key_heads * p->group;
    switch (tensor) {
    case BRZ_ATT_QUERY: return (brz_space){4, {p->batch, heads, p->queries, p->size}};
    case BRZ_ATT_KEY:
    case BRZ_ATT_DIFF_KEY: return (brz_space){4, {p->pages, p->key_heads, p->page_size, p->size}};
    case BRZ_ATT_VALUE:
    case BRZ_ATT_DIFF_VALUE:
        return (brz_space){4, {p->pages, p->key_heads, p->page_size, p->value_size}};
    case BRZ_ATT_MASK: return (brz_space){4, {p->batch, heads, p->queries, p->keys}};
    case BRZ_ATT_LOG_SUM_EXP: return (brz_space){4, {p->batch, heads, p->queries, 1}};
    default: return (brz_space){4, {p->batch, heads, p->queries, p->value_size}};
    }
}

void brz_attention_copy(brz_attention *to, const brz_attention *from) {
    memcpy(to, from, offsetof(brz_attention, chain));
    brz_chain_copy(&to->chain, &from->chain);
}

static brz_status plan_zeros(brz_plan *plan, brz_map *map) {
    map->has_src = false;
    map->src = (brz_view){0};
    map->origin_axis = 0;
    map->origin = 0;
    return brz_space_count(&map->chain.space) ? brz_plan_map(plan, map) : BRZ_OK;
}

brz_status brz_attention_fill(brz_plan *plan, const brz_space *space, const brz_view *view,
                              float value) {
    brz_map map;
    brz_chain_init(&map.chain, space, view);
    if (value != 0) brz_chain_append(&map.chain, BRZ_LINEAR, 0, value, NULL, NULL);
    return plan_zeros(plan, &map);
}

static brz_status fill(brz_plan *plan, const brz_attention *problem, brz_attention_tensor tensor,
                       float value) {
    if (!brz_attention_has(problem, tensor)) return BRZ_OK;
    const brz_space space = brz_attention_space(problem, tensor);
    return brz_attention_fill(plan, &space, &problem->views[tensor], value);
}

// No query has a key to see.
static brz_status plan_empty(brz_plan *plan, const brz_attention *problem) {
    brz_map map;
    brz_chain_copy(&map.chain, &problem->chain);
    BRZ_TRY(plan_zeros(plan, &map));
    if (!brz_attention_is_backward(problem))
        return fill(plan, problem, BRZ_ATT_LOG_SUM_EXP, -INFINITY);
    BRZ_TRY(fill(plan, problem, BRZ_ATT_DIFF_KEY, 0));
    return fill(plan, problem, BRZ_ATT_DIFF_VALUE, 0);
}

brz_status brz_plan_attention(brz_plan *plan, brz_attention *problem) {
    static const brz_impl *const cpu_attentions[] = {&brz_cpu_attention, NULL};
    if (!brz_attention_rows(problem) || !problem->keys || !problem->pages)
        return plan_empty(plan, problem);
    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    return brz_dispatch(plan, "attention", on_cpu ? cpu_attentions : brz_gpu_attentions, problem);
}
