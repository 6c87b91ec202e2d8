// Loads one step of an operand that is a batch of matrices.
//
// The copy engine fills rows beyond a tensor's end with zeros, but several times slower than it
// loads real ones. So a ragged tile takes a map with shorter boxes, and leaves the rest of its
// stage as it was: that only reaches results beyond dst's end.

// A pair's blocks take turns, step by step, to fetch the operand that they have in common.
enum route { FOR_ITSELF, FOR_BOTH, NOT_AT_ALL };

BRZ_FN void fetch(route way, brz_u32 to, box from, int stage, bool once) {
    if (way == FOR_ITSELF) box_load(to, from, full_barrier(stage), once);
    if (way == FOR_BOTH) box_load_pair(to, from, full_barrier(stage));
}

// The bytes that arrive for a tile of which `extent` rows or columns exist.
BRZ_FN int bytes_for(int extent, int tile, bool transposed) {
    extent = max(0, min(extent, tile));
    return transposed ? (extent + 63) / 64 * SLAB_BYTES : extent * 128;
}

#if !A_IS_PATCHES
BRZ_FN void load_a(const brz_args *args, const tile_maps &maps, const brz_coord &at, int k,
                   int stage, route way) {
    const int m = (int)at.i[BRZ_ROW], extent = (int)brz_dim(args, BRZ_ROW) - m;
    const int batch = (int)brz_offset_a_batch(args, at);
    BRZ_UNROLL
    for (int slab = 0; slab < (A_TRANSPOSED ? TILE_M / 64 : 1); slab++) {
        const box from = A_TRANSPOSED ? box{maps.a, m + 64 * slab, k, batch}
                                      : box{extent < TILE_M ? maps.a_tail : maps.a, k, m, batch};
        if (!slab || 64 * slab < extent)
            fetch(way, stage_address(args, stage) + slab * SLAB_BYTES, from, stage, args->a_once);
    }
}
#endif

#if !B_IS_PATCHES
BRZ_FN void load_b(const brz_args *args, const tile_maps &maps, const brz_coord &at, int k,
                   int stage, route way) {
    const int n = (int)at.i[BRZ_COL], extent = (int)brz_dim(args, BRZ_COL) - n;
    const int batch = (int)brz_offset_b_batch(args, at);
    const brz_u32 to = stage_address(args, stage) + b_offset(args);
    BRZ_UNROLL
    for (int slab = 0; slab < (B_TRANSPOSED ? TILE_N / 64 : 1); slab++) {
        const box from = B_TRANSPOSED
                             ? box{maps.b, n + 64 * slab, k, batch}
                             : box{extent < tile_width(args) ? maps.b_tail : maps.b, k, n, batch};
        if (!slab || 64 * slab < extent)
            fetch(way, to + slab * SLAB_BYTES, from, stage, args->b_once);
    }
}
#endif
