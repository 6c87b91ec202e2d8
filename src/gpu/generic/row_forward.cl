// A work-group reads a piece of each of its rows into registers, summarises it with one or two
// combinations over the lanes, and finishes it from the same registers.

// Leaves e^(x - max) in x, unless the logarithm is wanted.
BRZ_FN void summarise_softmax(team *t, place p, float *x, summary *own) {
    float max[ROWS_HELD], sum[ROWS_HELD] = {0.0f};
    EACH_ROW max[r] = MINUS_INFINITY;
    EACH_VALUE {
        x[i] = is_inside(p, i) ? x[i] : MINUS_INFINITY;
        max[ROW_OF(i)] = fmax(max[ROW_OF(i)], x[i]);
    }
    combine(t, true, ROWS_HELD, max);
    EACH_VALUE {
        const float e = decay(x[i] - pivot_of(max[ROW_OF(i)]));
        sum[ROW_OF(i)] += e;
        if (FUNCTION == SOFTMAX) x[i] = e;
    }
    combine(t, false, ROWS_HELD, sum);
    EACH_ROW own[r].a = max[r], own[r].b = sum[r];
}

BRZ_FN void finish_softmax(float *x, const summary *own, const summary *rows) {
    float factor[ROWS_HELD];
    EACH_ROW {
        factor[r] = FUNCTION == SOFTMAX ? real_reciprocal(rows[r].b) : real_log(rows[r].b);
        if (CLUSTER)
            factor[r] *= FUNCTION == SOFTMAX ? decay(own[r].a - pivot_of(rows[r].a)) : 1.0f;
        if (INF_AS_ZERO && rows[r].b == 0.0f) factor[r] = 0.0f;
    }
    EACH_VALUE {
        const float below = x[i] - pivot_of(rows[ROW_OF(i)].a);
        x[i] = FUNCTION == LOG_SOFTMAX ? below - factor[ROW_OF(i)]
                                       : (SUMMARISES ? x[i] : decay(below)) * factor[ROW_OF(i)];
    }
}

// The second sum of differences finds what the first mean lost to rounding.
BRZ_FN void summarise_norm(team *t, place p, const float *x, summary *own) {
    const float share = real_reciprocal((float)p.count);
    float rough[ROWS_HELD] = {0.0f}, sums[2 * ROWS_HELD] = {0.0f};
    if (FUNCTION == LAYER_NORM) {
        EACH_VALUE rough[ROW_OF(i)] += is_inside(p, i) ? x[i] : 0.0f;
        combine(t, false, ROWS_HELD, rough);
        EACH_ROW rough[r] *= share;
    }
    EACH_VALUE {
        const float apart = is_inside(p, i) ? x[i] - rough[ROW_OF(i)] : 0.0f;
        sums[ROW_OF(i)] += apart * apart;
        if (FUNCTION == LAYER_NORM) sums[ROWS_HELD + ROW_OF(i)] += apart;
    }
    combine(t, false, FUNCTION == LAYER_NORM ? 2 * ROWS_HELD : ROWS_HELD, sums);
    EACH_ROW {
        const float lost = sums[ROWS_HELD + r] * share;
        own[r].a = rough[r] + lost;
        own[r].b = real_at_least(sums[r] * share - lost * lost, 0.0f);
    }
}

BRZ_FN void store_statistics(const brz_args *args, place p, const summary *rows) {
    float mean[ROWS_HELD], variance[ROWS_HELD];
    EACH_ROW mean[r] = rows[r].a, variance[r] = rows[r].b;
#if HAS_MEAN && !READS_STATISTICS
    brz_store_mean(args, row_start(p), mean);
#endif
#if HAS_VARIANCE && !READS_STATISTICS
    brz_store_variance(args, row_start(p), variance);
#endif
}

BRZ_FN void scale_and_shift(const brz_args *args, place p, int first, float *x) {
    float scale[WIDTH], shift[WIDTH];
#if HAS_SCALE
    LOAD_RUN(scale, p, first, scale);
    EACH(i, WIDTH) x[i] *= scale[i];
#endif
#if HAS_SHIFT
    LOAD_RUN(shift, p, first, shift);
    EACH(i, WIDTH) x[i] += shift[i];
#endif
}

BRZ_FN void load_piece(const brz_args *args, place p, float *x) {
    EACH_RUN LOAD_RUN(x, p, i, x + i);
#if HAS_RESIDUAL
    float residual[VALUES];
    EACH_RUN LOAD_RUN(residual, p, i, residual + i);
    EACH_VALUE x[i] += residual[i];
#endif
#if HAS_SUM
    if (PHASE != SUMMARISE) EACH_RUN brz_store_sum(args, run_at(p, i), x + i);
#endif
}

BRZ_KERNEL_RESIDENT(THREADS, RESIDENT) row_forward(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, board, BOARD_FLOATS);
    team t = {board, 0};
#if CLUSTER
    __shared__ mailbox box;
    open_mailbox(args, &box);
#endif
    const brz_index group = args->first_group + brz_group();
    const place p = locate_piece(args, group / PIECES, group % PIECES);
    await_previous_kernel();

    float x[VALUES];
    load_piece(args, p, x);
    summary own[ROWS_HELD], rows[ROWS_HELD];
    load_statistics(args, p, own);
    if (SUMMARISES) IS_NORM ? summarise_norm(&t, p, x, own) : summarise_softmax(&t, p, x, own);
    share_summaries(args, p, own, rows);
#if CLUSTER
    rows[0] = exchange(args, &box, (int)p.piece, own[0]);
#endif
    if (PHASE == SUMMARISE) return;

    if (IS_NORM) {
        if (p.piece == 0 && own_lane() == 0) store_statistics(args, p, rows);
        float factor[ROWS_HELD];
        EACH_ROW factor[r] = inverse_deviation(args, rows[r]);
        EACH_VALUE x[i] = (x[i] - rows[ROW_OF(i)].a) * factor[ROW_OF(i)];
    } else {
        finish_softmax(x, own, rows);
    }
    BRZ_UNROLL
    for (int first = 0; first < VALUES; first += BATCH) {
        BRZ_EACH_RUN scale_and_shift(args, p, first + i, x + first + i);
        brz_epilogue(args, run_at(p, first), x + first);
    }
}
