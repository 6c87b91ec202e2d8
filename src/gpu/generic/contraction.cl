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
            BRZ_EACH(BATCH, 4) store_partials(args, w->matrix, brz_moved(at, i / 4, 0), sums + i);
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
