// Adds up row_backward's partial rows. A team takes one column, and its lanes share out the rows.
BRZ_KERNEL(THREADS) row_columns(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, board, BOARD_FLOATS);
    team t = {board, 0};
    brz_coord at = brz_unflatten(args, 0);
    at.i[BRZ_COL] = (args->first_group + brz_group()) * LINES + own_line();
    const brz_index col = brz_clamped(args, at, 1).i[BRZ_COL];
    await_previous_kernel();

    float sums[2] = {0.0f, 0.0f};
#pragma unroll 4
    for (brz_index row = own_lane(); row < args->rows; row += LANES) {
#if HAS_DIFF_SCALE
        sums[0] += brz_read(BRZ_F32, args->partial_diff_scale, row * args->pitch + col);
#endif
#if HAS_DIFF_SHIFT
        sums[1] += brz_read(BRZ_F32, args->partial_diff_shift, row * args->pitch + col);
#endif
    }
    combine(&t, false, 2, sums);
#if HAS_DIFF_SCALE
    if (own_lane() == 0) brz_store_diff_scale(args, at, sums);
#endif
#if HAS_DIFF_SHIFT
    if (own_lane() == 0) brz_store_diff_shift(args, at, sums + 1);
#endif
}
