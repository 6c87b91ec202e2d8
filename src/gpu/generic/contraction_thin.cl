// A product of at most COLUMNS columns, which would leave any tile nearly empty. A team of
// neighbouring threads takes a row of a, in runs of WIDTH along k, and reads all of b through the
// cache. Its sums meet in shared memory, and its first thread applies the chain.
BRZ_FN void add_run(const brz_args *args, brz_coord at, brz_index k, float *sums) {
    float a[WIDTH], b[WIDTH];
    brz_read_vector(A_TYPE, args->a, brz_offset_a(args, at) + k, WIDTH, a);
    BRZ_UNROLL
    for (int column = 0; column < COLUMNS; column++) {
        const brz_index first = brz_offset_b(args, brz_clamped(args, brz_moved(at, 0, column), 1));
        BRZ_EACH(WIDTH, B_WIDTH)
        brz_read_vector(B_TYPE, args->b, first + (k + i) * args->b_k, B_WIDTH, b + i);
        BRZ_EACH(WIDTH, 1) sums[column] = real_fma(a[i], b[i], sums[column]);
    }
}

BRZ_KERNEL(THREADS) contraction_thin(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, board, MERGE_FLOATS);
    const int team = 1 << args->team_bits, member = brz_thread() & (team - 1);
    const brz_index row =
        ((args->first_group + brz_group()) * THREADS + brz_thread()) >> args->team_bits;
    const brz_coord at = locate(args, row, 1);
    float sums[COLUMNS] = {0.0f};
    follow_previous_kernel();

    if (row < args->rows) {
        UNROLL_BY_FOUR
        for (brz_index k = member * WIDTH; k < args->k; k += team * WIDTH)
            add_run(args, at, k, sums);
    }
    merge_threads(board, sums, member, team, 1);
    if (row < args->rows && !member) brz_epilogue(args, at, sums);
}
