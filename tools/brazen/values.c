#include "values.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/dtype.h"
#include "support.h"

static bool read_integer(const char *text, int64_t least, int64_t most, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && !*end && !errno && least <= *value && *value <= most;
}

brz_status parse_count(const char *text, void *value) {
    return read_integer(text, 0, INT64_MAX, value) ? BRZ_OK : expected("a whole number", text);
}

brz_status parse_int32(const char *text, void *value) {
    int64_t wide;
    if (!read_integer(text, INT32_MIN, INT32_MAX, &wide)) return expected("a 32-bit integer", text);
    *(int32_t *)value = (int32_t)wide;
    return BRZ_OK;
}

brz_status parse_float(const char *text, void *value) {
    char *end;
    errno = 0;
    const float number = strtof(text, &end);
    if (end == text || *end || (errno && isinf(number))) return expected("an f32 number", text);
    *(float *)value = number;
    return BRZ_OK;
}

brz_status parse_choice(const char *text, const char *names, int *position) {
    *position = 0;
    for (const char *name = names; *name; ++*position) {
        const size_t length = strcspn(name, ",");
        if (strlen(text) == length && strncasecmp(text, name, length) == 0) return BRZ_OK;
        name += length + strspn(name + length, ", ");
    }
    return brz_fail(BRZ_INVALID, "expected one of %s, not '%s'", names, text);
}

brz_status parse_bool(const char *text, void *value) {
    int position;
    BRZ_TRY(parse_choice(text, "false, true, 0, 1", &position));
    *(bool *)value = position % 2;
    return BRZ_OK;
}

brz_status parse_presence(const char *text, void *value) {
    *(bool *)value = *text != '\0';
    return BRZ_OK;
}

brz_status parse_dtype(const char *text, void *value) {
    for (brz_dtype dtype = BRZ_F32; (int)dtype < BRZ_DTYPE_END; dtype++) {
        if (strcmp(text, brz_dtype_name(dtype)) != 0) continue;
        *(brz_dtype *)value = dtype;
        return BRZ_OK;
    }
    return expected("a type such as f32, f16, bf16, s32, s8 or u8", text);
}

brz_status parse_dtype_or_none(const char *text, void *value) {
    *(brz_dtype *)value = 0;
    return strcmp(text, "undef") == 0 ? BRZ_OK : parse_dtype(text, value);
}

brz_status split(const char *text, char separator, int least, int most, const char *form,
                 fields *parts) {
    const size_t length = strlen(text);
    if (length >= sizeof parts->copy) return expected(form, text);
    memcpy(parts->copy, text, length + 1);
    for (int i = 0; i < MAX_FIELDS; i++) parts->at[i] = "";
    parts->count = 0;
    for (char *rest = parts->copy; rest;) {
        if (parts->count == most) return expected(form, text);
        parts->at[parts->count++] = strsep(&rest, (char[]){separator, '\0'});
    }
    return parts->count < least ? expected(form, text) : BRZ_OK;
}

brz_status parse_dims(const char *text, void *value) {
    static const char form[] = "up to 12 whole numbers joined by x";
    dim_list *dims = value;
    fields parts;
    BRZ_TRY(split(text, 'x', 1, BRZ_MAX_RANK, form, &parts));
    dims->rank = parts.count;
    for (int i = 0; i < parts.count; i++)
        if (!isdigit((unsigned char)*parts.at[i]) || parse_count(parts.at[i], &dims->at[i]))
            return expected(form, text);
    return BRZ_OK;
}

brz_status parse_strides(const char *text, void *value) {
    ((dim_list *)value)->rank = 0;
    return *text ? parse_dims(text, value) : BRZ_OK;
}

brz_status parse_mask(const char *text, void *value) {
    static const struct {
        const char *name;
        dim_mask mask;
    } policies[] = {
        {"common", {.bits = 0}},
        {"host_scalar", {.host_scalar = true}},
        {"per_dim_0", {.bits = 1}},
        {"per_dim_1", {.bits = 2}},
        {"per_oc", {.bits = 2, .is_per_oc = true}},
        {"per_dim_01", {.bits = 3}},
        {"per_ocic", {.bits = 3}},
        {"per_dim_2", {.bits = 4}},
        {"per_dim_3", {.bits = 8}},
        {"per_tensor", {.bits = ALL_DIMS}},
    };
    for (int i = 0; i < BRZ_COUNT(policies); i++) {
        if (strcasecmp(text, policies[i].name) != 0) continue;
        *(dim_mask *)value = policies[i].mask;
        return BRZ_OK;
    }
    int64_t bits;
    if (!read_integer(text, 0, INT32_MAX, &bits))
        return expected("a mask: a number, common, per_oc, per_dim_0, per_tensor or the like",
                        text);
    *(dim_mask *)value = (dim_mask){.bits = (uint32_t)bits};
    return BRZ_OK;
}

brz_status parse_shapes(const char *problem, int least, int most, const char *form,
                        dim_list *shapes) {
    size_t length = strcspn(problem, "n");
    if (length > 0 && problem[length] && problem[length - 1] == '_') length--;
    char *unnamed = must_have(strndup(problem, length));
    fields parts;
    const brz_status status = split(unnamed, ':', least, most, form, &parts);
    free(unnamed);
    if (status || length == 0) return expected(form, problem);
    for (int i = 0; i < most; i++) {
        shapes[i].rank = 0;
        if (i < parts.count) BRZ_TRY(parse_dims(parts.at[i], &shapes[i]));
        // So that a driver may multiply its dims.
        double count = 1;
        for (int dim = 0; dim < shapes[i].rank; dim++)
            count *= (double)brz_greater(shapes[i].at[dim], 1);
        if (count > 0x1p60) return brz_fail(BRZ_INVALID, "expected at most 2^60 elements");
    }
    return BRZ_OK;
}
