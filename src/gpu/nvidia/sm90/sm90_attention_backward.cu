// Attention's backward pass for Hopper, on the forward pass's pipeline. It runs twice, so that
// nothing is atomic and the result never varies: a block owns rows and finds the queries' gradient,
// and then owns keys and finds the keys' and the values'.
//
// In a step, a warpgroup takes two dot products of its own tokens with TILE_N partners: the scores,
// and the weights' gradients. It finds the weights again from the log-sum-exp, and adds up the
// partners' vectors with them. A turn on the tensor cores is one step's sums and the next one's dot
// products.
#define FIRST_SUMS (FIRST_COLUMNS / 2)
#define SECOND_SUMS (OWNS_KEYS ? VALUE_SIZE / 2 : 1)
// Whether the weights' gradients must wait for the registers of the mask, or of dropout's draws.
#define IS_CRAMPED ((HAS_MASK || HAS_DROPOUT) && FIRST_SUMS + SECOND_SUMS > 64)

enum { LOG_SUM, MEAN };

// A query's mean is diff_dst . dst: that of its weights' gradients, by weight.
BRZ_FN void find_statistics(const brz_args *args, const tile &t, int row, brz_u32 owned,
                            float (*statistics)[2]) {
    const int line = brz_thread() % 128 / 32 * 16 + lane_index() % 16;
    float means[2] = {};
    BRZ_UNROLL
    for (int k = 0; k < VALUE_SIZE / 16; k++) {
        const int piece = k % 4 * 2 + lane_index() / 16;
        const brz_u32 at = owned + k / 4 * SLAB_BYTES + line * 128 + (piece ^ line % 8) * 16;
        brz_u32 diff_dst[4], dst[4];
        load_matrices(at, diff_dst);
        load_matrices(at + VALUE_SLABS * SLAB_BYTES, dst);
        BRZ_EACH(8, 1)
        means[row_of(i)] +=
            brz_unpack(A_TYPE, diff_dst[i / 2], i % 2) * brz_unpack(A_TYPE, dst[i / 2], i % 2);
    }
    BRZ_EACH(2, 1) {
        const token query = owned_token(args, t.s, t.owned.first + row + 8 * i, t.owned.end);
        means[i] += __shfl_xor_sync(~0u, means[i], 1);
        means[i] += __shfl_xor_sync(~0u, means[i], 2);
        statistics[LOG_SUM][i] =
            read_log_sum_exp(args, point_of(query, 0)) * (ADDS_MASK ? 1.0f : TO_BASE_2);
        statistics[MEAN][i] = means[i] * args->scale;
        if (query.position < 0 || first_column()) continue;
        // In an order that gives a lane four of its columns in one read.
        const int at = query.index % TILE_N, place = at & ~14 | (at & 6) * 2 | (at & 8) / 4;
        statistics_of_step(args, query)[place] = statistics[LOG_SUM][i];
        statistics_of_step(args, query)[TILE_N + place] = statistics[MEAN][i];
    }
}

// One statistic of the query that each value belongs to.
BRZ_FN void spread(const float (*own)[2], int which, int slot, float *x) {
    const float4 *fours = (float4 *)(shared + statistics_offset(slot)) + which * TILE_N / 4;
    BRZ_EACH(SCORES, 1) {
        const float4 four = OWNS_KEYS ? fours[i / 8 * 4 + lane_index() % 4] : float4{};
        const float of_columns[4] = {four.x, four.y, four.z, four.w};
        x[i] = OWNS_KEYS ? of_columns[bit_of(i) % 4] : own[which][row_of(i)];
    }
}

// Turns products into weights. The cap's `slopes` are its derivatives.
BRZ_FN void find_weights(const brz_args *args, const float *log_sums, const mask_step &mask,
                         float *scores, float *slopes) {
    BRZ_EACH(SCORES, 1) pin(&scores[i]);
    BRZ_EACH(SCORES, 1) {
        const float x = capped(args, scores[i]), unit = product_unit(args);
        slopes[i] = HAS_CAP ? (1.0f - x) * (1.0f + x) : 1.0f;
        // A mask may be the lowest float, which would overflow in base 2.
        scores[i] =
            real_exp2(ADDS_MASK ? (fmaf(x, unit, mask_value(mask, i)) - log_sums[i]) * TO_BASE_2
                                : fmaf(x, unit * TO_BASE_2, -log_sums[i]));
    }
}

// Turns the weights' gradients into the products', and drops weights.
BRZ_FN void differentiate(const brz_args *args, const float *means, const brz_u32 *kept,
                          const float *slopes, float *weights, float *gradients) {
    const float factor = dropout_factor(args);
    BRZ_EACH(SCORES, 1) pin(&gradients[i]);
    BRZ_EACH(SCORES, 1) {
        const float share = has(kept, i) ? factor : 0.0f;
        gradients[i] = weights[i] * slopes[i] * fmaf(gradients[i] * share, args->scale, -means[i]);
        weights[i] *= share;
    }
}

BRZ_FN void round_pairs(const float *x, brz_u32 *pairs) {
    BRZ_EACH(SCORES / 2, 1) pairs[i] = brz_pack(A_TYPE, 2, x + 2 * i), pin_word(&pairs[i]);
}

BRZ_FN void hide_unseen(const brz_u32 *seen, brz_u32 *pairs) {
    BRZ_EACH(SCORES / 2, 1)
    pairs[i] &= (has(seen, 2 * i) ? 0xffff : 0) | (has(seen, 2 * i + 1) ? ~0xffffu : 0);
}

