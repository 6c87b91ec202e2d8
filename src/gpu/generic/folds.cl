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
    const float shift = state[COUNT] > 0.0f ? gap * real_quotient(other[COUNT], count) : gap;
    state[SQUARES] += other[SQUARES] + shift * (gap * state[COUNT]);
    state[MEAN] += shift;
    state[COUNT] = count;
#else
    BRZ_EACH(FIELDS, 1) state[i] = fold(state[i], other[i]);
#endif
}

// Merges the STATES states of `depth` threads, `spacing` apart, into those of the one at level 0.
// The whole work-group calls this. A thread writes its part of `board` at most once, so one barrier
// a round is enough.
BRZ_FN void merge_threads(BRZ_SHARED float *board, float *states, int level, int depth,
                          int spacing) {
    int span = 1;
    while (span < depth) span *= 2;
    BRZ_SHARED float *own = board + brz_thread();
    for (span /= 2; span > 0; span /= 2) {
        if (level >= span && level < 2 * span)
            BRZ_EACH(STATES * FIELDS, 1) own[i * THREADS] = states[i];
        brz_barrier();
        if (level < span && level + span < depth && brz_thread() + span * spacing < THREADS) {
            float others[STATES * FIELDS];
            BRZ_EACH(STATES * FIELDS, 1) others[i] = own[i * THREADS + span * spacing];
            BRZ_EACH(STATES * FIELDS, FIELDS) merge(states + i, others + i);
        }
    }
}
