// Loads one step of an operand that is a batch of matrices.
//
// The copy engine fills rows beyond a tensor's end with zeros, but several times slower than it
// loads real ones. So a ragged tile takes a map with shorter boxes, and leaves the rest of its
// stage as it was: that only reaches results beyond dst's end. Only in a pair can a block's first
// box lie wholly beyond it.

// The bytes that arrive for a tile of which `extent` rows or columns exist.
BRZ_FN int bytes_for(int extent, int tile, bool transposed) {
    extent = max(0, min(extent, tile));
    return transposed ? (extent + 63) / 64 * SLAB_BYTES : extent * 128;
}

#if !A_IS_PATCHES
BRZ_FN void load_a(const brz_args *args, const tile_maps &maps, const brz_coord &at, int k,
                   int stage) {
    const int m = (int)at.i[BRZ_ROW], extent = (int)brz_dim(args, BRZ_ROW) - m;
    const int batch = (int)brz_offset_a_batch(args, at);
    BRZ_UNROLL
    for (int slab = 0; slab < (A_TRANSPOSED ? TILE_M / 64 : 1); slab++) {
        const box from = A_TRANSPOSED ? box{maps.a, m + 64 * slab, k, batch}
                                      : box{extent < TILE_M ? maps.a_tail : maps.a, k, m, batch};
        if ((!slab && args->sharers == 1) || 64 * slab < extent)
            box_load(stage_address(args, stage) + slab * SLAB_BYTES, from, full_barrier(stage),
                     args->a_once);
    }
}
#endif

#if !B_IS_PATCHES
// Each block of a pair fetches half the rows of B's boxes, for both.
BRZ_FN void load_b(const brz_args *args, const tile_maps &maps, const brz_coord &at, int k,
                   int stage, int pair_rank) {
    const bool is_pair = args->sharers > 1;
    const int first_row = pair_rank * (B_TRANSPOSED ? TILE_K : tile_width(args)) / 2;
    const int n = (int)at.i[BRZ_COL] + (B_TRANSPOSED ? 0 : first_row);
    const int extent = (int)brz_dim(args, BRZ_COL) - n, batch = (int)brz_offset_b_batch(args, at);
    BRZ_UNROLL
    for (int slab = 0; slab < (B_TRANSPOSED ? TILE_N / 64 : 1); slab++) {
        const box from =
            B_TRANSPOSED
                ? box{maps.b, n + 64 * slab, k + first_row, batch}
                : box{extent < tile_width(args) >> is_pair ? maps.b_tail : maps.b, k, n, batch};
        const brz_u32 to =
            stage_address(args, stage) + b_offset(args) + slab * SLAB_BYTES + first_row * 128;
        if ((slab || is_pair) && 64 * slab >= extent) continue;
        if (is_pair)
            box_load_pair(to, from, full_barrier(stage));
        else
            box_load(to, from, full_barrier(stage), args->b_once);
    }
}
#endif
