// Finds the gradient of one input, OUTPUT. A work-group owns a tile of its tokens and streams their
// partners in order, so that nothing is atomic and the result never varies. It finds the weights
// again from the log-sum-exp, and for a query or a key turns them into the products' gradients.
#define OWNS_KEYS (OUTPUT != QUERY)

BRZ_FN token query_of(tiles t, int m, int n) {
    return OWNS_KEYS ? t.streamed[t.left + n] : t.owned[t.top + m];
}

BRZ_FN token key_of(tiles t, int m, int n) {
    return OWNS_KEYS ? t.owned[t.top + m] : t.streamed[t.left + n];
}

BRZ_FN BRZ_SHARED float *weights_of(tiles t, int m) {
    return t.weights + (t.top + m) * WEIGHT_PITCH + t.left;
}

BRZ_FN void weigh(const brz_args *args, tiles t, sequence s, dropout d, float *products) {
    BRZ_UNROLL
    for (int m = 0; m < THREAD_M; m++) {
        float *x = products + m * 4, slope;
        BRZ_EACH(4, 1) {
            const token query = query_of(t, m, i);
            const float score = score_of(args, s, query, key_of(t, m, i), x[i], &slope);
            const float weight = weight_of(score, read_log_sum_exp(args, point_of(query, 0)));
            x[i] = score == HIDDEN ? 0.0f
                                   : weight * (OUTPUT == VALUE ? kept_share(d, m * 4 + i) : slope);
        }
        write_four(weights_of(t, m), x);
    }
}

// Each thread changes only the weights that it wrote.
BRZ_FN void differentiate(const brz_args *args, tiles t, dropout d, const float *gradients) {
    BRZ_UNROLL
    for (int m = 0; m < THREAD_M; m++) {
        float x[4];
        read_four(weights_of(t, m), x);
        BRZ_EACH(4, 1) {
            const float mean =
                brz_read(BRZ_F32, args->means, query_number(args, query_of(t, m, i)));
            const float apart = gradients[m * 4 + i] * kept_share(d, m * 4 + i) - mean;
            x[i] = x[i] == 0.0f ? 0.0f : x[i] * apart;
        }
        write_four(weights_of(t, m), x);
    }
}

BRZ_FN token token_of(const brz_args *args, sequence s, bool is_key, int number, range wanted) {
    return is_key ? key_token(args, s, number, wanted) : query_token(args, s, number, wanted.end);
}

BRZ_KERNEL_RESIDENT(THREADS, RESIDENT) attention_backward(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    DECLARE_TILES(t);

    // The tiles with the most causal partners start first.
    const brz_index group = args->first_group + brz_group(), tile = group / args->slices;
    const int first_column = (int)(group % args->slices) * HEAD, nth = (int)(tile % args->tiles);
    const int first_owned = (OWNS_KEYS ? nth : (int)args->tiles - 1 - nth) * TILE_M;
    const sequence s = open_sequence(args, tile / args->tiles);
    const range all = {0, (int)(OWNS_KEYS ? args->keys : args->queries * args->group)};
    const range live = {first_owned, lesser(first_owned + TILE_M,
                                            OWNS_KEYS ? s.keys : s.queries * (int)args->group)};
    if (brz_thread() < TILE_M)
        t.owned[brz_thread()] = token_of(args, s, OWNS_KEYS, first_owned + brz_thread(), live);

    const range partners = OWNS_KEYS ? rows_in_reach(args, s, live) : keys_in_reach(args, s, live);
    float sums[SUMS], products[THREAD_M * 4];
    BRZ_EACH(SUMS, 1) sums[i] = 0.0f;
    BRZ_ROLLED
    for (int first = OWNS_KEYS ? partners.first : partners.first / 4 * 4; first < partners.end;
         first += TILE_N) {
        if (brz_thread() < TILE_N)
            t.streamed[brz_thread()] =
                token_of(args, s, !OWNS_KEYS, first + brz_thread(), partners);
        brz_barrier();
        const dropout d = draw_dropout(args, t, OWNS_KEYS, OWNS_KEYS ? first_owned : first);
        dot_products(args, t, OWNS_KEYS ? KEY : QUERY, OWNS_KEYS ? QUERY : KEY, (int)args->size,
                     products);
        weigh(args, t, s, d, products);
        if (OUTPUT != VALUE) {
            dot_products(args, t, OWNS_KEYS ? VALUE : DIFF_DST, OWNS_KEYS ? DIFF_DST : VALUE,
                         (int)args->value_size, products);
            differentiate(args, t, d, products);
        }
        accumulate(args, t,
                   OUTPUT == QUERY ? KEY
                   : OUTPUT == KEY ? QUERY
                                   : DIFF_DST,
                   first_column, lesser(partners.end - first, TILE_N), sums);
    }

    BRZ_ROLLED
    for (int run = 0; run < SUMS / 4; run++) {
        const token own = token_of(args, s, OWNS_KEYS, first_owned + t.top + run / RUNS, all);
        if (own.position >= 0)
            brz_epilogue(args, point_of(own, first_column + t.left + run % RUNS * 64), sums);
        drop_first_run(sums);
    }
}
