// Element types: names, widths and scalar conversion on the host.
#pragma once

#include "core/base.h"

enum { BRZ_DTYPE_END = BRZ_E8M0 + 1 };

const char *brz_dtype_name(brz_dtype dtype); // as benchdnn spells it
int brz_dtype_bits(brz_dtype dtype);
static inline int brz_dtype_bytes(brz_dtype dtype) { return (brz_dtype_bits(dtype) + 7) / 8; }
// Whether kernels load and store it: f32, f16, bf16, s32, s8 and u8.
bool brz_dtype_is_implemented(brz_dtype dtype);
float brz_dtype_read(brz_dtype dtype, const void *element);
