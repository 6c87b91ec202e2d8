// Merges the summaries of a row's pieces (plan/row.h), in a cluster or in a kernel of its own.
typedef struct {
    float a, b;
} summary;

// e^x, for x up to 0.
BRZ_FN float decay(float x) { return real_exp2(x * 1.44269504f); }

// What softmax subtracts. Where all is -infinity, subtracting that would make NaN of the zeros.
BRZ_FN float pivot_of(float max) { return max == MINUS_INFINITY ? 0.0f : max; }

#ifdef PIECE
// The share of the row that lies in a piece. All but the last have PIECE values.
BRZ_FN float weight_of(const brz_args *args, brz_index piece) {
    const brz_index left = args->length - piece * PIECE;
    return (float)(left < PIECE ? left : PIECE) * args->inverse_length;
}

// In a cluster each thread reads all the pieces; in the kernel, lanes share them out.
#if CLUSTER
#define EACH_PIECE for (int p = 0; p < args->pieces; p++)
#define COMBINE(is_max, count, x)
#else
#define EACH_PIECE for (brz_index p = own_lane(); p < args->pieces; p += LANES)
#define COMBINE(is_max, count, x) combine(t, is_max, count, x)
#endif

BRZ_FN summary merged(const brz_args *args, team *t, BRZ_GLOBAL const summary *pieces) {
    summary row = {0.0f, 0.0f};
    if (BACKWARD) {
        EACH_PIECE row.a += pieces[p].a, row.b += pieces[p].b;
        COMBINE(false, 1, &row.a);
    } else if (IS_NORM) {
        // Differences from the first mean are small even where the means are not.
        const float first = pieces[0].a;
        EACH_PIECE row.a += weight_of(args, p) * (pieces[p].a - first);
        COMBINE(false, 1, &row.a);
        row.a += first;
        EACH_PIECE {
            const float apart = pieces[p].a - row.a;
            row.b += weight_of(args, p) * (pieces[p].b + apart * apart);
        }
    } else {
        row.a = MINUS_INFINITY;
        EACH_PIECE row.a = fmax(row.a, pieces[p].a);
        COMBINE(true, 1, &row.a);
        EACH_PIECE row.b += pieces[p].b * decay(pieces[p].a - pivot_of(row.a));
    }
    COMBINE(false, 1, &row.b);
    return row;
}

#if !CLUSTER
// A team for each row.
BRZ_KERNEL(THREADS) row_merge(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, board, BOARD_FLOATS);
    team t = {board, 0};
    await_previous_kernel();
    const brz_index row = (args->first_group + brz_group()) * LINES + own_line();
    const brz_index read = row < args->rows ? row : 0;
    const summary all =
        merged(args, &t, (BRZ_GLOBAL const summary *)args->partial + (brz_i64)read * args->pieces);
    if (row < args->rows && own_lane() == 0) ((BRZ_GLOBAL summary *)args->total)[row] = all;
}
#endif
#endif
