// Algorithm names, and the text form of a post-op chain.
#include <string.h>
#include <strings.h>

#include "attributes.h"
#include "core/algorithm.h"

static const char *after_prefix(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

// Returns 0 if no algorithm has the first `length` characters of `name` as its name.
static brz_algorithm find_algorithm(const char *name, size_t length) {
    for (uint32_t algorithm = 1; algorithm < BRZ_ALGORITHM_END; algorithm++) {
        const char *known = brz_algorithm_name(algorithm);
        if (known && strlen(known) == length && strncasecmp(name, known, length) == 0)
            return algorithm;
    }
    return 0;
}

// Also takes benchdnn's prefixes, its _dst suffix and its srelu.
static brz_algorithm read_algorithm(const char *text, bool *uses_dst) {
    const char *name = after_prefix(after_prefix(text, "eltwise_"), "binary_");
    if (strcasecmp(name, "srelu") == 0) name = "soft_relu";
    const size_t length = strlen(name), suffix = strlen("_dst");
    *uses_dst = length > suffix && strcasecmp(name + length - suffix, "_dst") == 0;
    const brz_algorithm algorithm = find_algorithm(name, *uses_dst ? length - suffix : length);
    return *uses_dst && !brz_is_eltwise(algorithm) ? 0 : algorithm;
}

brz_status parse_eltwise_algorithm(const char *text, void *value) {
    eltwise_algorithm *kind = value;
    kind->algorithm = read_algorithm(text, &kind->uses_dst);
    if (brz_is_eltwise(kind->algorithm)) return BRZ_OK;
    return expected("an algorithm such as relu or gelu_erf", text);
}

brz_status parse_binary_algorithm(const char *text, void *value) {
    bool uses_dst;
    *(brz_algorithm *)value = read_algorithm(text, &uses_dst);
    if (brz_is_binary(*(brz_algorithm *)value)) return BRZ_OK;
    return expected("an algorithm such as add, max or select", text);
}

static brz_status parse_eltwise_step(const char *text, step_spec *step) {
    fields parts;
    BRZ_TRY(split(text, ':', 1, 4, "ELTWISE[:ALPHA[:BETA]]", &parts));
    if (parts.count > 1) BRZ_TRY(parse_float(parts.at[1], &step->op.alpha));
    if (parts.count > 2) BRZ_TRY(parse_float(parts.at[2], &step->op.beta));
    return BRZ_OK;
}

static brz_status parse_sum(const char *text, step_spec *step) {
    fields parts;
    BRZ_TRY(split(text, ':', 1, 4, "sum[:SCALE[:ZERO_POINT[:DT]]]", &parts));
    step->op.alpha = 1;
    if (parts.count > 1) BRZ_TRY(parse_float(parts.at[1], &step->op.alpha));
    if (parts.count > 2) BRZ_TRY(parse_int32(parts.at[2], &step->op.zero_point));
    return parts.count > 3 ? parse_dtype_or_none(parts.at[3], &step->op.dtype) : BRZ_OK;
}

static brz_status parse_binary_step(const char *text, step_spec *step) {
    fields parts;
    BRZ_TRY(split(text, ':', 2, 5, "ALGORITHM:DT[:MASK[:TAG[:STRIDES]]]", &parts));
    BRZ_TRY(parse_dtype(parts.at[1], &step->operand.dtype));
    if (strcmp(parts.at[3], "grouped") == 0) parts.at[3] = ""; // its rows are dst's
    if (step->op.algorithm == BRZ_STORE) step->operand.mask.bits = ALL_DIMS;
    return parse_spec(parts.at + 1, &step->operand);
}

static brz_status parse_prelu(const char *text, step_spec *step) {
    fields parts;
    BRZ_TRY(split(text, ':', 1, 5, "prelu[:MASK[:DT[:TAG[:STRIDES]]]]", &parts));
    BRZ_TRY(parse_tag("axb", &step->operand.tag));
    return parse_spec((const char *[]){parts.at[2], parts.at[1], parts.at[3], parts.at[4]},
                      &step->operand);
}

static brz_status parse_select(const char *text, step_spec *step) {
    fields groups, parts;
    BRZ_TRY(split(text, ':', 2, 3, "select:OPERAND[:CONDITION]", &groups));
    BRZ_TRY(split(groups.at[1], '.', 1, 4, "DT[.MASK[.TAG[.STRIDES]]]", &parts));
    BRZ_TRY(parse_spec(parts.at, &step->operand));
    BRZ_TRY(split(groups.at[2], '.', 1, 4, "MASK[.TAG[.STRIDES[.DT]]]", &parts));
    step->condition = (tensor_spec){.dtype = BRZ_S8, .tag.layout = BRZ_ANY, .mask.bits = ALL_DIMS};
    return parse_spec((const char *[]){parts.at[3], parts.at[0], parts.at[1], parts.at[2]},
                      &step->condition);
}

static brz_status parse_step(const char *text, chain_spec *chain) {
    fields parts;
    BRZ_TRY(split(text, ':', 1, MAX_FIELDS, "a post-op", &parts));
    const char *name = parts.at[0];
    if (strcasecmp(name, "dw") == 0) {
        chain->has_depthwise = true;
        return BRZ_OK;
    }
    step_spec *step = &chain->steps[chain->count++];
    *step = (step_spec){.operand = {.dtype = BRZ_F32, .tag.layout = BRZ_ANY}};
    bool uses_dst;
    step->op.algorithm = read_algorithm(name, &uses_dst);
    if (brz_is_eltwise(step->op.algorithm)) return parse_eltwise_step(text, step);
    switch (step->op.algorithm) {
    case 0: return expected("a post-op such as relu, add:f32, sum, prelu or store:f32", name);
    case BRZ_DROPOUT:
        if (chain->dropout.is_present || !*parts.at[1])
            return expected("one dropout, with a probability", text);
        return parse_dropout(strchr(text, ':') + 1, &chain->dropout);
    case BRZ_SUM: return parse_sum(text, step);
    case BRZ_PRELU: return parse_prelu(text, step);
    case BRZ_SELECT: return parse_select(text, step);
    default: return parse_binary_step(text, step);
    }
}

brz_status parse_post_ops(const char *text, void *value) {
    chain_spec *chain = value;
    chain->count = 0;
    chain->has_depthwise = chain->dropout.is_present = false;
    if (!*text) return BRZ_OK;
    fields steps;
    BRZ_TRY(split(text, '+', 1, BRZ_MAX_POST_OPS, "at most 32 post-ops", &steps));
    for (int i = 0; i < steps.count; i++) BRZ_TRY(parse_step(steps.at[i], chain));
    return BRZ_OK;
}

bool chain_has(const chain_spec *chain, brz_algorithm algorithm) {
    for (int i = 0; i < chain->count; i++)
        if (chain->steps[i].op.algorithm == algorithm) return true;
    return false;
}
