#include "core/dtype.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    int bits;
} dtypes[BRZ_DTYPE_END] = {
    [BRZ_F32] = {"f32", 32},        [BRZ_F16] = {"f16", 16},        [BRZ_BF16] = {"bf16", 16},
    [BRZ_F64] = {"f64", 64},        [BRZ_S32] = {"s32", 32},        [BRZ_S8] = {"s8", 8},
    [BRZ_U8] = {"u8", 8},           [BRZ_S4] = {"s4", 4},           [BRZ_U4] = {"u4", 4},
    [BRZ_F8_E5M2] = {"f8_e5m2", 8}, [BRZ_F8_E4M3] = {"f8_e4m3", 8}, [BRZ_F4_E2M1] = {"f4_e2m1", 4},
    [BRZ_E8M0] = {"e8m0", 8},       [BRZ_S64] = {"s64", 64},
};

const char *brz_dtype_name(brz_dtype dtype) { return dtypes[dtype].name; }
int brz_dtype_bits(brz_dtype dtype) { return dtypes[dtype].bits; }
bool brz_dtype_is_implemented(brz_dtype dtype) { return dtype != BRZ_S64; }

static float from_f16(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                            : exponent == 0 ? ldexpf((float)fraction, -24)
                                            : ldexpf((float)(fraction + 1024), exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

float brz_dtype_read(brz_dtype dtype, const void *element) {
    union {
        float f32;
        uint32_t u32;
        int32_t s32;
        uint16_t u16;
        int8_t s8;
        uint8_t u8;
    } value = {0};
    if (brz_dtype_bits(dtype) > 32) return NAN;
    memcpy(&value, element, (size_t)brz_dtype_bytes(dtype));
    switch (dtype) {
    case BRZ_F16: return from_f16(value.u16);
    case BRZ_BF16: value.u32 = (uint32_t)value.u16 << 16; return value.f32;
    case BRZ_S32: return (float)value.s32;
    case BRZ_S8: return value.s8;
    case BRZ_U8: return value.u8;
    case BRZ_S4: return (float)(((value.u8 & 15) ^ 8) - 8);
    case BRZ_U4: return (float)(value.u8 & 15);
    case BRZ_F8_E5M2: return from_f16((uint16_t)(value.u8 << 8));
    case BRZ_F8_E4M3:
        if ((value.u8 & 0x7f) == 0x7f) return NAN;
        return from_f16((uint16_t)((value.u8 & 0x80) << 8 | (value.u8 & 0x7f) << 7)) * 0x1p8f;
    case BRZ_F4_E2M1:
        return from_f16((uint16_t)((value.u8 & 8) << 12 | (value.u8 & 7) << 9)) * 0x1p14f;
    case BRZ_E8M0: return value.u8 == 0xff ? NAN : ldexpf(1, value.u8 - 127);
    default: return value.f32;
    }
}
