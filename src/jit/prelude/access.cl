// Reads and writes elements of any type. `type` and `width` are constants, so one branch survives.
BRZ_FN brz_i64 brz_byte_offset(int type, brz_index offset) {
    return brz_bits(type) == 4 ? (brz_i64)(offset >> 1) : (brz_i64)offset * brz_bytes(type);
}

// One aligned access of up to 16 bytes. Offsets are in elements.
BRZ_FN void brz_read_vector(int type, BRZ_GLOBAL const char *base, brz_index offset, int width,
                            float *x) {
    BRZ_GLOBAL const char *at = base + brz_byte_offset(type, offset);
    const int bytes = width * brz_bits(type) / 8, per_word = 32 / brz_bits(type);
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
    if (bytes == 0) words[0] >>= (offset & 1) * 4;
    BRZ_UNROLL
    for (int i = 0; i < width; i++) x[i] = brz_unpack(type, words[i / per_word], i % per_word);
}

// Of 4-bit elements it takes two or more.
BRZ_FN void brz_write_vector(int type, BRZ_GLOBAL char *base, brz_index offset, int width,
                             const float *x) {
    BRZ_GLOBAL char *at = base + brz_byte_offset(type, offset);
    const int bytes = width * brz_bits(type) / 8, count = bytes < 4 ? width : 32 / brz_bits(type);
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

// Replaces a 4-bit element if it is its byte's low (0) or high (1) half, and otherwise does
// nothing.
BRZ_FN void brz_write_half(int half_of_byte, BRZ_GLOBAL char *base, brz_index offset,
                           brz_u32 bits) {
    if ((offset & 1) != half_of_byte) return;
    BRZ_GLOBAL unsigned char *at = (BRZ_GLOBAL unsigned char *)base + (offset >> 1);
    *at = (unsigned char)(half_of_byte ? (*at & 15) | bits << 4 : (*at & 0xf0) | bits);
}

// These stand in for brz_write_vector, with a width of 1.
#define brz_write_low(type, base, offset, width, x)                                                \
    brz_write_half(0, base, offset, brz_to_bits(type, *(x)))
#define brz_write_high(type, base, offset, width, x)                                               \
    brz_write_half(1, base, offset, brz_to_bits(type, *(x)))
