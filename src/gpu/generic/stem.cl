// Copies an image of few channels into rows that have their padding, with CHANNELS to each pixel. A
// thread writes 16 bytes, and threads share nothing. They go from the end to the start, which
// leaves in L2 what is read first.
#define RUN (16 / brz_bytes(DST_TYPE))

BRZ_KERNEL(THREADS) stem(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    const brz_index index = (args->first_group + brz_group()) * THREADS + brz_thread();
    const brz_index run = args->runs - 1 - index;
    if (!args->is_second) follow_previous_kernel();
    if (index >= args->runs) return;

    brz_coord at = brz_unflatten(args, run / args->row_runs);
    const brz_index first = run % args->row_runs * RUN;
    float x[16];
    BRZ_UNROLL
    for (int i = 0; i < RUN; i++) {
        at.i[BRZ_ROW] = (first + i) / CHANNELS - args->pad;
        at.i[BRZ_COL] = (first + i) % CHANNELS;
        const bool exists = at.i[BRZ_ROW] >= 0 && brz_run_is_inside(args, at, 1);
        x[i] = exists ? brz_read(SRC_TYPE, args->src, brz_offset_src(args, at)) : 0.0f;
    }
    brz_write_vector(DST_TYPE, args->dst, run * RUN, RUN, x);
    // The first copy has waited for all that came before. This one only must not end before it.
    if (args->is_second) follow_previous_kernel();
}
