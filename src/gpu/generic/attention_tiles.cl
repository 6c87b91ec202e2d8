// The two products that attention's kernels are made of. A work-group *owns* TILE_M tokens, which
// are queries or keys, and *streams* their partners past them, TILE_N at a time. Sixteen threads
// share THREAD_M owned tokens. Each keeps their products with four streamed ones, and their sums in
// four of every 64 of HEAD columns.
//
// Operands pass through one stage of shared memory, as f32. A step fetches into registers, waits
// for the stage's last readers, fills it, and waits again. Other work-groups hide the latency.
// Steps are in do-while loops: PoCL copies all that follows a barrier that can be skipped.
#define TILE_N 64
#define DEPTH 32            // the columns of a step of dot_products
#define LINES (2048 / HEAD) // the tokens of a step of accumulate
#define PITCH (DEPTH + 4)   // which keeps neighbouring lines in different banks
#define WEIGHT_PITCH (TILE_N + 4)
#define RUNS (HEAD / 64) // of four columns, that a thread sums for each token
#define SUMS (THREAD_M * RUNS * 4)

typedef struct {
    BRZ_SHARED token *owned, *streamed;
    BRZ_SHARED float *stage, *weights;
    int top, left; // the thread's first owned token and first streamed one
} tiles;

#define DECLARE_TILES(name)                                                                        \
    BRZ_SHARED_ARRAY(token, tokens, TILE_M + TILE_N);                                              \
    BRZ_SHARED_ARRAY(float, stage, (TILE_M + TILE_N) * PITCH);                                     \
    BRZ_SHARED_ARRAY(float, weights, TILE_M *WEIGHT_PITCH);                                        \
    const tiles name = {tokens,                                                                    \
                        tokens + TILE_M,                                                           \
                        stage,                                                                     \
                        weights,                                                                   \
                        brz_thread() / 16 * THREAD_M,                                              \
                        brz_thread() % 16 * 4}

BRZ_FN void read_four(const BRZ_SHARED float *from, float *x) {
    const float4 run = *(const BRZ_SHARED float4 *)from;
    x[0] = run.x, x[1] = run.y, x[2] = run.z, x[3] = run.w;
}

BRZ_FN void write_four(BRZ_SHARED float *to, const float *x) {
    const float4 run = {x[0], x[1], x[2], x[3]};
    *(BRZ_SHARED float4 *)to = run;
}

// Some columns of some tokens' vectors. All fields are constants.
typedef struct {
    int tensor, lines, columns;
} patch;

#define EACH_RUN_OF(p) BRZ_EACH((p).lines *(p).columns / THREADS, 4)

// Where the thread's values from `i` on lie. Neighbouring threads take neighbours in memory.
BRZ_FN int line_of(patch p, int i) {
    const int run = i / 4 * THREADS + brz_thread();
    return TURNED_INPUTS >> p.tensor & 1 ? run % p.lines : run / (p.columns / 4);
}

BRZ_FN int column_of(patch p, int i) {
    const int run = i / 4 * THREADS + brz_thread();
    return 4 * (TURNED_INPUTS >> p.tensor & 1 ? run / p.lines : run % (p.columns / 4));
}

BRZ_FN void fetch(const brz_args *args, patch p, const BRZ_SHARED token *lines, int first_column,
                  float *held) {
    EACH_RUN_OF(p)
    read_run(args, p.tensor, lines[line_of(p, i)], first_column + column_of(p, i), held + i);
}

// A thread's four streamed tokens are staged 16 lines apart, so that neighbours read neighbours.
BRZ_FN int staged_line(int streamed) { return TILE_M + streamed % 4 * 16 + streamed / 4; }

// products[4 i + j] is that of the thread's owned token i and its streamed token j.
BRZ_FN void dot_products(const brz_args *args, tiles t, int own_tensor, int other_tensor, int size,
                         float *products) {
    const patch own = {own_tensor, TILE_M, DEPTH}, other = {other_tensor, TILE_N, DEPTH};
    BRZ_EACH(THREAD_M * 4, 1) products[i] = 0.0f;
    int column = 0;
    BRZ_ROLLED
    do {
        float ours[TILE_M * DEPTH / THREADS], theirs[TILE_N * DEPTH / THREADS];
        fetch(args, own, t.owned, column, ours);
        fetch(args, other, t.streamed, column, theirs);
        brz_barrier();
        EACH_RUN_OF(own)
        write_four(t.stage + line_of(own, i) * PITCH + column_of(own, i), ours + i);
        EACH_RUN_OF(other)
        write_four(t.stage + staged_line(line_of(other, i)) * PITCH + column_of(other, i),
                   theirs + i);
        brz_barrier();

        BRZ_ROLLED
        for (int k = 0; k < lesser(size - column, DEPTH); k += 4) {
            float a[THREAD_M][4], b[4][4];
            BRZ_EACH(THREAD_M, 1) read_four(t.stage + (t.top + i) * PITCH + k, a[i]);
            BRZ_EACH(4, 1) read_four(t.stage + (staged_line(i) + t.left / 4) * PITCH + k, b[i]);
            BRZ_UNROLL
            for (int j = 0; j < 4; j++)
                BRZ_EACH(THREAD_M * 4, 1) products[i] += a[i / 4][j] * b[i % 4][j];
        }
    } while ((column += DEPTH) < size);
}

