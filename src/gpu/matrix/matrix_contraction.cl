// A work-group computes one TILE_M x TILE_N tile, over one slice of k, TILE_K at a step. Its warps
// stand WARPS_M x WARPS_N, and each keeps the sums of BLOCKS_M x BLOCKS_N blocks.
//
// Operands pass through a ring of STAGES in shared memory. A step refills the stage that the step
// before it read. It has one barrier, ahead of its last multiplications, which publishes the next
// stage and retires this one; those multiplications then cover the first reads of the next.
#define WARPS_N (THREADS / LANES / WARPS_M)
#define BLOCKS_M (TILE_M / WARPS_M / BLOCK_M)
#define BLOCKS_N (TILE_N / WARPS_N / 16)
#define DEPTHS (TILE_K * INPUT_BYTES / 32)
#define SUMS (BLOCKS_M * BLOCKS_N * BLOCK_SUMS)

// With zero points, integer sums are followed by blocks of b's column totals and of a's row totals.
#define COLUMN_TOTALS SUMS
#define ROW_TOTALS (COLUMN_TOTALS + A_IS_SHIFTED * BLOCKS_N * BLOCK_SUMS)
#define ALL_SUMS (ROW_TOTALS + B_IS_SHIFTED * BLOCKS_M * BLOCK_SUMS)

BRZ_FN int first_row(void) { return warp() % WARPS_M * BLOCKS_M * BLOCK_M; }
BRZ_FN int first_column(void) { return warp() / WARPS_M * BLOCKS_N * 16; }

typedef struct {
    brz_u32 a[BLOCKS_M][A_WORDS], b[BLOCKS_N][B_WORDS];
} operands;

BRZ_FN void read_operands(BRZ_SHARED char *stage, int depth, operands *o) {
    BRZ_EACH(BLOCKS_M, 1)
    read_a(starting_at(a_panel(stage), first_row()), i * BLOCK_M, depth, o->a[i]);
    BRZ_EACH(BLOCKS_N, 1)
    read_b(starting_at(b_panel(stage), first_column()), i * 16, depth, o->b[i]);
}

// Back and forth, so that each multiplication shares an operand with the one before it.
BRZ_FN void multiply_operands(const operands *o, sum *sums) {
    BRZ_EACH(BLOCKS_M * BLOCKS_N, 1) {
        const int m = i / BLOCKS_N, n = m % 2 ? BLOCKS_N - 1 - i % BLOCKS_N : i % BLOCKS_N;
        multiply(o->a[m], o->b[n], sums + (m * BLOCKS_N + n) * BLOCK_SUMS);
    }
    brz_u32 ones[A_WORDS + B_WORDS];
    BRZ_EACH(A_WORDS + B_WORDS, 1) ones[i] = 0x01010101;
    BRZ_EACH(A_IS_SHIFTED * BLOCKS_N, 1)
    multiply(ones, o->b[i], sums + COLUMN_TOTALS + i * BLOCK_SUMS);
    BRZ_EACH(B_IS_SHIFTED * BLOCKS_M, 1)
    multiply(o->a[i], ones, sums + ROW_TOTALS + i * BLOCK_SUMS);
}

// The sum of (a - p)(b - q) is that of a b, less p times b's and q times a's, plus k p q. It wraps.
BRZ_FN void subtract_zero_points(const brz_args *args, const work *w, sum *sums) {
    BRZ_EACH(SUMS, 1) {
        const int m = i / BLOCK_SUMS / BLOCKS_N, n = i / BLOCK_SUMS % BLOCKS_N, e = i % BLOCK_SUMS;
        const brz_coord at = brz_clamped(args,
                                         brz_moved(w->corner, first_row() + m * BLOCK_M + row_of(e),
                                                   first_column() + n * 16 + column_of(e)),
                                         1);
        const brz_u32 p = brz_round_to_s32(a_zero_point(args, at)),
                      q = brz_round_to_s32(b_zero_point(args, at));
        brz_u32 x = (brz_u32)sums[i] + (brz_u32)w->depth * p * q;
        if (A_IS_SHIFTED) x -= p * (brz_u32)sums[COLUMN_TOTALS + n * BLOCK_SUMS + e];
        if (B_IS_SHIFTED) x -= q * (brz_u32)sums[ROW_TOTALS + m * BLOCK_SUMS + e];
        sums[i] = (int)x;
    }
}

