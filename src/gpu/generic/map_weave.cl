// Between STRANDS rows that lie apart and the same rows woven together, element by element. A
// thread takes WIDTH columns of every row, which are STRANDS aligned runs on either side, and
// rearranges them in registers. Threads share nothing.

// Where the thread's `run`th run starts, on one side.
#define RUN_OFFSET(offset_of, is_woven, run)                                                       \
    (is_woven ? offset_of(args, at) + (run)*WIDTH : offset_of(args, brz_moved(at, run, 0)))

BRZ_KERNEL(THREADS) map_weave(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    follow_previous_kernel();
    const brz_index slot = (args->first_group + brz_group()) * THREADS + brz_thread();
    if (slot >= args->slots) return;

    const brz_index per_row = brz_dim(args, BRZ_COL) / WIDTH;
    brz_coord at = brz_unflatten(args, slot / per_row);
    at.i[BRZ_COL] = slot % per_row * WIDTH;

    float x[STRANDS][WIDTH];
    BRZ_UNROLL
    for (int run = 0; run < STRANDS; run++) {
        float words[4];
        read_bits(SRC_TYPE, args->src, RUN_OFFSET(brz_offset_src, SRC_IS_WOVEN, run), WIDTH, words);
        BRZ_EACH(WIDTH, 1) {
            const int place = run * WIDTH + i;
            x[SRC_IS_WOVEN ? place % STRANDS : run][SRC_IS_WOVEN ? place / STRANDS : i] =
                COPIES ? bits_of(SRC_TYPE, words, i) : value_of(SRC_TYPE, words, i);
        }
    }
    BRZ_EACH(STRANDS, 1) brz_epilogue(args, brz_moved(at, i, 0), x[i]);
    BRZ_UNROLL
    for (int run = 0; run < STRANDS; run++) {
        float y[WIDTH], words[4];
        BRZ_EACH(WIDTH, 1) {
            const int place = run * WIDTH + i;
            y[i] = SRC_IS_WOVEN ? x[run][i] : x[place % STRANDS][place / STRANDS];
        }
        const brz_index offset = RUN_OFFSET(brz_offset_dst, !SRC_IS_WOVEN, run);
        if (COPIES) {
            join_bits(DST_TYPE, y, WIDTH, words);
            write_bits(DST_TYPE, args->dst, offset, WIDTH, words);
        } else {
            brz_write_vector(DST_TYPE, args->dst, offset, WIDTH, y);
        }
    }
}
