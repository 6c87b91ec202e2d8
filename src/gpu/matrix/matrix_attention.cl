// A work-group owns TILE_M rows, whose queries stay in shared memory, and streams its share of the
// keys within their reach, TILE_N at a step. Each warp keeps BLOCKS_M blocks of rows: their scores,
// which become the second product's operand without leaving registers, and their sums over
// VALUE_BLOCKS of columns. Wider values take a work-group for each slice.
//
// Keys and values have one panel each. Values are copied during the first product, and the next
// keys during the second; the barrier that publishes either panel retires the other.
#define BLOCKS_M (TILE_M / (THREADS / LANES) / BLOCK_M)
#define KEY_BLOCKS (TILE_N / 16)
#define HELD_ROWS (BLOCKS_M * LANE_ROWS)
#define SCORES (BLOCKS_M * KEY_BLOCKS * BLOCK_SUMS)
#define SUMS (BLOCKS_M * VALUE_BLOCKS * BLOCK_SUMS)

typedef struct {
    sequence s;
    range rows, keys; // those of the tile that exist; those of its share
    int split, first_column;
    panel query, key, value;
} tile;

typedef struct {
    float max, total; // the total is of this lane's keys, until the end
} softmax;

BRZ_FN int first_row(void) { return warp() * BLOCKS_M * BLOCK_M; }

// Which of the lane's rows the `i`th of its values is in, where each row of blocks has `blocks`.
BRZ_FN int row_holding(int i, int blocks) {
    return i / (blocks * BLOCK_SUMS) * LANE_ROWS + held_row(i % BLOCK_SUMS);
}

BRZ_FN int held_row_number(const tile *t, int r) {
    return t->rows.first + first_row() + r / LANE_ROWS * BLOCK_M + row_of(r % LANE_ROWS * RUN);
}

// Without pages there is nothing to divide or to look up.
BRZ_FN token key_at(const brz_args *args, const tile *t, int key) {
    return IS_PAGED ? key_token(args, t->s, key, t->keys)
                    : token_if(key < t->keys.end, t->s.index, t->s.key_head, key, key);
}

BRZ_FN piece piece_of(const brz_args *args, int tensor, token owner, int column) {
    const brz_coord at = point_of(owner, column);
    const bool exists =
        owner.position >= 0 && column < (tensor == VALUE ? args->value_size : args->size);
    const piece x = {tensor == QUERY ? args->query + 2 * (brz_i64)brz_offset_query(args, at)
                     : tensor == KEY ? args->key + 2 * (brz_i64)brz_offset_key(args, at)
                                     : args->value + 2 * (brz_i64)brz_offset_value(args, at),
                     exists ? 16 : 0};
    return x;
}

BRZ_FN void begin_panel(const brz_args *args, const tile *t, int tensor, int first, uint4 *held) {
    const panel p = tensor == QUERY ? t->query : tensor == KEY ? t->key : t->value;
    const int column = (tensor == VALUE ? t->first_column : 0) + own_chunk(p) * 8;
    BRZ_EACH(share_of(p), 1) {
        const int index = first + own_line(p, i);
        const token owner =
            tensor == QUERY ? query_token(args, t->s, index, t->rows.end) : key_at(args, t, index);
        begin_copy(p, i, piece_of(args, tensor, owner, column), held);
    }
    end_copies();
}

// A slot that the mask hides from every row may hold NaN, which a weight of 0 would not stop.
BRZ_FN void clear_hidden_values(const brz_args *args, const tile *t, int first_key) {
    const brz_u32 exponents = A_TYPE == BRZ_F16 ? 0x7c007c00u : 0x7f807f80u;
    const brz_u32 ones = exponents & ~(exponents << 1); // which carry out of a full exponent
    BRZ_ROLLED
    for (int i = 0; i < share_of(t->value) && has_own_line(t->value); i++) {
        const uint4 x = *own_place(t->value, i), zeros = {0, 0, 0, 0};
        if (!((((x.x & exponents) + ones) | ((x.y & exponents) + ones) |
               ((x.z & exponents) + ones) | ((x.w & exponents) + ones)) &
              0x80008000u))
            continue;
        const token key = key_at(args, t, first_key + own_line(t->value, i));
        bool is_seen = false;
        float slope;
        BRZ_ROLLED
        for (int row = t->rows.first; row < t->rows.end; row++)
            is_seen |= score_of(args, t->s, query_token(args, t->s, row, t->rows.end), key, 0.0f,
                                &slope) != HIDDEN;
        if (!is_seen) *own_place(t->value, i) = zeros;
    }
}

BRZ_FN void add_products(const tile *t, int depth, float *products) {
    brz_u32 a[BLOCKS_M][A_WORDS], b[B_WORDS];
    BRZ_EACH(BLOCKS_M, 1) read_a(starting_at(t->query, first_row()), i * BLOCK_M, depth, a[i]);
    BRZ_UNROLL
    for (int n = 0; n < KEY_BLOCKS; n++) {
        read_b(t->key, n * 16, depth, b);
        BRZ_EACH(BLOCKS_M, 1) multiply(a[i], b, products + (i * KEY_BLOCKS + n) * BLOCK_SUMS);
    }
}

