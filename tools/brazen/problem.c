#include "problem.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/dtype.h"

void problem_judge(problem *p, verdict outcome, const char *format, ...) {
    if (outcome <= p->verdict) return;
    p->verdict = outcome;
    va_list args;
    va_start(args, format);
    vsnprintf(p->reason, sizeof p->reason, format, args);
    va_end(args);
}

// The drivers know which cases are invalid. If the library finds another, one of the two is wrong.
bool problem_accepts(problem *p, brz_status status) {
    if (status == BRZ_UNSUPPORTED)
        problem_judge(p, VERDICT_UNIMPLEMENTED, "%s", brz_last_error());
    else if (status)
        problem_judge(p, VERDICT_FAILED, "%s: %s", brz_status_name(status), brz_last_error());
    return status == BRZ_OK;
}

const brz_tensor *problem_add(problem *p, brz_slot slot, role use, const char *name,
                              const tensor_spec *spec, const dim_list *dims, uint32_t dynamic) {
    operand *o = &p->operands[p->operand_count++];
    o->slot = slot;
    o->role = use;
    o->memory = BRZ_MEMORY_DEVICE;
    o->dynamic = dynamic & ((1u << dims->rank) - 1);
    snprintf(o->name, sizeof o->name, "%s", name);
    if (layout_tensor(spec, dims, &o->actual))
        problem_judge(p, VERDICT_MALFORMED, "%s: %s", name, brz_last_error());
    if (o->dynamic && o->actual.layout == BRZ_ANY)
        problem_judge(p, VERDICT_SKIPPED, "%s has run-time dims but no layout", name);
    if (!brz_dtype_is_implemented(spec->dtype) && slot != BRZ_DROPOUT_SEED &&
        slot != BRZ_DROPOUT_OFFSET)
        problem_judge(p, VERDICT_UNIMPLEMENTED, "the type %s", brz_dtype_name(spec->dtype));
    o->declared = with_dynamic_dims(&o->actual, o->dynamic);
    return &o->declared;
}

const brz_tensor *problem_add_range(problem *p, brz_slot slot, const char *name,
                                    const tensor_spec *spec, const dim_list *dims, double low,
                                    double high) {
    p->operands[p->operand_count].low = low;
    p->operands[p->operand_count].high = high;
    return problem_add(p, slot, ROLE_RANGE, name, spec, dims, 0);
}

const brz_tensor *problem_add_masked(problem *p, brz_slot slot, role use, const char *name,
                                     const tensor_spec *spec) {
    const operand *dst = &p->operands[0];
    dim_list dims = {.rank = (int)dst->actual.rank};
    for (int dim = 0; dim < dims.rank; dim++)
        dims.at[dim] = spec->mask.bits >> dim & 1 ? dst->actual.dims[dim] : 1;
    const uint32_t dynamic = dst->dynamic & spec->mask.bits;
    tensor_spec placed = *spec;
    if (dynamic && placed.tag.layout == BRZ_ANY) placed.tag = ROW_MAJOR;
    return problem_add(p, slot, use, name, &placed, &dims, dynamic);
}

static void add_step(problem *p, const step_spec *spec) {
    const uint8_t i = (uint8_t)p->step_count++;
    brz_post_op *step = &p->steps[i];
    *step = spec->op;
    if (step->algorithm < BRZ_ADD || step->algorithm == BRZ_SUM) return;

    char name[sizeof p->operands->name];
    const bool stores = step->algorithm == BRZ_STORE;
    snprintf(name, sizeof name, "%s of post-op %d", stores ? "output" : "operand", i);
    step->operand = problem_add_masked(p, BRZ_POST_OP(i), stores ? ROLE_OUTPUT : ROLE_OPERAND, name,
                                       &spec->operand);
    if (step->algorithm != BRZ_SELECT) return;
    snprintf(name, sizeof name, "condition of post-op %d", i);
    step->condition =
        problem_add_masked(p, BRZ_POST_OP_CONDITION(i), ROLE_CONDITION, name, &spec->condition);
}

