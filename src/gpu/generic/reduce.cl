// Each thread folds its runs of a sweep, column by column, with UNROLL of them in flight. A slot's
// threads then merge through shared memory, and the first writes the result or a partial one.
//
// Moments are summed around a pivot, the thread's first term, so that a large mean costs nothing.
typedef struct {
    float first[WIDTH], second[WIDTH], centre[WIDTH];
} sums;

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
        BRZ_EACH(WIDTH, 1) {
            const float x = FOLD == MOMENTS ? terms[run][i] - so_far->centre[i] : terms[run][i];
            so_far->first[i] = fold(so_far->first[i], x);
            if (FOLD == MOMENTS) so_far->second[i] += x * x;
            if (FOLD == GRADIENT) so_far->second[i] += x * (others[run][i] - so_far->centre[i]);
        }
    }
}

BRZ_FN void to_state(const sums *all, int i, float count, float *state) {
    state[0] = all->first[i];
#if FIELDS == 2
    state[1] = all->second[i];
#elif FIELDS == 3
    const float excess = real_quotient(all->first[i], real_at_least(count, 1.0f));
    state[MEAN] = all->centre[i] + excess;
    state[SQUARES] = real_at_least(all->second[i] - excess * all->first[i], 0.0f);
    state[COUNT] = count;
#endif
}

BRZ_KERNEL_RESIDENT(THREADS, RESIDENT) reduce(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, board, STATES *FIELDS *THREADS);
    sweep s = start_sweep(args);
    const float count = (float)s.left;
    follow_previous_kernel();

    sums all;
    BRZ_EACH(WIDTH, 1) all.first[i] = identity(), all.second[i] = all.centre[i] = 0.0f;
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
    BRZ_EACH(WIDTH, 1) to_state(&all, i, count, states + i * FIELDS);
    BRZ_EACH(WIDTH - STATES, 1) merge(states, states + (i + 1) * FIELDS);
    merge_threads(board, states, s.level, (int)args->depth, s.spacing);
    if (s.level || !s.has_slot) return;

#if FINISHES
    brz_epilogue(args, s.home, states);
#else
    BRZ_EACH(STATES * FIELDS, 1) {
        const brz_index plane = (i % FIELDS * args->splits + s.split) * args->results;
        const brz_index offset = brz_offset_partials(args, brz_moved(s.home, 0, i / FIELDS));
        brz_write(BRZ_F32, args->partials, plane + offset, states[i]);
    }
#endif
}
