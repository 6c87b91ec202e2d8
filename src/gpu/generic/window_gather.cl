// Any window. For each position of its tile, a thread loops over the box that it reads, with all
// the tile's channels at once. If a tile has several SHARERS, it is one position, whose taps they
// take in turn; then their totals meet in shared memory, with a barrier at each level of a tree.

BRZ_FN void take_tap(const brz_args *args, place to, place from, int h, int w, float *totals,
                     float *winners) {
    const brz_index tap_d = tap_between(DEPTH, to.d, from.d);
    const brz_index tap_h = tap_between(HEIGHT, to.h, from.h);
    const brz_index tap_w = tap_between(WIDTH, to.w, from.w);
    const bool counts = !(BACKWARD && DILATED) || (tap_d | tap_h | tap_w) >= 0;
    const float tap = (float)((tap_d * HEIGHT.taps + tap_h) * WIDTH.taps + tap_w);
    const float weight = weight_between(DEPTH, to.d, from.d) *
                         weight_between(HEIGHT, to.h, from.h) * weight_between(WIDTH, to.w, from.w);
    FOR (c, TILE_C, PIECE) {
        float x[PIECE], second[PIECE] = {0.0f};
        read_piece(args, moved(from, c, 0, 0), x, second);
        FOR (i, PIECE, 1)
            combine(x[i], second[i], counts, weight, tap, totals + CELL(c + i, h, w),
                    winners + CELL(c + i, h, w));
    }
}

#if FIXED_COUNT
#define EACH_BACKWARDS(i, r)                                                                       \
    BRZ_UNROLL                                                                                     \
    for (int i = (int)(r).count - 1; i >= 0; i--)
#else
#define EACH_BACKWARDS(i, r) for (brz_index i = (r).count - 1; i >= 0; i--)
#endif

BRZ_FN void take_box(const brz_args *args, place to, int h, int w, float *totals, float *winners) {
    const reach layers = reach_from(DEPTH, to.d), rows = reach_from(HEIGHT, to.h),
                columns = reach_from(WIDTH, to.w);
    place from = to;
#if SHARERS == 1
    EACH_BACKWARDS (k, layers)
        EACH_BACKWARDS (j, rows)
            EACH_BACKWARDS (i, columns) {
#else
    const brz_index count = layers.count * rows.count * columns.count;
    _Pragma("unroll 4") for (brz_index tap = count - 1 - brz_thread() % SHARERS; tap >= 0;
                             tap -= SHARERS) {
        const brz_index line = SPATIAL_RANK > 1 ? tap / columns.count : 0;
        const brz_index k = SPATIAL_RANK > 2 ? line / rows.count : 0;
        const brz_index j = line - k * rows.count, i = tap - line * columns.count;
#endif
                from.d = layers.first + k * layers.step;
                from.h = rows.first + j * rows.step;
                from.w = columns.first + i * columns.step;
                take_tap(args, to, from, h, w, totals, winners);
            }
}

// The winner of a sharer that took no tap. It loses every tie.
#define NO_TAP 0x1p30f

BRZ_FN void merge(float x, float tap, float *total, float *winner) {
    if (WRITES_WINNERS) {
        const bool ties = x == *total || (x != x && *total != *total);
        if (ties ? tap < *winner : x > *total || x != x) *total = x, *winner = tap;
    } else {
        *total = FORM == MAXIMUM && !BACKWARD ? real_max(*total, x) : *total + x;
    }
}

BRZ_KERNEL(THREADS) window_gather(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    follow_previous_kernel();
    const brz_index tile = tile_of_thread(args);
    if (SHARERS == 1 && tile >= args->tiles) return;
    const place corner = corner_of(args, lesser(tile, args->tiles - 1));
    float totals[TILE], winners[TILE];
    FOR (i, TILE, 1) totals[i] = empty_total(), winners[i] = SHARERS > 1 ? NO_TAP : 0.0f;

    FOR (h, TILE_H, 1)
        FOR (w, TILE_W, 1) {
            place to = corner;
            if (h) to.h = lesser(to.h + h, row_count(args) - 1);
            if (w) to.w = lesser(to.w + w, column_count(args) - 1);
            take_box(args, to, h, w, totals, winners);
        }
#if SHARERS > 1
    BRZ_SHARED_ARRAY(float, passed, (1 + WRITES_WINNERS) * TILE * THREADS);
    const int sharer = brz_thread() % SHARERS;
    BRZ_ROLLED
    for (int distance = SHARERS / 2; distance > 0; distance /= 2) {
        BRZ_SHARED float *mine = passed + brz_thread();
        if (sharer >= distance && sharer < 2 * distance)
            FOR (i, TILE, 1) {
                mine[i * THREADS] = totals[i];
                if (WRITES_WINNERS) mine[(TILE + i) * THREADS] = winners[i];
            }
        brz_barrier();
        if (sharer < distance)
            FOR (i, TILE, 1)
                merge(mine[i * THREADS + distance],
                      mine[(WRITES_WINNERS * TILE + i) * THREADS + distance], totals + i,
                      winners + i);
    }
    if (sharer || tile >= args->tiles) return;
    FOR (i, TILE, 1) winners[i] = winners[i] == NO_TAP ? 0.0f : winners[i];
#endif
    finish_tile(args, corner, totals, winners);
}
