// A work-group computes one TILE_M x TILE_N tile, over one slice of k, TILE_K at a time. Each
// thread keeps THREAD_M x THREAD_N sums, as blocks of BLOCK_M x 4 spread evenly over the tile.
//
// Operands pass through two stages of shared memory, as f32 with k outermost. A step fills one
// stage from registers, starts fetching the next tiles, and multiplies. One barrier a step is
// enough: it publishes this stage and retires the other.
#define BLOCK_M (THREAD_M < 4 ? THREAD_M : 4)
#define BLOCKS_M (THREAD_M / BLOCK_M)
#define BLOCKS_N (THREAD_N / 4)
#define SUMS (THREAD_M * THREAD_N)
#define BAND 8 // tile rows that are walked together, so that they share b's tiles in the cache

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

BRZ_FN void read_shared(const BRZ_SHARED float *from, int width, float *x) {
    if (width == 4) {
        const float4 run = *(const BRZ_SHARED float4 *)from;
        x[0] = run.x, x[1] = run.y, x[2] = run.z, x[3] = run.w;
    } else {
        const float2 run = *(const BRZ_SHARED float2 *)from;
        x[0] = run.x, x[1] = run.y;
    }
}

// `sums` holds one block after another, each row-major.
BRZ_FN void multiply(const BRZ_SHARED float *a_stage, const BRZ_SHARED float *b_stage,
                     float *sums) {
    BRZ_UNROLL
    for (int k = 0; k < TILE_K; k++) {
        float a[THREAD_M], b[THREAD_N];
        BRZ_UNROLL
        for (int i = 0; i < BLOCKS_M; i++)
            read_shared(a_stage + stage_row(TILE_M, k) + i * (TILE_M / BLOCKS_M), BLOCK_M,
                        a + i * BLOCK_M);
        BRZ_UNROLL
        for (int j = 0; j < BLOCKS_N; j++)
            read_shared(b_stage + stage_row(TILE_N, k) + j * (TILE_N / BLOCKS_N), 4, b + j * 4);
        BRZ_UNROLL
        for (int i = 0; i < THREAD_M; i++) {
            BRZ_UNROLL
            for (int j = 0; j < THREAD_N; j++) {
                const int block = i / BLOCK_M * BLOCKS_N + j / 4;
                sums[(block * BLOCK_M + i % BLOCK_M) * 4 + j % 4] += a[i] * b[j];
            }
        }
    }
}

typedef struct {
    brz_coord corner;
    brz_index matrix; // counts over the batch, then over the slices
    brz_index first_k, depth;
} work;

BRZ_FN work find_work(const brz_args *args) {
    const brz_index tiles_m = (brz_dim(args, BRZ_ROW) + TILE_M - 1) / TILE_M;
    const brz_index tiles_n = (brz_dim(args, BRZ_COL) + TILE_N - 1) / TILE_N;
    const brz_index group = args->first_group + brz_group(), tile = group % (tiles_m * tiles_n);
    const brz_index top = tile / tiles_n / BAND * BAND, in_band = tile - top * tiles_n;
    const brz_index height = tiles_m - top < BAND ? tiles_m - top : BAND;
    work w;
    w.matrix = group / (tiles_m * tiles_n);
    w.corner = brz_unflatten(args, w.matrix % args->batch);
    w.corner.i[BRZ_ROW] = (top + in_band % height) * TILE_M;
    w.corner.i[BRZ_COL] = in_band / height * TILE_N;
    w.first_k = w.matrix / args->batch * args->slice;
    w.depth = args->k - w.first_k < args->slice ? args->k - w.first_k : args->slice;
    return w;
}

// Partial sums are [slice][batch][m][n rounded up to 4].
BRZ_FN void store_partials(const brz_args *args, brz_index matrix, brz_coord at, const float *x) {
    const brz_index m = brz_dim(args, BRZ_ROW), pitch = (brz_dim(args, BRZ_COL) + 3) / 4 * 4;
    BRZ_UNROLL
    for (int r = 0; r < BATCH / 4; r++) {
        const brz_index row = at.i[BRZ_ROW] + r, col = at.i[BRZ_COL];
        if (row < m && col < pitch)
            brz_write_vector(BRZ_F32, args->partials, (matrix * m + row) * pitch + col, 4,
                             x + r * 4);
    }
}

// Shifting the sums down, rather than indexing them, keeps them in registers while the chain is
// compiled only once.
BRZ_FN void finish(const brz_args *args, const work *w, int row, int col, float *sums) {
    BRZ_ROLLED
    for (int run = 0; run < SUMS / 4; run += BATCH / 4) {
        const int block = run / BLOCK_M;
        brz_coord at = w->corner;
        at.i[BRZ_ROW] += row + block / BLOCKS_N * (TILE_M / BLOCKS_M) + run % BLOCK_M;
        at.i[BRZ_COL] += col + block % BLOCKS_N * (TILE_N / BLOCKS_N);
        if (args->slice < args->k)
            store_partials(args, w->matrix, at, sums);
        else
            brz_epilogue(args, at, sums);
        BRZ_UNROLL
        for (int i = 0; i < SUMS - BATCH; i++) sums[i] = sums[i + BATCH];
    }
}

BRZ_KERNEL_RESIDENT(THREADS, RESIDENT) contraction(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, a_stages, 2 * STAGE(TILE_M));
    BRZ_SHARED_ARRAY(float, b_stages, 2 * STAGE(TILE_N));
    const operand a = {A_TYPE, TILE_M, A_WIDTH, A_ALONG_K};
    const operand b = {B_TYPE, TILE_N, B_WIDTH, B_ALONG_K};

    // Each four threads cover 2 x 2 blocks: shared memory serves such pairs of readers at once.
    const int across = TILE_N / THREAD_N, pair = brz_thread() / 2;
    const int row = (pair / across * 2 + brz_thread() % 2) * BLOCK_M, col = pair % across * 4;

    const work w = find_work(args);
    cursor at_a = start(a, args->a, brz_offset_a(args, w.corner) + w.first_k * args->a_k,
                        args->a_outer, args->a_k, brz_dim(args, BRZ_ROW) - w.corner.i[BRZ_ROW]);
    cursor at_b = start(b, args->b, brz_offset_b(args, w.corner) + w.first_k * args->b_k,
                        args->b_outer, args->b_k, brz_dim(args, BRZ_COL) - w.corner.i[BRZ_COL]);
    float held_a[SHARE(TILE_M)], held_b[SHARE(TILE_N)];
    float sums[SUMS];
    BRZ_UNROLL
    for (int i = 0; i < SUMS; i++) sums[i] = 0.0f;

    fetch(a, &at_a, w.depth, held_a);
    fetch(b, &at_b, w.depth, held_b);
    int stage = 0;
    BRZ_ROLLED
    for (brz_index left = w.depth; left > 0; left -= TILE_K, stage ^= 1) {
        BRZ_SHARED float *a_stage = a_stages + stage * STAGE(TILE_M);
        BRZ_SHARED float *b_stage = b_stages + stage * STAGE(TILE_N);
        stash(a, &at_a, held_a, a_stage);
        stash(b, &at_b, held_b, b_stage);
        // Before the barrier, or compilers put the loads off until the multiplying is nearly done.
        fetch(a, &at_a, left - TILE_K, held_a);
        fetch(b, &at_b, left - TILE_K, held_b);
        brz_barrier();
        multiply(a_stage + row, b_stage + col, sums);
    }
    finish(args, &w, row, col, sums);
}
