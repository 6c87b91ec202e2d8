// benchdnn's keyed problems, such as mb2ic16_ih13oh6kh3sh2_n"name": keys and numbers in any order.
#pragma once

#include "values.h"

// What a problem says of one spatial axis. A key is one of these letters, then d, h or w.
typedef struct keyed_axis {
    int64_t input, output, kernel, stride, pad, gap; // i, o, k, s, p, d; a gap of 0 is dense
    int64_t pad_after;                               // derived, and may be negative
} keyed_axis;

// A key of the driver's own. Either value may be NULL; both hold their defaults beforehand, and a
// count that starts negative is required.
typedef struct keyed_extra {
    const char *key;
    int64_t *count;
    float *number;
} keyed_extra;

typedef struct keyed_problem {
    int64_t batch, channels; // mb (2 by default) and ic
    int rank;                // of the spatial axes
    keyed_axis axes[3];      // the outermost first
} keyed_problem;

// `letters` are those that an axis takes: "i" (no axis is needed), "io", "iokspd" or, where the
// window slides over the output, "oikspd". `extras` end with a zeroed one, and may be NULL. A
// `batch` other than 0 replaces the problem's.
brz_status parse_keyed(const char *text, const char *letters, const keyed_extra *extras,
                       int64_t batch, keyed_problem *problem);

// For a problem that has only these keys.
brz_status parse_keys(const char *text, const keyed_extra *keys);

// The batch, the channels, and the axes' inputs or outputs.
dim_list keyed_input_dims(const keyed_problem *problem);
dim_list keyed_output_dims(const keyed_problem *problem);
