#include "cpu/reference/range.h"

#include <math.h>

// OpenCL allows its pow and erfc 16 ulp, and the reference's own functions are no better than f64.
static const double F64_FUNCTION_ULPS = 4;

ref_range ref_exactly(double x) {
    if (isnan(x)) return (ref_range){x, INFINITY, -INFINITY, .may_be_nan = true};
    return (ref_range){x, x, x, .may_be_nan = false};
}

bool ref_allows(const ref_range *range, double x) {
    return isnan(x) ? range->may_be_nan : range->low <= x && x <= range->high;
}

void ref_include(ref_range *range, double x) {
    if (isnan(x)) range->may_be_nan = true;
    if (x < range->low) range->low = x;
    if (x > range->high) range->high = x;
}

ref_range ref_widened(ref_range range, double error) {
    if (isfinite(range.low)) range.low -= error;
    if (isfinite(range.high)) range.high += error;
    return range;
}

ref_range ref_widened_ulps(ref_range range, brz_dtype dtype, double ulps, double least) {
    if (isfinite(range.low)) range.low -= fmax(ulps * ref_ulp(dtype, range.low), least);
    if (isfinite(range.high)) range.high += fmax(ulps * ref_ulp(dtype, range.high), least);
    return range;
}

double ref_function_unit(bool in_f64, double x) {
    return in_f64 ? F64_FUNCTION_ULPS * ref_ulp(BRZ_F64, x) : ref_ulp(BRZ_F32, x);
}

ref_range ref_widened_units(ref_range range, double units, double least) {
    return range.in_f64 ? ref_widened_ulps(range, BRZ_F64, F64_FUNCTION_ULPS * units, least)
                        : ref_widened_ulps(range, BRZ_F32, units, least);
}

ref_range ref_in_f32(ref_range range) {
    if (range.in_f64) return range;
    if (range.low == range.high && range.low == (float)range.low) return range;
    range.low = ref_round(BRZ_F32, range.low, REF_DOWN);
    range.high = ref_round(BRZ_F32, range.high, REF_UP);
    return range;
}

// The floats of 8 bits or fewer. Their rounding is monotonic on each side of zero, until it
// overflows.
static ref_range stored_small(ref_range range, brz_dtype dtype) {
    ref_range stored = {ref_round(dtype, range.exact, REF_NEAREST_EVEN), INFINITY, -INFINITY,
                        .may_be_nan = false};
    const double turns[] = {range.low, range.high, 0, ref_highest(dtype), -ref_highest(dtype), NAN};
    for (size_t i = 0; i < sizeof turns / sizeof *turns; i++)
        if (ref_allows(&range, turns[i]))
            ref_include(&stored, ref_round(dtype, turns[i], REF_NEAREST_EVEN));
    return stored;
}

ref_range ref_stored(ref_range range, brz_dtype dtype) {
    if (ref_bits(dtype) <= 8 && !ref_is_integer(dtype)) return stored_small(range, dtype);
    const bool nearest = range.low == range.high || ref_is_integer(dtype);
    if (range.low <= range.high) {
        range.low = ref_round(dtype, range.low, nearest ? REF_NEAREST_EVEN : REF_DOWN);
        range.high = ref_round(dtype, range.high, nearest ? REF_NEAREST_EVEN : REF_UP);
    }
    if (ref_is_integer(dtype)) {
        if (range.may_be_nan) ref_include(&range, 0);
        range.may_be_nan = false;
        range.exact = ref_round(dtype, range.exact, REF_NEAREST_EVEN);
    }
    return range;
}
