// The start of attention's kernels, and the producers: a warp that chooses the tiles, one that
// streams their partners (sm90_attention_stream.cuh), and two that copy the owned tokens.

// Key heads are taken a section at a time, so that their partners stay in L2. Within a section, the
// tiles that have the most causal partners come first.
BRZ_FN tile open_tile(const brz_args *args, brz_u32 number) {
    const brz_u32 down = args->tiles_down, section = args->section, splits = args->splits;
    const brz_u32 before = number / (section * down) * section, inside = number - before * down;
    const brz_u32 width = min(section, (brz_u32)args->shares - before),
                  share = before + inside % width;
    const int group = (int)args->group;
    tile t;
    t.s = open_sequence(args, share / splits);
    t.split = share % splits;
    t.owned.first = (OWNS_KEYS ? inside / width : down - 1 - inside / width) * TILE_M;
    t.owned.end = lesser(t.owned.first + TILE_M, OWNS_KEYS ? t.s.keys : t.s.queries * group);
    t.partners = OWNS_KEYS ? rows_in_reach(args, t.s, t.owned) : keys_in_reach(args, t.s, t.owned);
    if (OWNS_KEYS) t.partners = {t.partners.first / group, t.partners.end / group};

    const brz_u32 first = t.partners.first / TILE_N,
                  steps = (t.partners.end + TILE_N - 1) / TILE_N - first;
    const brz_u32 skipped = steps * t.split / splits;
    t.first = (first + skipped) * TILE_N;
    t.steps = steps * (t.split + 1) / splits - skipped;
    // An idle tile takes one step in which nobody meets, so that the pipeline has no special case.
    if (!t.steps) t.owned.end = 0, t.partners = {0, 0}, t.first = 0, t.steps = 1;
    return t;
}

// Blocks take tiles of uneven length from a counter, which has no effect on the result. Otherwise
// tiles are dealt round, and backwards in odd rounds.
BRZ_FN brz_u32 choose_tile(const brz_args *args, brz_u32 round) {
    if (!args->has_counter || round == 0)
        return round * brz_groups() + (round & 1 ? brz_groups() - 1 - brz_group() : brz_group());
    barrier_wait(shared_at(WANTED_AT), (round - 1) % 2);
    const brz_u32 taken = lane_index() ? 0 : atomicAdd((brz_u32 *)args->counters + OWNS_KEYS, 1);
    return brz_groups() + __shfl_sync(~0u, taken, 0);
}

BRZ_FN void write_notes(const brz_args *args) {
    BRZ_ROLLED
    for (brz_u32 round = 0;; round++) {
        const brz_u32 number = choose_tile(args, round);
        const tile t = number < (brz_u32)args->tiles ? open_tile(args, number) : tile{};
        barrier_wait(note_empty(round), round / NOTES % 2 ^ 1);
        if (lane_index() == 0) {
            tile_note(round) = t;
            barrier_arrive(note_full(round));
        }
        __syncwarp();
        if (!t.steps) return;
    }
}

// Each lane names a vector, or none by a negative `offset`. Eight lanes copy each to where the copy
// engine would put it, with zeros beyond `size`.
BRZ_FN void copy_vectors(brz_u32 to, int slabs, const char *base, brz_index offset, int size) {
    const int piece = lane_index() % 8;
    _Pragma("unroll 2") for (int row = lane_index() / 8; row < 32; row += 4) {
        const brz_index from = __shfl_sync(~0u, offset, row);
        BRZ_EACH(slabs, 1) {
            const int column = 64 * i + 8 * piece;
            const int bytes = from < 0 ? 0 : 2 * greater(lesser(size - column, 8), 0);
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                             to + i * SLAB_BYTES + row * 128 + (piece ^ row % 8) * 16),
                         "l"(base + 2 * (brz_i64)(bytes ? from + column : 0)), "r"(bytes)
                         : "memory");
        }
    }
}

