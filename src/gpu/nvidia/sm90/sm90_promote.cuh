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

// Each lane of a quad reads the scales of one step in four, which hides a trip to memory.
BRZ_FN step_scales take_scales(const step_scales &of_lane, int step) {
    const int owner = lane_index() / 4 * 4 + step % 4;
    step_scales scales = of_lane;
    if (!SCALES_VARY) return scales;
    BRZ_EACH(2, 1) scales.rows[i] = __shfl_sync(~0u, of_lane.rows[i], owner);
    BRZ_EACH(PIECES, 1) scales.pieces[i] = __shfl_sync(~0u, of_lane.pieces[i], owner);
    return scales;
}

// As `multiply`. `at` is the warp's first row, in the tile's first column. Between a piece's
// products and the next one's there is time for nothing but the additions, so all else runs under
// them.
template <typename Errand>
BRZ_FN int multiply_and_promote(const brz_args *args, const block_work &work, const brz_coord &at,
                                int first_row, ring_position *ring, float *sums, Errand meanwhile) {
    BRZ_EACH(ACCUMULATORS, 1) sums[i] = 0;
    const int lane_step = work.first_step + lane_index() % 4;
    step_scales next = read_scales(args, at, lane_step), current = next;
    int stage = 0;
    barrier_wait(full_barrier(ring->stage), ring->lap);
    meanwhile();
    BRZ_ROLLED
    for (int step = 0; step < work.steps; step++) {
        const int previous = stage;
        stage = ring->stage;
        const brz_u64 a = describe_operand(stage_address(args, stage) + first_row * 128);
        const brz_u64 b = describe_operand(stage_address(args, stage) + b_offset(args));
        step_scales scales;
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
            if (piece == 0) {
                if (step) release(args, work, previous);
                if (step % 4 == 0) {
                    current = next;
                    next = read_scales(args, at, lane_step + step + 4);
                }
                scales = take_scales(current, step);
            }
            if (piece == PIECES - 1) {
                advance(args, ring);
                if (step + 1 < work.steps) barrier_wait(full_barrier(ring->stage), ring->lap);
            }
            wgmma_wait<0>();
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
