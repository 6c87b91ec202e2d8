#include "cpu/reference/elements.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct format {
    int bits;
    int fraction_bits, least_exponent; // both 0 for integers
    double lowest, highest;
} format;

static const format formats[] = {
    [BRZ_F32] = {32, 23, -126, -FLT_MAX, FLT_MAX},
    [BRZ_F64] = {64, 52, -1022, -DBL_MAX, DBL_MAX},
    [BRZ_F16] = {16, 10, -14, -65504, 65504},
    [BRZ_BF16] = {16, 7, -126, -0x1.fep127, 0x1.fep127},
    [BRZ_S32] = {32, 0, 0, INT32_MIN, INT32_MAX},
    [BRZ_S8] = {8, 0, 0, INT8_MIN, INT8_MAX},
    [BRZ_U8] = {8, 0, 0, 0, UINT8_MAX},
    [BRZ_S4] = {4, 0, 0, -8, 7},
    [BRZ_U4] = {4, 0, 0, 0, 15},
    [BRZ_F8_E5M2] = {8, 2, -14, -57344, 57344},
    [BRZ_F8_E4M3] = {8, 3, -6, -448, 448},
    [BRZ_F4_E2M1] = {4, 1, 0, -6, 6},
    [BRZ_E8M0] = {8, 0, -127, 0x1p-127, 0x1p127},
    [BRZ_S64] = {64, 0, 0, -0x1p63, 0x1p63 - 1024},
};

int ref_bits(brz_dtype dtype) { return formats[dtype].bits; }
int ref_bytes(brz_dtype dtype) { return (formats[dtype].bits + 7) / 8; }
double ref_lowest(brz_dtype dtype) { return formats[dtype].lowest; }
double ref_highest(brz_dtype dtype) { return formats[dtype].highest; }

bool ref_is_integer(brz_dtype dtype) {
    return formats[dtype].fraction_bits == 0 && dtype != BRZ_E8M0;
}

// These two do what ilogb and ldexp do, quickly enough to fill gigabytes.
static int exponent_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return (int)(bits >> 52 & 0x7ff) - 1023;
}

static double power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static int last_place(const format *f, double x) {
    const int exponent = exponent_of(x);
    return (exponent > f->least_exponent ? exponent : f->least_exponent) - f->fraction_bits;
}

double ref_ulp(brz_dtype dtype, double x) {
    const int place = last_place(&formats[dtype], x);
    return dtype == BRZ_F64 ? ldexp(1, place) : power_of_two(place); // f64's may be subnormal
}

static double to_whole(double x, ref_rounding rounding) {
    return rounding == REF_DOWN ? floor(x) : rounding == REF_UP ? ceil(x) : rint(x);
}

double ref_round(brz_dtype dtype, double x, ref_rounding rounding) {
    const format *f = &formats[dtype];
    if (dtype == BRZ_F64) return x;
    if (ref_is_integer(dtype)) {
        if (isnan(x)) return 0;
        return x < f->lowest ? f->lowest : x > f->highest ? f->highest : to_whole(x, rounding);
    }
    if (dtype == BRZ_E8M0) return fabs(x) < 0x1p128 ? power_of_two(last_place(f, x)) : NAN;
    if (isnan(x)) return dtype == BRZ_F4_E2M1 ? 0 : x;
    const int place = last_place(f, x);
    const double rounded =
        isinf(x) ? x : to_whole(x * power_of_two(-place), rounding) * power_of_two(place);
    if (fabs(rounded) <= f->highest) return rounded;
    return dtype == BRZ_F8_E4M3 ? NAN : copysign(dtype == BRZ_F4_E2M1 ? f->highest : INFINITY, x);
}

// For floats with a sign, of 16 bits or fewer. The codes past the highest value's are infinity,
// if the type has it, and then NaN.
static double decode_float(brz_dtype dtype, uint32_t bits) {
    const format *f = &formats[dtype];
    const uint32_t sign = 1u << (f->bits - 1), one = 1u << f->fraction_bits;
    const uint32_t exponent = (bits & (sign - 1)) / one, fraction = bits % one;
    const int place = f->least_exponent - f->fraction_bits + (exponent ? (int)exponent - 1 : 0);
    double x = (exponent ? one + fraction : fraction) * power_of_two(place);
    if (x > f->highest) x = fraction ? NAN : INFINITY;
    return bits & sign ? -x : x;
}

