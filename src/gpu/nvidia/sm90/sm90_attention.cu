// Attention's forward pass for Hopper: persistent and warp-specialised.
//
// A block owns 64 rows for each of its CONSUMERS warpgroups, and streams the keys in their reach,
// TILE_N at a time. Keys and values pass through one ring of SLOTS, each with a `full` and an
// `empty` barrier; queries have buffers of their own. In its turn, a warpgroup starts the last
// step's weighted values and this step's scores, and it takes the softmax during the others' turns.
// That goes on from one tile into the next, so a tile is finished in the next one's first step.

// What a step leaves for the next.
struct progress {
    row_state rows[2];
    float sums[SUMS];
    brz_u32 weights[SCORES / 2];
    int values; // the slot that they weigh
    bool adds;  // or else the sums are an earlier tile's
};

BRZ_FN void pin_sums(progress *p) { BRZ_EACH(SUMS, 1) pin(&p->sums[i]); }

BRZ_FN void start_sums(progress *p) {
    wgmma_begin();
    START_SUMS(VALUE_SIZE, p->weights, shared_at(slot_offset(p->values)), p->sums, p->adds);
    wgmma_commit();
}

// Only the lane that releases the slot reads its word.
BRZ_FN brz_u32 pages_in(int slot) {
    return PAGED ? __shfl_sync(~0u, lane_index() == 0 ? *slot_pages(slot) : 0, 0) : 0;
}

BRZ_FN void finish_tile(const brz_args *args, brz_u32 round, int row, const progress &p) {
    const tile &t = tile_note(round);
    BRZ_EACH(2, 1) {
        finish_row(args, t, t.owned.first + row + 8 * i, p.rows[i], p.sums + 2 * i);
        __syncwarp();
    }
    release_note(round);
}

// A mask that is added may grow from step to step, as a bias by distance does.
BRZ_FN void take_softmax(const brz_args *args, const float *scores, const brz_u32 *kept,
                         bool is_first, progress *p) {
    p->adds = !is_first;
    if (!ADDS_MASK && !is_first && weigh_by_old_pivots(args, scores, kept, p->rows, p->weights))
        return;
    float factors[2];
    weigh_by_new_pivots(args, scores, kept, p->rows, p->weights, factors);
    if (!is_first && __any_sync(~0u, factors[0] != 1.0f || factors[1] != 1.0f))
        BRZ_EACH(SUMS, 1) p->sums[i] *= factors[row_of(i)];
}

BRZ_FN void attend(const brz_args *args, consumer *c, int row, brz_u32 round, progress *p) {
    const tile &t = tile_note(round);
    const range reach = t.partners;
    const int start = t.first, end = start + t.steps * TILE_N;
    const span spans[2] = {span_of(args, t, t.owned.first + row),
                           span_of(args, t, t.owned.first + row + 8)};
    const float key_factor = key_scale(args, t.s);
    mask_step mask;
    read_mask_step(args, t, row, 0, start, &mask);
    const int buffer = await_owned(c);

    BRZ_ROLLED
    for (int first = start; first < end; first += TILE_N) {
        const int keys = await_slot(c);
        const brz_u32 pages = pages_in(keys);
        brz_u32 seen[2], kept[2];
        if (HAS_MASK) {
            find_seen(spans, first, pages, mask, seen);
            tell_seen(c, seen);
        }

        float scores[SCORES];
        take_turn(*c);
        if (HAS_MASK && c->steps > 1) zero_unseen(*c, 1, p->values, VALUE_SLABS);
        start_sums(p);
        start_products<SIZE>(owned_address(buffer), shared_at(slot_offset(keys)), scores);
        pass_turn(*c);

        find_kept(args, t, row, 0, first, kept);
        const bool hides = HAS_MASK || cuts_step(spans, first) || (PAGED && pages != ALL_COLUMNS);
        wgmma_wait<1>();
        pin_sums(p);
        if (round > 0 || first > start) release_slot(p->values);
        if (first == start) {
            if (round > 0) finish_tile(args, round - 1, row, *p);
            p->rows[0] = p->rows[1] = {HIDDEN};
        }
        p->values = await_slot(c);
        wgmma_wait<0>();
        BRZ_EACH(SCORES, 1) pin(&scores[i]);
        release_slot(keys);
        if (first + TILE_N == end) release_owned(buffer);

        BRZ_EACH(SCORES, 1) scores[i] = capped(args, scores[i] * key_factor);
        if (ADDS_MASK) BRZ_EACH(SCORES, 1)
        scores[i] = fmaf(scores[i], product_unit(args), mask_value(mask, i));
        read_mask_step(args, t, row, 0, first + TILE_N, &mask);
        if (hides) {
            if (!HAS_MASK) find_seen(spans, first, pages, mask, seen);
            BRZ_EACH(SCORES, 1) scores[i] = has(seen, i) ? scores[i] : HIDDEN;
        }
        take_softmax(args, scores, kept, first == start, p);
        pin_sums(p);
        BRZ_EACH(SCORES / 2, 1) pin_word(&p->weights[i]);
        if (!HAS_MASK) zero_out_of_reach(*c, reach, p->values, VALUE_SLABS, first);
    }
}

BRZ_FN void consume(const brz_args *args, consumer *c, int row) {
    progress p = {}; // the block's first sums are of nothing, and are dropped
    brz_u32 last_round = 0;
    for_each_tile([&](brz_u32 round) { attend(args, c, row, last_round = round, &p); });
    if (HAS_MASK) {
        take_turn(*c);
        zero_unseen(*c, 0, p.values, VALUE_SLABS);
        pass_turn(*c);
    }
    start_sums(&p);
    wgmma_wait<0>();
    pin_sums(&p);
    finish_tile(args, last_round, row, p);
}

BRZ_KERNEL(THREADS) sm90_attention(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    run_block(args, {&first_map, &second_map},
              [&](consumer *c, int row) { consume(args, c, row); });
}
