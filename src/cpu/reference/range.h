// Error bounds as intervals, which stay honest across jumps such as round and the comparisons.
#pragma once

#include "cpu/reference/elements.h"

// All that a correct implementation may hold at one point of the computation.
typedef struct ref_range {
    double exact;     // the value in f64
    double low, high; // low > high: no number will do
    bool may_be_nan;
    bool in_f64; // it is held in f64, not f32, and so is whatever is computed from it
} ref_range;

ref_range ref_exactly(double x);
bool ref_allows(const ref_range *range, double x);

static inline ref_range ref_held(ref_range range, bool in_f64) {
    range.in_f64 = in_f64;
    return range;
}

// The relative error of one operation. In f64 it counts the reference's own as well.
static inline double ref_roundoff(bool in_f64) { return in_f64 ? 0x1p-52 : 0x1p-24; }
// The unit of functions' errors: the last place of f32, or four of f64's.
double ref_function_unit(bool in_f64, double x);
// Widens each end by that many such units, or by `least` if that is more.
ref_range ref_widened_units(ref_range range, double units, double least);

// Widens to take in `x`, which may be NaN.
void ref_include(ref_range *range, double x);
// Widens each end by `error`.
ref_range ref_widened(ref_range range, double error);
// Widens each end by `ulps` units in the last place of `dtype`, or by `least` if that is more.
ref_range ref_widened_ulps(ref_range range, brz_dtype dtype, double ulps, double least);
// After a rounding to f32, which a fused multiply-add may leave out. A range in f64 is unchanged.
ref_range ref_in_f32(ref_range range);
// What an output may hold: an exactly known value rounds to nearest even, and any other may be off
// by less than a unit in the last place.
ref_range ref_stored(ref_range range, brz_dtype dtype);

// The algorithms, each with its documented error. `coarse` allows the approximations that are
// reserved for outputs of 16 bits or fewer.
ref_range ref_eltwise(brz_algorithm algorithm, ref_range x, double alpha, double beta, bool coarse);
ref_range ref_pairwise(brz_algorithm algorithm, ref_range x, ref_range y);
