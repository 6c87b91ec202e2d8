// The folds of plan/reduce.h, and how a work-group combines them. A state has FIELDS floats.
enum { SUM, PRODUCT, MINIMUM, MAXIMUM, GRADIENT, MOMENTS };
enum { MEAN, SQUARES, COUNT }; // the fields of MOMENTS

// For loops of unknown length, about which some OpenCL compilers warn.
#ifdef __OPENCL_VERSION__
#define UNROLL_BY_FOUR
#else
#define UNROLL_BY_FOUR _Pragma("unroll 4")
#endif

BRZ_FN float identity(void) {
    const float infinity = brz_as_float(0x7f800000u);
    return FOLD == PRODUCT ? 1.0f : FOLD == MINIMUM ? infinity : FOLD == MAXIMUM ? -infinity : 0.0f;
}

BRZ_FN float fold(float x, float y) {
    if (FOLD == MINIMUM) return real_min(x, y);
    if (FOLD == MAXIMUM) return real_max(x, y);
    return FOLD == PRODUCT ? x * y : x + y;
}

BRZ_FN void merge(float *state, const float *other) {
#if FIELDS == 3
    const float count = state[COUNT] + other[COUNT], gap = other[MEAN] - state[MEAN];
    const float share = real_quotient(other[COUNT], count); // outside the choice, to spare a branch
    const float shift = state[COUNT] > 0.0f ? gap * share : gap;
    state[SQUARES] += other[SQUARES] + shift * (gap * state[COUNT]);
    state[MEAN] += shift;
    state[COUNT] = count;
#else
    BRZ_EACH(FIELDS, 1) state[i] = fold(state[i], other[i]);
#endif
}

#define MERGE_FLOATS (STATES * FIELDS * SEATS)
#define SEATS (THREADS / 2 + 1)

// Merges the STATES states of `depth` threads, `spacing` apart, into those of the one at level 0.
// The whole work-group calls this. In each round the upper half of those left passes its states
// through `board`, which has MERGE_FLOATS.
BRZ_FN void merge_threads(BRZ_SHARED float *board, float *states, int level, int depth,
                          int spacing) {
    board += spacing == 1 ? brz_thread() / depth * (depth / 2) : brz_thread() % spacing;
    for (int left = depth; left > 1; left -= left / 2) {
        const int kept = left - left / 2;
        if (level >= kept && level < left)
            BRZ_EACH(STATES * FIELDS, 1) board[i * SEATS + (level - kept) * spacing] = states[i];
        brz_barrier();
        if (level + kept < left && brz_thread() + kept * spacing < THREADS) {
            float others[STATES * FIELDS];
            BRZ_EACH(STATES * FIELDS, 1) others[i] = board[i * SEATS + level * spacing];
            BRZ_EACH(STATES * FIELDS, FIELDS) merge(states + i, others + i);
        }
        brz_barrier();
    }
}
