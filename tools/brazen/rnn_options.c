#include "rnn_options.h"

#include <string.h>

#include "core/dtype.h"

static brz_status parse_pass(const char *text, void *value) {
    return parse_choice(text, "FWD_I, FWD_D, BWD_DW", value);
}

static brz_status parse_algorithm(const char *text, void *value) {
    return parse_choice(
        text, "VANILLA_RNN, VANILLA_LSTM, VANILLA_GRU, LBR_GRU, VANILLA_AUGRU, LBR_AUGRU", value);
}

static brz_status parse_direction(const char *text, void *value) {
    return parse_choice(text, "left2right, right2left, concat, sum", value);
}

static brz_status parse_scaling(const char *text, void *value) {
    return parse_choice(text, "common, per_oc", value);
}

static brz_status parse_activation(const char *text, void *value) {
    static const brz_algorithm activations[] = {BRZ_RELU, BRZ_TANH, BRZ_LOGISTIC, 0};
    int position;
    BRZ_TRY(parse_choice(text, "RELU, TANH, LOGISTIC, UNDEF", &position));
    *(brz_algorithm *)value = activations[position];
    return BRZ_OK;
}

static brz_status parse_flags(const char *text, void *value) {
    static const char letters[] = RNN_FLAG_LETTERS;
    unsigned flags = 0;
    for (const char *letter = text; *letter; letter++) {
        const char *found = strchr(letters, *letter);
        if (!found) return expected("letters among " RNN_FLAG_LETTERS, text);
        flags |= 1u << (found - letters);
    }
    *(unsigned *)value = flags;
    return BRZ_OK;
}

// Takes a type's name off the front of `*text`; 0 if it has none.
static brz_dtype take_type(const char **text) {
    static const brz_dtype types[] = {BRZ_F32, BRZ_F16, BRZ_BF16, BRZ_S8, BRZ_U8};
    for (int i = 0; i < BRZ_COUNT(types); i++) {
        const char *name = brz_dtype_name(types[i]);
        if (strncmp(*text, name, strlen(name)) != 0) continue;
        *text += strlen(name);
        return types[i];
    }
    return 0;
}

// A float type for all, then perhaps one for the bias and the cell; or four types around int8.
static brz_status parse_configuration(const char *text, void *value) {
    const char *rest = text;
    brz_dtype t[4] = {0};
    int count = 0;
    while (count < 4 && (t[count] = take_type(&rest))) count++;
    const bool is_int8 = count == 4 && brz_dtype_bytes(t[1]) == 1;
    const bool is_float = (count == 1 || count == 2) && brz_dtype_bytes(t[0]) > 1 &&
                          brz_dtype_bytes(t[count - 1]) > 1;
    if (*rest || (!is_int8 && !is_float))
        return expected("a configuration such as f32, f16, bf16, bf16f32 or u8u8u8f32", text);
    *(rnn_types *)value = is_int8 ? (rnn_types){t[0], t[1], t[2], t[3], BRZ_S8, BRZ_F32}
                                  : (rnn_types){t[0], t[0], t[0], t[0], t[0], t[count - 1]};
    return BRZ_OK;
}

static brz_status parse_tensor(const char *text, rnn_specs *specs) {
    fields parts;
    BRZ_TRY(split(text, ':', 2, 4, "NAME:DT[:TAG[:STRIDES]]", &parts));
    for (int m = 0; m < BRZ_RNN_MEMBERS; m++) {
        const bool is_diff = strcmp(parts.at[0], brz_rnn_members[m].diff_name) == 0;
        if (!is_diff && strcmp(parts.at[0], brz_rnn_members[m].name) != 0) continue;
        tensor_spec *spec = &specs->at[m][is_diff];
        if (spec->dtype) return expected("each tensor once", text);
        spec->tag.layout = BRZ_ANY;
        BRZ_TRY(parse_dtype(parts.at[1], &spec->dtype));
        return parse_spec((const char *[]){"", "", parts.at[2], parts.at[3]}, spec);
    }
    return expected("a tensor of brz_rnn_desc, such as src, state_weights or diff_bias",
                    parts.at[0]);
}

static brz_status parse_tensors(const char *text, void *value) {
    rnn_specs *specs = memset(value, 0, sizeof *specs);
    specs->is_given = *text;
    if (!specs->is_given) return BRZ_OK;
    fields items;
    BRZ_TRY(split(text, '+', 1, 2 * BRZ_RNN_MEMBERS, "tensors joined by +", &items));
    for (int i = 0; i < items.count; i++) BRZ_TRY(parse_tensor(items.at[i], specs));
    return BRZ_OK;
}

#define AT(field) offsetof(rnn_settings, field)
const option rnn_options[] = {
    {"prop", "FWD_I", parse_pass, 1, {AT(pass)}},
    {"alg", "VANILLA_RNN", parse_algorithm, 1, {AT(algorithm)}},
    {"cfg", "f32", parse_configuration, 1, {AT(types)}},
    {"direction", "left2right", parse_direction, 1, {AT(direction)}},
    {"activation", "RELU", parse_activation, 1, {AT(activation)}},
    {"alpha", "0.9", parse_float, 1, {AT(alpha)}},
    {"tag", "any", parse_tag, 3, {AT(src), AT(weights), AT(dst)}},
    {"tensors", "", parse_tensors, 1, {AT(tensors)}},
    {"scaling", "common", parse_scaling, 1, {AT(per_column)}},
    {"with-peephole", "false", parse_bool, 1, {AT(peephole)}},
    {"with-projection", "false", parse_bool, 1, {AT(projection)}},
    {"skip-nonlinear", "false", parse_bool, 1, {AT(ignored)}},
    {"trivial-strides", "true", parse_bool, 1, {AT(is_dense)}},
    {"flags", "", parse_flags, 1, {AT(flags)}},
    {"l", "0", parse_count, 1, {AT(layers)}},
    {"t", "0", parse_count, 1, {AT(steps)}},
    {"mb", "0", parse_count, 1, {AT(batch)}},
    {0},
};
