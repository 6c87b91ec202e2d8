// Attention's producers, a warp for the partners and one for each warpgroup's own tokens, and the
// start of the kernel.

// Keys and values or, if OWNS_KEYS, queries and the result's gradients.
struct streamed_maps {
    const tile_map *first, *second;
};

BRZ_FN void load_slabs(brz_u32 to, const tile_map *map, int slabs, token from, brz_u32 barrier) {
    BRZ_EACH(slabs, 1)
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to + i * STREAMED_SLAB_BYTES),
                 "l"(map), "r"(64 * i), "r"(from.index), "r"(from.head), "r"(from.outer),
                 "r"(barrier)
                 : "memory");
}

#if !BACKWARD
// Lane i looks up keys 8 i and on. A page that does not exist arrives as zeros.
BRZ_FN void load_pages(const brz_args *args, const tile &t, const tile_map *map, int slabs,
                       int first, ring<SLOTS> *slot) {
    const int row = 8 * lane_index();
    token key = key_token(args, t.s, first + row, {0, lesser(t.partners.end, first + TILE_N)});
    if (key.position < 0) key.outer = (int)args->pages;
    const brz_u32 pages = __ballot_sync(~0u, key.position >= 0), full = slot_full(slot->at);
    barrier_wait(slot_empty(slot->at), slot->lap ^ 1);
    if (row == 0) {
        if (PAGED) *slot_pages(slot->at) = pages;
        barrier_expect(full, slabs * STREAMED_SLAB_BYTES);
    }
    __syncwarp();
    if (row < TILE_N && (row & ((int)args->box_rows - 1)) == 0)
        load_slabs(shared_at(slot_offset(slot->at)) + row * 128, map, slabs, key, full);
    __syncwarp();
    slot->advance();
}

// In the order of their use: each step's keys come before the values of the step before.
BRZ_FN void stream(const brz_args *args, const tile &t, streamed_maps maps, ring<SLOTS> *slot) {
    BRZ_ROLLED
    for (int step = 0, first = t.first; step <= t.steps; step++, first += TILE_N) {
        if (step < t.steps) load_pages(args, t, maps.first, KEY_SLABS, first, slot);
        if (step > 0) load_pages(args, t, maps.second, VALUE_SLABS, first - TILE_N, slot);
    }
}

#else
// A query's log-sum-exp, and its mean times the scale.
BRZ_FN float2 read_statistics(const brz_args *args, token query) {
    return {read_log_sum_exp(args, point_of(query, 0)),
            brz_read(BRZ_F32, args->means, query_number(args, query)) * args->scale};
}

// A slot holds both tensors and, after them, the statistics of its queries.
BRZ_FN float2 *slot_statistics(int slot) {
    return (float2 *)(shared + slot_offset(slot) + OWNED_SLABS * STREAMED_SLAB_BYTES);
}

// Keys meet the queries of each head of their group in turn.
template <typename Work> BRZ_FN void for_each_step(const brz_args *args, const tile &t, Work work) {
    BRZ_ROLLED
    for (int member = 0; member < (OWNS_KEYS ? (int)args->group : 1); member++) {
        const int head = OWNS_KEYS ? t.s.key_head * (int)args->group + member : t.s.key_head;
        BRZ_ROLLED
        for (int step = 0; step < t.steps; step++) work(head, t.first + step * TILE_N);
    }
}

BRZ_FN void stream(const brz_args *args, const tile &t, streamed_maps maps, ring<SLOTS> *slot) {
    for_each_step(args, t, [&](int head, int first) {
        float2 statistics[TILE_N / 32];
        if (OWNS_KEYS) BRZ_EACH(TILE_N / 32, 1) {
                const int query = lesser(first + 32 * i + lane_index(), t.partners.end - 1);
                statistics[i] = read_statistics(args, {t.s.index, head, query, query});
            }
        barrier_wait(slot_empty(slot->at), slot->lap ^ 1);
        BRZ_EACH(TILE_N / 32, 1) {
            if (OWNS_KEYS) slot_statistics(slot->at)[32 * i + lane_index()] = statistics[i];
        }
        __syncwarp();
        if (is_elected()) {
            const brz_u32 to = shared_at(slot_offset(slot->at)), full = slot_full(slot->at);
            const token from = {t.s.index, head, first, first};
            barrier_expect(full, OWNED_SLABS * STREAMED_SLAB_BYTES);
            load_slabs(to, maps.first, KEY_SLABS, from, full);
            load_slabs(to + KEY_SLABS * STREAMED_SLAB_BYTES, maps.second, VALUE_SLABS, from, full);
        }
        slot->advance();
    });
}
#endif

