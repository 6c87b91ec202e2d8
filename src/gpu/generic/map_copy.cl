// In a map that only copies, these stand in for the generated load and epilogue. Each float holds
// one element's bits. SRC_VECTOR says that the source's runs are contiguous and aligned, as the
// destination's always are.
#if LOADS
BRZ_FN void brz_load_src(const brz_args *args, brz_coord at, float *x) {
    if (SRC_VECTOR && brz_run_is_inside(args, at, WIDTH)) {
        float words[4];
        read_bits(DST_TYPE, args->src, brz_offset_src(args, at), WIDTH, words);
        BRZ_UNROLL
        for (int i = 0; i < WIDTH; i++) x[i] = bits_of(DST_TYPE, words, i);
        return;
    }
    BRZ_UNROLL
    for (int i = 0; i < WIDTH; i++) {
        const brz_coord from = brz_clamped(args, brz_moved(at, 0, i), 1);
        read_bits(DST_TYPE, args->src, brz_offset_src(args, from), 1, x + i);
    }
}
#endif

BRZ_FN void store_words(const brz_args *args, brz_coord at, int width, const float *words) {
    at.i[ORIGIN_AXIS] += args->origin;
    if (NIBBLES) // only zeros come this way
        brz_write_half(NIBBLES - 1, args->dst, brz_offset_dst(args, at), 0);
    else
        write_bits(DST_TYPE, args->dst, brz_offset_dst(args, at), width, words);
}

BRZ_FN void store_run(const brz_args *args, brz_coord at, const float *x) {
    if (brz_run_is_inside(args, at, WIDTH)) {
        float words[4];
        join_bits(DST_TYPE, x, WIDTH, words);
        store_words(args, at, WIDTH, words);
        return;
    }
    BRZ_UNROLL
    for (int i = 0; i < WIDTH - 1; i++)
        if (brz_run_is_inside(args, at, i + 1)) store_words(args, brz_moved(at, 0, i), 1, x + i);
}

BRZ_FN void brz_epilogue(const brz_args *args, brz_coord at, const float *x) {
    BRZ_UNROLL
    for (int i = 0; i < BATCH; i += WIDTH) store_run(args, brz_moved(at, 0, i * LANES), x + i);
}
