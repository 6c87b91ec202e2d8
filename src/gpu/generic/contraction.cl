// A work-group computes one TILE_M x TILE_N tile, over one slice of k, TILE_K at a time. Each
// thread keeps THREAD_M x THREAD_N sums, as blocks of BLOCK_M x 4 spread evenly over the tile.
//
// Operands pass through two stages of shared memory, as f32 with k outermost. A step fills one
// stage from registers, starts fetching the next tiles, and multiplies. One barrier a step is
// enough: it publishes this stage and retires the other. With INTEGER_SUMS, stages and sums carry
// the bits of s32.
#define BLOCK_M (THREAD_M < 4 ? THREAD_M : 4)
#define BLOCKS_M (THREAD_M / BLOCK_M)
#define BLOCKS_N (THREAD_N / 4)
#define SUMS (THREAD_M * THREAD_N)
#define BAND 8 // tile rows that are walked together, so that they share b's tiles in the cache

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
                float *sum = sums + (block * BLOCK_M + i % BLOCK_M) * 4 + j % 4;
                if (INTEGER_SUMS)
                    *sum = brz_as_float(brz_as_bits(*sum) + brz_as_bits(a[i]) * brz_as_bits(b[j]));
                else
                    *sum += a[i] * b[j];
            }
        }
    }
}

#if CUTS_M || CUTS_K
// The end of group g, which starts at `start`. Every thread reads the same ends.
BRZ_FN brz_index end_of_group(const brz_args *args, brz_index g, brz_index start, brz_index size) {
    const brz_index end = ((BRZ_GLOBAL const int *)args->ends)[g * args->ends_stride];
    return end < start ? start : end > size ? size : end;
}
#endif

#if CUTS_M
// Counts tiles down the groups. One that lies beyond them all has no rows.
BRZ_FN work find_work(const brz_args *args) {
    const brz_index tiles_n = (brz_dim(args, BRZ_COL) + TILE_N - 1) / TILE_N;
    const brz_index group = args->first_group + brz_group();
    brz_index tile = group / tiles_n, start = 0, g = 0;
    work w;
    BRZ_ROLLED
    for (; g < args->batch; g++) {
        w.end_row = end_of_group(args, g, start, brz_dim(args, BRZ_ROW));
        const brz_index tiles = (w.end_row - start + TILE_M - 1) / TILE_M;
        if (tile < tiles) break;
        tile -= tiles;
        start = w.end_row;
    }
    if (g == args->batch) w.end_row = 0;
    w.matrix = w.corner.i[0] = g;
    w.corner.i[BRZ_ROW] = w.end_row ? start + tile * TILE_M : 0;
    w.corner.i[BRZ_COL] = group % tiles_n * TILE_N;
    w.first_k = 0;
    w.depth = args->k;
    return w;
}
#else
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
#if CUTS_K
    w.depth = 0;
    BRZ_ROLLED
    for (brz_index g = 0; g <= w.matrix; g++) {
        w.first_k += w.depth;
        w.depth = end_of_group(args, g, w.first_k, args->k) - w.first_k;
    }
#endif
    return w;
}
#endif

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
        if (args->slice < args->k) {
            store_partials(args, w->matrix, at, sums);
        } else {
            if (CONVERTS_SUMS) BRZ_EACH_VALUE sums[i] = (float)(int)brz_as_bits(sums[i]);
            brz_epilogue(args, at, sums);
        }
        BRZ_UNROLL
        for (int i = 0; i < SUMS - BATCH; i++) sums[i] = sums[i + BATCH];
    }
}

BRZ_KERNEL_RESIDENT(THREADS, RESIDENT) contraction(BRZ_PARAMETERS) {
    brz_args unpacked = BRZ_ARGUMENTS;
    const brz_args *args = &unpacked;
    BRZ_SHARED_ARRAY(float, a_stages, 2 * STAGE(TILE_M));
    BRZ_SHARED_ARRAY(float, b_stages, 2 * STAGE(TILE_N));

    // Each four threads cover 2 x 2 blocks: shared memory serves such pairs of readers at once.
    const int across = TILE_N / THREAD_N, pair = brz_thread() / 2;
    const int row = (pair / across * 2 + brz_thread() % 2) * BLOCK_M, col = pair % across * 4;

    const work w = find_work(args);
#if CUTS_M
    if (!w.end_row) return;
    unpacked.dim1 = w.end_row; // from here on, rows end with the group
#endif
    loader from = start_loader(args, &w);
    float held_a[SHARE(TILE_M)], held_b[SHARE(TILE_N)];
    float sums[SUMS];
    BRZ_UNROLL
    for (int i = 0; i < SUMS; i++) sums[i] = 0.0f;

    load(args, &from, w.depth, held_a, held_b);
    int stage = 0;
    BRZ_ROLLED
    for (brz_index left = w.depth; left > 0; left -= TILE_K, stage ^= 1) {
        BRZ_SHARED float *a_stage = a_stages + stage * STAGE(TILE_M);
        BRZ_SHARED float *b_stage = b_stages + stage * STAGE(TILE_N);
        stash(args, &w, operand_a(), &from.a, left, held_a, a_stage);
        stash(args, &w, operand_b(), &from.b, left, held_b, b_stage);
        // Before the barrier, or compilers put the loads off until the multiplying is nearly done.
        load(args, &from, left - TILE_K, held_a, held_b);
        brz_barrier();
        multiply(a_stage + row, b_stage + col, sums);
    }
    finish(args, &w, row, col, sums);
}
