// The start of the backward pass: each query's diff_dst . dst, which is the weighted mean of its
// weights' gradients. A thread has one query, and shares nothing.
BRZ_KERNEL(THREADS) attention_means(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    const brz_index query = (args->first_group + brz_group()) * THREADS + brz_thread();
    if (query >= args->count) return;
    float mean = 0.0f;
    for (brz_coord at = locate(args, query, 1); at.i[BRZ_COL] < brz_dim(args, BRZ_COL);
         at.i[BRZ_COL] += 4) {
        float dst[4], diff_dst[4];
        brz_load_dst(args, at, dst);
        brz_load_diff_dst(args, at, diff_dst);
        BRZ_EACH(4, 1)
        mean += at.i[BRZ_COL] + i < brz_dim(args, BRZ_COL) ? dst[i] * diff_dst[i] : 0.0f;
    }
    brz_write(BRZ_F32, args->means, query, mean);
}