// Compilers hoist the reads of an unrolled loop, and only a bound that they do not know keeps every
// one of them from unrolling it.
BRZ_FN void find_products(const brz_args *args, const tile *t, float *products) {
    BRZ_EACH(SCORES, 1) products[i] = 0.0f;
#if READS_AHEAD
    BRZ_EACH(DEPTHS, 1) add_products(t, i, products);
#else
    BRZ_ROLLED
    for (int depth = 0; depth * 16 < args->size; depth++) add_products(t, depth, products);
#endif
}

// Most steps lie where every row sees every key, and need only the scale. Rows that do not exist
// are put right at the end.
BRZ_FN void score(const brz_args *args, const tile *t, range seen_by_all, int first_key, float *x) {
    if (!HAS_MASK && !HAS_CAP && !IS_PAGED && first_key >= seen_by_all.first &&
        first_key + TILE_N <= seen_by_all.end) {
        BRZ_EACH(SCORES, 1) x[i] *= args->scale;
        return;
    }
    token queries[HELD_ROWS];
    float slope;
    BRZ_EACH(HELD_ROWS, 1) queries[i] = query_token(args, t->s, held_row_number(t, i), t->rows.end);
    BRZ_EACH(SCORES, 1) {
        const int key = first_key + i / BLOCK_SUMS % KEY_BLOCKS * 16 + column_of(i % BLOCK_SUMS);
        x[i] = score_of(args, t->s, queries[row_holding(i, KEY_BLOCKS)], key_at(args, t, key), x[i],
                        &slope);
    }
}

// Turns scores into weights, and moves each row's sums to its new maximum. NaN shows in the total.
BRZ_FN void weigh(float *x, softmax *rows, float *sums) {
    float maxima[HELD_ROWS], factors[HELD_ROWS];
    BRZ_EACH(HELD_ROWS, 1) maxima[i] = rows[i].max;
    BRZ_EACH(SCORES, 1)
    maxima[row_holding(i, KEY_BLOCKS)] = fmax(maxima[row_holding(i, KEY_BLOCKS)], x[i]);
    BRZ_EACH(HELD_ROWS, 1) {
        BRZ_UNROLL
        for (int step = 1; step < ROW_LANES; step *= 2)
            maxima[i] = fmax(maxima[i], exchange(maxima[i], step));
        factors[i] = weight_of(rows[i].max, maxima[i]);
        rows[i].max = maxima[i];
        rows[i].total *= factors[i];
        if (maxima[i] == HIDDEN) maxima[i] = 0.0f;
    }
    BRZ_EACH(SCORES, 1) {
        x[i] = real_exp2((x[i] - maxima[row_holding(i, KEY_BLOCKS)]) * 1.44269504f);
        rows[row_holding(i, KEY_BLOCKS)].total += x[i];
    }
    BRZ_EACH(SUMS, 1) sums[i] *= factors[row_holding(i, VALUE_BLOCKS)];
}

BRZ_FN void add_values(const tile *t, const float *weights, float *sums) {
    BRZ_UNROLL
    for (int depth = 0; depth < KEY_BLOCKS; depth++) {
        brz_u32 a[BLOCKS_M][A_WORDS], b[B_WORDS], pairs[BLOCK_SUMS / 2];
        BRZ_UNROLL
        for (int m = 0; m < BLOCKS_M; m++) {
            BRZ_EACH(BLOCK_SUMS, 2)
            pairs[i / 2] = brz_pack(A_TYPE, 2, weights + (m * KEY_BLOCKS + depth) * BLOCK_SUMS + i);
            as_operand(pairs, a[m]);
        }
        BRZ_UNROLL
        for (int n = 0; n < VALUE_BLOCKS; n++) {
            read_b(t->value, n * 16, depth, b);
            BRZ_EACH(BLOCKS_M, 1) multiply(a[i], b, sums + (i * VALUE_BLOCKS + n) * BLOCK_SUMS);
        }
    }
}

BRZ_FN void stream_keys(const brz_args *args, const tile *t, softmax *rows, float *sums) {
    const int group = (int)args->group;
    const range seen_by_all = {
        (t->rows.end - 1) / group + t->s.shift - (int)args->before,
        lesser(t->rows.first / group + t->s.shift + (int)args->after + 1, t->keys.end)};
    uint4 held_query[SHARE(TILE_M, KEY_CHUNKS)], held_key[SHARE(TILE_N, KEY_CHUNKS)],
        held_value[SHARE(TILE_N, VALUE_CHUNKS)];
    begin_panel(args, t, QUERY, t->rows.first, held_query);
    complete_copies(t->query, held_query);
    begin_panel(args, t, KEY, t->keys.first, held_key);
    int first = t->keys.first;
    BRZ_ROLLED
    do {
        complete_copies(t->key, held_key);
        await_copies(0);
        brz_barrier();
        begin_panel(args, t, VALUE, first, held_value);
        float x[SCORES];
        find_products(args, t, x);

        complete_copies(t->value, held_value);
        await_copies(0);
        if (HAS_MASK) clear_hidden_values(args, t, first);
        brz_barrier();
        begin_panel(args, t, KEY, first + TILE_N, held_key);
        score(args, t, seen_by_all, first, x);
        weigh(x, rows, sums);
        add_values(t, x, sums);
    } while ((first += TILE_N) < t->keys.end);
    await_copies(0);
}

