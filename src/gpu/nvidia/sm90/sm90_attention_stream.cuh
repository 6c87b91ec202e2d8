// The producer warp that streams a tile's partners through the ring.

// Keys and values or, if OWNS_KEYS, queries and the result's gradients.
struct streamed_maps {
    const tile_map *first, *second;
};

// Narrow columns take half as many boxes (sm90_attention_widen.cuh).
BRZ_FN int boxes_of(int slabs) { return (slabs + WIDENS) >> WIDENS; }
BRZ_FN int landing_slab(int box, int slabs) {
    return WIDENS ? lesser(2 * box + 1, slabs - 1) : box;
}

#define LOAD_SLAB "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
#define SLAB " [%0], [%1, {%2, %3, %4, %5}], [%6]"
#define SLAB_OPERANDS                                                                              \
    "r"(to + landing_slab(i, slabs) * STREAMED_SLAB_BYTES), "l"(map), "r"(64 * i << WIDENS),       \
        "r"(from.index), "r"(from.head), "r"(from.outer), "r"(barrier)

// Partners that only one tile meets should push nothing out of L2.
BRZ_FN void load_slabs(const brz_args *args, brz_u32 to, const tile_map *map, int slabs, token from,
                       brz_u32 barrier) {
    BRZ_EACH(boxes_of(slabs), 1) {
        if (args->reads_once)
            asm volatile(
                "{.reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy;" LOAD_SLAB
                ".L2::cache_hint" SLAB ", policy;}" ::SLAB_OPERANDS
                : "memory");
        else
            asm volatile(LOAD_SLAB SLAB ";" ::SLAB_OPERANDS : "memory");
    }
}

// Asks for the next tile just early enough for it to be ready, so that the block which is nearest
// to its end gets it.
template <typename Work> BRZ_FN void stream_steps(const brz_args *args, const tile &t, Work work) {
    enum { LEAD = 4 };
    int steps_to_asking = greater(t.steps * members(args) - LEAD, 0);
    for_each_step(args, t, [&](int member, int first) {
        if (steps_to_asking-- == 0 && lane_index() == 0) barrier_arrive(shared_at(WANTED_AT));
        work(member, first);
    });
}

#if PAGED
// Lane i looks after keys 4 i and on. A page that does not exist arrives as zeros.
BRZ_FN void load_pages(const brz_args *args, const tile_map *map, int slabs, token key,
                       ring<SLOTS> *slot) {
    const int row = 4 * lane_index();
    const brz_u32 pages = __ballot_sync(~0u, key.position >= 0), full = slot_landed(slot->at);
    barrier_wait(slot_empty(slot->at), slot->lap ^ 1);
    if (row == 0) {
        *slot_pages(slot->at) = pages;
        barrier_expect(full, boxes_of(slabs) * STREAMED_SLAB_BYTES);
    }
    __syncwarp();
    if (row < TILE_N && (row & ((int)args->box_rows - 1)) == 0)
        load_slabs(args, shared_at(slot_offset(slot->at)) + row * 128, map, slabs, key, full);
    __syncwarp();
    slot->advance();
}

// The table is read a step ahead, since it takes about as long as a step.
BRZ_FN void stream(const brz_args *args, const tile &t, streamed_maps maps, ring<SLOTS> *slot) {
    const auto page_of = [&](int key) {
        if (4 * lane_index() >= TILE_N || key / 8 * 8 >= t.partners.end) return -1;
        return read_page_table(args, point(t.s.index, QUOTIENT(key, page_size), 0, 0));
    };
    int page = page_of(t.first + 4 * lane_index());
    stream_steps(args, t, [&](int, int first) {
        const int key = first + 4 * lane_index();
        const bool exists = page >= 0 && page < args->pages;
        const token from = {exists ? page : (int)args->pages, t.s.key_head,
                            key - QUOTIENT(key, page_size) * (int)args->page_size,
                            exists ? key : -1};
        page = page_of(key + TILE_N);
        load_pages(args, maps.first, KEY_SLABS, from, slot);
        load_pages(args, maps.second, VALUE_SLABS, from, slot);
    });
}

#elif !BACKWARD
BRZ_FN void stream(const brz_args *args, const tile &t, streamed_maps maps, ring<SLOTS> *slot) {
    const auto load = [&](const tile_map *map, int slabs, int first) {
        barrier_wait(slot_empty(slot->at), slot->lap ^ 1);
        if (is_elected()) {
            barrier_expect(slot_landed(slot->at), boxes_of(slabs) * STREAMED_SLAB_BYTES);
            load_slabs(args, shared_at(slot_offset(slot->at)), map, slabs,
                       {t.s.index, t.s.key_head, first, first}, slot_landed(slot->at));
        }
        slot->advance();
    };
    stream_steps(args, t, [&](int, int first) {
        load(maps.first, KEY_SLABS, first);
        load(maps.second, VALUE_SLABS, first);
    });
}

#else
// A query's statistics are its log-sum-exp, and its mean times the scale. The pass that owns rows
// leaves them in scratch for the other. A step's are together: TILE_N of the one, then of the
// other.
BRZ_FN float *statistics_of_step(const brz_args *args, token query) {
    const brz_i64 head = (brz_i64)query.outer * args->key_heads * args->group + query.head;
    return (float *)args->statistics +
           2 * (head * args->statistics_pitch + (query.index & -TILE_N));
}
#define STATISTICS_BYTES (OWNS_KEYS * TILE_N * 8)
BRZ_FN int statistics_offset(int slot) { return slot_offset(SLOTS) + slot * STATISTICS_BYTES; }

// A slot holds both tensors.
BRZ_FN void stream(const brz_args *args, const tile &t, streamed_maps maps, ring<SLOTS> *slot) {
    stream_steps(args, t, [&](int member, int first) {
        barrier_wait(slot_empty(slot->at), slot->lap ^ 1);
        if (is_elected()) {
            const brz_u32 to = shared_at(slot_offset(slot->at)), full = slot_full(slot->at);
            const int head = OWNS_KEYS ? t.s.key_head * (int)args->group + member : t.s.key_head;
            const token from = {t.s.index, head, first, first};
            barrier_expect(full, SLOT_BYTES + STATISTICS_BYTES);
            load_slabs(args, to, maps.first, KEY_SLABS, from, full);
            load_slabs(args, to + KEY_SLABS * STREAMED_SLAB_BYTES, maps.second, VALUE_SLABS, from,
                       full);
            if (OWNS_KEYS)
                asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                             " [%0], [%1], %2, [%3];" ::"r"(shared_at(statistics_offset(slot->at))),
                             "l"(statistics_of_step(args, from)), "n"(STATISTICS_BYTES), "r"(full)
                             : "memory");
        }
        slot->advance();
    });
}
#endif
