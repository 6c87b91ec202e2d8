// A work-group owns a tile of rows, and streams its share of the keys within their reach. For each
// tile of keys it finds the scores, moves each row's sums to its new maximum, and adds the weighted
// values. A row's sixteen threads exchange their maxima, and at the end their totals, through
// shared memory. Value sizes over HEAD take a work-group for each slice of the columns.
typedef struct {
    float max, total; // the total is of this thread's keys, until the end
} softmax;

BRZ_FN float larger(float x, float max) { return x > max ? x : max; } // NaN shows in the total

BRZ_FN void read_exchanged(const BRZ_SHARED float *exchange, int row, float *x) {
    BRZ_EACH(16, 4) read_four(exchange + row * 16 + i, x + i);
}

// Turns products into weights, in shared memory.
BRZ_FN void weigh(const brz_args *args, tiles t, sequence s, int first_key,
                  BRZ_SHARED float *exchange, float *scores, softmax *rows, float *sums) {
    const dropout d = draw_dropout(args, t, false, first_key);
    BRZ_UNROLL
    for (int m = 0; m < THREAD_M; m++) {
        float *x = scores + m * 4, slope, max = rows[m].max;
        BRZ_EACH(4, 1) {
            x[i] = score_of(args, s, t.owned[t.top + m], t.streamed[t.left + i], x[i], &slope);
            max = larger(x[i], max);
        }
        exchange[(t.top + m) * 16 + t.left / 4] = max;
    }
    brz_barrier();
    BRZ_UNROLL
    for (int m = 0; m < THREAD_M; m++) {
        float *x = scores + m * 4, maxima[16], max = HIDDEN;
        read_exchanged(exchange, t.top + m, maxima);
        BRZ_EACH(16, 1) max = larger(maxima[i], max);
        const float factor = weight_of(rows[m].max, max);
        BRZ_EACH(RUNS * 4, 1) sums[m * RUNS * 4 + i] *= factor;
        BRZ_EACH(4, 1) x[i] = weight_of(x[i], max);
        rows[m].max = max;
        rows[m].total = rows[m].total * factor + ((x[0] + x[1]) + (x[2] + x[3]));
        BRZ_EACH(4, 1) x[i] *= kept_share(d, m * 4 + i);
        write_four(t.weights + (t.top + m) * WEIGHT_PITCH + t.left, x);
    }
}

BRZ_FN void add_totals(tiles t, BRZ_SHARED float *exchange, softmax *rows) {
    BRZ_EACH(THREAD_M, 1) exchange[(t.top + i) * 16 + t.left / 4] = rows[i].total;
    brz_barrier();
    BRZ_UNROLL
    for (int m = 0; m < THREAD_M; m++) {
        float totals[16];
        read_exchanged(exchange, t.top + m, totals);
        rows[m].total = 0.0f;
        BRZ_EACH(16, 1) rows[m].total += totals[i];
    }
}

BRZ_FN void finish(const brz_args *args, sequence s, int split, int first_row, int first_column,
                   const softmax *rows, float *sums) {
    const int all_rows = (int)(args->queries * args->group);
    const bool is_whole = args->splits == 1;
    BRZ_UNROLL
    for (int m = 0; m < THREAD_M; m++) {
        const float divisor = is_whole ? rows[m].total : 1.0f;
        normalise(sums + m * RUNS * 4, RUNS * 4, rows[m].total, divisor);
        if (first_column != 0 || first_row + m >= all_rows) continue;
        const token query = query_token(args, s, first_row + m, all_rows);
        const float summary[2] = {rows[m].max, rows[m].total};
        if (is_whole)
            write_log_sum_exp(args, point_of(query, 0), rows[m].max + real_log(rows[m].total));
        else
            brz_write_vector(BRZ_F32, args->partials,
                             partial_at(args, split, query_number(args, query), SUMMARY), 2,
                             summary);
    }
    BRZ_ROLLED
    for (int run = 0; run < SUMS / 4; run++) {
        const token query = query_token(args, s, first_row + run / RUNS, all_rows);
        const int column = first_column + run % RUNS * 64;
        if (query.position >= 0 && column < args->value_size) {
            if (is_whole)
                brz_epilogue(args, point_of(query, column), sums);
            else
                brz_write_vector(BRZ_F32, args->partials,
                                 partial_at(args, split, query_number(args, query), column), 4,
                                 sums);
        }
        drop_first_run(sums);
    }
}

BRZ_KERNEL_RESIDENT(THREADS, RESIDENT) attention_forward(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    DECLARE_TILES(t);
    BRZ_SHARED_ARRAY(float, exchange, TILE_M * 16);

    // Later rows start first, since causal ones have more keys.
    const brz_index group = args->first_group + brz_group(), tile = group / args->slices;
    const int first_column = (int)(group % args->slices) * HEAD;
    const int first_row = (int)(args->tiles - 1 - tile % args->tiles) * TILE_M;
    const int split = (int)(tile / args->tiles % args->splits);
    const sequence s = open_sequence(args, tile / args->tiles / args->splits);
    const range live = {first_row, lesser(first_row + TILE_M, s.queries * (int)args->group)};
    if (brz_thread() < TILE_M)
        t.owned[brz_thread()] = query_token(args, s, first_row + brz_thread(), live.end);

    const range keys = keys_in_reach(args, s, live);
    const int start = keys.first / 4 * 4, steps = (keys.end - start + TILE_N - 1) / TILE_N;
    const int share = (steps + (int)args->splits - 1) / (int)args->splits * TILE_N;
    const int end = lesser(start + (split + 1) * share, keys.end);

    softmax rows[THREAD_M];
    float sums[SUMS], scores[THREAD_M * 4];
    BRZ_EACH(THREAD_M, 1) rows[i].max = HIDDEN, rows[i].total = 0.0f;
    BRZ_EACH(SUMS, 1) sums[i] = 0.0f;
    BRZ_ROLLED
    for (int first = start + split * share; first < end; first += TILE_N) {
        if (brz_thread() < TILE_N)
            t.streamed[brz_thread()] = key_token(args, s, first + brz_thread(), keys);
        brz_barrier();
        dot_products(args, t, QUERY, KEY, (int)args->size, scores);
        weigh(args, t, s, first, exchange, scores, rows, sums);
        accumulate(args, t, VALUE, first_column, lesser(end - first, TILE_N), sums);
    }
    add_totals(t, exchange, rows);
    finish(args, s, split, first_row + t.top, first_column + t.left, rows, sums);
}
