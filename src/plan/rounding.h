// Stochastic rounding: f32 values become, in place, ones that a narrower type holds exactly.
#pragma once

#include "plan/dispatch.h"

typedef struct brz_float_format {
    int fraction_bits;
    float least_normal, largest;
} brz_float_format;

// Random bits are added just below the format's last place, and the sum is truncated. The element
// at offset i of dst takes part i % n of the older dropout sequence's draw i / n, where n is 4 for
// a 16-bit dst and otherwise 2. Results saturate, and subnormal ones become zero.
typedef struct brz_rounding {
    brz_space space;
    brz_place values; // row-major
    brz_view dst;     // never touched
    brz_view seed;    // its bits, carried by an f32
    brz_float_format format;
} brz_rounding;

static inline int brz_rounding_bits(const brz_rounding *problem) {
    return brz_dtype_bits(problem->dst.dtype) == 16 ? 8 : 16;
}

extern const brz_impl brz_cpu_rounding, brz_generic_rounding;

brz_status brz_plan_rounding(brz_plan *plan, const brz_rounding *problem);
