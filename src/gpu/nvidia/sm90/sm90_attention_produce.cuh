// Attention's producers: a warp for the keys and values, and one for each warpgroup's queries.

// Lane i looks up keys 8 i and on. A page that does not exist arrives as zeros.
BRZ_FN void load_tokens(const brz_args *args, const tile &t, const tile_map *map, int slabs,
                        int first_key, ring<SLOTS> *slot) {
    const int row = 8 * lane_index();
    const token key =
        key_token(args, t.s, first_key + row, {0, lesser(t.keys.end, first_key + TILE_N)});
    const brz_u32 pages = __ballot_sync(~0u, key.position >= 0), full = slot_full(slot->at);
    barrier_wait(slot_empty(slot->at), slot->lap ^ 1);
    if (row == 0) {
        if (PAGED) *slot_pages(slot->at) = pages;
        barrier_expect(full, slabs * TOKEN_SLAB_BYTES);
    }
    __syncwarp();
    if (row < TILE_N && (row & ((int)args->box_rows - 1)) == 0) {
        const int page = key.position >= 0 ? key.outer : (int)args->pages;
        BRZ_UNROLL
        for (int slab = 0; slab < slabs; slab++)
            asm volatile(
                "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(shared_at(slot_offset(slot->at)) +
                                                             slab * TOKEN_SLAB_BYTES + row * 128),
                "l"(map), "r"(64 * slab), "r"(key.index), "r"(key.head), "r"(page), "r"(full)
                : "memory");
    }
    __syncwarp();
    slot->advance();
}

// In the order of their use: each step's keys come before the values of the step before.
BRZ_FN void produce_tokens(const brz_args *args, const tile_map *keys, const tile_map *values) {
    ring<SLOTS> slot = {0, 0};
    for_each_tile(args, [&](const tile &t) {
        BRZ_ROLLED
        for (int step = 0; step <= t.steps; step++) {
            const int first_key = t.first_key + step * TILE_N;
            if (step < t.steps) load_tokens(args, t, keys, KEY_SLABS, first_key, &slot);
            if (step > 0) load_tokens(args, t, values, VALUE_SLABS, first_key - TILE_N, &slot);
        }
    });
}

// The rows of a tile belong to several heads, so no box describes them. They are copied 16 bytes at
// a time to where the copy engine would put them, with zeros for what does not exist.
BRZ_FN void produce_queries(const brz_args *args, int warpgroup) {
    const int piece = lane_index() % 8;
    ring<QUERY_STAGES> stage = {0, 0};
    for_each_tile(args, [&](const tile &t) {
        if (!t.steps) return;
        const int buffer = warpgroup * QUERY_STAGES + stage.at;
        barrier_wait(query_empty(buffer), stage.lap ^ 1);
        BRZ_ROLLED
        for (int row = lane_index() / 8; row < 64; row += 4) {
            const token query =
                query_token(args, t.s, t.rows.first + 64 * warpgroup + row, t.rows.end);
            const char *from =
                args->query + 2 * (brz_i64)brz_offset_query(args, point_of(query, 0));
            const brz_u32 to = query_address(buffer) + row * 128 + (piece ^ row % 8) * 16;
            BRZ_UNROLL
            for (int slab = 0; slab < KEY_SLABS; slab++) {
                const int column = 64 * slab + 8 * piece;
                const int bytes =
                    query.position < 0 ? 0 : 2 * greater(lesser((int)args->size - column, 8), 0);
                asm volatile(
                    "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to + slab * SLAB_BYTES),
                    "l"(from + (bytes ? 2 * column : 0)), "r"(bytes)
                    : "memory");
            }
        }
        asm volatile("cp.async.wait_all;" ::: "memory");
        fence_for_copies();
        barrier_arrive(query_full(buffer));
        stage.advance();
    });
}