// A tile's rows belong to several heads, so no box describes them. A warp copies one `half` of each
// warpgroup's.
BRZ_FN void copy_owned(const brz_args *args, const tile &t, int half, ring<OWNED_STAGES> *stage) {
    BRZ_ROLLED
    for (int warpgroup = 0; warpgroup < CONSUMERS; warpgroup++) {
        const int buffer = warpgroup * OWNED_STAGES + stage->at;
        const int number = t.owned.first + 64 * warpgroup + 32 * half + lane_index();
        const token own = owned_token(args, t.s, number, t.owned.end);
        const brz_coord at = point_of(own, 0);
        brz_u32 to = owned_address(buffer) + half * 32 * 128;
        const auto copy = [&](int slabs, const char *base, brz_index offset, brz_index size) {
            copy_vectors(to, slabs, base, own.position < 0 ? -1 : offset, (int)size);
            to += slabs * SLAB_BYTES;
        };
        barrier_wait(owned_empty(buffer), stage->lap ^ 1);
#if OWNS_KEYS
        copy(KEY_SLABS, args->key, brz_offset_key(args, at), args->size);
        copy(VALUE_SLABS, args->value, brz_offset_value(args, at), args->value_size);
#else
        copy(KEY_SLABS, args->query, brz_offset_query(args, at), args->size);
#if BACKWARD
        copy(VALUE_SLABS, args->diff_dst, brz_offset_diff_dst(args, at), args->value_size);
        copy(VALUE_SLABS, args->dst, brz_offset_dst(args, at), args->value_size);
#endif
#endif
        asm volatile(
            "cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(owned_full(buffer))
            : "memory");
    }
    stage->advance();
}

BRZ_FN void produce(const brz_args *args, streamed_maps maps, int warp) {
    ring<SLOTS> slot = {};
    ring<OWNED_STAGES> stage = {};
#if WIDENS
    if (warp >= 4) return widen();
#endif
    if (warp == 0)
        write_notes(args);
    else if (warp == 1)
        for_each_tile([&](brz_u32 round) {
            const tile t = tile_note(round);
            release_note(round);
            stream(args, t, maps, &slot);
        });
    else
        for_each_tile([&](brz_u32 round) {
            copy_owned(args, tile_note(round), warp - 2, &stage);
            release_note(round);
        });
    asm volatile("cp.async.wait_all;" ::: "memory");
}

BRZ_FN void start_barriers(int thread) {
    if (thread < SLOTS) {
        barrier_init(slot_landed(thread), 1);
        if (WIDENS) barrier_init(slot_full(thread), 128);
        barrier_init(slot_empty(thread), 4 * CONSUMERS * RELEASING_LANES);
    } else if (thread / 32 == 1 && thread % 32 < NOTES) {
        barrier_init(note_full(thread), 1);
        barrier_init(note_empty(thread), THREADS - 32);
    } else if (thread / 32 == 2 && thread % 32 < CONSUMERS * OWNED_STAGES) {
        barrier_init(owned_full(thread % 32), 64);
        barrier_init(owned_empty(thread % 32), 128);
    } else if (thread == 96) {
        barrier_init(shared_at(WANTED_AT), 1);
    }
    barrier_publish();
    brz_barrier();
}

// `consume` gets the first of a lane's two rows in a tile.
template <typename Consume>
BRZ_FN void run_block(const brz_args *args, streamed_maps maps, Consume consume) {
    const int warp = warp_index(), producer = warp - 4 * CONSUMERS;
    let_next_kernel_start();
    if (producer == 1 && is_elected()) map_prefetch(maps.first), map_prefetch(maps.second);
    start_barriers(brz_thread());
    await_previous_kernel();

    if (producer >= 0) {
        if (THREADS > 256)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PRODUCER_REGISTERS));
        produce(args, maps, producer);
    } else {
        if (THREADS > 256)
            asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMER_REGISTERS));
        consumer c = {warp / 4};
        if (c.warpgroup == CONSUMERS - 1) pass_turn(c);
        consume(&c, warp * 16 + lane_index() / 4);
        if (c.warpgroup == 0) take_turn(c); // no barrier is left half full
    }
}
