// A thread takes one batch: runs of WIDTH columns, interleaved with those of the other LANES - 1
// threads of its segment of a row. Threads share nothing.
BRZ_KERNEL(THREADS) map_direct(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    follow_previous_kernel();
    const brz_index slot = (args->first_group + brz_group()) * THREADS + brz_thread();
    if (slot >= args->slots) return;

    const brz_index per_row = (brz_dim(args, BRZ_COL) + LANES * BATCH - 1) / (LANES * BATCH);
    brz_coord at = locate(args, slot / LANES, per_row);
    at.i[BRZ_COL] = at.i[BRZ_COL] * (LANES * BATCH) + brz_thread() % LANES * WIDTH;

    float x[BATCH] = {0.0f};
#if LOADS
    BRZ_UNROLL
    for (int i = 0; i < BATCH; i += WIDTH) brz_load_src(args, brz_moved(at, 0, i * LANES), x + i);
#endif
    brz_epilogue(args, at, x);
}
