// The loader for two plain operands.
struct loader {
    int k;
};

BRZ_FN loader start_loading(const brz_args *args, const brz_coord &at, int first_step) {
    return {first_step * TILE_K};
}

BRZ_FN void load_step(const brz_args *args, const tile_maps &maps, const brz_coord &at,
                      const loader &from, int stage, route of_a, route of_b) {
    load_b(args, maps, at, from.k, stage, of_b);
    load_a(args, maps, at, from.k, stage, of_a);
}

BRZ_FN void next_step(const brz_args *args, loader *from) { from->k += TILE_K; }
