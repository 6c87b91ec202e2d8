// The loader for a gated product. The first half of B's tile comes from b, and the second from the
// same columns of its twin.
struct loader {
    int k;
};

BRZ_FN loader start_loading(const brz_args *args, const brz_coord &at, int first_step) {
    return {first_step * TILE_K};
}

BRZ_FN void load_step(const brz_args *args, const tile_maps &maps, const brz_coord &at,
                      const loader &from, int stage, route of_a, route of_b) {
    constexpr int boxes = B_TRANSPOSED ? RESULT_N / 64 : 1;
    BRZ_UNROLL
    for (int i = 0; i < 2 * boxes; i++) {
        const tile_map *map = i < boxes ? maps.b : maps.twin;
        const int n = (int)at.i[BRZ_COL] + i % boxes * 64;
        const box part = B_TRANSPOSED ? box{map, n, from.k, 0} : box{map, from.k, n, 0};
        const brz_u32 to = stage_address(args, stage) + b_offset(args) + i * RESULT_N / boxes * 128;
        fetch(of_b, to, part, stage, args->b_once);
    }
    load_a(args, maps, at, from.k, stage, of_a);
}

BRZ_FN void next_step(const brz_args *args, loader *from) { from->k += TILE_K; }