BRZ_FN void add_scaled(const BRZ_SHARED float *scales, const sum *terms, sum *sums) {
    BRZ_EACH(SUMS, 1)
    sums[i] += terms[i] *
               scales[first_column() + i / BLOCK_SUMS % BLOCKS_N * 16 + column_of(i % BLOCK_SUMS)];
}

BRZ_FN void accumulate(const brz_args *args, const work *w, BRZ_SHARED char *shared, sum *sums) {
    const int parts = COPIES_ASYNCHRONOUSLY ? DEPTHS - 1 : 1;
    loader l;
    start_loader(args, w, &l);
    BRZ_ROLLED
    for (int step = 0; step < STAGES - 1; step++) {
        begin_stage(args, &l, shared + step * STAGE_BYTES, 0, 1);
        complete_stage(&l, shared + step * STAGE_BYTES, scales_of(shared, step));
    }
    await_copies(STAGES - 2);
    brz_barrier();

    operands held[1 + READS_AHEAD];
    if (READS_AHEAD) read_operands(shared, 0, held);
    const int steps = (int)((w->depth + TILE_K - 1) / TILE_K);
    int step = 0, reading = 0, filling = (STAGES - 1) * STAGE_BYTES;
    BRZ_ROLLED
    do {
        sum terms[SUMS];
        BRZ_EACH(SUMS, 1) terms[i] = 0;
        BRZ_UNROLL
        for (int depth = 0; depth < DEPTHS; depth++) {
            if (!READS_AHEAD) read_operands(shared + reading, depth, held);
            if (depth == DEPTHS - 1) {
                complete_stage(&l, shared + filling, scales_of(shared, step + STAGES - 1));
                await_copies(STAGES - 2);
                brz_barrier();
                filling = reading;
                reading = reading == (STAGES - 1) * STAGE_BYTES ? 0 : reading + STAGE_BYTES;
            }
            if (READS_AHEAD)
                read_operands(shared + reading, (depth + 1) % DEPTHS, held + (depth + 1) % 2);
            if (depth < parts) begin_stage(args, &l, shared + filling, depth, parts);
            multiply_operands(held + depth % 2 * READS_AHEAD, HAS_SCALES ? terms : sums);
        }
        if (HAS_SCALES) add_scaled(scales_of(shared, step), terms, sums);
    } while (++step < steps);
    await_copies(0);
}

#if defined READS_REGIONS && !GATHERS && !RAGGED && WIDENING == 1
BRZ_FN region region_of(const brz_args *args, const work *w, bool of_b) {
    const bool is_turned = of_b ? B_IS_TURNED : A_IS_TURNED;
    const brz_i64 outer = brz_dim(args, of_b ? BRZ_COL : BRZ_ROW);
    brz_coord origin = w->corner;
    origin.i[BRZ_ROW] = origin.i[BRZ_COL] = 0;
    const brz_i64 offset = of_b ? brz_offset_b(args, origin) : brz_offset_a(args, origin);
    const region r = {(of_b ? args->b : args->a) + offset * INPUT_BYTES,
                      is_turned ? args->k : outer, (is_turned ? outer : args->k) * INPUT_BYTES,
                      (brz_i64)(of_b ? args->b_line : args->a_line) * INPUT_BYTES, is_turned};
    return r;
}

