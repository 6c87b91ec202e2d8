// Attention's forward pass for Hopper: persistent and warp-specialised.
//
// A block owns 64 rows for each of its CONSUMERS warpgroups, and streams the keys in their reach,
// TILE_N at a time. Keys and values pass through one ring of SLOTS, each with a `full` and an
// `empty` barrier; queries have buffers of their own. In a step, a warpgroup starts this step's
// scores and the last one's weighted values, and takes the softmax while the latter run. Two
// warpgroups also take turns to start their products, through a pair of named barriers, so that
// one's softmax runs under the other's products.

BRZ_FN void take_turn(const consumer &c) {
    if (CONSUMERS > 1) named_sync(TURN_BARRIER + c.warpgroup, 256);
}
BRZ_FN void pass_turn(const consumer &c) {
    if (CONSUMERS > 1) named_arrive(TURN_BARRIER + (c.warpgroup ^ 1), 256);
}

BRZ_FN int await_values(consumer *c, const tile &t, int first_key) {
    const int slot = await_slot(c);
    zero_strangers(*c, t, slot, VALUE_SLABS, first_key);
    return slot;
}

BRZ_FN void start_scores(int buffer, int slot, float *scores) {
    wgmma_begin();
    start_products<SIZE>(owned_address(buffer), shared_at(slot_offset(slot)), scores);
    wgmma_commit();
}

BRZ_FN void start_sums(const brz_u32 *weights, int slot, float *sums) {
    wgmma_begin();
    START_SUMS(VALUE_SIZE, weights, shared_at(slot_offset(slot)), sums);
    wgmma_commit();
}

BRZ_FN void attend(const brz_args *args, consumer *c, const tile &t, row_state *rows, float *sums) {
    const int buffer = await_owned(c);
    float scores[SCORES], factors[2];
    brz_u32 weights[SCORES / 2];
    const auto take_softmax = [&](int slot, int first_key) {
        BRZ_EACH(SCORES, 1) pin(&scores[i]);
        const brz_u32 pages = PAGED ? *slot_pages(slot) : 0;
        release(slot_empty(slot));
        weigh(args, rows, first_key, pages, scores, factors);
    };
    int first_key = t.first, keys = await_slot(c);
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
    release(owned_empty(buffer));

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
        const int row = t.owned.first + warp * 16 + lane_index() / 4;
        row_state rows[2] = {{span_of(args, t, row), HIDDEN}, {span_of(args, t, row + 8), HIDDEN}};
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
    run_block(args, {&first_map, &second_map}, [&](int warp) { consume(args, warp); });
}
