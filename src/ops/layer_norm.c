// Layer and RMS norm, forward and backward, as rows.
#include <math.h>
#include <string.h>

#include "ops/lower.h"
#include "ops/print.h"
#include "plan/map.h"
#include "plan/row.h"

#define FIRST_DESC_SIZE 144

typedef struct settings {
    float epsilon;
    bool backward, rms, given_statistics;
} settings;

typedef enum shape { WHOLE, PER_ROW, PER_COLUMN } shape;
typedef enum use { UNUSED, READS, MAY_READ, WRITES, MAY_WRITE, STATISTIC } use;
enum { IN_CHAIN = BRZ_ROW_TENSORS };

typedef struct member {
    const char *name;
    size_t offset; // in the descriptor
    brz_slot slot;
    shape shape;
    use forward, backward;
    int role; // a brz_row_tensor, or IN_CHAIN
} member;

// Each direction's main output comes first.
#define NAMED(field) #field, offsetof(brz_layer_norm_desc, field)
static const member members[] = {
    {NAMED(dst), BRZ_DST, WHOLE, WRITES, UNUSED, IN_CHAIN},
    {NAMED(diff_src), BRZ_DIFF(BRZ_SRC), WHOLE, UNUSED, WRITES, IN_CHAIN},
    {NAMED(diff_dst), BRZ_DIFF(BRZ_DST), WHOLE, UNUSED, READS, BRZ_ROW_DY},
    {NAMED(src), BRZ_SRC, WHOLE, READS, READS, BRZ_ROW_X},
    {NAMED(src1), BRZ_SRC1, WHOLE, MAY_READ, UNUSED, BRZ_ROW_RESIDUAL},
    {NAMED(dst1), BRZ_DST1, WHOLE, MAY_WRITE, UNUSED, BRZ_ROW_SUM},
    {NAMED(diff_dst1), BRZ_DIFF(BRZ_DST1), WHOLE, UNUSED, MAY_READ, IN_CHAIN},
    {NAMED(mean), BRZ_MEAN, PER_ROW, STATISTIC, READS, BRZ_ROW_MEAN},
    {NAMED(variance), BRZ_VARIANCE, PER_ROW, STATISTIC, READS, BRZ_ROW_VARIANCE},
    {NAMED(scale), BRZ_SCALE, PER_COLUMN, MAY_READ, MAY_READ, BRZ_ROW_SCALE},
    {NAMED(shift), BRZ_SHIFT, PER_COLUMN, MAY_READ, UNUSED, BRZ_ROW_SHIFT},
    {NAMED(diff_scale), BRZ_DIFF(BRZ_SCALE), PER_COLUMN, UNUSED, MAY_WRITE, BRZ_ROW_DIFF_SCALE},
    {NAMED(diff_shift), BRZ_DIFF(BRZ_SHIFT), PER_COLUMN, UNUSED, MAY_WRITE, BRZ_ROW_DIFF_SHIFT},
};

static settings settings_of(const brz_operation *op) {
    settings s;
    memcpy(&s, op->settings, sizeof s);
    return s;
}

// NULL if the operation has none in that slot.
static const brz_tensor *tensor_in(const brz_operation *op, brz_slot slot) {
    const int operand = brz_operation_find(op, slot);
    return operand == BRZ_NO_OPERAND ? NULL : &op->operands[operand].tensor;
}

