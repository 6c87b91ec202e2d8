// A consumer warpgroup's main loop.

// Each warp tells every block that loads into this stage.
BRZ_FN void release(const brz_args *args, const block_work &work, int stage) {
    const int lane = lane_index();
    if (lane < (int)args->sharers)
        barrier_arrive(in_block(empty_barrier(stage), work.split_rank + lane));
}

// An instruction's width is part of its name, so each one that a tile can have is spelled out.
template <int width> BRZ_FN void multiply_block(sum *sums, brz_u64 a, brz_u64 b, int adds) {
#define IF_WIDTH_IS(n)                                                                             \
    if constexpr (width == n) WGMMA_NARROW(TILE_N, n, A_TRANSPOSED, B_TRANSPOSED, sums, a, b, adds)
    IF_WIDTH_IS(TILE_N);
    IF_WIDTH_IS(NARROWER_1);
    IF_WIDTH_IS(NARROWER_2);
    IF_WIDTH_IS(NARROWER_3);
}

template <int width, int first_piece>
BRZ_FN void multiply_step(sum *sums, brz_u64 a, brz_u64 b, int adds) {
    wgmma_begin();
    BRZ_UNROLL
    for (int k = first_piece; k < 4; k++) {
        BRZ_UNROLL
        for (int block = 0; block < ROW_BLOCKS; block++)
            multiply_block<width>(sums + block * TILE_N / 2,
                                  a + block * SLAB_BYTES / 16 + k * k_advance(A_TRANSPOSED),
                                  b + k * k_advance(B_TRANSPOSED), adds || k > first_piece);
    }
    wgmma_commit();
}

// Issues a tile's products, and returns the last stage, which they are still reading. `meanwhile`
// is called once the first are under way.
template <int width, typename Errand>
BRZ_FN int multiply_at(const brz_args *args, const block_work &work, int first_row,
                       ring_position *ring, sum *sums, Errand meanwhile) {
    int previous = 0;
#if OVERLAP
    int chunk = (brz_u32)work.first_step % (brz_u32)args->chunks;
#endif
    BRZ_ROLLED
    for (int step = 0; step < work.steps; step++) {
        const brz_u32 stage = stage_address(args, ring->stage);
        const brz_u64 a = describe_operand(stage + first_row * 128);
        const brz_u64 b = describe_operand(stage + b_offset(args));
        barrier_wait(full_barrier(ring->stage), ring->lap);
#if OVERLAP // see sm90_patches.cuh
        chunk = chunk + 1 < (int)args->chunks ? chunk + 1 : 0;
        if (chunk == 0)
            multiply_step<width, OVERLAP>(sums, a, b, step);
        else
#endif
            multiply_step<width, 0>(sums, a, b, step);
        if (step == 0) meanwhile();
        wgmma_wait<1>();
        if (step) release(args, work, previous);
        previous = ring->stage;
        advance(args, ring);
    }
    return previous;
}

template <typename... Arguments> BRZ_FN int multiply(const brz_args *args, Arguments... rest) {
    if (tile_width(args) == TILE_N) return multiply_at<TILE_N>(args, rest...);
    if (tile_width(args) == NARROWER_1) return multiply_at<NARROWER_1>(args, rest...);
    if (tile_width(args) == NARROWER_2) return multiply_at<NARROWER_2>(args, rest...);
    return multiply_at<NARROWER_3>(args, rest...);
}

// For a warpgroup that has no rows in a tile.
BRZ_FN void pass_over(const brz_args *args, const block_work &work, ring_position *ring) {
    BRZ_ROLLED
    for (int step = 0; step < work.steps; step++, advance(args, ring)) {
        barrier_wait(full_barrier(ring->stage), ring->lap);
        release(args, work, ring->stage);
    }
}

struct __align__(16) four_sums {
    sum at[4];
};
