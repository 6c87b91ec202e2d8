// Each thread folds its runs of a sweep, column by column, with UNROLL of them in flight. A slot's
// threads then merge through shared memory, and the first writes the result or a partial one.
BRZ_FN void take_terms(const brz_args *args, sweep *s, int runs, sums *so_far) {
    brz_coord at[UNROLL];
    float terms[UNROLL][WIDTH], others[UNROLL][WIDTH];
    BRZ_EACH(runs, 1) {
        at[i] = take_run(args, s);
        brz_load_src(args, at[i], terms[i]);
#if FIELDS == 2
        brz_load_other(args, at[i], others[i]);
#endif
    }
    BRZ_UNROLL
    for (int run = 0; run < runs; run++) {
#if HAS_TERM
        brz_epilogue(args, at[run], terms[run]);
#endif
        add_run(so_far, terms[run], others[run]);
    }
}

BRZ_KERNEL_RESIDENT(THREADS, RESIDENT) reduce(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, board, MERGE_FLOATS);
    sweep s = start_sweep(args);
    const float count = (float)s.left;
    follow_previous_kernel();

    sums all;
    clear_sums(&all);
#if FIELDS == 2
    brz_load_centre(args, s.home, all.centre);
#elif FIELDS == 3
    if (s.left) brz_load_src(args, current_run(args, &s), all.centre);
#endif
    BRZ_ROLLED
    while (s.left >= UNROLL) take_terms(args, &s, UNROLL, &all);
    if (UNROLL > 2 && s.left >= UNROLL / 2) take_terms(args, &s, UNROLL / 2, &all);
    if (UNROLL > 4 && s.left >= 2) take_terms(args, &s, 2, &all);
    if (s.left) take_terms(args, &s, 1, &all);

    float states[WIDTH * FIELDS];
    merge_slot(args, &s, board, &all, count, states);
    if (s.level || !s.has_slot) return;

#if FINISHES
    brz_epilogue(args, s.home, states);
#else
    BRZ_UNROLL
    for (int field = 0; field < FIELDS; field++) {
        const brz_index plane = (field * args->splits + s.split) * args->results;
        float run[STATES];
        BRZ_EACH(STATES, 1) run[i] = states[i * FIELDS + field];
        BRZ_EACH(STATES, PARTIAL_WIDTH) {
            const brz_index offset = brz_offset_partials(args, brz_moved(s.home, 0, i));
            brz_write_vector(BRZ_F32, args->partials, plane + offset, PARTIAL_WIDTH, run + i);
        }
    }
#endif
}