// Eight lanes copy a vector to where the copy engine would put it, with zeros beyond `size`.
BRZ_FN void copy_vector(brz_u32 to, int row, int slabs, const char *base, brz_i64 offset,
                        int size) {
    const int piece = lane_index() % 8;
    BRZ_EACH(slabs, 1) {
        const int column = 64 * i + 8 * piece, bytes = 2 * greater(lesser(size - column, 8), 0);
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                         to + i * SLAB_BYTES + row * 128 + (piece ^ row % 8) * 16),
                     "l"(base + 2 * (offset + (bytes ? column : 0))), "r"(bytes)
                     : "memory");
    }
}

// A tile's rows belong to several heads, so no box describes them.
BRZ_FN void copy_owned(const brz_args *args, const tile &t, int warpgroup,
                       ring<OWNED_STAGES> *stage) {
    const int buffer = warpgroup * OWNED_STAGES + stage->at;
    const brz_u32 to = owned_address(buffer);
    barrier_wait(owned_empty(buffer), stage->lap ^ 1);
    BRZ_ROLLED
    for (int row = lane_index() / 8; row < 64; row += 4) {
        const token own = owned_token(args, t.s, t.owned.first + 64 * warpgroup + row, t.owned.end);
        const brz_coord at = point_of(own, 0);
        copy_vector(to, row, KEY_SLABS, OWNS_KEYS ? args->key : args->query,
                    OWNS_KEYS ? brz_offset_key(args, at) : brz_offset_query(args, at),
                    own.position < 0 ? 0 : (int)args->size);
#if BACKWARD
        copy_vector(to + KEY_SLABS * SLAB_BYTES, row, VALUE_SLABS,
                    OWNS_KEYS ? args->value : args->diff_dst,
                    OWNS_KEYS ? brz_offset_value(args, at) : brz_offset_diff_dst(args, at),
                    own.position < 0 ? 0 : (int)args->value_size);
#endif
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
    fence_for_copies();
    barrier_arrive(owned_full(buffer));
    stage->advance();
}

// Sets the barriers up, and gives each warp its role.
template <typename Consume>
BRZ_FN void run_block(const brz_args *args, streamed_maps maps, Consume consume) {
    const int warp = warp_index(), thread = brz_thread(), producer = warp - 4 * CONSUMERS;
    let_next_kernel_start();
    if (producer == 0 && is_elected()) map_prefetch(maps.first), map_prefetch(maps.second);
    if (thread < SLOTS) {
        barrier_init(slot_full(thread), 1);
        barrier_init(slot_empty(thread), 4 * CONSUMERS);
    }
    if (thread < CONSUMERS * OWNED_STAGES) {
        barrier_init(owned_full(thread), 32);
        barrier_init(owned_empty(thread), 4);
    }
    barrier_publish();
    brz_barrier();
    await_previous_kernel();

    if (producer >= 0) {
        if (CONSUMERS > 1) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        ring<SLOTS> slot = {0, 0};
        ring<OWNED_STAGES> stage = {0, 0};
        if (producer == 0)
            for_each_tile(args, [&](const tile &t) { stream(args, t, maps, &slot); });
        else if (producer <= CONSUMERS)
            for_each_tile(args, [&](const tile &t) {
                if (t.steps) copy_owned(args, t, producer - 1, &stage);
            });
    } else {
        if (CONSUMERS > 1) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        consume(warp);
    }
}
