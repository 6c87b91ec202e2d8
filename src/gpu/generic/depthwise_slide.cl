// A small filter, whose rows and columns are constants. A thread keeps the weights of TILE_C
// channels in registers and walks down a strip of TILE_W columns. Each step takes in READ_ROWS
// rows, whose elements are loaded and converted once, adds them to the LIVE_ROWS rows of sums that
// they reach, and stores the DONE_ROWS that are then complete. Loads run AHEAD steps before their
// use.
//
// The weights' gradient is the same walk, in which the live rows are read and the weights summed.
// Only there do threads share anything: see store_partials.
#define EXTENT_H ((KERNEL_H - 1) * DILATION_H + 1)
#define LEAD ((EXTENT_H - 1) / STRIDE_H) // steps before a strip's first row is complete
#define READ_ROWS (SPREADS ? 1 : STRIDE_H)
#define DONE_ROWS (SPREADS ? STRIDE_H : 1)
#define LIVE_ROWS (!SPREADS ? LEAD + 1 : EXTENT_H > STRIDE_H ? EXTENT_H : STRIDE_H)
#define KEPT ((LIVE_ROWS - DONE_ROWS) * TILE) // sums that a step leaves to the next
#define TAPS (KERNEL_H * KERNEL_W)

// Pieces wait for their step unconverted, and are zero outside the images.
#define WORDS(type, width) (((width)*brz_bits(type) + 31) / 32)
#define PIECES (READ_ROWS * (SPAN_W / PIECE_W) * (TILE_C / PIECE_C))
typedef struct {
    float src[PIECES][4], dst[TILE / BATCH][4];
} arrival;

#define EACH_PIECE                                                                                 \
    FOR (j, READ_ROWS, 1)                                                                          \
        FOR (column, SPAN_W, PIECE_W)                                                              \
            FOR (c, TILE_C, PIECE_C)
#define THIS_PIECE ((j * (SPAN_W / PIECE_W) + column / PIECE_W) * (TILE_C / PIECE_C) + c / PIECE_C)

BRZ_FN bool is_below(brz_index i, brz_index end) {
    return sizeof(brz_index) > 4 ? (brz_u64)i < (brz_u64)end : (brz_u32)i < (brz_u32)end;
}

// The tap at `offset` from the start of a window, or -1.
BRZ_FN int tap_at(int offset, int taps, int dilation) {
    return offset >= 0 && offset % dilation == 0 && offset / dilation < taps ? offset / dilation
                                                                             : -1;
}

// `at.h` is the step, and `end` that of the strip.
BRZ_FN void fetch(const brz_args *args, place at, brz_index end, arrival *next) {
    place origin = at;
    origin.h = at.h * READ_ROWS + args->first_read;
    origin.w = SPREADS ? at.w / STRIDE_W : at.w * STRIDE_W;
    const brz_index rows =
        lesser(args->read_height, greater(end * READ_ROWS + args->first_read, 0));
    EACH_PIECE {
        const place p = moved(origin, c, j, FIRST_W + column);
        float *words = next->src[THIS_PIECE];
        FOR (i, WORDS(SRC_TYPE, PIECE), 1) words[i] = 0.0f;
        if (is_below(p.h, rows) && is_below(p.w, args->read_width))
            read_bits(SRC_TYPE, args->src, brz_offset_src(args, coord_of(p)), PIECE, words);
    }
    if (!GRADIENT) return;
    FOR (i, TILE, BATCH) {
        const place p =
            CHANNELS_LAST ? moved(at, i % TILE_C, LEAD, i / TILE_C) : moved(at, 0, LEAD, i);
        float *words = next->dst[i / BATCH];
        FOR (k, WORDS(DST_TYPE, BATCH), 1) words[k] = 0.0f;
        if (p.h < end && p.w < column_count(args))
            read_bits(DST_TYPE, args->dst, brz_offset_dst(args, coord_of(p)), BATCH, words);
    }
}

