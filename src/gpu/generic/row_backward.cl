// A work-group holds a piece of x and of dy, and summarises them with one combination over the
// lanes. If SUMS_COLUMNS it goes on through every `parts`th block, keeping each lane's share of the
// scale and shift gradients in registers; its teams end by writing a partial row each.

// The loop has no registers to spare for its next block, but it can call that into the L2 cache.
BRZ_FN void prefetch_block(const brz_args *args, place p) {
#ifdef __CUDA_ARCH__
    // Short runs would ask for each sector many times, so those lanes take eight neighbours each.
    const int run = WIDTH >= 4 ? WIDTH : 8;
    BRZ_EACH(VALUES, run) {
        const int moved = i * LANES + own_lane() * (run - WIDTH);
        const brz_coord at = brz_clamped(args, brz_moved(p.at, 0, moved), 1);
        const char *x = args->x + (brz_i64)brz_offset_x(args, at) * brz_bytes(TYPE_x);
        const char *dy = args->dy + (brz_i64)brz_offset_dy(args, at) * brz_bytes(TYPE_dy);
        asm volatile("prefetch.global.L2 [%0]; prefetch.global.L2 [%1];" ::"l"(x), "l"(dy));
    }
#endif
}

// Turns x into xhat and dy into g, on the way adding to the columns' gradients.
BRZ_FN void normalise(const brz_args *args, place p, float *x, float *dy, float *factor,
                      float *diff_scale, float *diff_shift) {
    summary statistics[ROWS_HELD];
    load_statistics(args, p, statistics);
    EACH_ROW factor[r] = inverse_deviation(args, statistics[r]);
    EACH_VALUE x[i] = (x[i] - statistics[ROW_OF(i)].a) * factor[ROW_OF(i)];
    if (SUMS_COLUMNS && has_row(args, p, 0))
        EACH_VALUE diff_scale[i] += dy[i] * x[i], diff_shift[i] += dy[i];
#if HAS_SCALE
    float scale[VALUES];
    EACH_RUN LOAD_RUN(scale, p, i, scale + i);
    EACH_VALUE dy[i] *= scale[i];
#endif
}

#define NEEDS_SUM (FUNCTION == LOG_SOFTMAX || FUNCTION == LAYER_NORM)
#define NEEDS_DOT (FUNCTION != LOG_SOFTMAX)

BRZ_FN void summarise(const brz_args *args, team *t, place p, const float *x, const float *dy,
                      summary *own) {
    float sums[2 * ROWS_HELD] = {0.0f};
    EACH_VALUE {
        if (!is_inside(p, i)) continue;
        if (NEEDS_SUM) sums[ROW_OF(i)] += dy[i];
        if (NEEDS_DOT) sums[ROWS_HELD + ROW_OF(i)] += dy[i] * x[i];
    }
    combine(t, false, (NEEDS_SUM + NEEDS_DOT) * ROWS_HELD, sums + (NEEDS_SUM ? 0 : ROWS_HELD));
    const float share = IS_NORM ? args->inverse_length : 1.0f;
    EACH_ROW own[r].a = sums[r] * share, own[r].b = sums[ROWS_HELD + r] * share;
}

BRZ_FN float gradient(float x, float dy, summary row, float factor) {
    if (FUNCTION == SOFTMAX) return x * (dy - row.b);
    if (FUNCTION == LOG_SOFTMAX) return dy - real_exp(x) * row.a;
    return (GIVEN_STATISTICS ? dy : dy - row.a - x * row.b) * factor;
}

#if SUMS_COLUMNS
// Partial rows have room for whole pieces.
BRZ_FN void store_partial_row(const brz_args *args, BRZ_GLOBAL char *rows, brz_index part,
                              brz_index piece, const float *sums) {
    const int width = WIDTH < 4 ? WIDTH : 4;
    const brz_i64 start = (((brz_i64)part * LINES + own_line()) * PIECES + piece) * CAPACITY;
    BRZ_EACH(VALUES, width) {
        const int at = (i / WIDTH * LANES + own_lane()) * WIDTH + i % WIDTH;
        brz_write_vector(BRZ_F32, rows + start * 4, at, width, sums + i);
    }
}
#endif

BRZ_KERNEL_RESIDENT(THREADS, RESIDENT) row_backward(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, board, BOARD_FLOATS);
    team t = {board, 0};
#if CLUSTER
    __shared__ mailbox box;
    open_mailbox(args, &box);
#endif
    const brz_index group = args->first_group + brz_group();
    const brz_index part = group / PIECES, piece = group % PIECES;
    float diff_scale[VALUES] = {0.0f}, diff_shift[VALUES] = {0.0f};
    await_previous_kernel();

    brz_index block = part;
    do {
        const place p = locate_piece(args, block, piece);
        float x[VALUES], dy[VALUES], factor[ROWS_HELD] = {0.0f};
        EACH_RUN LOAD_RUN(x, p, i, x + i);
        EACH_RUN LOAD_RUN(dy, p, i, dy + i);
        block += args->parts;
        if (SUMS_COLUMNS && block < args->blocks)
            prefetch_block(args, locate_piece(args, block, piece));
        if (IS_NORM) normalise(args, p, x, dy, factor, diff_scale, diff_shift);

        summary own[ROWS_HELD] = {{0.0f, 0.0f}}, rows[ROWS_HELD];
        if (SUMMARISES) summarise(args, &t, p, x, dy, own);
        share_summaries(args, p, own, rows);
#if CLUSTER
        rows[0] = exchange(args, &box, (int)piece, own[0]);
#endif
        if (PHASE == SUMMARISE) return;
        EACH_VALUE dy[i] = gradient(x[i], dy[i], rows[ROW_OF(i)], factor[ROW_OF(i)]);
        BRZ_EACH(VALUES, BATCH) brz_epilogue(args, run_at(p, i), dy + i);
    } while (SUMS_COLUMNS && block < args->blocks);

#if SUMS_COLUMNS && HAS_DIFF_SCALE
    store_partial_row(args, args->partial_diff_scale, part, piece, diff_scale);
#endif
#if SUMS_COLUMNS && HAS_DIFF_SHIFT
    store_partial_row(args, args->partial_diff_shift, part, piece, diff_shift);
#endif
}
