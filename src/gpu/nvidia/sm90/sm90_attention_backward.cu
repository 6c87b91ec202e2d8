// Attention's backward pass for Hopper, on the forward pass's pipeline. It runs twice, so that
// nothing is atomic and the result never varies: a block owns rows and finds the queries' gradient,
// or owns keys and finds the keys' and the values'.
//
// In a step, a warpgroup takes two dot products of its own tokens with TILE_N partners: the scores,
// and the weights' gradients. It finds the weights again from the log-sum-exp, and adds up the
// partners' vectors with them. The two warpgroups drift apart, and so fill each other's gaps.
#define FIRST_SUMS (FIRST_COLUMNS / 2)
#define SECOND_SUMS (OWNS_KEYS ? VALUE_SIZE / 2 : 1)

struct own_row {
    span partners;
    float2 statistics; // if it is a query
};

// Turns the products into weights, and the weights' gradients into the products'.
BRZ_FN void differentiate(const brz_args *args, const own_row *rows, int slot, int first,
                          float *scores, float *gradients) {
    BRZ_EACH(SCORES, 1) {
        const float2 statistics = OWNS_KEYS ? slot_statistics(slot)[first_column() + column_of(i)]
                                            : rows[row_of(i)].statistics;
        const float capped =
            HAS_CAP ? brz_op_tanh(scores[i] * args->scale * args->inverse_cap, 0.0f, 0.0f) : 0.0f;
        const float exponent =
            (HAS_CAP ? capped * args->soft_cap : scores[i] * args->scale) - statistics.x;
        scores[i] = real_exp2(exponent * 1.44269504f);
        gradients[i] = scores[i] * (gradients[i] * args->scale - statistics.y);
        if (HAS_CAP) gradients[i] *= (1.0f - capped) * (1.0f + capped);
    }
    if (!__any_sync(~0u, cuts_step(rows[0].partners, first) || cuts_step(rows[1].partners, first)))
        return;
    BRZ_EACH(SCORES, 1)
    if (!meets(rows[row_of(i)].partners, first, i)) scores[i] = gradients[i] = 0.0f;
}

BRZ_FN void take_step(const brz_args *args, consumer *c, const tile &t, const own_row *rows,
                      int buffer, int first, float *first_sums, float *second_sums) {
    const int slot = await_slot(c);
    zero_strangers(*c, t, slot, OWNS_KEYS ? OWNED_SLABS : KEY_SLABS, first);
    const brz_u32 owned = owned_address(buffer), streamed = shared_at(slot_offset(slot));
    const brz_u32 second = streamed + KEY_SLABS * STREAMED_SLAB_BYTES;

    float scores[SCORES], gradients[SCORES];
    wgmma_begin();
    start_products<SIZE>(owned, streamed, scores);
    start_products<VALUE_SIZE>(owned + KEY_SLABS * SLAB_BYTES, second, gradients);
    wgmma_commit();
    wgmma_wait<0>();
    BRZ_EACH(SCORES, 1) pin(&scores[i]), pin(&gradients[i]);
    differentiate(args, rows, slot, first, scores, gradients);

    brz_u32 weights[SCORES / 2], slopes[SCORES / 2];
    round_weights(gradients, slopes);
    if (OWNS_KEYS) round_weights(scores, weights);
    wgmma_begin();
    START_SUMS(FIRST_COLUMNS, slopes, streamed, first_sums);
#if OWNS_KEYS
    START_SUMS(VALUE_SIZE, weights, second, second_sums);
#endif
    wgmma_commit();
    wgmma_wait<0>();
    release(slot_empty(slot));
}

// `sums` starts at the row's first, and `width` is 1 or 2.
template <typename Offset>
BRZ_FN void store_row(int type, char *base, Offset offset_of, int width, int size, token own,
                      int count, const float *sums) {
    BRZ_UNROLL
    for (int pair = 0; pair < count; pair += 4) BRZ_EACH(2, width) {
            const int column = first_column() + column_of(pair) + i;
            if (column < size)
                brz_write_vector(type, base, offset_of(point_of(own, column)), width,
                                 sums + pair + i);
        }
}

BRZ_FN void store_gradients(const brz_args *args, token own, const float *first_sums,
                            const float *second_sums) {
    if (own.position < 0) return;
    store_row(
        FIRST_TYPE, args->diff_first, [&](brz_coord at) { return brz_offset_diff_first(args, at); },
        FIRST_WIDTH, (int)args->size, own, FIRST_SUMS, first_sums);
#if OWNS_KEYS
    store_row(
        SECOND_TYPE, args->diff_second,
        [&](brz_coord at) { return brz_offset_diff_second(args, at); }, SECOND_WIDTH,
        (int)args->value_size, own, SECOND_SUMS, second_sums);
#endif
}

BRZ_FN void consume(const brz_args *args, int warp) {
    consumer c = {warp / 4, {0, 0}, {0, 0}};
    for_each_tile(args, [&](const tile &t) {
        const int row = t.owned.first + warp * 16 + lane_index() / 4;
        own_row rows[2];
        BRZ_EACH(2, 1) {
            rows[i].partners = span_of(args, t, row + 8 * i);
            if (!OWNS_KEYS)
                rows[i].statistics =
                    read_statistics(args, query_token(args, t.s, row + 8 * i, t.owned.end));
        }
        float first_sums[FIRST_SUMS] = {}, second_sums[SECOND_SUMS] = {};
        const auto pin_sums = [&] {
            BRZ_EACH(FIRST_SUMS, 1) pin(&first_sums[i]);
            if (OWNS_KEYS) BRZ_EACH(SECOND_SUMS, 1) pin(&second_sums[i]);
        };
        pin_sums();
        if (t.steps) {
            const int buffer = await_owned(&c);
            for_each_step(args, t, [&](int, int first) {
                take_step(args, &c, t, rows, buffer, first, first_sums, second_sums);
            });
            release(owned_empty(buffer));
        }
        pin_sums();
        const int all = (int)(OWNS_KEYS ? args->keys : args->queries * args->group);
        BRZ_EACH(2, 1)
        store_gradients(args, owned_token(args, t.s, row + 8 * i, all), first_sums + 2 * i,
                        second_sums + OWNS_KEYS * 2 * i);
        __syncwarp();
    });
}

BRZ_KERNEL(THREADS) sm90_attention_backward(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    run_block(args, {&first_map, &second_map}, [&](int warp) { consume(args, warp); });
}
