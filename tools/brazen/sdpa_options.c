#include "sdpa_options.h"

#include <math.h>
#include <string.h>

static brz_status parse_direction(const char *text, void *value) {
    return parse_choice(text, "FWD_I, FWD_D, BWD_D", value);
}

static brz_status parse_causal(const char *text, void *value) {
    return parse_choice(text, "none, top_left, bottom_right", value);
}

// `first` is a field of the first of four tensor_specs.
static brz_status parse_four(const char *text, value_parser parse, void *first) {
    fields parts;
    BRZ_TRY(split(text, ':', strchr(text, ':') ? SDPA_TENSORS : 0, SDPA_TENSORS,
                  "one value, or four joined by ':'", &parts));
    for (int t = 0; t < SDPA_TENSORS; t++)
        BRZ_TRY(parse(parts.at[parts.count > 1 ? t : 0], (char *)first + t * sizeof(tensor_spec)));
    return BRZ_OK;
}

static brz_status parse_dtypes(const char *text, void *first) {
    return parse_four(text, parse_dtype, first);
}
static brz_status parse_optional_dtypes(const char *text, void *first) {
    return parse_four(text, parse_dtype_or_none, first);
}
static brz_status parse_tags(const char *text, void *first) {
    return parse_four(text, parse_tag, first);
}
static brz_status parse_four_strides(const char *text, void *first) {
    return parse_four(text, parse_strides, first);
}

static brz_status parse_attention_mask(const char *text, void *value) {
    enum { CAUSAL_KINDS = 2 };
    static const uint32_t dims_of[] = {0, 0, 0, 15, 12, 8};
    fields parts;
    int kind;
    BRZ_TRY(split(text, ':', 1, 4, "KIND[:MASK[:TAG[:STRIDES]]]", &parts));
    BRZ_TRY(parse_choice(parts.at[0],
                         "none, causal_top_left, causal_bottom_right, buffer, buffer_2d, buffer_1d",
                         &kind));
    sdpa_mask *mask = value;
    *mask = (sdpa_mask){.is_present = kind > CAUSAL_KINDS,
                        .causal = kind > CAUSAL_KINDS ? BRZ_CAUSAL_NONE : kind,
                        .tensor = {.tag = ROW_MAJOR, .mask.bits = dims_of[kind]}};
    if (!mask->is_present && parts.count > 1) return expected("a layout only for a buffer", text);
    return parse_spec((const char *[]){"", parts.at[1], parts.at[2], parts.at[3]}, &mask->tensor);
}

static brz_status parse_lengths(const char *text, void *value) {
    sdpa_lengths *lengths = value;
    fields parts;
    BRZ_TRY(split(text, ':', 1, 2, "KIND[:STRIDE]", &parts));
    BRZ_TRY(parse_choice(parts.at[0], "none, full, mixed", &lengths->kind));
    return parse_strides(parts.at[1], &lengths->stride);
}

static brz_status parse_pages(const char *text, void *value) {
    sdpa_pages *pages = value;
    *pages = (sdpa_pages){.is_present = strcmp(text, "none") != 0,
                          .table = {.dtype = BRZ_S32, .tag = ROW_MAJOR}};
    if (!pages->is_present) return BRZ_OK;
    fields parts;
    BRZ_TRY(split(text, ':', 1, 4, "none or SIZE[:COUNT[:TAG[:STRIDES]]]", &parts));
    BRZ_TRY(parse_count(parts.at[0], &pages->size));
    pages->has_count = *parts.at[1];
    if (pages->has_count) BRZ_TRY(parse_count(parts.at[1], &pages->count));
    return parse_spec((const char *[]){"", "", parts.at[2], parts.at[3]}, &pages->table);
}

// benchdnn's three names all amount to the default.
static brz_status parse_scale(const char *text, void *value) {
    sdpa_scale *scale = value;
    int position;
    scale->is_given = parse_choice(text, "library, mul, div", &position) != BRZ_OK;
    if (scale->is_given && (parse_float(text, &scale->value) || !isfinite(scale->value)))
        return expected("library, mul, div or a finite number", text);
    return BRZ_OK;
}

static brz_status parse_cap(const char *text, void *value) {
    const float *cap = value;
    BRZ_TRY(parse_float(text, value));
    return *cap == 0 || (isnormal(*cap) && *cap > 0) ? BRZ_OK
                                                     : expected("a positive cap, or 0", text);
}

#define AT(field) offsetof(sdpa_settings, field)
const option sdpa_options[] = {
    {"dir", "FWD_I", parse_direction, 1, {AT(direction)}},
    {"dt", "f32", parse_dtypes, 1, {AT(main[0].dtype)}},
    {"qtag", "abx", parse_tag, 1, {AT(main[SDPA_QUERY].tag)}},
    {"ktag", "abx", parse_tag, 1, {AT(main[SDPA_KEY].tag)}},
    {"vtag", "abx", parse_tag, 1, {AT(main[SDPA_VALUE].tag)}},
    {"dtag", "abx", parse_tag, 1, {AT(main[SDPA_DST].tag)}},
    {"strides", "", parse_four_strides, 1, {AT(main[0].strides)}},
    {"diff-dt", "undef", parse_optional_dtypes, 1, {AT(diff[0].dtype)}},
    {"diff-tags", "undef", parse_tags, 1, {AT(diff[0].tag)}},
    {"diff-strides", "", parse_four_strides, 1, {AT(diff[0].strides)}},
    {"lse-tag", "abx", parse_tag, 1, {AT(log_sum_exp.tag)}},
    {"lse-strides", "", parse_strides, 1, {AT(log_sum_exp.strides)}},
    {"mask", "none", parse_attention_mask, 1, {AT(mask)}},
    {"mdt", "f32", parse_dtype, 1, {AT(mask_dtype)}},
    {"causal", "none", parse_causal, 1, {AT(causal)}},
    {"window", "0", parse_count, 1, {AT(window)}},
    {"scale", "library", parse_scale, 1, {AT(scale)}},
    {"soft-cap", "0", parse_cap, 1, {AT(soft_cap)}},
    {"query-lengths", "none", parse_lengths, 1, {AT(query_lengths)}},
    {"key-lengths", "none", parse_lengths, 1, {AT(key_lengths)}},
    {"pages", "none", parse_pages, 1, {AT(pages)}},
    {0},
};