static uint32_t encode_float(brz_dtype dtype, double x) {
    const format *f = &formats[dtype];
    const uint32_t sign = 1u << (f->bits - 1);
    if (isnan(x)) return sign - 1;
    const double magnitude = isinf(x) ? f->highest + ref_ulp(dtype, f->highest) : fabs(x);
    // The leading 1 of a normal number carries into the exponent field.
    const int place = last_place(f, magnitude);
    const uint32_t exponent = (uint32_t)(place + f->fraction_bits - f->least_exponent);
    return (signbit(x) ? sign : 0) |
           ((exponent << f->fraction_bits) + (uint32_t)(magnitude * power_of_two(-place)));
}

typedef union word {
    float value;
    uint32_t bits;
} word;

uint64_t ref_load_bits(brz_dtype dtype, const void *data, int64_t offset) {
    switch (ref_bits(dtype)) {
    case 64: return ((const uint64_t *)data)[offset];
    case 32: return ((const word *)data)[offset].bits;
    case 16: return ((const uint16_t *)data)[offset];
    case 8: return ((const uint8_t *)data)[offset];
    default: return ((const uint8_t *)data)[offset / 2] >> offset % 2 * 4 & 15;
    }
}

void ref_store_bits(brz_dtype dtype, void *data, int64_t offset, uint64_t bits) {
    switch (ref_bits(dtype)) {
    case 64: ((uint64_t *)data)[offset] = bits; return;
    case 32: ((word *)data)[offset].bits = (uint32_t)bits; return;
    case 16: ((uint16_t *)data)[offset] = (uint16_t)bits; return;
    case 8: ((uint8_t *)data)[offset] = (uint8_t)bits; return;
    default: break;
    }
    // Another thread may be storing the byte's other half.
    uint8_t *byte = (uint8_t *)data + offset / 2;
    const int shift = (int)(offset % 2) * 4;
    __atomic_fetch_and(byte, (uint8_t)(0xf0 >> shift), __ATOMIC_RELAXED);
    __atomic_fetch_or(byte, (uint8_t)((bits & 15) << shift), __ATOMIC_RELAXED);
}

double ref_load(brz_dtype dtype, const void *data, int64_t offset) {
    if (ref_bits(dtype) > 32)
        return dtype == BRZ_F64 ? ((const double *)data)[offset]
                                : (double)((const int64_t *)data)[offset];
    const uint32_t bits = (uint32_t)ref_load_bits(dtype, data, offset);
    if (dtype == BRZ_F32 || dtype == BRZ_BF16)
        return (word){.bits = dtype == BRZ_F32 ? bits : bits << 16}.value;
    if (dtype == BRZ_E8M0) return bits == 0xff ? NAN : power_of_two((int)bits - 127);
    if (!ref_is_integer(dtype)) return decode_float(dtype, bits);
    return bits > formats[dtype].highest ? bits - power_of_two(ref_bits(dtype)) : bits;
}

static uint32_t encode(brz_dtype dtype, double x) {
    if (dtype == BRZ_F32 || dtype == BRZ_BF16)
        return (word){(float)x}.bits >> (32 - ref_bits(dtype));
    if (dtype == BRZ_E8M0) return isnan(x) ? 0xff : (uint32_t)(exponent_of(x) + 127);
    return ref_is_integer(dtype) ? (uint32_t)(int32_t)x : encode_float(dtype, x);
}

void ref_store(brz_dtype dtype, void *data, int64_t offset, double x) {
    x = ref_round(dtype, x, REF_NEAREST_EVEN);
    if (dtype == BRZ_S64)
        ((int64_t *)data)[offset] = (int64_t)x;
    else if (dtype == BRZ_F64)
        ((double *)data)[offset] = x;
    else
        ref_store_bits(dtype, data, offset, encode(dtype, x));
}

int64_t ref_padded_dim(const brz_tensor *tensor, int dim) {
    int64_t tile = 1;
    for (uint32_t i = 0; i < tensor->block_count; i++)
        if (tensor->blocks[i].dim == dim) tile *= tensor->blocks[i].size;
    return (tensor->dims[dim] + tile - 1) / tile * tile;
}

int64_t ref_dim_offset(const brz_tensor *tensor, int dim, int64_t at) {
    int64_t offset = 0, inner_stride = 1;
    for (int i = (int)tensor->block_count - 1; i >= 0; i--) {
        const brz_block block = tensor->blocks[i];
        if (block.dim == dim) {
            offset += at % block.size * inner_stride;
            at /= block.size;
        }
        inner_stride *= block.size;
    }
    return offset + at * tensor->strides[dim];
}

int64_t ref_offset(const brz_tensor *tensor, const int64_t *index) {
    int64_t offset = 0;
    for (int dim = 0; dim < (int)tensor->rank; dim++)
        if (tensor->dims[dim] != 1) offset += ref_dim_offset(tensor, dim, index[dim]);
    return offset;
}
