// In a map that only copies, these stand in for the generated load and epilogue. Each float holds
// one element's bits. SRC_VECTOR says that the source's runs are contiguous and aligned, as the
// destination's always are.

// Bounds are checked before this, since the space does not count the skipped indices.
BRZ_FN brz_coord from_origin(const brz_args *args, brz_coord at) {
    at.i[ORIGIN_AXIS] += args->origin;
    return at;
}

BRZ_FN bool is_inside(const brz_args *args, brz_coord at, int width) {
    return at.i[BRZ_ROW] < brz_dim(args, BRZ_ROW) &&
           at.i[BRZ_COL] + width <= brz_dim(args, BRZ_COL);
}

#if LOADS
BRZ_FN void brz_load_src(const brz_args *args, brz_coord at, float *x) {
    if (SRC_VECTOR && is_inside(args, at, WIDTH)) {
        float words[4];
        read_bits(DST_TYPE, args->src, brz_offset_src(args, at), WIDTH, words);
        BRZ_UNROLL
        for (int i = 0; i < WIDTH; i++) x[i] = bits_of(DST_TYPE, words, i);
        return;
    }
    BRZ_UNROLL
    for (int i = 0; i < WIDTH; i++, at.i[BRZ_COL]++) {
        x[i] = 0.0f;
        if (is_inside(args, at, 1))
            read_bits(DST_TYPE, args->src, brz_offset_src(args, at), 1, x + i);
    }
}
#endif

BRZ_FN void store_run(const brz_args *args, brz_coord at, const float *x) {
    if (is_inside(args, at, WIDTH)) {
        const int bits = 8 * brz_bytes(DST_TYPE);
        float words[4] = {0.0f, 0.0f, 0.0f, 0.0f};
        BRZ_UNROLL
        for (int i = 0; i < WIDTH; i++) {
            float *word = words + i * bits / 32;
            *word = brz_as_float(brz_as_bits(*word) | brz_as_bits(x[i]) << i * bits % 32);
        }
        write_bits(DST_TYPE, args->dst, brz_offset_dst(args, from_origin(args, at)), WIDTH, words);
        return;
    }
    BRZ_UNROLL
    for (int i = 0; i < WIDTH - 1; i++, at.i[BRZ_COL]++)
        if (is_inside(args, at, 1))
            write_bits(DST_TYPE, args->dst, brz_offset_dst(args, from_origin(args, at)), 1, x + i);
}

BRZ_FN void brz_epilogue(const brz_args *args, brz_coord at, const float *x) {
    BRZ_UNROLL
    for (int i = 0; i < BATCH; i += WIDTH, at.i[BRZ_COL] += LANES * WIDTH)
        store_run(args, at, x + i);
}