// Divides the sums by their rows' totals; or, of a split, leaves that to the merge.
BRZ_FN void close_rows(const brz_args *args, const tile *t, softmax *rows, float *sums) {
    const bool is_whole = args->splits == 1;
    float inverses[HELD_ROWS];
    BRZ_EACH(HELD_ROWS, 1) {
        BRZ_UNROLL
        for (int step = 1; step < ROW_LANES; step *= 2)
            rows[i].total += exchange(rows[i].total, step);
        if (held_row_number(t, i) >= t->rows.end) rows[i].max = HIDDEN, rows[i].total = 0.0f;
        inverses[i] = is_whole ? real_reciprocal(rows[i].total) : 1.0f;

        const token query =
            query_token(args, t->s, held_row_number(t, i), (int)(args->queries * args->group));
        const float summary[2] = {rows[i].max, rows[i].total};
        if (query.position < 0 || t->first_column != 0 || lane_column() != 0) continue;
        if (is_whole)
            write_log_sum_exp(args, point_of(query, 0), rows[i].max + real_log(rows[i].total));
        else
            brz_write_vector(BRZ_F32, args->partials,
                             partial_at(args, t->split, query_number(args, query), SUMMARY), 2,
                             summary);
    }
    BRZ_EACH(SUMS, 1) {
        const int r = row_holding(i, VALUE_BLOCKS);
        sums[i] = rows[r].total == 0.0f ? 0.0f : sums[i] * inverses[r];
    }
}

// Two blocks at a time go through the slab. A lane then takes runs of 4 columns.
BRZ_FN void store(const brz_args *args, const tile *t, BRZ_SHARED char *shared, const float *sums) {
    const int pairs = VALUE_BLOCKS / 2;
    BRZ_SHARED float *slab = own_slab(shared, 2);
    brz_barrier();
    BRZ_ROLLED
    for (int pass = 0; pass < BLOCKS_M * pairs; pass++) {
        fill_slab(slab, 2, BLOCKS_M * pairs, pass, sums);
        const int top = t->rows.first + first_row() + pass / pairs * BLOCK_M;
        const int column = t->first_column + pass % pairs * 32 + lane() % 8 * 4;
        BRZ_ROLLED
        for (int row = lane() / 8; row < BLOCK_M; row += LANES / 8) {
            const token query =
                query_token(args, t->s, top + row, (int)(args->queries * args->group));
            float x[4];
            read_slab(slab + row * SLAB_PITCH(2), lane() % 8 * 4, 4, x);
            if (query.position < 0 || column >= args->value_size) continue;
            if (args->splits == 1)
                brz_epilogue(args, point_of(query, column), x);
            else
                brz_write_vector(BRZ_F32, args->partials,
                                 partial_at(args, t->split, query_number(args, query), column), 4,
                                 x);
        }
    }
}

// Later rows start first, since causal ones have more keys.
BRZ_FN tile find_tile(const brz_args *args, BRZ_SHARED char *shared) {
    const brz_index group = args->first_group + brz_group(), number = group / args->slices;
    const panel query = {shared, TILE_M, KEY_CHUNKS, false};
    const panel key = {query.at + TILE_M * KEY_CHUNKS * 16, TILE_N, KEY_CHUNKS, false};
    const panel value = {key.at + TILE_N * KEY_CHUNKS * 16, TILE_N, VALUE_CHUNKS, true};
    tile t;
    t.query = query, t.key = key, t.value = value;
    t.first_column = (int)(group % args->slices) * VALUE_BLOCKS * 16;
    t.split = (int)(number / args->tiles % args->splits);
    t.s = open_sequence(args, number / args->tiles / args->splits);
    t.rows.first = (int)(args->tiles - 1 - number % args->tiles) * TILE_M;
    t.rows.end = lesser(t.rows.first + TILE_M, t.s.queries * (int)args->group);

    const range reach = keys_in_reach(args, t.s, t.rows);
    const int steps = (reach.end - reach.first + TILE_N - 1) / TILE_N;
    const int share = (steps + (int)args->splits - 1) / (int)args->splits * TILE_N;
    t.keys.first = reach.first + t.split * share;
    t.keys.end = lesser(t.keys.first + share, reach.end);
    return t;
}

MATRIX_KERNEL matrix_attention(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    DECLARE_SHARED(shared);
    const tile t = find_tile(args, shared);
    softmax rows[HELD_ROWS];
    float sums[SUMS];
    BRZ_EACH(HELD_ROWS, 1) rows[i].max = HIDDEN, rows[i].total = 0.0f;
    BRZ_EACH(SUMS, 1) sums[i] = 0.0f;
    stream_keys(args, &t, rows, sums);
    close_rows(args, &t, rows, sums);
    store(args, &t, shared, sums);
}
