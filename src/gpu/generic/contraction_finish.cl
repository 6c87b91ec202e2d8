// Ends a contraction that was split along k. A thread adds up one run of four partial sums, slice
// by slice so that the result never varies, and applies the chain. Threads share nothing.
BRZ_KERNEL(THREADS) contraction_finish(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    const brz_index run = (args->first_group + brz_group()) * THREADS + brz_thread();
    follow_previous_kernel();
    if (run >= args->runs) return;

    float sums[4] = {0.0f, 0.0f, 0.0f, 0.0f};
    for (brz_index slice = 0; slice < args->slices; slice++) {
        float x[4];
        brz_read_vector(BRZ_F32, args->partials, (slice * args->runs + run) * 4, 4, x);
        BRZ_UNROLL
        for (int i = 0; i < 4; i++)
            sums[i] = INTEGER_SUMS ? brz_as_float(brz_as_bits(sums[i]) + brz_as_bits(x[i]))
                                   : sums[i] + x[i];
    }
    if (CONVERTS_SUMS) BRZ_EACH(4, 1) sums[i] = (float)(int)brz_as_bits(sums[i]);
    brz_coord at = locate(args, run, (brz_dim(args, BRZ_COL) + 3) / 4);
    at.i[BRZ_COL] *= 4;
    brz_epilogue(args, at, sums);
}