// Gives one element, in row `j` of the step, to every cell that a tap joins it to.
BRZ_FN void meet(float x, int c, int j, int column, float *live, float *weights) {
    FOR (row, LIVE_ROWS, 1)
        FOR (w, TILE_W, 1) {
            const int down = SPREADS ? row : EXTENT_H + j - (row + 1) * STRIDE_H;
            const int across = (SPREADS ? w - column * STRIDE_W : column - w * STRIDE_W) + PAD_W;
            const int tap_h = tap_at(down, KERNEL_H, DILATION_H);
            const int tap_w = tap_at(across, KERNEL_W, DILATION_W);
            if (tap_h < 0 || tap_w < 0) continue;
            float *cell = live + row * TILE + CELL(c, 0, w);
            float *weight = weights + (tap_h * KERNEL_W + tap_w) * TILE_C + c;
            if (GRADIENT) *weight = real_fma(x, *cell, *weight);
            if (!GRADIENT) *cell = real_fma(x, *weight, *cell);
        }
}

BRZ_FN void take_in(const arrival *now, float *live, float *weights) {
    if (GRADIENT)
        FOR (i, TILE, 1) live[LEAD * TILE + i] = value_of(DST_TYPE, now->dst[i / BATCH], i % BATCH);
    EACH_PIECE
    FOR (i, PIECE, 1)
        meet(value_of(SRC_TYPE, now->src[THIS_PIECE], i), c + i % PIECE_C, j,
             FIRST_W + column + i % PIECE_W, live, weights);
}

BRZ_FN void store_done(const brz_args *args, place at, const float *bias, float *live) {
#if !GRADIENT
    FOR (row, DONE_ROWS, 1) {
        place done = at;
        done.h = at.h * DONE_ROWS + args->first_done + row;
        if (!SPREADS || is_below(done.h, row_count(args)))
            finish_tile(args, done, bias, live + row * TILE);
    }
#endif
}

BRZ_FN void walk(const brz_args *args, place corner, const float *bias, float *weights) {
    const brz_index first = corner.h * args->strip_steps;
    const brz_index end = lesser(first + args->strip_steps, args->steps);
    float live[LIVE_ROWS * TILE] = {0.0f};
    arrival now[AHEAD], next[AHEAD];
    place at = corner;
    at.h = first - LEAD;
    FOR (a, AHEAD, 1) fetch(args, moved(at, 0, a, 0), end, next + a);

    BRZ_ROLLED
    while (at.h < end) {
        // NVIDIA's code waits for all of a loop's loads at once, so they all start at its top.
        FOR (a, AHEAD, 1) now[a] = next[a];
        FOR (a, AHEAD, 1) fetch(args, moved(at, 0, AHEAD + a, 0), end, next + a);
        FOR (a, AHEAD, 1) {
            take_in(now + a, live, weights);
            if (at.h >= first && at.h < end) store_done(args, at, bias, live);
            FOR (i, KEPT, 1) live[i] = live[i + DONE_ROWS * TILE];
            FOR (i, DONE_ROWS * TILE, 1) live[KEPT + i] = 0.0f;
            at.h++;
        }
    }
}

BRZ_KERNEL_RESIDENT(THREADS, RESIDENT) depthwise_slide(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    follow_previous_kernel();
    float weights[TAPS * TILE_C] = {0.0f}, bias[TILE_C] = {0.0f};
#if GRADIENT
    BRZ_SHARED_ARRAY(float, passed, TAPS *TILE_C *THREADS / 2);
    const share s = share_of_thread(args);
    BRZ_ROLLED
    for (brz_index tile = s.first_tile; tile < args->image_tiles; tile += s.tile_step)
        walk(args, corner_in_images(args, tile, s.channel), bias, weights);
    store_partials(args, s, TAPS, weights, passed);
#else
    if (tile_of_thread(args) >= args->tiles) return;
    const place corner = corner_of(args, tile_of_thread(args));
    if (corner.c >= channel_count(args)) return; // in the padding of a block
    FOR (t, TAPS, 1) {
        const place tap = {0, corner.c, 0, t / KERNEL_W, t % KERNEL_W};
        read_weights(args, tap, weights + t * TILE_C);
    }
    read_bias(args, corner.c, bias);
    walk(args, corner, bias, weights);
#endif
}
