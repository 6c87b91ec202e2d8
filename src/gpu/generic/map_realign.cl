// Copies rows that start at any alignment, 16 bytes at a time. A thread fills one aligned chunk of
// the destination from the two aligned chunks of the source that it straddles. It reads single
// elements only where those would reach outside the tensor, and writes them only at a row's ends.
// Threads share nothing.

// The 16 bytes that start `shift` bytes into the eight words.
BRZ_FN void shift_down(float *words, int shift) {
    BRZ_UNROLL
    for (int i = 0; i < 6; i++) words[i] = shift & 8 ? words[i + 2] : words[i];
    BRZ_UNROLL
    for (int i = 0; i < 5; i++) words[i] = shift & 4 ? words[i + 1] : words[i];
    BRZ_UNROLL
    for (int i = 0; i < 4; i++) {
        const brz_u64 pair = (brz_u64)brz_as_bits(words[i + 1]) << 32 | brz_as_bits(words[i]);
        words[i] = brz_as_float((brz_u32)(pair >> shift % 4 * 8));
    }
}

BRZ_FN int misalignment(BRZ_GLOBAL char *address) { return (int)((size_t)address % 16); }

BRZ_KERNEL(THREADS) map_realign(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    follow_previous_kernel();
    const brz_index slot = (args->first_group + brz_group()) * THREADS + brz_thread();
    if (slot >= args->slots) return;

    const int bytes = brz_bytes(TYPE), width = 16 / bytes;
    const brz_index cols = brz_dim(args, BRZ_COL);
    brz_coord at = locate(args, slot, args->chunks);
    const brz_index chunk = at.i[BRZ_COL];
    at.i[BRZ_COL] = 0;
    const brz_index row = brz_offset_src(args, at);
    BRZ_GLOBAL char *src = args->src + (brz_i64)row * bytes;
    BRZ_GLOBAL char *dst = args->dst + (brz_i64)brz_offset_dst(args, at) * bytes;
    const brz_index col = chunk * width - misalignment(dst) / bytes;
    const int shift = (misalignment(src) - misalignment(dst)) & 15;
    const brz_index from = col - shift / bytes;

    float words[8];
    if (row + from >= 0 && row + from + 2 * width <= args->src_end) {
        read_bits(TYPE, src, from, width, words);
        read_bits(TYPE, src, from + width, width, words + 4);
        shift_down(words, shift);
    } else {
        float x[16] = {0.0f};
        BRZ_UNROLL
        for (int i = 0; i < width; i++)
            if (col + i >= 0 && col + i < cols) read_bits(TYPE, src, col + i, 1, x + i);
        join_bits(TYPE, x, width, words);
    }

    if (PADS_ROWS || (col >= 0 && col + width <= cols)) {
        write_bits(TYPE, dst, col, width, words);
        return;
    }
    BRZ_UNROLL
    for (int i = 0; i < width; i++) {
        const float x = bits_of(TYPE, words, i);
        if (col + i >= 0 && col + i < cols) write_bits(TYPE, dst, col + i, 1, &x);
    }
}
