// Reads and writes elements of any type. `type` and `width` are constants, so one branch survives.
enum { BRZ_F32 = 1, BRZ_F16 = 2, BRZ_BF16 = 3, BRZ_S32 = 5, BRZ_S8 = 6, BRZ_U8 = 7 };

BRZ_FN int brz_bytes(int type) {
    return type == BRZ_F32 || type == BRZ_S32 ? 4 : type == BRZ_F16 || type == BRZ_BF16 ? 2 : 1;
}

// Element `i` of those packed in a word.
BRZ_FN float brz_unpack(int type, brz_u32 word, int i) {
    const brz_u32 bits = word >> 8 * brz_bytes(type) * i;
    switch (type) {
    case BRZ_F16: return brz_from_f16(bits);
    case BRZ_BF16: return brz_as_float(i ? word & 0xffff0000u : word << 16);
    case BRZ_S32: return (float)(int)bits;
    case BRZ_S8: return (float)((int)(bits << 24) >> 24);
    case BRZ_U8: return (float)(bits & 255);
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

BRZ_FN brz_u32 brz_to_byte(float x, int lowest) {
    const int whole = brz_round_to_s32(x);
    return (brz_u32)(whole < lowest ? lowest : whole > lowest + 255 ? lowest + 255 : whole) & 255;
}

BRZ_FN brz_u32 brz_to_bits(int type, float x) {
    switch (type) {
    case BRZ_F16: return brz_to_f16(x);
    case BRZ_BF16: return brz_to_bf16(x);
    case BRZ_S32: return (brz_u32)brz_round_to_s32(x);
    case BRZ_S8: return brz_to_byte(x, -128);
    case BRZ_U8: return brz_to_byte(x, 0);
    default: return brz_as_bits(x);
    }
}

// A word of `count` elements.
BRZ_FN brz_u32 brz_pack(int type, int count, const float *x) {
#ifdef BRZ_NATIVE_PAIRS
    if (count == 2 && type == BRZ_F16) return brz_to_f16x2(x[0], x[1]);
    if (count == 2 && type == BRZ_BF16) return brz_to_bf16x2(x[0], x[1]);
#endif
    brz_u32 word = 0;
    BRZ_UNROLL
    for (int i = 0; i < count; i++) word |= brz_to_bits(type, x[i]) << 8 * brz_bytes(type) * i;
    return word;
}

// One aligned access of up to 16 bytes. Offsets are in elements.
BRZ_FN void brz_read_vector(int type, BRZ_GLOBAL const char *base, brz_index offset, int width,
                            float *x) {
    BRZ_GLOBAL const char *at = base + (brz_i64)offset * brz_bytes(type);
    const int bytes = width * brz_bytes(type), per_word = 4 / brz_bytes(type);
    brz_u32 words[4];
    if (bytes == 16) {
        const uint4 vector = *(BRZ_GLOBAL const uint4 *)at;
        words[0] = vector.x, words[1] = vector.y, words[2] = vector.z, words[3] = vector.w;
    } else if (bytes == 8) {
        const uint2 vector = *(BRZ_GLOBAL const uint2 *)at;
        words[0] = vector.x, words[1] = vector.y;
    } else {
        words[0] = bytes == 4   ? *(BRZ_GLOBAL const brz_u32 *)at
                   : bytes == 2 ? *(BRZ_GLOBAL const unsigned short *)at
                                : *(BRZ_GLOBAL const unsigned char *)at;
    }
    BRZ_UNROLL
    for (int i = 0; i < width; i++) x[i] = brz_unpack(type, words[i / per_word], i % per_word);
}

BRZ_FN void brz_write_vector(int type, BRZ_GLOBAL char *base, brz_index offset, int width,
                             const float *x) {
    BRZ_GLOBAL char *at = base + (brz_i64)offset * brz_bytes(type);
    const int bytes = width * brz_bytes(type), count = bytes < 4 ? width : 4 / brz_bytes(type);
    const brz_u32 first = brz_pack(type, count, x);
    if (bytes == 16) {
        uint4 vector;
        vector.x = first, vector.y = brz_pack(type, count, x + count);
        vector.z = brz_pack(type, count, x + 2 * count);
        vector.w = brz_pack(type, count, x + 3 * count);
        *(BRZ_GLOBAL uint4 *)at = vector;
    } else if (bytes == 8) {
        uint2 vector;
        vector.x = first, vector.y = brz_pack(type, count, x + count);
        *(BRZ_GLOBAL uint2 *)at = vector;
    } else if (bytes == 4) {
        *(BRZ_GLOBAL brz_u32 *)at = first;
    } else if (bytes == 2) {
        *(BRZ_GLOBAL unsigned short *)at = (unsigned short)first;
    } else {
        *(BRZ_GLOBAL unsigned char *)at = (unsigned char)first;
    }
}

BRZ_FN float brz_read(int type, BRZ_GLOBAL const char *base, brz_index offset) {
    float x;
    brz_read_vector(type, base, offset, 1, &x);
    return x;
}

BRZ_FN void brz_write(int type, BRZ_GLOBAL char *base, brz_index offset, float x) {
    brz_write_vector(type, base, offset, 1, &x);
}
