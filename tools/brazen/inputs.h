// The options of sum and concat, which have a field for each input.
#pragma once

#include "driver.h"

typedef struct input_specs {
    int dtype_count, tag_count, strides_count;
    tensor_spec at[BRZ_MAX_INPUTS];
    tensor_spec dst; // with a layout of BRZ_DENSE for benchdnn's `undef`
} input_specs;

// Parses fields joined by ':' into values that lie `pitch` bytes apart.
brz_status parse_each_input(const char *text, value_parser parse, void *values, size_t pitch,
                            int *count);

// Each takes an input_specs.
brz_status parse_input_dtypes(const char *text, void *value);
brz_status parse_input_tags(const char *text, void *value);
brz_status parse_input_strides(const char *text, void *value);
brz_status parse_dst_tag(const char *text, void *value);

// For a driver whose settings have `input_specs tensors`, and whose AT gives their offsets.
// clang-format off
#define INPUT_OPTIONS(default_dtypes)                                                              \
    {"sdt", default_dtypes, parse_input_dtypes, 1, {AT(tensors)}},                                 \
    {"stag", "abx", parse_input_tags, 1, {AT(tensors)}},                                           \
    {"sstrides", "", parse_input_strides, 1, {AT(tensors)}},                                       \
    {"ddt", "f32", parse_dtype, 1, {AT(tensors.dst.dtype)}},                                       \
    {"dtag", "undef", parse_dst_tag, 1, {AT(tensors)}},                                            \
    {"dstrides", "", parse_strides, 1, {AT(tensors.dst.strides)}}
// clang-format on

// Fails unless an option has one field, or one for each input.
brz_status check_field_count(const char *option_name, int field_count, int input_count);

// Adds dst and then the inputs, whose tensors it leaves in `p->lists`.
brz_status problem_add_inputs(problem *p, const input_specs *specs, const dim_list *dst_dims,
                              int count, const dim_list *dims);
