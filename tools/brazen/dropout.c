// --attr-dropout: its syntax, and the step that it adds to a problem.
#include <string.h>

#include "problem.h"

brz_status parse_dropout(const char *text, void *value) {
    dropout_spec *spec = value;
    *spec = (dropout_spec){.is_present = *text,
                           .mask = {.dtype = BRZ_U8, .tag.layout = BRZ_ANY, .mask.bits = ALL_DIMS}};
    if (!*text) return BRZ_OK;
    fields parts;
    BRZ_TRY(split(text, ':', 1, 6, "P[:SEED[:TAG[:OFFSET[:HOST_SCALARS[:STRIDES]]]]]", &parts));
    BRZ_TRY(parse_float(parts.at[0], &spec->probability));
    if (!(spec->probability >= 0 && spec->probability <= 1))
        return expected("a probability from 0 to 1", parts.at[0]);
    if (*parts.at[1]) BRZ_TRY(parse_count(parts.at[1], &spec->seed));
    spec->has_mask = strcmp(parts.at[2], "undef") != 0;
    if (*parts.at[2] && spec->has_mask) BRZ_TRY(parse_tag(parts.at[2], &spec->mask.tag));
    if (*parts.at[3]) BRZ_TRY(parse_count(parts.at[3], &spec->offset));
    if (*parts.at[4]) BRZ_TRY(parse_bool(parts.at[4], &spec->on_host));
    return parse_strides(parts.at[5], &spec->mask.strides);
}

static const brz_tensor *add_scalar(problem *p, const dropout_spec *spec, brz_slot slot,
                                    const char *name, brz_dtype dtype, double value) {
    const tensor_spec scalar = {
        .dtype = dtype, .tag = ROW_MAJOR, .mask.host_scalar = spec->on_host};
    p->operands[p->operand_count].low = p->operands[p->operand_count].high = value;
    return problem_add_masked(p, slot, ROLE_RANGE, name, &scalar);
}

void problem_add_dropout(problem *p, const dropout_spec *spec) {
    const int i = p->step_count++;
    brz_post_op *step = &p->steps[i];
    *step = (brz_post_op){.algorithm = BRZ_DROPOUT};
    step->operand =
        add_scalar(p, spec, BRZ_POST_OP(i), "dropout's probability", BRZ_F32, spec->probability);
    step->seed =
        add_scalar(p, spec, BRZ_DROPOUT_SEED, "dropout's seed", spec->offset ? BRZ_S64 : BRZ_S32,
                   (double)(spec->offset ? spec->seed : (int32_t)spec->seed));
    if (spec->offset)
        step->offset = add_scalar(p, spec, BRZ_DROPOUT_OFFSET, "dropout's offset", BRZ_S64,
                                  (double)spec->offset);
    if (spec->has_mask)
        step->mask = problem_add_masked(p, BRZ_DROPOUT_MASK, ROLE_SIDE_OUTPUT, "dropout's mask",
                                        &spec->mask);
}
