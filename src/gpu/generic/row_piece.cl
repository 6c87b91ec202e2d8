// A team holds one piece of a row in registers: each lane has VALUES of it, in runs of WIDTH that
// interleave with the other lanes'. ACROSS, a run has one value from each of WIDTH rows.
enum { WHOLE, SUMMARISE, FINISH }; // the first does both; else row_merge runs between the two

#define AXIS (ACROSS ? BRZ_ROW : BRZ_COL) // that rows run along
#define SIDE (ACROSS ? BRZ_COL : BRZ_ROW)
#define ALONG (ACROSS ? 1 : WIDTH) // a run's values from one row
#define CAPACITY (LANES * VALUES / ROWS_HELD)
#define ROW_OF(i) ((i) % ROWS_HELD)
#define EACH_ROW EACH(r, ROWS_HELD)
#define EACH_VALUE EACH(i, VALUES)
#define EACH_RUN BRZ_EACH(VALUES, WIDTH)

typedef struct {
    brz_coord at;    // of the lane's first value
    brz_index piece; // counted along the row
    brz_index row;   // the first one held, counted over the whole space
    int count;       // of the piece's values that are in the row
} place;

// A block is the rows that a work-group holds at one time.
BRZ_FN place locate_piece(const brz_args *args, brz_index block, brz_index piece) {
    const brz_index side = brz_dim(args, SIDE), left = brz_dim(args, AXIS) - piece * CAPACITY;
    const brz_index blocks = (side + LINES * ROWS_HELD - 1) / (LINES * ROWS_HELD);
    const brz_index outer = RANK > 2 ? block / blocks : 0;
    place p;
    p.at = brz_unflatten(args, outer);
    p.at.i[SIDE] = ((block - outer * blocks) * LINES + own_line()) * ROWS_HELD;
    p.at.i[AXIS] = piece * CAPACITY + own_lane() * ALONG;
    p.piece = piece;
    p.row = outer * side + p.at.i[SIDE];
    p.count = left < CAPACITY ? (int)left : CAPACITY;
    return p;
}

// Where the run that starts with value i lies.
BRZ_FN brz_coord run_at(place p, int i) {
    p.at.i[AXIS] += i / WIDTH * LANES * ALONG;
    return p.at;
}

BRZ_FN bool is_inside(place p, int i) {
    const int within_run = ACROSS || WHOLE_RUNS ? 0 : i % WIDTH;
    return i < SURE_VALUES || i / WIDTH * LANES * ALONG + within_run < p.count - own_lane() * ALONG;
}

BRZ_FN bool has_row(const brz_args *args, place p, int r) {
    return LINES * ROWS_HELD == 1 || p.at.i[SIDE] + r < brz_dim(args, SIDE);
}

BRZ_FN brz_coord sure_run_at(const brz_args *args, place p, int i) {
    if (!has_row(args, p, 0)) p.at.i[SIDE] = 0;
    return run_at(p, i);
}

// Reads the run that starts with value i. Unaligned rows come a value at a time; not clamping those
// that are sure to be inside leaves them at constant distances from one address.
#define LOAD_RUN(name, p, i, to)                                                                   \
    (WIDTH == 1 && (i) < SURE_VALUES                                                               \
         ? brz_read_vector(TYPE_##name, args->name,                                                \
                           brz_offset_##name(args, sure_run_at(args, p, i)), 1, to)                \
         : brz_load_##name(args, run_at(p, i), to))

// Where the rows' statistics lie.
BRZ_FN brz_coord row_start(place p) {
    p.at.i[AXIS] = 0;
    return p.at;
}

BRZ_FN void load_statistics(const brz_args *args, place p, summary *rows) {
    float mean[ROWS_HELD] = {0.0f}, variance[ROWS_HELD] = {0.0f};
#if HAS_MEAN && READS_STATISTICS
    brz_load_mean(args, row_start(p), mean);
#endif
#if READS_STATISTICS
    brz_load_variance(args, row_start(p), variance);
#endif
    EACH_ROW rows[r].a = mean[r], rows[r].b = variance[r];
}

BRZ_FN float inverse_deviation(const brz_args *args, summary row) {
    return real_reciprocal(real_sqrt(row.b + args->epsilon));
}

// Turns the pieces' summaries into the rows'. SUMMARISE only leaves them for row_merge.
BRZ_FN void share_summaries(const brz_args *args, place p, const summary *own, summary *rows) {
    EACH_ROW {
        rows[r] = own[r];
#if SPLIT
        const brz_i64 row = p.row + r;
        if (!has_row(args, p, r)) continue;
        if (PHASE == FINISH) rows[r] = ((BRZ_GLOBAL const summary *)args->total)[row];
        if (PHASE == SUMMARISE && own_lane() == 0)
            ((BRZ_GLOBAL summary *)args->partial)[row * args->pieces + p.piece] = own[r];
#endif
    }
}

#define PIECES (SPLIT || CLUSTER || GIVEN_STATISTICS ? args->pieces : 1)
#define SUMMARISES (PHASE != FINISH && !GIVEN_STATISTICS)
