// Element types: names, widths and scalar conversion on the host.
#pragma once

#include "core/base.h"

enum { BRZ_DTYPE_END = BRZ_S64 + 1 };

const char *brz_dtype_name(brz_dtype dtype); // as benchdnn spells it
int brz_dtype_bits(brz_dtype dtype);
static inline int brz_dtype_bytes(brz_dtype dtype) { return (brz_dtype_bits(dtype) + 7) / 8; }
static inline bool brz_dtype_is_nibble(brz_dtype dtype) {
    return dtype == BRZ_S4 || dtype == BRZ_U4 || dtype == BRZ_F4_E2M1;
}
// Whether kernels load and store it: all but s64.
bool brz_dtype_is_implemented(brz_dtype dtype);
// Of a type with 32 bits or fewer.
float brz_dtype_read(brz_dtype dtype, const void *element);
