// How a work-group brings its operands' tiles into shared memory: each thread fetches its share
// into registers, and stashes it a step later.
//
// A loader follows this file. It defines `loader`, whose cursors are `a` and `b`, and
//     loader start_loader(args, work)
//     void load(args, loader *, k_left, held_a, held_b)      which fetches the next two tiles
typedef struct {
    brz_coord corner;
    brz_index matrix; // counts over the batch, then over the slices
    brz_index first_k, depth;
} work;

// How an operand's tile is fetched: in runs of `width` along k or along its outer axis (m or n),
// whichever is closer in memory. All fields are constants.
typedef struct {
    int type, tile, width;
    bool along_k;
} operand;

// A thread's position in an operand.
typedef struct {
    BRZ_GLOBAL char *base;
    brz_index offset;         // of its first run in the next tile
    brz_index run_stride;     // from one of its runs to the next
    brz_index step_stride;    // from one tile to the next
    int outer, k, outer_left; // within the tile
} cursor;

#define SHARE(tile) ((tile)*TILE_K / THREADS) // a thread's elements of a tile
#define STAGE(tile) ((tile)*TILE_K + 32)

BRZ_FN int lanes_of(operand o) { return (o.along_k ? TILE_K : o.tile) / o.width; }
BRZ_FN int lines_of(operand o) { return THREADS / lanes_of(o); } // fetched at once by the group

// The skew spreads a warp's transposing stores over all the banks.
BRZ_FN int stage_row(int tile, int k) { return k * tile + k / 4 * (128 / TILE_K); }

BRZ_FN cursor start(operand o, BRZ_GLOBAL char *base, brz_index corner, brz_index outer_stride,
                    brz_index k_stride, brz_index outer_left) {
    const int lane = brz_thread() % lanes_of(o) * o.width, line = brz_thread() / lanes_of(o);
    cursor c;
    c.base = base;
    c.outer = o.along_k ? line : lane;
    c.k = o.along_k ? lane : line;
    c.outer_left = (outer_left < o.tile ? (int)outer_left : o.tile) - c.outer;
    c.offset = corner + c.outer * outer_stride + c.k * k_stride;
    c.run_stride = lines_of(o) * (o.along_k ? outer_stride : k_stride);
    c.step_stride = TILE_K * k_stride;
    return c;
}

// Whatever lies outside the operand reads as zero. No run straddles an edge.
BRZ_FN void fetch(operand o, cursor *c, brz_index k_left, float *held) {
    const int depth = k_left < TILE_K ? (int)k_left : TILE_K;
    BRZ_UNROLL
    for (int r = 0; r < SHARE(o.tile) / o.width; r++) {
        const int line = r * lines_of(o);
        float *run = held + r * o.width;
        BRZ_UNROLL
        for (int i = 0; i < o.width; i++) run[i] = 0.0f;
        if ((o.along_k ? line : 0) < c->outer_left && c->k + (o.along_k ? 0 : line) < depth)
            read_bits(o.type, c->base, c->offset + r * c->run_stride, o.width, run);
    }
    c->offset += c->step_stride;
}

// Converting only here keeps the thread from waiting for a fetch before it has multiplied.
BRZ_FN void stash(operand o, const cursor *c, const float *held, BRZ_SHARED float *stage) {
    BRZ_UNROLL
    for (int r = 0; r < SHARE(o.tile) / o.width; r++) {
        const int outer = c->outer + (o.along_k ? r * lines_of(o) : 0);
        const int k = c->k + (o.along_k ? 0 : r * lines_of(o));
        float x[4];
        BRZ_UNROLL
        for (int i = 0; i < o.width; i++) x[i] = value_of(o.type, held + r * o.width, i);
        BRZ_SHARED float *to = stage + stage_row(o.tile, k) + outer;
        if (o.width == 4 && !o.along_k) {
            const float4 run = {x[0], x[1], x[2], x[3]};
            *(BRZ_SHARED float4 *)to = run;
        } else {
            BRZ_UNROLL
            for (int i = 0; i < o.width; i++) to[i * o.tile] = x[i];
        }
    }
}

BRZ_FN operand operand_a(void) {
    const operand a = {A_TYPE, TILE_M, A_WIDTH, A_ALONG_K};
    return a;
}

BRZ_FN operand operand_b(void) {
    const operand b = {B_TYPE, TILE_N, B_WIDTH, B_ALONG_K};
    return b;
}

BRZ_FN cursor start_a(const brz_args *args, const work *w) {
    return start(operand_a(), args->a, brz_offset_a(args, w->corner) + w->first_k * args->a_k,
                 args->a_outer, args->a_k, brz_dim(args, BRZ_ROW) - w->corner.i[BRZ_ROW]);
}

BRZ_FN cursor start_b(const brz_args *args, const work *w) {
    return start(operand_b(), args->b, brz_offset_b(args, w->corner) + w->first_k * args->b_k,
                 args->b_outer, args->b_k, brz_dim(args, BRZ_COL) - w->corner.i[BRZ_COL]);
}
