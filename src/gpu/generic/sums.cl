// A thread's running sums for the columns of a run. Moments are summed around a pivot, the thread's
// first term, so that a large mean costs nothing.
typedef struct {
    float first[WIDTH], second[WIDTH], centre[WIDTH];
} sums;

BRZ_FN void clear_sums(sums *all) {
    BRZ_EACH(WIDTH, 1) all->first[i] = identity(), all->second[i] = all->centre[i] = 0.0f;
}

// Only GRADIENT reads `others`.
BRZ_FN void add_run(sums *all, const float *terms, const float *others) {
    BRZ_EACH(WIDTH, 1) {
        const float x = FOLD == MOMENTS ? terms[i] - all->centre[i] : terms[i];
        all->first[i] = fold(all->first[i], x);
        if (FOLD == MOMENTS) all->second[i] += x * x;
        if (FOLD == GRADIENT) all->second[i] += x * (others[i] - all->centre[i]);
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

// Gives the first thread of each slot the STATES states of all their runs. `states` has room for
// WIDTH.
BRZ_FN void merge_slot(const brz_args *args, const sweep *s, BRZ_SHARED float *board,
                       const sums *all, float count, float *states) {
    BRZ_EACH(WIDTH, 1) to_state(all, i, count, states + i * FIELDS);
    BRZ_EACH(WIDTH - STATES, 1) merge(states, states + (i + 1) * FIELDS);
    merge_threads(board, states, s->level, (int)args->depth, s->spacing);
}
