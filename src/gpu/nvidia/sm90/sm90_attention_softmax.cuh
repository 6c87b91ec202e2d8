// The online softmax on a tile of products, and the end of a row.
#define SUMS (VALUE_SIZE / 2)

struct row_state {
    span keys;
    float max;   // not yet multiplied by the scale or, if there is one, the cap
    float total; // of this lane's columns
};

BRZ_FN float score_unit(const brz_args *args) { return HAS_CAP ? args->soft_cap : args->scale; }

BRZ_FN void hide_unseen(const row_state *rows, int first_key, brz_u32 pages, float *scores) {
    const bool is_cut = (PAGED && pages != (1u << TILE_N / 8) - 1) ||
                        cuts_step(rows[0].keys, first_key) || cuts_step(rows[1].keys, first_key);
    if (!__any_sync(~0u, is_cut)) return;
    BRZ_EACH(SCORES, 1) {
        const bool is_seen =
            meets(rows[row_of(i)].keys, first_key, i) && (!PAGED || pages >> i / 4 & 1);
        scores[i] = is_seen ? scores[i] : HIDDEN;
    }
}

// Turns products into weights, and gives the factors that bring each row's sums to its new maximum.
BRZ_FN void weigh(const brz_args *args, row_state *rows, int first_key, brz_u32 pages,
                  float *scores, float *factors) {
    if (HAS_CAP) BRZ_EACH(SCORES, 1)
    scores[i] = brz_op_tanh(scores[i] * args->scale * args->inverse_cap, 0.0f, 0.0f);
    hide_unseen(rows, first_key, pages, scores);

    const float to_base_2 = score_unit(args) * 1.44269504f;
    float max[2] = {rows[0].max, rows[1].max}, pivots[2];
    BRZ_EACH(SCORES, 1) max[row_of(i)] = fmaxf(max[row_of(i)], scores[i]); // NaN shows in the total
    BRZ_EACH(2, 1) {
        max[i] = fmaxf(max[i], __shfl_xor_sync(~0u, max[i], 1));
        max[i] = fmaxf(max[i], __shfl_xor_sync(~0u, max[i], 2));
        pivots[i] = max[i] == HIDDEN ? 0.0f : max[i];
        factors[i] = real_exp2((rows[i].max - pivots[i]) * to_base_2);
        rows[i].max = max[i];
        rows[i].total *= factors[i];
    }
    // Subtracting first costs an instruction, but no weight then exceeds 1, however large the
    // scores.
    BRZ_EACH(SCORES, 1) {
        scores[i] = real_exp2((scores[i] - pivots[row_of(i)]) * to_base_2);
        rows[row_of(i)].total += scores[i];
    }
}

// `sums` starts at this row's first.
BRZ_FN void finish_row(const brz_args *args, const tile &t, int row, row_state state,
                       const float *sums) {
    state.total += __shfl_xor_sync(~0u, state.total, 1);
    state.total += __shfl_xor_sync(~0u, state.total, 2);
    const token query = query_token(args, t.s, row, (int)(args->queries * args->group));
    if (query.position < 0) return;
    const float summary[2] = {state.max * score_unit(args), state.total};

    if (args->splits > 1) {
        const brz_index first =
            partial_at(args, t.split, query_number(args, query), first_column());
        if (!first_column()) brz_write_vector(BRZ_F32, args->partials, first + SUMMARY, 2, summary);
        BRZ_EACH(SUMS, 4) {
            const float x[2] = {state.total == 0.0f ? 0.0f : sums[i],
                                state.total == 0.0f ? 0.0f : sums[i + 1]};
            if (first_column() + column_of(i) < (int)args->partial_pitch + SUMMARY)
                brz_write_vector(BRZ_F32, args->partials, first + column_of(i), 2, x);
        }
        return;
    }
    if (!first_column())
        write_log_sum_exp(args, point_of(query, 0), summary[0] + real_log(state.total));
    BRZ_UNROLL
    for (int first = 0; first < SUMS; first += 2 * BATCH) {
        float x[BATCH];
        BRZ_EACH(BATCH, 1) x[i] = sums[first + i / 2 * 4 + i % 2];
        normalise(x, BATCH, state.total, state.total);
        brz_epilogue(args, point_of(query, first_column() + column_of(first)), x);
    }
}
