// The list of drivers, and the options that they share.
#include <string.h>

#include "core/text.h"
#include "driver.h"
#include "support.h"

const driver *find_driver(const char *name) {
    const driver *const drivers[] = {
        &matmul_driver,     &eltwise_driver, &binary_driver,   &reorder_driver,   &prelu_driver,
        &sum_driver,        &concat_driver,  &shuffle_driver,  &zeropad_driver,   &softmax_driver,
        &lnorm_driver,      &bnorm_driver,   &gnorm_driver,    &reduction_driver, &pool_driver,
        &resampling_driver, &lrn_driver,     &conv_driver,     &deconv_driver,    &ip_driver,
        &rnn_driver,        &sdpa_driver,    &gated_mlp_driver};
    for (int i = 0; i < BRZ_COUNT(drivers); i++)
        if (strcmp(name, drivers[i]->name) == 0) return drivers[i];
    return NULL;
}

static brz_status parse_fpmath(const char *text, void *value) {
    fields parts;
    int position;
    bool applies_to_integers;
    BRZ_TRY(split(text, ':', 1, 2, "MODE[:true]", &parts));
    BRZ_TRY(parse_choice(parts.at[0], "strict, tf32, f16, bf16, any", &position));
    *(brz_math *)value = (brz_math)position;
    return parts.count > 1 ? parse_bool(parts.at[1], &applies_to_integers) : BRZ_OK;
}

// Sums in f32, or s32 for integers, are at least as exact as any of these.
static brz_status parse_accumulation(const char *text, void *value) {
    int position;
    (void)value;
    return parse_choice(text, "strict, relaxed, any, f32, f16, s32", &position);
}

static brz_status parse_rounding(const char *text, void *value) {
    int position = 0;
    if (*text)
        BRZ_TRY(parse_choice(
            text, "dst:environment, dst:stochastic, diff_src:stochastic, diff_weights:stochastic",
            &position));
    *(bool *)value = position > 0;
    return BRZ_OK;
}

// `check` runs every case both ways.
static brz_status parse_scratchpad(const char *text, void *value) {
    int position;
    (void)value;
    return parse_choice(text, "library, user", &position);
}

#define AT(field) offsetof(attributes, field)
static const option attribute_options[] = {
    {"attr-post-ops", "", parse_post_ops, 1, {AT(post_ops)}},
    {"attr-fpmath", "strict", parse_fpmath, 1, {AT(math)}},
    {"attr-scales", "", parse_scales, 1, {AT(scales)}},
    {"attr-zero-points", "", parse_zero_points, 1, {AT(zero_points)}},
    {"attr-precomputed-reductions", "", parse_presence, 1, {AT(ignored)}},
    {"attr-dropout", "", parse_dropout, 1, {AT(dropout)}},
    {"attr-rounding-mode", "", parse_rounding, 1, {AT(stochastic_rounding)}},
    {"attr-acc-mode", "strict", parse_accumulation, 1, {AT(ignored)}},
    {"attr-deterministic", "false", parse_bool, 1, {AT(ignored)}},
    {"attr-scratchpad", "library", parse_scratchpad, 1, {AT(ignored)}},
    {0},
};

// benchdnn spells options both ways, so - and _ are alike.
static bool same_name(const char *a, const char *b) {
    for (; *a && *b; a++, b++)
        if (*a != *b && !(strchr("-_", *a) && strchr("-_", *b))) return false;
    return *a == *b;
}

static const option *find_option(const driver *d, const char *name) {
    for (const option *o = d->options; o->name; o++)
        if (same_name(o->name, name)) return o;
    for (const option *o = attribute_options; o->name; o++)
        if (same_name(o->name, name)) return o;
    return NULL;
}

const char *driver_option_name(const driver *d, const char *name) {
    if (!d->describe) return name;
    const option *o = find_option(d, name);
    return o ? o->name : NULL;
}

static brz_status set_option(const option *o, char *settings, const char *value) {
    if (!*value) value = o->fallback;
    if (o->field_count == 1) return o->parse(value, settings + o->offsets[0]);
    const char *form = o->field_count == 2 ? "one value, or two joined by ':'"
                                           : "one value, or three joined by ':'";
    fields parts;
    BRZ_TRY(
        split(value, ':', strchr(value, ':') ? o->field_count : 1, o->field_count, form, &parts));
    for (int i = 0; i < o->field_count; i++)
        BRZ_TRY(o->parse(parts.at[parts.count == 1 ? 0 : i], settings + o->offsets[i]));
    return BRZ_OK;
}

static brz_status no_such_option(const driver *d) {
    brz_text names = {0};
    for (const option *o = d->options; o->name; o++) brz_text_printf(&names, "--%s, ", o->name);
    brz_set_error("expected an option of this command or of --%s: %s--attr-post-ops or another "
                  "--attr-*",
                  d->name, brz_text_string(&names));
    brz_text_free(&names);
    return BRZ_INVALID;
}

brz_status driver_set(const driver *d, void *settings, const char *name, const char *value) {
    if (!d->describe) return BRZ_OK;
    const option *o = find_option(d, name);
    return o ? set_option(o, settings, value) : no_such_option(d);
}

void *driver_defaults(const driver *d) {
    char *settings = allocate_zeroed(d->settings_size, 1);
    if (!d->describe) return settings;
    for (const option *o = d->options; o->name; o++) set_option(o, settings, "");
    for (const option *o = attribute_options; o->name; o++) set_option(o, settings, "");
    return settings;
}
