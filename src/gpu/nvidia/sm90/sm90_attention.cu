// Attention's forward pass for Hopper: persistent and warp-specialised.
//
// A block owns 64 rows for each of its CONSUMERS warpgroups, and streams the keys in their reach,
// TILE_N at a time. Keys and values pass through one ring of SLOTS, each with a `full` and an
// `empty` barrier; queries have buffers of their own. In a step, a warpgroup starts this step's
// scores and the last one's weighted values, and takes the softmax while the latter run. Two
// warpgroups also take turns to start their products, through a pair of named barriers, so that
// one's softmax runs under the other's products.
#define THREADS (128 * CONSUMERS + 128)

enum { TURN_BARRIER = 1, WARPGROUP_BARRIER = 3 }; // two of each

struct consumer {
    int warpgroup;
    ring<SLOTS> slot;
    ring<QUERY_STAGES> stage;
};

BRZ_FN void take_turn(const consumer &c) {
    if (CONSUMERS > 1) named_sync(TURN_BARRIER + c.warpgroup, 256);
}
BRZ_FN void pass_turn(const consumer &c) {
    if (CONSUMERS > 1) named_arrive(TURN_BARRIER + (c.warpgroup ^ 1), 256);
}

BRZ_FN int await_slot(consumer *c) {
    const int slot = c->slot.at;
    barrier_wait(slot_full(slot), c->slot.lap);
    c->slot.advance();
    return slot;
}

BRZ_FN void release(brz_u32 barrier) {
    __syncwarp();
    if (lane_index() == 0) barrier_arrive(barrier);
}

// A key that no row sees may have NaN for a value, which a weight of zero would not silence. Both
// warpgroups write the same zeros, each before it reads them.
BRZ_FN int await_values(consumer *c, const tile &t, int first_key) {
    const int slot = await_slot(c);
    if (first_key >= t.keys.first && first_key + TILE_N <= t.keys.end) return slot;
    uint4 *pieces = (uint4 *)(shared + slot_offset(slot));
    BRZ_ROLLED
    for (int piece = brz_thread() % 128; piece < TILE_N * 8; piece += 128) {
        const int key = first_key + piece / 8;
        if (key < t.keys.first || key >= t.keys.end)
            BRZ_EACH(VALUE_SLABS, 1) pieces[i * TILE_N * 8 + piece] = make_uint4(0, 0, 0, 0);
    }
    fence_for_copies();
    named_sync(WARPGROUP_BARRIER + c->warpgroup, 128);
    return slot;
}

BRZ_FN void start_scores(int buffer, int slot, float *scores) {
    const brz_u64 queries = describe_operand(query_address(buffer));
    const brz_u64 keys = describe_operand(shared_at(slot_offset(slot)));
    wgmma_begin();
    BRZ_EACH(SIZE / 16, 1) {
        const int within = i % 4 * k_advance(false);
        WGMMA(TILE_N, 0, 0, scores, queries + i / 4 * SLAB_BYTES / 16 + within,
              keys + i / 4 * TOKEN_SLAB_BYTES / 16 + within, i);
    }
    wgmma_commit();
}

BRZ_FN void start_sums(const brz_u32 *weights, int slot, float *sums) {
    const brz_u64 values = describe_operand(shared_at(slot_offset(slot)), TOKEN_SLAB_BYTES);
    wgmma_begin();
    BRZ_EACH(TILE_N / 16, 1)
    WGMMA_HELD(VALUE_SIZE, 1, sums, weights + 4 * i, values + i * k_advance(true), 1);
    wgmma_commit();
}

BRZ_FN void round_weights(const float *scores, brz_u32 *weights) {
    BRZ_EACH(SCORES / 2, 1) {
        weights[i] = brz_pack(A_TYPE, 2, scores + 2 * i);
        asm volatile("" : "+r"(weights[i])::"memory");
    }
}

BRZ_FN void attend(const brz_args *args, consumer *c, const tile &t, row_state *rows, float *sums) {
    const int buffer = c->warpgroup * QUERY_STAGES + c->stage.at;
    barrier_wait(query_full(buffer), c->stage.lap);
    c->stage.advance();

    float scores[SCORES], factors[2];
    brz_u32 weights[SCORES / 2];
    const auto take_softmax = [&](int slot, int first_key) {
        BRZ_EACH(SCORES, 1) pin(&scores[i]);
        const brz_u32 pages = PAGED ? *slot_pages(slot) : 0;
        release(slot_empty(slot));
        weigh(args, rows, first_key, pages, scores, factors);
    };
    int first_key = t.first_key, keys = await_slot(c);
    take_turn(*c);
    start_scores(buffer, keys, scores);
    pass_turn(*c);
    wgmma_wait<0>();
    take_softmax(keys, first_key);
    round_weights(scores, weights);

    BRZ_ROLLED
    for (int step = 1; step < t.steps; step++, first_key += TILE_N) {
        keys = await_slot(c);
        const int values = await_values(c, t, first_key);
        take_turn(*c);
        start_scores(buffer, keys, scores);
        start_sums(weights, values, sums);
        pass_turn(*c);
        wgmma_wait<1>();
        take_softmax(keys, first_key + TILE_N);
        wgmma_wait<0>();
        release(slot_empty(values));
        BRZ_EACH(SUMS, 1) {
            pin(&sums[i]);
            sums[i] *= factors[row_of(i)];
            pin(&sums[i]);
        }
        round_weights(scores, weights);
    }
    release(query_empty(buffer));

    const int values = await_values(c, t, first_key);
    start_sums(weights, values, sums);
    wgmma_wait<0>();
    BRZ_EACH(SUMS, 1) pin(&sums[i]);
    release(slot_empty(values));
}

BRZ_FN void consume(const brz_args *args, int warp) {
    consumer c = {warp / 4, {0, 0}, {0, 0}};
    if (c.warpgroup == 1) pass_turn(c);
    for_each_tile(args, [&](const tile &t) {
        const int row = t.rows.first + warp * 16 + lane_index() / 4;
        row_state rows[2] = {start_row(args, t, row), start_row(args, t, row + 8)};
        float sums[SUMS];
        BRZ_EACH(SUMS, 1) sums[i] = 0.0f, pin(&sums[i]);
        if (t.steps) attend(args, &c, t, rows, sums);
        finish_row(args, t, row, rows[0], sums);
        __syncwarp();
        finish_row(args, t, row + 8, rows[1], sums + 2);
        __syncwarp();
    });
    if (c.warpgroup == 0) take_turn(c); // no barrier is left half full
}

BRZ_KERNEL(THREADS) sm90_attention(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    const int warp = warp_index(), thread = brz_thread(), producer = warp - 4 * CONSUMERS;
    let_next_kernel_start();
    if (producer == 0 && is_elected()) map_prefetch(&key_map), map_prefetch(&value_map);
    if (thread < SLOTS) {
        barrier_init(slot_full(thread), 1);
        barrier_init(slot_empty(thread), 4 * CONSUMERS);
    }
    if (thread < CONSUMERS * QUERY_STAGES) {
        barrier_init(query_full(thread), 32);
        barrier_init(query_empty(thread), 4);
    }
    barrier_publish();
    brz_barrier();
    await_previous_kernel();

    if (producer >= 0) {
        if (CONSUMERS > 1) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (producer == 0)
            produce_tokens(args, &key_map, &value_map);
        else if (producer <= CONSUMERS)
            produce_queries(args, producer - 1);
    } else {
        if (CONSUMERS > 1) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        consume(args, warp);
    }
}
