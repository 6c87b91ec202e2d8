// Converts elements of any type. `type` is a constant, so one branch survives.
enum { BRZ_F32 = 1, BRZ_F16 = 2, BRZ_BF16 = 3, BRZ_S32 = 5, BRZ_S8 = 6, BRZ_U8 = 7 };
enum {
    BRZ_S4 = 8,
    BRZ_U4 = 9,
    BRZ_F8_E5M2 = 10,
    BRZ_F8_E4M3 = 11,
    BRZ_F4_E2M1 = 12,
    BRZ_E8M0 = 13
};

BRZ_FN int brz_bits(int type) {
    if (type == BRZ_S4 || type == BRZ_U4 || type == BRZ_F4_E2M1) return 4;
    return type == BRZ_F32 || type == BRZ_S32 ? 32 : type == BRZ_F16 || type == BRZ_BF16 ? 16 : 8;
}

BRZ_FN int brz_bytes(int type) { return (brz_bits(type) + 7) / 8; }

// Moved into an f16's fields, a smaller float differs from its value by a power of two.
BRZ_FN float brz_from_e4m3(brz_u32 bits) {
#ifdef BRZ_NATIVE_F8
    return brz_from_f16(brz_e4m3x2_to_f16x2(bits));
#else
    const float x = brz_from_f16((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256.0f;
    return (bits & 0x7f) == 0x7f ? brz_as_float(0x7fc00000u) : x;
#endif
}

BRZ_FN float brz_from_e8m0(brz_u32 byte) {
    return brz_as_float(byte << 23 | (byte == 0 || byte == 255 ? 0x400000u : 0u));
}

// Element `i` of those packed in a word.
BRZ_FN float brz_unpack(int type, brz_u32 word, int i) {
    const brz_u32 bits = word >> brz_bits(type) * i;
    switch (type) {
    case BRZ_F16: return brz_from_f16(bits);
    case BRZ_BF16: return brz_as_float(i ? word & 0xffff0000u : word << 16);
    case BRZ_S32: return (float)(int)bits;
    case BRZ_S8: return (float)((int)(bits << 24) >> 24);
    case BRZ_U8: return (float)(bits & 255);
    // Under 2^23's exponent, the bits are a whole number: that saves a slow conversion.
    case BRZ_S4: return brz_as_float((bits & 15) ^ 0x4b000008u) - 8388616.0f;
    case BRZ_U4: return brz_as_float((bits & 15) | 0x4b000000u) - 8388608.0f;
    case BRZ_F8_E5M2: return brz_from_f16(bits << 8);
    case BRZ_F8_E4M3: return brz_from_e4m3(bits);
    case BRZ_F4_E2M1: return brz_from_f16((bits & 8) << 12 | (bits & 7) << 9) * 16384.0f;
    case BRZ_E8M0: return brz_from_e8m0(bits & 255);
    default: return brz_as_float(bits);
    }
}

BRZ_FN brz_u32 brz_to_bf16(float x) {
#ifdef BRZ_NATIVE_PAIRS
    return brz_to_bf16x2(x, 0.0f);
#else
    const brz_u32 bits = brz_as_bits(x);
    return x != x ? 0x7fffu : (bits + 0x7fffu + (bits >> 16 & 1)) >> 16;
#endif
}

BRZ_FN brz_u32 brz_to_integer(float x, int lowest, int mask) {
    const int whole = brz_round_to_s32(x);
    return (brz_u32)((whole < lowest          ? lowest
                      : whole > lowest + mask ? lowest + mask
                                              : whole) &
                     mask);
}

// To nearest even in a float of `width` bits, whose least normal value is 2^least. Magnitudes that
// are too large, NaN among them, get the code `overflow`.
BRZ_FN brz_u32 brz_to_small_float(float x, int width, int fraction, int least, brz_u32 overflow) {
    const brz_u32 magnitude = brz_as_bits(x) & 0x7fffffffu, dropped = 23 - fraction;
    const brz_u32 rounded = magnitude + (1u << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
    const brz_u32 normal = (rounded >> dropped) - ((126 + least) << fraction);
    // Adding a number whose last place is the least subnormal does the rounding.
    const float shifter = brz_as_float((127 + least + dropped) << 23);
    const brz_u32 subnormal = brz_as_bits(brz_as_float(magnitude) + shifter) & 255;
    const brz_u32 code = magnitude < (brz_u32)(127 + least) << 23 ? subnormal : normal;
    return brz_as_bits(x) >> 31 << (width - 1) | (code < overflow ? code : overflow);
}

#ifdef BRZ_NATIVE_F8
// The instruction saturates. The code after the largest value is e5m2's infinity and e4m3's NaN.
BRZ_FN brz_u32 brz_to_f8x2(int type, float low, float high) {
    const float limit = type == BRZ_F8_E5M2 ? 61439.996f : 464.0f;
    const brz_u32 pair = type == BRZ_F8_E5M2 ? brz_to_e5m2x2(low, high) : brz_to_e4m3x2(low, high);
    return pair + (fabsf(low) > limit ? 1 : 0) + (fabsf(high) > limit ? 256 : 0);
}
#endif

BRZ_FN brz_u32 brz_to_bits(int type, float x) {
    switch (type) {
    case BRZ_F16: return brz_to_f16(x);
    case BRZ_BF16: return brz_to_bf16(x);
    case BRZ_S32: return (brz_u32)brz_round_to_s32(x);
    case BRZ_S8: return brz_to_integer(x, -128, 255);
    case BRZ_U8: return brz_to_integer(x, 0, 255);
    case BRZ_S4: return brz_to_integer(x, -8, 15);
    case BRZ_U4: return brz_to_integer(x, 0, 15);
    case BRZ_F8_E5M2: return x != x ? 0x7f : brz_to_small_float(x, 8, 2, -14, 0x7c);
    case BRZ_F8_E4M3: return brz_to_small_float(x, 8, 3, -6, 0x7f);
    case BRZ_F4_E2M1: return x != x ? 0 : brz_to_small_float(x, 4, 1, 0, 7);
    case BRZ_E8M0: return brz_as_bits(x) >> 23 & 255;
    default: return brz_as_bits(x);
    }
}

// A word of `count` elements.
BRZ_FN brz_u32 brz_pack(int type, int count, const float *x) {
#ifdef BRZ_NATIVE_PAIRS
    if (count == 2 && type == BRZ_F16) return brz_to_f16x2(x[0], x[1]);
    if (count == 2 && type == BRZ_BF16) return brz_to_bf16x2(x[0], x[1]);
#endif
#ifdef BRZ_NATIVE_F8
    if (count > 1 && (type == BRZ_F8_E5M2 || type == BRZ_F8_E4M3))
        return brz_to_f8x2(type, x[0], x[1]) |
               (count > 2 ? brz_to_f8x2(type, x[2], x[count - 1]) << 16 : 0);
#endif
    brz_u32 word = 0;
    BRZ_UNROLL
    for (int i = 0; i < count; i++) word |= brz_to_bits(type, x[i]) << brz_bits(type) * i;
    return word;
}
