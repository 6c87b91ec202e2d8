#include "cpu/reference/elements.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct format {
    int bytes;
    int fraction_bits; // 0 for integers
    int least_exponent;
    double lowest, highest;
} format;

static const format formats[BRZ_U8 + 1] = {
    [BRZ_F32] = {4, 23, -126, -FLT_MAX, FLT_MAX},       [BRZ_F16] = {2, 10, -14, -65504, 65504},
    [BRZ_BF16] = {2, 7, -126, -0x1.fep127, 0x1.fep127}, [BRZ_S32] = {4, 0, 0, INT32_MIN, INT32_MAX},
    [BRZ_S8] = {1, 0, 0, INT8_MIN, INT8_MAX},           [BRZ_U8] = {1, 0, 0, 0, UINT8_MAX},
};

int ref_bytes(brz_dtype dtype) { return formats[dtype].bytes; }

bool ref_is_integer(brz_dtype dtype) { return formats[dtype].fraction_bits == 0; }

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

double ref_ulp(brz_dtype dtype, double x) { return power_of_two(last_place(&formats[dtype], x)); }

static double to_whole(double x, ref_rounding rounding) {
    return rounding == REF_DOWN ? floor(x) : rounding == REF_UP ? ceil(x) : rint(x);
}

double ref_round(brz_dtype dtype, double x, ref_rounding rounding) {
    const format *f = &formats[dtype];
    if (ref_is_integer(dtype)) {
        if (isnan(x)) return 0;
        return x < f->lowest ? f->lowest : x > f->highest ? f->highest : to_whole(x, rounding);
    }
    if (!isfinite(x)) return x;
    const int place = last_place(f, x);
    const double rounded = to_whole(x * power_of_two(-place), rounding) * power_of_two(place);
    return fabs(rounded) > f->highest ? copysign(INFINITY, x) : rounded;
}

static double decode_f16(uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double sign = 1 - 2 * (bits >> 15);
    if (exponent == 31) return fraction ? NAN : sign * INFINITY;
    if (exponent == 0) return sign * fraction * 0x1p-24;
    return sign * (1024 + fraction) * power_of_two(exponent - 25);
}

static uint16_t encode_f16(double x) {
    const int sign = signbit(x) ? 0x8000 : 0;
    if (!isfinite(x)) return (uint16_t)(isnan(x) ? 0x7e00 : sign | 0x7c00);
    // The leading 1 of a normal number carries into the exponent field.
    const int place = last_place(&formats[BRZ_F16], x);
    return (uint16_t)(sign | (((place + 24) << 10) + (int)(fabs(x) * power_of_two(-place))));
}

typedef union word {
    float value;
    uint32_t bits;
} word;

double ref_load(brz_dtype dtype, const void *data, int64_t offset) {
    switch (dtype) {
    case BRZ_F32: return ((const float *)data)[offset];
    case BRZ_F16: return decode_f16(((const uint16_t *)data)[offset]);
    case BRZ_BF16: return (word){.bits = (uint32_t)((const uint16_t *)data)[offset] << 16}.value;
    case BRZ_S32: return ((const int32_t *)data)[offset];
    case BRZ_S8: return ((const int8_t *)data)[offset];
    default: return ((const uint8_t *)data)[offset];
    }
}

void ref_store(brz_dtype dtype, void *data, int64_t offset, double x) {
    x = ref_round(dtype, x, REF_NEAREST_EVEN);
    switch (dtype) {
    case BRZ_F32: ((float *)data)[offset] = (float)x; break;
    case BRZ_F16: ((uint16_t *)data)[offset] = encode_f16(x); break;
    case BRZ_BF16: ((uint16_t *)data)[offset] = (uint16_t)((word){(float)x}.bits >> 16); break;
    case BRZ_S32: ((int32_t *)data)[offset] = (int32_t)x; break;
    case BRZ_S8: ((int8_t *)data)[offset] = (int8_t)x; break;
    default: ((uint8_t *)data)[offset] = (uint8_t)x; break;
    }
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
