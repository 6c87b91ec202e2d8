// dst = post_ops(algorithm over src), in the reduce family.
#include <math.h>

#include "ops/lower.h"
#include "ops/print.h"
#include "ops/unary.h"
#include "plan/reduce.h"

#define FIRST_DESC_SIZE 56

enum { DST, SRC };

typedef struct settings {
    brz_reduction_algorithm algorithm;
    float p, epsilon;
} settings;

static const struct {
    const char *name;
    brz_fold fold;
    bool is_norm, takes_root, adds_epsilon;
} algorithms[] = {
    [BRZ_REDUCE_SUM] = {.name = "sum"},
    [BRZ_REDUCE_MEAN] = {.name = "mean"},
    [BRZ_REDUCE_MUL] = {.name = "mul", .fold = BRZ_FOLD_PRODUCT},
    [BRZ_REDUCE_MIN] = {.name = "min", .fold = BRZ_FOLD_MIN},
    [BRZ_REDUCE_MAX] = {.name = "max", .fold = BRZ_FOLD_MAX},
    [BRZ_REDUCE_NORM_LP_MAX] = {"norm_lp_max", BRZ_FOLD_SUM, true, true, false},
    [BRZ_REDUCE_NORM_LP_SUM] = {"norm_lp_sum", BRZ_FOLD_SUM, true, true, true},
    [BRZ_REDUCE_NORM_LP_POWER_P_MAX] = {"norm_lp_power_p_max", BRZ_FOLD_SUM, true, false, false},
    [BRZ_REDUCE_NORM_LP_POWER_P_SUM] = {"norm_lp_power_p_sum", BRZ_FOLD_SUM, true, false, true},
};

static const settings *settings_of(const brz_operation *op) {
    return (const settings *)op->settings;
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_reduction_desc desc;
    BRZ_TRY(brz_import("the reduction descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    if (desc.algorithm >= BRZ_COUNT(algorithms))
        return brz_fail(BRZ_INVALID, "algorithm is %u, which is not a brz_reduction_algorithm",
                        desc.algorithm);
    if (desc.p == 0) desc.p = 2;
    if (algorithms[desc.algorithm].is_norm && !(desc.p >= 1 && isfinite(desc.p)))
        return brz_fail(BRZ_INVALID, "p is %g; a norm's must be finite and at least 1", desc.p);
    if (algorithms[desc.algorithm].is_norm && !isfinite(desc.epsilon))
        return brz_fail(BRZ_INVALID, "epsilon is %g; it must be finite", desc.epsilon);
    *(settings *)op->settings = (settings){desc.algorithm, desc.p, desc.epsilon};
    return brz_unary_describe(op, desc.src, desc.dst, desc.post_ops);
}

static brz_status check(const brz_operation *op) {
    const brz_tensor *src = &op->operands[SRC].tensor, *dst = &op->operands[DST].tensor;
    bool fits = src->rank == dst->rank;
    for (uint32_t d = 0; d < src->rank && fits; d++)
        fits = dst->dims[d] == src->dims[d] || dst->dims[d] == 1;
    if (fits) return BRZ_OK;
    return brz_fail(
        BRZ_INVALID,
        "src is %s and dst %s: dst must have src's dims, with 1 for each that is reduced",
        BRZ_DIMS_OF(src), BRZ_DIMS_OF(dst));
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    brz_layout_like(&op->operands[DST].tensor, &op->operands[SRC].tensor);
}

static void lower_norm(const settings *s, brz_reduce *reduce) {
    brz_chain_append(&reduce->term, s->p == 2 ? BRZ_SQUARE : BRZ_ABS, 0, 0, NULL, NULL);
    if (s->p != 1 && s->p != 2) brz_chain_append(&reduce->term, BRZ_POW, 1, s->p, NULL, NULL);
    if (algorithms[s->algorithm].adds_epsilon)
        brz_chain_append(&reduce->chain, BRZ_LINEAR, 1, s->epsilon, NULL, NULL);
    else
        brz_chain_append(&reduce->chain, BRZ_CLIP, s->epsilon, INFINITY, NULL, NULL);
    if (algorithms[s->algorithm].takes_root && s->p != 1)
        brz_chain_append(&reduce->chain, BRZ_POW, 1, 1 / s->p, NULL, NULL);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    const settings *s = settings_of(op);
    const brz_space space = brz_lower_space(op, SRC);
    const brz_view src = brz_lower_view_on(op, SRC, NULL);
    brz_reduce reduce = {.fold = algorithms[s->algorithm].fold};
    brz_chain_init(&reduce.term, &space, &src);
    brz_lower_dst(op, &reduce.chain);
    if (algorithms[s->algorithm].is_norm) lower_norm(s, &reduce);
    if (s->algorithm == BRZ_REDUCE_MEAN) {
        const int64_t terms = brz_space_count(&space) / brz_space_count(&reduce.chain.space);
        brz_chain_append(&reduce.chain, BRZ_LINEAR, terms ? (float)(1 / (double)terms) : NAN, 0,
                         NULL, NULL);
    }
    brz_lower_post_ops(op, &reduce.chain);
    return brz_plan_reduce(plan, &reduce);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const settings *s = settings_of(op);
    brz_unary_print_tensors(op, " --sdt=", " --stag=", text);
    brz_text_printf(text, " --alg=%s", algorithms[s->algorithm].name);
    if (algorithms[s->algorithm].is_norm) {
        brz_text_put(text, " --p=");
        brz_text_float(text, s->p);
        brz_text_put(text, " --eps=");
        brz_text_float(text, s->epsilon);
    }
    brz_print_post_ops(text, op);
    const brz_tensor src = brz_print_tensor(op, SRC), dst = brz_print_tensor(op, DST);
    brz_text_printf(text, " %s:%s", BRZ_DIMS_OF(&src), BRZ_DIMS_OF(&dst));
}

const brz_operation_kind brz_reduction_kind = {"reduction",    describe, check,
                                               choose_layouts, lower,    print};

brz_status brz_reduction_create(brz_device *device, const brz_reduction_desc *desc,
                                brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_REDUCTION, primitive);
}