// `sums` starts at the row's first.
template <typename Store>
BRZ_FN void store_row(token own, int count, const float *sums, Store store) {
    const int column = first_run_column();
    BRZ_UNROLL
    for (int first = 0; first < count; first += 2 * RUN) {
        float x[RUN];
        gather_runs(sums + first, RUN, x);
        if (own.position >= 0) store(point_of(own, column + column_of(first)), x);
    }
}

BRZ_FN void store_gradients(const brz_args *args, token own, const float *first_sums,
                            const float *second_sums) {
    store_row(own, FIRST_SUMS, first_sums, [&](brz_coord at, const float *x) {
        BRZ_EACH(RUN, FIRST_WIDTH)
        if (at.i[3] + i < args->size)
            brz_write_vector(FIRST_TYPE, args->diff_first,
                             brz_offset_diff_first(args, brz_moved(at, 0, i)), FIRST_WIDTH, x + i);
    });
#if OWNS_KEYS
    store_row(own, SECOND_SUMS, second_sums, [&](brz_coord at, const float *x) {
        BRZ_EACH(RUN, SECOND_WIDTH)
        if (at.i[3] + i < args->value_size)
            brz_write_vector(SECOND_TYPE, args->diff_second,
                             brz_offset_diff_second(args, brz_moved(at, 0, i)), SECOND_WIDTH,
                             x + i);
    });
#endif
}

BRZ_FN void find_gradients(const brz_args *args, consumer *c, int row, brz_u32 round) {
    const int buffer = await_owned(c);
    const tile &t = tile_note(round);
    const range partners = t.partners;
    const brz_u32 own_first = owned_address(buffer),
                  own_second = own_first + KEY_SLABS * SLAB_BYTES;
    const span spans[2] = {span_of(args, t, t.owned.first + row),
                           span_of(args, t, t.owned.first + row + 8)};
    float statistics[2][2] = {};
    if (!OWNS_KEYS) find_statistics(args, t, row, own_second, statistics);

    float first_sums[FIRST_SUMS] = {}, second_sums[SECOND_SUMS] = {};
    const auto pin_sums = [&] {
        BRZ_EACH(FIRST_SUMS, 1) pin(&first_sums[i]);
        if (OWNS_KEYS) BRZ_EACH(SECOND_SUMS, 1) pin(&second_sums[i]);
    };
    pin_sums();
    int last_slot = -1;
    take_turn(*c);
    for_each_step(args, t, [&](int member, int first) {
        const int slot = await_slot(c);
        if (OWNS_KEYS || !HAS_MASK)
            zero_out_of_reach(*c, partners, slot, KEY_SLABS + OWNS_KEYS * VALUE_SLABS, first);
        const brz_u32 streamed = shared_at(slot_offset(slot));
        const brz_u32 second = streamed + KEY_SLABS * STREAMED_SLAB_BYTES;
        float scores[SCORES], gradients[SCORES];
        start_products<SIZE>(own_first, streamed, scores);
        wgmma_wait<1>(); // the last step's sums, whose weights' registers the gradients take
        if (!IS_CRAMPED) start_products<VALUE_SIZE>(own_second, second, gradients);
        pass_turn(*c);
        if (last_slot >= 0) release_slot(last_slot);
        last_slot = slot;

        mask_step mask;
        brz_u32 seen[2], kept[2], weights[SCORES / 2], slopes[SCORES / 2];
        read_mask_step(args, t, row, member, first, &mask);
        find_kept(args, t, row, member, first, kept);
        if (HAS_MASK) find_seen(spans, first, 0, mask, seen);
        if (HAS_MASK && !OWNS_KEYS) tell_seen(c, seen);
        const bool hides = HAS_MASK || cuts_step(spans, first);
        float log_sums[SCORES], means[SCORES], cap_slopes[SCORES];
        if (!IS_CRAMPED) spread(statistics, LOG_SUM, slot, log_sums);
        wgmma_wait<!IS_CRAMPED>();
        if (IS_CRAMPED) spread(statistics, LOG_SUM, slot, log_sums);
        find_weights(args, log_sums, mask, scores, cap_slopes);
        if (IS_CRAMPED) start_products<VALUE_SIZE>(own_second, second, gradients);
        spread(statistics, MEAN, slot, means);
        wgmma_wait<0>();
        differentiate(args, means, kept, cap_slopes, scores, gradients);
        round_pairs(gradients, slopes);
        if (OWNS_KEYS) round_pairs(scores, weights);
        if (hides) {
            if (!HAS_MASK) find_seen(spans, first, 0, mask, seen);
            hide_unseen(seen, slopes);
            if (OWNS_KEYS) hide_unseen(seen, weights);
        }
        if (HAS_MASK && !OWNS_KEYS) zero_unseen(*c, 0, slot, KEY_SLABS);

        take_turn(*c);
        wgmma_begin();
        START_SUMS(FIRST_COLUMNS, slopes, streamed, first_sums, true);
#if OWNS_KEYS
        START_SUMS(VALUE_SIZE, weights, second, second_sums, true);
#endif
        wgmma_commit();
    });
    pass_turn(*c);
    release_owned(buffer);
    wgmma_wait<0>();
    pin_sums();
    release_slot(last_slot);

    const int all = (int)(OWNS_KEYS ? args->keys : args->queries * args->group);
    BRZ_EACH(2, 1)
    store_gradients(args, owned_token(args, t.s, t.owned.first + row + 8 * i, all),
                    first_sums + 2 * i, second_sums + OWNS_KEYS * 2 * i);
    __syncwarp();
    release_note(round);
}

BRZ_KERNEL(THREADS) sm90_attention_backward(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    run_block(args, {&first_map, &second_map}, [&](consumer *c, int row) {
        for_each_tile([&](brz_u32 round) { find_gradients(args, c, row, round); });
    });
}
