// Turns narrow weights into the registers that wgmma multiplies, exactly.
//
// An integer of up to 8 bits, alone in 16, is also a subnormal float. One multiply-add makes two of
// them normal and subtracts their zero point, which leaves them CODE_UNIT times too small.
#define IS_F16 (A_TYPE == 2)
#define CODES_ARE_INTEGERS (CODE_TYPE <= 9)
#define CODE_BIAS (CODE_TYPE == BRZ_S8 ? 128 : CODE_TYPE == BRZ_S4 ? 8 : 0) // makes them unsigned
#define CODE_UNIT (!CODES_ARE_INTEGERS ? 1.0f : IS_F16 ? 512.0f : 64.0f)

BRZ_FN brz_u32 multiply_add_pairs(brz_u32 a, brz_u32 b, brz_u32 c) {
    asm("fma.rn." JOIN(NAME_OF_, A_TYPE) "x2 %0, %1, %2, %3;" : "=r"(a) : "r"(a), "r"(b), "r"(c));
    return a;
}

// The code that is nearest to a zero point. Only that can be subtracted without rounding.
BRZ_FN float nearest_code(float zero_point) {
    return fminf(fmaxf(rintf(zero_point), -CODE_BIAS), (1 << CODE_BITS) - 1 - CODE_BIAS);
}

BRZ_FN brz_u32 addend_for(float zero_point) {
    const float addend = -(zero_point + CODE_BIAS) / CODE_UNIT, pair[2] = {addend, addend};
    return brz_pack(A_TYPE, 2, pair);
}

// The two 4-bit codes in one byte of a word.
BRZ_FN brz_u32 decode_nibbles(brz_u32 word, int byte, brz_u32 addend) {
    const brz_u32 twice = __byte_perm(word, 0, 0x4040 + 0x101 * byte);
    if (CODES_ARE_INTEGERS) // the high one is 16 times too large, and gets a smaller factor
        return multiply_add_pairs((twice & 0x00f0000f) ^ CODE_BIAS * 0x00100001,
                                  IS_F16 ? 0x68007800 : 0x7d007f00, addend);
    // e2m1's fields, moved into a wider float's, differ from its value by a power of two.
    const brz_u32 codes = (twice & 0xf) | (twice >> 4 & 0xf0000);
    const brz_u32 fields = (codes & 0x70007) << (IS_F16 ? 9 : 6) | (codes & 0x80008) << 12;
    return multiply_add_pairs(fields, IS_F16 ? 0x74007400 : 0x7e807e80, 0);
}

BRZ_FN brz_u32 decode_bytes(brz_u32 two, brz_u32 addend) {
    if (CODES_ARE_INTEGERS)
        return multiply_add_pairs(__byte_perm(two, 0, 0x4140) ^ CODE_BIAS * 0x00010001,
                                  IS_F16 ? 0x78007800 : 0x7f007f00, addend);
    const float pair[2] = {brz_unpack(CODE_TYPE, two, 0), brz_unpack(CODE_TYPE, two, 1)};
    return brz_pack(A_TYPE, 2, pair);
}

// Decodes a lane's share of SLAB_K weights from `first_k` on, in one swizzled row of a stage. That
// is two of every eight, which go to every other register.
BRZ_FN void decode_row(const char *row, int first_k, const brz_u32 *addends, brz_u32 *held) {
    const int swizzle = lane_index() / 4, pair = lane_index() % 4, piece_k = 128 / CODE_BITS;
    BRZ_UNROLL
    for (int k = 0; k < SLAB_K; k += piece_k) {
        const char *piece = row + ((first_k + k) / piece_k ^ swizzle) * 16;
#if CODE_BITS == 4
        const uint4 vector = *(const uint4 *)piece;
        const brz_u32 words[4] = {vector.x, vector.y, vector.z, vector.w};
        BRZ_UNROLL
        for (int i = 0; i < 4; i++)
            held[k / 4 + 2 * i] = decode_nibbles(words[i], pair, addends[(k + 8 * i) / GROUP_K]);
#else
        BRZ_UNROLL
        for (int i = 0; i < 2; i++)
            held[k / 4 + 2 * i] =
                decode_bytes(((const unsigned short *)piece)[4 * i + pair], addends[k / GROUP_K]);
#endif
    }
}
