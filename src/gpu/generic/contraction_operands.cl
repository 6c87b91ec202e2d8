// How a work-group brings its operands' tiles into shared memory: each thread fetches its share
// into registers, and stashes it a step later.
//
// A loader follows this file. It defines `loader`, whose cursors are `a` and `b`, and
//     loader start_loader(args, work)
//     void load(args, loader *, k_left, held_a, held_b)      which fetches the next two tiles

// How an operand's tile is fetched: in runs of `width` along k or along its outer axis (m or n),
// whichever is closer in memory. All fields are constants.
typedef struct {
    int type, tile, width;
    bool along_k, is_a;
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

// What is multiplied: a float, or with INTEGER_SUMS an integer's bits.
BRZ_FN float element_of(operand o, const float *run, int i) {
    if (INTEGER_SUMS && o.type == BRZ_S32) return run[i];
    const float x = value_of(o.type, run, i);
    return INTEGER_SUMS ? brz_as_float((brz_u32)(int)x) : x;
}

// Applies the factors of a run that lies `outer` and `k` into the tile. Outside the operand they
// are not read, and zeros stay zeros.
BRZ_FN void dequantise(const brz_args *args, const work *w, operand o, int outer, int k,
                       brz_index k_left, float *x) {
    const int outer_axis = o.is_a ? BRZ_ROW : BRZ_COL, k_axis = o.is_a ? BRZ_COL : BRZ_ROW;
    brz_coord at = w->corner;
    at.i[outer_axis] += outer;
    at.i[k_axis] = w->first_k + (w->depth - k_left) + k;
    if (k >= k_left || at.i[outer_axis] >= brz_dim(args, outer_axis)) return;
    const bool shares = o.is_a ? A_SHARES_FACTORS : B_SHARES_FACTORS;
    BRZ_UNROLL
    for (int i = 0; i < o.width; i++) {
        const float zero_point = o.is_a ? a_zero_point(args, at) : b_zero_point(args, at);
        if (INTEGER_SUMS)
            x[i] = brz_as_float(brz_as_bits(x[i]) - (brz_u32)brz_round_to_s32(zero_point));
        else
            x[i] = (x[i] - zero_point) * (o.is_a ? a_scale(args, at) : b_scale(args, at));
        if (!shares) at.i[o.along_k ? k_axis : outer_axis]++;
    }
}

// Converting only here keeps the thread from waiting for a fetch before it has multiplied.
BRZ_FN void stash(const brz_args *args, const work *w, operand o, const cursor *c, brz_index k_left,
                  const float *held, BRZ_SHARED float *stage) {
    BRZ_UNROLL
    for (int r = 0; r < SHARE(o.tile) / o.width; r++) {
        const int outer = c->outer + (o.along_k ? r * lines_of(o) : 0);
        const int k = c->k + (o.along_k ? 0 : r * lines_of(o));
        float x[4];
        BRZ_UNROLL
        for (int i = 0; i < o.width; i++) x[i] = element_of(o, held + r * o.width, i);
        if (o.is_a ? A_HAS_FACTORS : B_HAS_FACTORS) dequantise(args, w, o, outer, k, k_left, x);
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
    const operand a = {A_TYPE, TILE_M, A_WIDTH, A_ALONG_K, true};
    return a;
}

BRZ_FN operand operand_b(void) {
    const operand b = {B_TYPE, TILE_N, B_WIDTH, B_ALONG_K, false};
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
