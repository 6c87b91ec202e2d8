// The producer: a warp that keeps the ring full. One lane issues the loads, but all run the loops,
// which lets the compiler keep their state in uniform registers.
//
// The copy engine fills rows beyond a tensor's end with zeros, but several times slower than it
// loads real ones. So a ragged tile takes a map with shorter boxes, and leaves the rest of its
// stage as it was: that only reaches results beyond dst's end.

// The bytes that arrive for a tile of which `extent` rows or columns exist.
BRZ_FN int bytes_for(int extent, int tile, bool transposed) {
    extent = max(0, min(extent, tile));
    return transposed ? (extent + 63) / 64 * SLAB_BYTES : extent * 128;
}

BRZ_FN void load_a(const brz_args *args, const tile_maps &maps, const brz_coord &at, int k,
                   int stage) {
    const int m = (int)at.i[BRZ_ROW], extent = (int)brz_dim(args, BRZ_ROW) - m;
    const int batch = (int)brz_offset_a_batch(args, at);
    BRZ_UNROLL
    for (int slab = 0; slab < (A_TRANSPOSED ? TILE_M / 64 : 1); slab++) {
        const box from = A_TRANSPOSED ? box{maps.a, m + 64 * slab, k, batch}
                                      : box{extent < TILE_M ? maps.a_tail : maps.a, k, m, batch};
        if (64 * slab < extent)
            box_load(stage_address(args, stage) + slab * SLAB_BYTES, from, full_barrier(stage),
                     args->a_once);
    }
}

// Each block of a pair fetches half the rows of B's boxes, for both.
BRZ_FN void load_b(const brz_args *args, const tile_maps &maps, const brz_coord &at, int k,
                   int stage, int pair_rank) {
    const bool is_pair = args->sharers > 1;
    const int first_row = pair_rank * (B_TRANSPOSED ? TILE_K : TILE_N) / 2;
    const int n = (int)at.i[BRZ_COL] + (B_TRANSPOSED ? 0 : first_row);
    const int extent = (int)brz_dim(args, BRZ_COL) - n, batch = (int)brz_offset_b_batch(args, at);
    BRZ_UNROLL
    for (int slab = 0; slab < (B_TRANSPOSED ? TILE_N / 64 : 1); slab++) {
        const box from = B_TRANSPOSED
                             ? box{maps.b, n + 64 * slab, k + first_row, batch}
                             : box{extent < TILE_N >> is_pair ? maps.b_tail : maps.b, k, n, batch};
        const brz_u32 to =
            stage_address(args, stage) + b_offset(args) + slab * SLAB_BYTES + first_row * 128;
        if (64 * slab >= extent) continue;
        if (is_pair)
            box_load_pair(to, from, full_barrier(stage));
        else
            box_load(to, from, full_barrier(stage), args->b_once);
    }
}

BRZ_FN void produce(const brz_args *args, const tile_maps &maps, const block_work &work) {
    ring_position ring = {0, 0};
    for (brz_u32 tile = work.first_tile; tile < work.tiles; tile += work.tile_step) {
        const brz_coord at = locate_tile(args, work, tile);
        const int bytes =
            bytes_for((int)(brz_dim(args, BRZ_ROW) - at.i[BRZ_ROW]), TILE_M, A_TRANSPOSED) +
            bytes_for((int)(brz_dim(args, BRZ_COL) - at.i[BRZ_COL]), TILE_N, B_TRANSPOSED);
        if (tile == work.first_tile) await_previous_kernel();
        BRZ_ROLLED
        for (int step = 0; step < work.steps; step++, advance(args, &ring)) {
            const int k = (work.first_step + step) * TILE_K;
            barrier_wait(empty_barrier(ring.stage), ring.lap ^ 1);
            if (is_elected()) {
                barrier_expect(full_barrier(ring.stage), bytes);
                load_b(args, maps, at, k, ring.stage, work.pair_rank);
                load_a(args, maps, at, k, ring.stage);
            }
        }
    }
    // The other block of a pair signals our barriers, so ours must not end before it has.
    for (int i = 0; args->sharers > 1 && i < (int)args->stages; i++, advance(args, &ring))
        barrier_wait(empty_barrier(ring.stage), ring.lap ^ 1);
}