// Leaves out shared memory, if the unit can read both matrices as they lie. The barrier only keeps
// the warps close enough to share the cache.
BRZ_FN bool accumulate_directly(const brz_args *args, const work *w, sum *sums) {
    const region a = region_of(args, w, false), b = region_of(args, w, true);
    if (!is_readable(a) || !is_readable(b)) return false;
    const brz_index row = w->corner.i[BRZ_ROW] + first_row(),
                    column = w->corner.i[BRZ_COL] + first_column();
    const int per_depth = 32 / INPUT_BYTES;
    BRZ_ROLLED
    for (brz_index depth = w->first_k / per_depth; depth * per_depth < w->first_k + w->depth;
         depth++) {
        operands o;
        BRZ_EACH(BLOCKS_M, 1) read_region(a, false, row + i * BLOCK_M, depth, o.a[i]);
        BRZ_EACH(BLOCKS_N, 1) read_region(b, true, column + i * 16, depth, o.b[i]);
        multiply_operands(&o, sums);
        if (depth % 8 == 7) brz_barrier();
    }
    return true;
}
#else
#define accumulate_directly(args, w, sums) false
#endif

// Finishes a batch of runs from the slab, of which `at` is the first.
BRZ_FN void finish_runs(const brz_args *args, const work *w, const BRZ_SHARED float *row,
                        int column, brz_coord at) {
    const int pitch = BRZ_RUN_ROW_STEP * SLAB_PITCH(BLOCKS_N);
    float x[BATCH];
#if BRZ_RUN_WIDTH == 1
    BRZ_EACH_VALUE x[i] = row[i % BRZ_RUN_ROWS * pitch + in_slab(column + BRZ_RUN_COL)];
#else
    BRZ_EACH_RUN read_slab(row + i / 8 * pitch, column, 8, x + i);
    if (args->slice < args->k) {
        BRZ_EACH(BATCH, 4) store_partials(args, w->matrix, brz_moved(BRZ_RUN, 0, i % 8), x + i);
        return;
    }
#endif
    if (CONVERTS_SUMS) BRZ_EACH_VALUE x[i] = (float)(int)brz_as_bits(x[i]);
    brz_epilogue(args, at, x);
}

// A row of blocks at a time goes through the slab, where lanes take neighbouring runs.
BRZ_FN void finish(const brz_args *args, const work *w, BRZ_SHARED char *shared, const sum *sums) {
    const int across = LANES / BRZ_RUN_ROW_STEP, runs = BATCH / BRZ_RUN_WIDTH;
    const int down = runs < BRZ_RUN_ROWS ? runs : BRZ_RUN_ROWS;
    const int span = runs / down * across * BRZ_RUN_WIDTH;
    BRZ_SHARED float *slab = own_slab(shared, BLOCKS_N);
    brz_barrier();
    BRZ_ROLLED
    for (int m = 0; m < BLOCKS_M; m++) {
        fill_slab(slab, BLOCKS_N, BLOCKS_M, m, sums);
        BRZ_ROLLED
        for (int top = 0; top < BLOCK_M; top += down * BRZ_RUN_ROW_STEP) {
            BRZ_ROLLED
            for (int left = 0; left < 16 * BLOCKS_N; left += span) {
                const int row = top + lane() / across,
                          column = left + lane() % across * BRZ_RUN_WIDTH;
                finish_runs(
                    args, w, slab + row * SLAB_PITCH(BLOCKS_N), column,
                    brz_moved(w->corner, first_row() + m * BLOCK_M + row, first_column() + column));
            }
        }
    }
}

MATRIX_KERNEL matrix_contraction(BRZ_PARAMETERS) {
    brz_args unpacked = BRZ_ARGUMENTS;
    const brz_args *args = &unpacked;
    DECLARE_SHARED(shared);
    if (CUTS_M) follow_previous_kernel(); // the groups' ends are in memory
    const work w = find_work(args);
    if (!CUTS_M) follow_previous_kernel();
#if CUTS_M
    if (!w.end_row) return;
    unpacked.dim1 = w.end_row; // from here on, rows end with the group
#endif
    sum sums[ALL_SUMS];
    BRZ_EACH(ALL_SUMS, 1) sums[i] = 0;
    if (!accumulate_directly(args, &w, sums)) accumulate(args, &w, shared, sums);
    if (A_IS_SHIFTED || B_IS_SHIFTED) subtract_zero_points(args, &w, sums);
    finish(args, &w, shared, sums);
}