static void add_steps(problem *p, const attributes *given) {
    const chain_spec *chain = &given->post_ops;
    if (given->dropout.is_present && chain->dropout.is_present)
        problem_judge(p, VERDICT_SKIPPED, "a chain can have one dropout");
    if (p->step_count + given->dropout.is_present + chain->count > BRZ_MAX_POST_OPS)
        problem_judge(p, VERDICT_UNIMPLEMENTED, "attributes that take over %d post-ops",
                      BRZ_MAX_POST_OPS);
    else if (given->dropout.is_present)
        problem_add_dropout(p, &given->dropout);
    for (int i = 0; i < chain->count && p->step_count < BRZ_MAX_POST_OPS; i++) {
        if (chain->steps[i].op.algorithm == BRZ_DROPOUT)
            problem_add_dropout(p, &chain->dropout);
        else
            add_step(p, &chain->steps[i]);
    }
}

brz_post_ops problem_add_attributes(problem *p, const attributes *given) {
    if (given->stochastic_rounding && !p->narrows)
        problem_judge(p, VERDICT_UNIMPLEMENTED, "stochastic rounding outside matmul");
    if (given->post_ops.has_depthwise)
        problem_judge(p, VERDICT_SKIPPED, "the depthwise post-op is left out");
    problem_add_quantisation(p, given);
    add_steps(p, given);
    return (brz_post_ops){p->steps, (uint32_t)p->step_count, sizeof(brz_post_op)};
}

void problem_set_in_place(problem *p) {
    operand *dst = &p->operands[0], *src = &p->operands[1];
    p->in_place = true;
    const bool same_dims = memcmp(src->actual.dims, dst->actual.dims, sizeof dst->actual.dims) == 0;
    if (src->actual.dtype == dst->actual.dtype && same_dims && dst->actual.layout == BRZ_ANY) {
        dst->actual = src->actual;
        memcpy(&dst->declared, &src->actual, offsetof(brz_tensor, scales));
    }
    if (memcmp(&src->actual, &dst->actual, sizeof dst->actual) != 0)
        problem_judge(p, VERDICT_SKIPPED, "in place, src and dst must have one type and layout");
}

void problem_set_desc(problem *p, const void *desc) {
    memcpy(p->desc, desc, *(const uint32_t *)desc);
}

void problem_declare_misaligned(problem *p) {
    for (operand *o = p->operands; o < p->operands + p->operand_count; o++)
        o->declared.alignment = (uint32_t)brz_dtype_bytes(o->declared.dtype);
}

brz_status problem_resolve(problem *p, const brz_primitive *primitive) {
    for (int i = 0; i < p->operand_count; i++) {
        operand *o = &p->operands[i];
        if (o->actual.layout == BRZ_ANY)
            BRZ_TRY(brz_primitive_tensor(primitive, o->slot, &o->actual));
    }
    return BRZ_OK;
}

brz_args problem_args(const problem *p, void *const pointers[], brz_arg *items) {
    uint32_t count = 0;
    for (int i = 0; i < p->operand_count; i++) {
        const operand *o = &p->operands[i];
        items[count++] = (brz_arg){o->slot, pointers[is_in_place(p, o) ? 0 : i]};
        if (o->dynamic) items[count++] = (brz_arg){BRZ_SHAPE(o->slot), &o->actual};
    }
    return (brz_args){items, count, sizeof *items};
}

int64_t element_count(const brz_tensor *tensor) {
    int64_t count = 1;
    for (uint32_t dim = 0; dim < tensor->rank; dim++) count *= tensor->dims[dim];
    return count;
}

bool problem_reads_dst(const problem *p) {
    if (((const uint32_t *)p->desc)[1] == BRZ_KIND_ZEROPAD) return true;
    for (int i = 0; i < p->step_count; i++)
        if (p->steps[i].algorithm == BRZ_SUM && p->steps[i].alpha != 0) return true;
    return false;
}
