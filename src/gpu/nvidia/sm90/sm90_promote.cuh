// The main loop for fp8, whose sums keep only 14 bits in the tensor cores, and for scales that vary
// along K. Each step is summed apart, 128 columns at a time, then scaled and added in f32. One
// warpgroup does that while the other multiplies.
#if PROMOTES
#if TILE_N < 128
#define PIECE_N TILE_N
#else
#define PIECE_N 128
#endif
#define PIECES (TILE_N / PIECE_N)

struct step_scales {
    float rows[2], pieces[PIECES];
};

BRZ_FN step_scales read_scales(const brz_args *args, const brz_coord &at, int step) {
    const int k = min(step * TILE_K, (int)args->k - 1);
    step_scales scales;
    BRZ_UNROLL
    for (int i = 0; i < 2; i++) {
        brz_coord from = brz_clamped(args, brz_moved(at, lane_index() / 4 + 8 * i, 0), 1);
        from.i[BRZ_COL] = k;
        scales.rows[i] = a_scale(args, from);
    }
    BRZ_UNROLL
    for (int i = 0; i < PIECES; i++) {
        brz_coord from = brz_clamped(args, brz_moved(at, 0, PIECE_N * i), 1);
        from.i[BRZ_ROW] = k;
        scales.pieces[i] = b_scale(args, from);
    }
    return scales;
}

// As `multiply`. `at` is the warp's first row, in the tile's first column.
template <typename Errand>
BRZ_FN int multiply_and_promote(const brz_args *args, const block_work &work, const brz_coord &at,
                                int first_row, ring_position *ring, float *sums, Errand meanwhile) {
    BRZ_EACH(ACCUMULATORS, 1) sums[i] = 0;
    step_scales next = read_scales(args, at, work.first_step);
    int stage = 0;
    BRZ_ROLLED
    for (int step = 0; step < work.steps; step++, advance(args, ring)) {
        stage = ring->stage;
        const brz_u64 a = describe_operand(stage_address(args, stage) + first_row * 128);
        const brz_u64 b = describe_operand(stage_address(args, stage) + b_offset(args));
        const step_scales scales = next;
        barrier_wait(full_barrier(stage), ring->lap);
        BRZ_UNROLL
        for (int piece = 0; piece < PIECES; piece++) {
            float products[PIECE_N / 2];
            wgmma_begin();
            BRZ_UNROLL
            for (int k = 0; k < 4; k++)
                WGMMA(PIECE_N, A_TRANSPOSED, B_TRANSPOSED, products,
                      a + k * k_advance(A_TRANSPOSED),
                      b + piece * PIECE_N * 128 / 16 + k * k_advance(B_TRANSPOSED), k);
            wgmma_commit();
            if (piece == 0 && step == 0) meanwhile();
            if (piece == 0) next = read_scales(args, at, work.first_step + step + 1);
            wgmma_wait<0>();
            if (piece == PIECES - 1 && step + 1 < work.steps) release(args, work, stage);
            BRZ_EACH(PIECE_N / 2, 1) {
                float *to = sums + piece * PIECE_N / 2 + i;
                pin(&products[i]);
                *to += scales.rows[i / 2 % 2] * scales.pieces[piece] * products[i];
                pin(to);
            }
        }
    }
    return stage;
}
#endif