// A slot that the mask hides from every owned token may hold NaN, which a weight of 0 would not
// stop.
BRZ_FN void clear_if_unused(tiles t, int streamed, float *x) {
    if (fabs(x[0]) + fabs(x[1]) + fabs(x[2]) + fabs(x[3]) <= REAL_MAX) return;
    bool is_used = false;
    BRZ_ROLLED
    for (int m = 0; m < TILE_M; m++) is_used |= t.weights[m * WEIGHT_PITCH + streamed] != 0.0f;
    BRZ_EACH(4, 1) x[i] = is_used ? x[i] : 0.0f;
}

// Adds the first `count` streamed tokens' vectors, times the weights that threads have just
// written.
BRZ_FN void accumulate(const brz_args *args, tiles t, int tensor, int first_column, int count,
                       float *sums) {
    const patch vectors = {tensor, LINES, HEAD};
    int first = 0;
    BRZ_ROLLED
    do {
        float held[LINES * HEAD / THREADS];
        fetch(args, vectors, t.streamed + first, first_column, held);
        brz_barrier();
        EACH_RUN_OF(vectors) {
            if (HAS_MASK) clear_if_unused(t, first + line_of(vectors, i), held + i);
            write_four(t.stage + line_of(vectors, i) * HEAD + column_of(vectors, i), held + i);
        }
        brz_barrier();

        BRZ_ROLLED
        for (int k = 0; k < LINES; k += 4) {
            float w[THREAD_M][4], v[RUNS * 4];
            BRZ_EACH(THREAD_M, 1)
            read_four(t.weights + (t.top + i) * WEIGHT_PITCH + first + k, w[i]);
            BRZ_UNROLL
            for (int j = 0; j < 4; j++) {
                BRZ_EACH(RUNS, 1) read_four(t.stage + (k + j) * HEAD + i * 64 + t.left, v + i * 4);
                BRZ_EACH(SUMS, 1) sums[i] += w[i / (RUNS * 4)][j] * v[i % (RUNS * 4)];
            }
        }
    } while ((first += LINES) < count);
}

// Shifting the sums down, rather than indexing them, keeps them in registers in a rolled loop.
BRZ_FN void drop_first_run(float *sums) { BRZ_EACH(SUMS - 4, 1) sums[i] = sums[i + 4]; }

typedef struct {
    brz_u32 kept; // a bit for each of the thread's products
    float factor;
} dropout;

// `first_key` is the position of the tile's first key, a multiple of 4.
BRZ_FN dropout draw_dropout(const brz_args *args, tiles t, bool owns_keys, int first_key) {
    dropout d = {0xffffffffu, 1.0f};
#if HAS_DROPOUT
    const brz_coord at = point(0, 0, 0, 0);
    const float words[4] = {read_seed0(args, at), read_seed1(args, at), read_seed2(args, at),
                            read_seed3(args, at)};
    const brz_lottery lottery = brz_lottery_of(read_dropout(args, at), words);
    const int count = owns_keys ? 1 : 4;
    d.factor = lottery.factor;
    BRZ_ROLLED
    for (int bit = 0; bit < THREAD_M * 4; bit += count) {
        const int owned = t.top + bit / 4, streamed = t.left + bit % 4;
        const token query = owns_keys ? t.streamed[streamed] : t.owned[owned];
        const brz_u64 position = (brz_u64)query_number(args, query) * args->dropout_pitch +
                                 first_key + (owns_keys ? owned : streamed);
        float x[4] = {0.0f, 0.0f, 0.0f, 0.0f}, kept[4];
        brz_drop(lottery, HAS_LEGACY_SEED, position, count, x, kept);
        BRZ_EACH(count, 1) d.kept ^= (brz_u32)(kept[i] == 0.0f) << (bit + i);
    }
#endif
    return d;
}

BRZ_FN float kept_share(dropout d, int product) { return d.kept >> product & 1 ? d.factor : 0.0f; }
