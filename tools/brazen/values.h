// The values that options and problems are made of. A parser that fails returns BRZ_INVALID, and
// brz_last_error() says what was expected.
#pragma once

#include "core/base.h"

typedef brz_status (*value_parser)(const char *text, void *value);

typedef struct dim_list {
    int rank;
    int64_t at[BRZ_MAX_RANK];
} dim_list;

// Bit d is set if a tensor varies along dim d.
typedef struct dim_mask {
    uint32_t bits;
    bool host_scalar;
    bool is_per_oc; // by that name, which to lnorm means the last dim
} dim_mask;
enum { ALL_DIMS = (1 << BRZ_MAX_RANK) - 1 };

brz_status parse_count(const char *text, void *value);         // int64_t, not negative
brz_status parse_int32(const char *text, void *value);         // int32_t
brz_status parse_float(const char *text, void *value);         // float
brz_status parse_bool(const char *text, void *value);          // bool
brz_status parse_dtype(const char *text, void *value);         // brz_dtype
brz_status parse_dtype_or_none(const char *text, void *value); // brz_dtype; "undef" gives 0
brz_status parse_dims(const char *text, void *value);          // dim_list
brz_status parse_strides(const char *text, void *value);       // dim_list; "" gives rank 0
brz_status parse_mask(const char *text, void *value);          // dim_mask
brz_status parse_presence(const char *text, void *value);      // bool: whether there is any text

// The position of `text` in `names`, which are separated by ", ". Case is ignored.
brz_status parse_choice(const char *text, const char *names, int *position);

enum { MAX_FIELDS = BRZ_MAX_POST_OPS + 1, MAX_FIELDS_BYTES = 8192 };

// A copy of a text, cut at a separator. Fields beyond `count` are empty.
typedef struct fields {
    int count;
    const char *at[MAX_FIELDS];
    char copy[MAX_FIELDS_BYTES];
} fields;

// Fails with `form` unless there are `least` to `most` fields.
brz_status split(const char *text, char separator, int least, int most, const char *form,
                 fields *parts);

// "AxB:CxD", and perhaps a name. `shapes` beyond those given have rank 0.
brz_status parse_shapes(const char *problem, int least, int most, const char *form,
                        dim_list *shapes);

#define expected(what, text) brz_fail(BRZ_INVALID, "expected %s, not '%s'", what, text)
