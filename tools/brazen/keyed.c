#include "keyed.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ABSENT INT64_MIN
enum { DEPTH, HEIGHT, WIDTH };
static const char AXIS_LETTERS[] = "dhw";
static const keyed_axis UNMENTIONED = {ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, 0};

static int64_t *axis_field(keyed_axis *axis, char letter) {
    static const char letters[] = "iokspd";
    int64_t *const places[] = {&axis->input,  &axis->output, &axis->kernel,
                               &axis->stride, &axis->pad,    &axis->gap};
    return places[strchr(letters, letter) - letters];
}

static keyed_extra find_key(const char *key, const char *letters, const keyed_extra *extras,
                            keyed_problem *problem) {
    for (; extras && extras->key; extras++)
        if (strcmp(key, extras->key) == 0) return *extras;
    if (!problem) return (keyed_extra){0};
    if (strcmp(key, "mb") == 0) return (keyed_extra){key, &problem->batch, NULL};
    if (strcmp(key, "ic") == 0) return (keyed_extra){key, &problem->channels, NULL};
    if (strlen(key) != 2 || !strchr(letters, key[0]) || !strchr(AXIS_LETTERS, key[1]))
        return (keyed_extra){0};
    keyed_axis *axis = &problem->axes[strchr(AXIS_LETTERS, key[1]) - AXIS_LETTERS];
    return (keyed_extra){key, axis_field(axis, key[0]), NULL};
}

static brz_status read_pairs(const char *text, const char *letters, const keyed_extra *extras,
                             keyed_problem *problem) {
    for (const char *at = text; *at && *at != 'n';) {
        char key[8] = "", *end;
        for (size_t i = 0; i + 1 < sizeof key && islower((unsigned char)*at); i++) key[i] = *at++;
        if (!*key || !(isdigit((unsigned char)*at) || *at == '.' || *at == '-'))
            return expected("keys and numbers, such as mb2ic16ih8", text);
        const keyed_extra place = find_key(key, letters, extras, problem);
        if (!place.key) return brz_fail(BRZ_INVALID, "this driver has no key %s: '%s'", key, text);
        if (place.number) {
            *place.number = strtof(at, &end);
            if (end == at)
                return brz_fail(BRZ_INVALID, "expected a number for %s in '%s'", key, text);
        } else {
            const int64_t count = strtoll(at, &end, 10);
            const bool is_signed = *key == 'p' && *at == '-' && count >= -INT32_MAX;
            if (!isdigit((unsigned char)at[is_signed]) || *end == '.' || count == INT64_MAX)
                return brz_fail(BRZ_INVALID, "expected a whole number for %s in '%s'", key, text);
            if (place.count) *place.count = count;
        }
        at = end + (*end == '_');
    }
    return BRZ_OK;
}

static brz_status missing(const char *key, const char *text) {
    return brz_fail(BRZ_INVALID, "expected the key %s in '%s'", key, text);
}

static brz_status check_required(const keyed_extra *extras, const char *text) {
    for (; extras && extras->key; extras++)
        if (extras->count && *extras->count < 0) return missing(extras->key, text);
    return BRZ_OK;
}

brz_status parse_keys(const char *text, const keyed_extra *keys) {
    BRZ_TRY(read_pairs(text, "", keys, NULL));
    return check_required(keys, text);
}

static brz_status derive_window(keyed_axis *a, char name, bool transposed, const char *text) {
    if (a->stride == ABSENT) a->stride = 1;
    if (a->gap == ABSENT) a->gap = 0;
    if (a->kernel == 0 || a->stride == 0)
        return brz_fail(BRZ_INVALID, "k%c and s%c must be at least 1 in '%s'", name, name, text);
    // Bounded thus, nothing below overflows.
    if (a->kernel > INT32_MAX || a->gap > INT32_MAX / 4 || a->stride > 1 << 20 ||
        a->pad > INT32_MAX || a->input > 1LL << 40 || a->output > 1LL << 40)
        return brz_fail(BRZ_INVALID, "the numbers of axis %c are too large in '%s'", name, text);
    const int64_t extent = (a->kernel - 1) * (a->gap + 1) + 1;
    if (a->output == ABSENT) {
        if (a->pad == ABSENT) a->pad = 0;
        if (!transposed && a->input + 2 * a->pad < extent)
            return brz_fail(BRZ_INVALID, "the window is larger than i%c in '%s'", name, text);
        a->output = transposed ? (a->input - 1) * a->stride + extent - 2 * a->pad
                               : (a->input - extent + 2 * a->pad) / a->stride + 1;
        if (a->output < 0) return brz_fail(BRZ_INVALID, "p%c leaves no output in '%s'", name, text);
    }
    const int64_t both_pads = transposed ? (a->input - 1) * a->stride - a->output + extent
                                         : (a->output - 1) * a->stride - a->input + extent;
    if (a->pad == ABSENT) a->pad = both_pads / 2;
    a->pad_after = both_pads - a->pad;
    return BRZ_OK;
}

static brz_status complete_axis(keyed_axis *axis, char name, const char *letters,
                                const char *text) {
    const bool has_window = strchr(letters, 'k') != NULL;
    for (const char *letter = has_window ? "ik" : letters; *letter; letter++)
        if (*axis_field(axis, *letter) == ABSENT)
            return missing((char[]){*letter, name, '\0'}, text);
    return has_window ? derive_window(axis, name, *letters == 'o', text) : BRZ_OK;
}

brz_status parse_keyed(const char *text, const char *letters, const keyed_extra *extras,
                       int64_t batch, keyed_problem *problem) {
    *problem = (keyed_problem){2, ABSENT, 0, {UNMENTIONED, UNMENTIONED, UNMENTIONED}};
    BRZ_TRY(read_pairs(text, letters, extras, problem));
    if (batch) problem->batch = batch;
    if (problem->channels == ABSENT) return missing("ic", text);
    BRZ_TRY(check_required(extras, text));

    keyed_axis *axes = problem->axes;
    bool has[3];
    for (int i = DEPTH; i <= WIDTH; i++) has[i] = memcmp(&axes[i], &UNMENTIONED, sizeof *axes) != 0;
    if (has[DEPTH] && has[HEIGHT] != has[WIDTH])
        return expected("both height and width keys with those of depth, or neither", text);
    problem->rank = has[DEPTH] ? 3 : has[HEIGHT] ? 2 : has[WIDTH] || strlen(letters) > 1;
    const int first = 3 - problem->rank;
    for (int i = first; i <= WIDTH; i++) {
        if (i > first && !has[i])
            axes[i] = axes[first];
        else
            BRZ_TRY(complete_axis(&axes[i], AXIS_LETTERS[i], letters, text));
    }
    memmove(axes, axes + first, (size_t)problem->rank * sizeof *axes);
    return BRZ_OK;
}

dim_list keyed_input_dims(const keyed_problem *problem) {
    dim_list dims = {2 + problem->rank, {problem->batch, problem->channels}};
    for (int i = 0; i < problem->rank; i++) dims.at[2 + i] = problem->axes[i].input;
    return dims;
}

dim_list keyed_output_dims(const keyed_problem *problem) {
    dim_list dims = keyed_input_dims(problem);
    for (int i = 0; i < problem->rank; i++) dims.at[2 + i] = problem->axes[i].output;
    return dims;
}