static brz_status add_member(brz_operation *op, const brz_layer_norm_desc *desc, const member *m) {
    const brz_tensor *tensor = *(const brz_tensor *const *)((const char *)desc + m->offset);
    if (m->slot == BRZ_MEAN && desc->rms)
        return tensor ? brz_fail(BRZ_INVALID, "mean is given, but RMS norm has none") : BRZ_OK;
    use how = desc->diff_dst ? m->backward : m->forward;
    if (how == STATISTIC) how = desc->given_statistics ? READS : MAY_WRITE;
    if (tensor && how == UNUSED)
        return brz_fail(BRZ_INVALID, "%s is given, but the %s does not take it", m->name,
                        desc->diff_dst ? "backward pass" : "forward pass (diff_dst is NULL)");
    if (!tensor && how != READS && how != WRITES) return BRZ_OK;
    return brz_operation_add(op, m->slot, m->name, tensor,
                             how == WRITES || how == MAY_WRITE ? BRZ_WRITTEN : BRZ_READ);
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_layer_norm_desc desc;
    BRZ_TRY(brz_import("the layer norm descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    if (!isfinite(desc.epsilon) || desc.epsilon < 0)
        return brz_fail(BRZ_INVALID, "epsilon is %g; it must be finite and not negative",
                        desc.epsilon);
    if (desc.rms > 1 || desc.given_statistics > 1)
        return brz_fail(BRZ_INVALID, "rms is %u and given_statistics %u; each must be 0 or 1",
                        desc.rms, desc.given_statistics);
    if (desc.diff_dst && desc.post_ops.count)
        return brz_fail(BRZ_INVALID, "there are %u post-ops, but a backward pass takes none",
                        desc.post_ops.count);
    if (desc.dst1 && !desc.src1)
        return brz_fail(BRZ_INVALID, "dst1 receives src + src1, but src1 is NULL");
    const settings s = {desc.epsilon, desc.diff_dst != NULL, desc.rms, desc.given_statistics};
    memcpy(op->settings, &s, sizeof s);
    for (int m = 0; m < BRZ_COUNT(members); m++) BRZ_TRY(add_member(op, &desc, &members[m]));
    return brz_operation_add_post_ops(op, desc.post_ops);
}

static brz_status check_member(const member *m, const brz_tensor *tensor, const brz_tensor *src) {
    const int last = (int)src->rank - 1;
    const int rank = m->shape == WHOLE ? last + 1 : m->shape == PER_ROW ? last : 1;
    const int64_t *dims = src->dims + (m->shape == PER_COLUMN ? last : 0);
    // A statistic may keep the last dim, as 1.
    const bool keeps = m->shape == PER_ROW && tensor->rank == src->rank && tensor->dims[last] == 1;
    if (((int)tensor->rank != rank && !keeps) ||
        memcmp(tensor->dims, dims, (size_t)rank * sizeof *dims) != 0)
        return brz_fail(BRZ_INVALID, "%s is %s, but must have %s of src's %s", m->name,
                        BRZ_DIMS_OF(tensor),
                        m->shape == WHOLE     ? "the dims"
                        : m->shape == PER_ROW ? "all but the last dim"
                                              : "only the last dim",
                        BRZ_DIMS_OF(src));
    if (m->shape == PER_ROW && tensor->dtype != BRZ_F32 && tensor->dtype != BRZ_F64)
        return brz_fail(BRZ_INVALID, "%s is %s, but statistics are f32 or f64", m->name,
                        brz_dtype_name(tensor->dtype));
    return BRZ_OK;
}

static brz_status check(const brz_operation *op) {
    const brz_tensor *src = tensor_in(op, BRZ_SRC);
    if (!src->rank) return brz_fail(BRZ_INVALID, "src has no dims, but layer norm needs one");
    for (const member *m = members; m < members + BRZ_COUNT(members); m++)
        if (tensor_in(op, m->slot)) BRZ_TRY(check_member(m, tensor_in(op, m->slot), src));
    return BRZ_OK;
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    brz_layout_like(&op->operands[0].tensor, tensor_in(op, BRZ_SRC));
}

// A sum or a mean over nothing is zero.
static brz_status zero_outputs(const brz_operation *op, brz_plan *plan) {
    for (int i = 0; i < op->operand_count; i++) {
        if (!op->operands[i].written || brz_tensor_is_empty(&op->operands[i].tensor)) continue;
        const brz_space space = brz_lower_space(op, i);
        const brz_view view = brz_lower_view_on(op, i, NULL);
        brz_map zeros = {.has_src = false};
        brz_chain_init(&zeros.chain, &space, &view);
        BRZ_TRY(brz_plan_map(plan, &zeros));
    }
    return BRZ_OK;
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    if (brz_tensor_is_empty(&op->operands[0].tensor)) return zero_outputs(op, plan);
    const settings s = settings_of(op);
    const int last = (int)op->operands[0].tensor.rank - 1;
    brz_row row = {.function = s.rms ? BRZ_ROW_RMS_NORM : BRZ_ROW_LAYER_NORM,
                   .given_statistics = s.given_statistics,
                   .epsilon = s.epsilon};
    for (const member *m = members; m < members + BRZ_COUNT(members); m++) {
        const int operand = brz_operation_find(op, m->slot);
        if (operand == BRZ_NO_OPERAND || m->role == IN_CHAIN) continue;
        int axes[BRZ_MAX_RANK];
        for (int dim = 0; dim <= last; dim++) axes[dim] = m->shape == PER_COLUMN ? last : dim;
        if (m->shape == PER_ROW) axes[last] = BRZ_NO_AXIS;
        row.views[m->role] = brz_lower_view_on(op, operand, axes);
    }
    brz_lower_dst(op, &row.chain);
    const int bypass = brz_operation_find(op, BRZ_DIFF(BRZ_DST1));
    if (bypass != BRZ_NO_OPERAND) {
        const brz_view view = brz_lower_view(op, bypass);
        brz_chain_append(&row.chain, BRZ_ADD, 0, 0, &view, NULL);
    }
    brz_lower_post_ops(op, &row.chain);
    return brz_plan_row(plan, &row, last);
}

static const brz_tensor *either(const brz_tensor *first, const brz_tensor *second) {
    return first ? first : second;
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const settings s = settings_of(op);
    const brz_tensor sides[] = {*tensor_in(op, BRZ_SRC), op->operands[s.backward].tensor};
    const brz_tensor *diff_scale = tensor_in(op, BRZ_DIFF(BRZ_SCALE));
    const brz_tensor *diff_shift = tensor_in(op, BRZ_DIFF(BRZ_SHIFT));
    const brz_tensor *scale = either(tensor_in(op, BRZ_SCALE), diff_scale);
    const brz_tensor *shift = either(tensor_in(op, BRZ_SHIFT), diff_shift);
    const brz_tensor *statistic = either(tensor_in(op, BRZ_VARIANCE), tensor_in(op, BRZ_MEAN));
    const char *forward = statistic ? "FWD_D" : "FWD_I";
    const char *backward = diff_scale || diff_shift ? "BWD_DW" : "BWD_D";
    brz_text_printf(text, " --dir=%s --dt=%s:%s", s.backward ? backward : forward,
                    brz_dtype_name(sides[0].dtype), brz_dtype_name(sides[1].dtype));
    brz_print_tag(text, " --tag=", &sides[0]);
    brz_print_tag(text, ":", &sides[1]);
    brz_print_strides(text, " --strides=", 2, sides);
    if (statistic && statistic->rank > 1 && statistic->rank < sides[0].rank)
        brz_print_tag(text, " --stat_tag=", statistic);
    if (statistic && statistic->dtype == BRZ_F64) brz_text_put(text, " --stat_dt=f64");
    if (scale || shift)
        brz_text_printf(text, " --ss_dt=%s", brz_dtype_name(either(scale, shift)->dtype));
    const bool stores_sum = tensor_in(op, BRZ_DST1) || tensor_in(op, BRZ_DIFF(BRZ_DST1));
    brz_text_join(text, " --flags=", s.given_statistics ? "G" : "", scale ? "C" : "",
                  shift ? "H" : "", s.rms ? "M" : "", tensor_in(op, BRZ_SRC1) ? "A" : "",
                  stores_sum ? "S" : "", " --eps=", NULL);
    brz_text_float(text, s.epsilon);
    brz_print_post_ops(text, op);
    brz_text_printf(text, " %s", BRZ_DIMS_OF(&sides[0]));
}

const brz_operation_kind brz_layer_norm_kind = {"lnorm",        describe, check,
                                                choose_layouts, lower,    print};

brz_status brz_layer_norm_create(brz_device *device, const brz_layer_norm_desc *desc,
                                 brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_LAYER_NORM, primitive);
}
