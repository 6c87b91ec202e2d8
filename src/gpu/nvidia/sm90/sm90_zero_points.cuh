// Takes zero points out of integer sums, exactly. With z and w for those of a and b,
//     sum (a - z) (b - w) = sum a b - z sum b - w (sum a - k z)
// and earlier kernels have summed each operand along K.
#if HAS_ZERO_POINTS
BRZ_FN void remove_zero_points(const brz_args *args, const brz_coord &at, int *sums) {
    constexpr int rows = 2 * ROW_BLOCKS;
    const int lane = lane_index();
    brz_u32 z[rows], centred_a[rows];
    BRZ_EACH(rows, 1) {
        const brz_coord row =
            brz_clamped(args, brz_moved(at, i / 2 * 64 + i % 2 * 8 + lane / 4, 0), 1);
        z[i] = brz_round_to_s32(a_zero_point(args, row));
        centred_a[i] = brz_round_to_s32(a_sum(args, row)) - (brz_u32)args->depth * z[i];
    }
    BRZ_UNROLL
    for (int j = 0; j < TILE_N / 4; j++) {
        const brz_coord col =
            brz_clamped(args, brz_moved(at, 0, j / 2 * 8 + lane % 4 * 2 + j % 2), 1);
        const brz_u32 w = brz_round_to_s32(b_zero_point(args, col));
        const brz_u32 sum_of_b = brz_round_to_s32(b_sum(args, col));
        BRZ_EACH(rows, 1)
        sums[i / 2 * TILE_N / 2 + j / 2 * 4 + i % 2 * 2 + j % 2] -=
            z[i] * sum_of_b + w * centred_a[i];
    }
}
#endif
