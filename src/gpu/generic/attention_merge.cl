// Ends an attention that was split over the keys. A thread brings one run of four columns of each
// share to the row's maximum, adds them in order so that the result never varies, and applies the
// chain. Threads share nothing.
BRZ_KERNEL(THREADS) attention_merge(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    const brz_index run = (args->first_group + brz_group()) * THREADS + brz_thread();
    follow_previous_kernel();
    if (run >= args->runs) return;
    const brz_index per_row = (brz_dim(args, BRZ_COL) + 3) / 4, query = run / per_row;
    brz_coord at = locate(args, run, per_row);
    at.i[BRZ_COL] *= 4;

    float max = HIDDEN, total = 0.0f, sums[4] = {0.0f, 0.0f, 0.0f, 0.0f};
    for (int split = 0; split < args->splits; split++)
        max = real_max(max,
                       brz_read(BRZ_F32, args->partials, partial_at(args, split, query, SUMMARY)));
    for (int split = 0; split < args->splits; split++) {
        float summary[2], x[4];
        brz_read_vector(BRZ_F32, args->partials, partial_at(args, split, query, SUMMARY), 2,
                        summary);
        brz_read_vector(BRZ_F32, args->partials, partial_at(args, split, query, (int)at.i[BRZ_COL]),
                        4, x);
        const float factor = weight_of(summary[0], max);
        total += summary[1] * factor;
        BRZ_EACH(4, 1) sums[i] += x[i] * factor;
    }
    if (at.i[BRZ_COL] == 0) write_log_sum_exp(args, at, max + real_log(total));
    normalise(sums, 4, total, total);
    brz_epilogue(args, at, sums);
}
