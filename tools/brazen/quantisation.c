// --attr-scales and --attr-zero-points: their syntax, and the tensors that they add to a problem.
#include <stdio.h>
#include <string.h>

#include "problem.h"

static brz_status parse_owner(const char *text, brz_slot *slot) {
    static const brz_slot slots[] = {BRZ_SRC,
                                     BRZ_SRC,
                                     BRZ_SRC1,
                                     BRZ_WEIGHTS,
                                     BRZ_DST,
                                     BRZ_WEIGHTS | 1 << 8,
                                     BRZ_WEIGHTS | 2 << 8,
                                     BRZ_QUERY,
                                     BRZ_KEY,
                                     BRZ_VALUE};
    int64_t input;
    if (strncmp(text, "msrc", 4) == 0 && !parse_count(text + 4, &input) && input < MAX_OPERANDS) {
        *slot = BRZ_SRC_AT(input);
        return BRZ_OK;
    }
    int position;
    if (parse_choice(text, "src, src0, src1, wei, dst, wei1, wei2, query, key, value", &position))
        return expected("one of src, src1, wei, wei1, wei2, dst, query, key, value and msrcN",
                        text);
    *slot = slots[position];
    return BRZ_OK;
}

static brz_status parse_policy(const char *text, factor_spec *spec) {
    int position;
    if (!parse_choice(text, "per_oc, per_dim_1, per_ocic", &position))
        spec->matmul_dims = position == 2 ? 2 : 1;
    spec->is_computed = !parse_choice(text, "mx, dynamic_fp", &position);
    if (spec->is_computed) {
        spec->tensor.dtype = position ? BRZ_F8_E4M3 : BRZ_E8M0;
        spec->groups = (dim_list){1, {position ? 16 : 32}};
    }
    return parse_mask(spec->is_computed ? "per_tensor" : text, &spec->tensor.mask);
}

static brz_status parse_item(const char *text, brz_dtype dtype, factor_spec *spec) {
    *spec = (factor_spec){.tensor = {.dtype = dtype, .tag = ROW_MAJOR}};
    fields parts;
    BRZ_TRY(split(text, ':', 2, 7, "TENSOR:MASK[:VALUE][:DT[:GROUPS[:TAG[:STRIDES]]]]", &parts));
    BRZ_TRY(parse_owner(parts.at[0], &spec->owner));
    BRZ_TRY(parse_policy(parts.at[1], spec));
    spec->has_value = !spec->tensor.mask.bits && !parse_float(parts.at[2], &spec->value);
    const char *const *rest = parts.at + 2 + spec->has_value;
    if (*rest[1]) BRZ_TRY(parse_strides(rest[1], &spec->groups));
    for (int dim = 0; dim < spec->groups.rank; dim++)
        if (spec->groups.at[dim] == 0) return expected("groups of 1 or more", rest[1]);
    return parse_spec((const char *[]){rest[0], "", rest[2], rest[3]}, &spec->tensor);
}

static brz_status parse_list(const char *text, brz_dtype dtype, factor_list *list) {
    list->count = 0;
    if (!*text) return BRZ_OK;
    fields items;
    BRZ_TRY(split(text, '+', 1, BRZ_COUNT(list->items), "at most 32 items joined by +", &items));
    for (; list->count < items.count; list->count++) {
        factor_spec *spec = &list->items[list->count];
        BRZ_TRY(parse_item(items.at[list->count], dtype, spec));
        if (factors_of(list, spec->owner)) return expected("each tensor once", text);
    }
    return BRZ_OK;
}

brz_status parse_scales(const char *text, void *value) { return parse_list(text, BRZ_F32, value); }

brz_status parse_zero_points(const char *text, void *value) {
    return parse_list(text, BRZ_S32, value);
}

const factor_spec *factors_of(const factor_list *list, brz_slot owner) {
    for (int i = 0; i < list->count; i++)
        if (list->items[i].owner == owner) return &list->items[i];
    return NULL;
}

static operand *find_operand(problem *p, brz_slot slot) {
    for (operand *o = p->operands; o < p->operands + p->operand_count; o++)
        if (o->slot == slot) return o;
    return NULL;
}

static uint32_t mask_for(const problem *p, const factor_spec *spec, int rank) {
    int position;
    if (!spec->matmul_dims || parse_choice(p->driver, "matmul, gated_mlp", &position))
        return spec->tensor.mask.bits;
    return (uint32_t)ALL_DIMS << (rank - spec->matmul_dims);
}

static const brz_tensor *add_factors(problem *p, const factor_spec *spec, const operand *owner,
                                     brz_slot slot) {
    const bool are_scales = !(slot & BRZ_ZERO_POINTS(0));
    char name[sizeof owner->name];
    snprintf(name, sizeof name, "%.16s's %s", owner->name, are_scales ? "scales" : "zero points");
    dim_list dims = {.rank = (int)owner->actual.rank};
    const uint32_t mask = mask_for(p, spec, dims.rank);
    for (int dim = 0; dim < dims.rank; dim++) {
        const int at = dim - dims.rank + spec->groups.rank;
        const int64_t size = owner->actual.dims[dim], group = at < 0 ? 1 : spec->groups.at[at];
        dims.at[dim] = mask >> dim & 1 ? size / group : 1;
        if (mask >> dim & 1 && size % group)
            problem_judge(p, VERDICT_SKIPPED, "a group of %s does not divide its dim", name);
    }
    operand *added = &p->operands[p->operand_count];
    added->low = spec->has_value ? spec->value : are_scales ? 0.25 : -4;
    added->high = spec->has_value ? spec->value : 4;
    const bool is_written = spec->is_computed && slot == BRZ_SCALES(BRZ_DST);
    return problem_add(p, slot, is_written ? ROLE_SIDE_OUTPUT : ROLE_RANGE, name, &spec->tensor,
                       &dims, owner->dynamic & mask);
}

// In benchdnn, the src scale of these multiplies the result.
static bool scales_result(const problem *p, const factor_spec *spec) {
    int position;
    return spec->owner == BRZ_SRC && !parse_choice(p->driver, "softmax, lnorm, gnorm", &position);
}

static void add_list(problem *p, const factor_list *list, bool are_scales) {
    for (const factor_spec *spec = list->items; spec < list->items + list->count; spec++) {
        operand *owner = find_operand(p, spec->owner);
        if (!owner) {
            problem_judge(p, VERDICT_SKIPPED, "scales or zero points for a tensor that is absent");
        } else if (spec->is_computed && spec->owner == BRZ_DST && !p->narrows) {
            problem_judge(p, VERDICT_UNIMPLEMENTED, "computed scales outside matmul");
        } else if (!are_scales) {
            owner->declared.zero_points = add_factors(p, spec, owner, BRZ_ZERO_POINTS(owner->slot));
        } else if (scales_result(p, spec)) {
            const int step = p->step_count++;
            p->steps[step] = brz_mul(add_factors(p, spec, owner, BRZ_POST_OP(step)));
        } else {
            owner->declared.scales = add_factors(p, spec, owner, BRZ_SCALES(owner->slot));
        }
    }
}

void problem_add_quantisation(problem *p, const attributes *given) {
    if (p->operand_count + given->scales.count + given->zero_points.count +
            2 * given->post_ops.count >
        MAX_OPERANDS - 8) {
        problem_judge(p, VERDICT_UNIMPLEMENTED, "more than %d tensors", MAX_OPERANDS - 8);
        return;
    }
    add_list(p, &given->scales, true);
    add_list(p, &given->zero_points, false);
}
