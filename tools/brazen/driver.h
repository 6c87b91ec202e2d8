// A driver turns one primitive's options and problem into a descriptor. Each is one file, and an
// entry in drivers.c.
#pragma once

#include "problem.h"

// An option of several fields takes them joined by ':', or one value for all.
typedef struct option {
    const char *name;
    const char *fallback; // the default
    value_parser parse;
    int field_count;
    size_t offsets[3]; // into the driver's settings
} option;

typedef struct driver {
    const char *name;
    const option *options; // they end with a zeroed one
    size_t settings_size;  // of a struct whose first member is `attributes`
    // NULL for a primitive that the library lacks. Fails if the problem's text is wrong.
    brz_status (*describe)(const void *settings, const char *text, problem *p);
} driver;

extern const driver matmul_driver, eltwise_driver, binary_driver, reorder_driver, prelu_driver,
    sum_driver, concat_driver, shuffle_driver, zeropad_driver, softmax_driver, lnorm_driver,
    bnorm_driver, gnorm_driver, reduction_driver, pool_driver, resampling_driver, lrn_driver,
    conv_driver, deconv_driver, ip_driver, rnn_driver, sdpa_driver, gated_mlp_driver;

const driver *find_driver(const char *name); // NULL if there is none

// Fails if the driver has no such option, or `value` is wrong for it.
brz_status driver_set(const driver *d, void *settings, const char *name, const char *value);
// The default settings, from malloc.
void *driver_defaults(const driver *d);
// What `name` is, in the driver's own spelling; NULL if it has no such option.
const char *driver_option_name(const driver *d, const char *name);
