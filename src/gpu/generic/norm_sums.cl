// Adds a channel norm's partial gradient sums, over the splits and the samples, into diff_shift and
// diff_scale. A work-group takes ACROSS channels; each one's threads merge through shared memory.
BRZ_KERNEL(THREADS) norm_sums(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, board, MERGE_FLOATS);
    const int level = brz_thread() / ACROSS, depth = THREADS / ACROSS;
    const brz_index samples = brz_dim(args, BRZ_ROW), channels = brz_dim(args, BRZ_COL);
    const brz_index wanted = (args->first_group + brz_group()) * ACROSS + brz_thread() % ACROSS;
    const brz_index channel = wanted < channels ? wanted : 0;
    follow_previous_kernel();

    float sums[FIELDS] = {0.0f, 0.0f};
    UNROLL_BY_FOUR
    for (brz_index row = level; row < args->rows; row += depth) {
        float weight = 1.0f;
#if HAS_WEIGHTS
        const brz_coord at = {{row % samples, channel}};
        weight = brz_read(BRZ_F32, args->weights, brz_offset_weights(args, at));
#endif
        sums[0] += brz_read(BRZ_F32, args->partials, row * channels + channel);
        sums[1] +=
            weight * brz_read(BRZ_F32, args->partials, (args->rows + row) * channels + channel);
    }
    merge_threads(board, sums, level, depth, ACROSS);
    const brz_coord at = {{0, wanted}};
#if HAS_DIFF_SHIFT
    if (!level) brz_store_diff_shift(args, at, sums);
#endif
#if HAS_DIFF_SCALE
    if (!level) brz_store_diff_scale(args, at, sums + 1);
#endif
}
