// What the generic kernels share: finding a thread's place, and moving elements unconverted.
// Types and widths are constants. Bits travel in floats, which nothing here computes with.

// The point of the `index`th slot, where each row has `per_row` slots; its column counts slots.
BRZ_FN brz_coord locate(const brz_args *args, brz_index index, brz_index per_row) {
    const brz_index row = index / per_row, rows = brz_dim(args, BRZ_ROW);
    brz_coord at = brz_unflatten(args, row / rows);
    at.i[BRZ_ROW] = RANK > 2 ? row % rows : row;
    at.i[BRZ_COL] = index - row * per_row;
    return at;
}

// One aligned access of up to 16 bytes, packed into words as in memory.
BRZ_FN void read_bits(int type, BRZ_GLOBAL char *base, brz_index offset, int width, float *words) {
    BRZ_GLOBAL char *from = base + brz_byte_offset(type, offset);
    const int bytes = width * brz_bits(type) / 8;
    if (bytes == 0) words[0] = brz_as_float(*(BRZ_GLOBAL unsigned char *)from >> (offset & 1) * 4);
    if (bytes == 1) words[0] = brz_as_float(*(BRZ_GLOBAL unsigned char *)from);
    if (bytes == 2) words[0] = brz_as_float(*(BRZ_GLOBAL unsigned short *)from);
    if (bytes >= 4) brz_read_vector(BRZ_F32, from, 0, bytes / 4, words);
}

BRZ_FN void write_bits(int type, BRZ_GLOBAL char *base, brz_index offset, int width,
                       const float *words) {
    BRZ_GLOBAL char *to = base + (brz_i64)offset * brz_bytes(type);
    const int bytes = width * brz_bytes(type);
    if (bytes == 1) *(BRZ_GLOBAL unsigned char *)to = (unsigned char)brz_as_bits(words[0]);
    if (bytes == 2) *(BRZ_GLOBAL unsigned short *)to = (unsigned short)brz_as_bits(words[0]);
    if (bytes >= 4) brz_write_vector(BRZ_F32, to, 0, bytes / 4, words);
}

BRZ_FN float bits_of(int type, const float *words, int i) {
    const int bits = 8 * brz_bytes(type);
    const brz_u32 word = brz_as_bits(words[i * bits / 32]);
    return brz_as_float(word >> i * bits % 32 & 0xffffffffu >> (32 - bits));
}

// The reverse of bits_of, for `width` elements.
BRZ_FN void join_bits(int type, const float *x, int width, float *words) {
    const int bits = 8 * brz_bytes(type);
    words[0] = words[1] = words[2] = words[3] = 0.0f;
    BRZ_UNROLL
    for (int i = 0; i < width; i++) {
        float *word = words + i * bits / 32;
        *word = brz_as_float(brz_as_bits(*word) | brz_as_bits(x[i]) << i * bits % 32);
    }
}

BRZ_FN float value_of(int type, const float *words, int i) {
    const int per_word = 32 / brz_bits(type);
    return brz_unpack(type, brz_as_bits(words[i / per_word]), i % per_word);
}
