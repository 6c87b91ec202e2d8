// Where a product's operands come from: strided matrices, and weights that must be widened.
//
// A stage is a's panel, then b's. A file that follows this one may replace a matrix with patches.
#define A_LINES (A_IS_TURNED ? TILE_K : TILE_M)
#define A_CHUNKS ((A_IS_TURNED ? TILE_M : TILE_K) * INPUT_BYTES / 16)
#define B_LINES (B_IS_TURNED ? TILE_K : TILE_N)
#define B_CHUNKS ((B_IS_TURNED ? TILE_N : TILE_K) * INPUT_BYTES / 16)
#define STAGE_BYTES ((TILE_M + TILE_N) * TILE_K * INPUT_BYTES)
#define WIDENING (INPUT_BYTES * 8 / B_STORED_BITS) // the chunks that a stored chunk of b becomes
#define A_SHARE SHARE(A_LINES, A_CHUNKS)
#define B_SHARE SHARE(B_LINES, B_CHUNKS / WIDENING)

BRZ_FN panel a_panel(BRZ_SHARED char *stage) {
    const panel p = {stage, A_LINES, A_CHUNKS, A_IS_TURNED};
    return p;
}

BRZ_FN panel b_panel(BRZ_SHARED char *stage) {
    const panel p = {stage + A_LINES * A_CHUNKS * 16, B_LINES, B_CHUNKS, B_IS_TURNED};
    return p;
}

// The shape of b's tile in global memory.
BRZ_FN panel stored_b(void) {
    const panel p = {0, B_LINES, B_CHUNKS / WIDENING, B_IS_TURNED};
    return p;
}

// A thread's first chunk in an operand's next tile.
typedef struct {
    BRZ_GLOBAL const char *at;
    brz_i64 line_bytes;
    brz_index lines_left, left; // from there to the operand's edges; `left` counts elements
} cursor;

BRZ_FN cursor start(panel p, int type, BRZ_GLOBAL const char *corner, brz_index line_stride,
                    brz_index outer_left, const work *w) {
    const brz_index line = own_line(p, 0) + (p.is_turned ? w->first_k : 0);
    const int element = own_chunk(p) * (128 / brz_bits(type));
    cursor c;
    c.line_bytes = brz_byte_offset(type, line_stride);
    c.at = corner + line * c.line_bytes +
           brz_byte_offset(type, element + (p.is_turned ? 0 : w->first_k));
    c.lines_left = (p.is_turned ? w->depth : outer_left) - own_line(p, 0);
    c.left = (p.is_turned ? outer_left : w->depth) - element;
    return c;
}

BRZ_FN void advance(panel p, int type, cursor *c) {
    c->at += p.is_turned ? TILE_K * c->line_bytes : TILE_K * brz_bits(type) / 8;
    if (p.is_turned)
        c->lines_left -= TILE_K;
    else
        c->left -= TILE_K;
}

BRZ_FN piece piece_of(panel p, int type, const cursor *c, int i) {
    const bool is_cut = RAGGED && c->left < 128 / brz_bits(type);
    const int bytes = is_cut ? ((int)c->left * brz_bits(type) + 7) / 8 : 16;
    const piece x = {c->at + i * line_step(p) * c->line_bytes,
                     c->left > 0 && i * line_step(p) < c->lines_left ? bytes : 0};
    return x;
}

// Narrow weights less their zero point are exact in the input type, which their product with a
// scale would not be. So scales multiply each step's sums, and wait for that in a ring of STAGES +
// 1 rows: one more than the panels, since they are read after the barrier that retires their stage.
typedef struct {
    brz_coord at; // k is along the rows
    float zero_points[B_SHARE], scales[B_SHARE];
} factors;

BRZ_FN BRZ_SHARED float *scales_of(BRZ_SHARED char *shared, int step) {
    return (BRZ_SHARED float *)(shared + STAGES * STAGE_BYTES) + step % (STAGES + 1) * TILE_N;
}

// A tile lies within one group along k.
BRZ_FN void fetch_factors(const brz_args *args, factors *f) {
    BRZ_EACH(B_SHARE, 1) {
        brz_coord at = brz_moved(f->at, 0, own_line(stored_b(), i));
        if (at.i[BRZ_ROW] >= args->k) at.i[BRZ_ROW] = 0;
        if (at.i[BRZ_COL] >= brz_dim(args, BRZ_COL)) at.i[BRZ_COL] = f->at.i[BRZ_COL];
        f->zero_points[i] = b_zero_point(args, at);
        f->scales[i] = b_scale(args, at);
    }
    f->at.i[BRZ_ROW] += TILE_K;
}

BRZ_FN void widen(panel to, BRZ_SHARED float *scales, const factors *f, const uint4 *held) {
    const int per_word = 32 / B_STORED_BITS;
    if (!has_own_line(stored_b())) return;
    BRZ_UNROLL
    for (int r = 0; r < B_SHARE; r++) {
        const brz_u32 words[4] = {held[r].x, held[r].y, held[r].z, held[r].w};
        const int line = own_line(stored_b(), r), first = own_chunk(stored_b()) * WIDENING;
        BRZ_UNROLL
        for (int c = 0; c < WIDENING; c++) {
            float x[8];
            BRZ_EACH(8, 1)
            x[i] = brz_unpack(B_STORED, words[(c * 8 + i) / per_word], i % per_word) -
                   f->zero_points[r];
            const uint4 chunk = {brz_pack(B_TYPE, 2, x), brz_pack(B_TYPE, 2, x + 2),
                                 brz_pack(B_TYPE, 2, x + 4), brz_pack(B_TYPE, 2, x + 6)};
            *(BRZ_SHARED uint4 *)(to.at + place(to, line, first + c)) = chunk;
        }
        if (HAS_SCALES && first == 0) scales[line] = f->scales[r];
    }
}
