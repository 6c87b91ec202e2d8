// What the window kernels share. A thread, or SHARERS of them, makes a tile of TILE_C channels,
// TILE_H rows and TILE_W columns, and tiles are numbered in dst's memory order. Runs of BATCH are
// stored, and pieces of PIECE read, along the channels if CHANNELS_LAST, else along the columns.
#define TILE (TILE_C * TILE_H * TILE_W)
#define CELL(c, h, w)                                                                              \
    (CHANNELS_LAST ? ((h)*TILE_W + (w)) * TILE_C + (c) : ((h)*TILE_C + (c)) * TILE_W + (w))
#define PIECE_C (CHANNELS_LAST ? PIECE : 1)
#define PIECE_W (CHANNELS_LAST ? 1 : PIECE)
#define FOR(i, count, step)                                                                        \
    BRZ_UNROLL                                                                                     \
    for (int i = 0; i < (count); i += (step))

#ifdef __clang__ // conditions here mix constants with values on purpose
#pragma clang diagnostic ignored "-Wconstant-logical-operand"
#endif

typedef struct {
    brz_index value, factor, shift;
} divisor;
#define DIVISOR(name) divisor_of(args->name, args->name##_factor, args->name##_shift)

BRZ_FN divisor divisor_of(brz_index value, brz_index factor, brz_index shift) {
    const divisor d = {value, factor, shift};
    return d;
}

// `n` is not negative.
BRZ_FN brz_index quotient(brz_index n, divisor d) {
    if (sizeof(brz_index) > 4) return n / d.value;
    return (brz_u32)((brz_u64)(2 * (brz_u32)n) * (brz_u32)d.factor >> 32) >> d.shift;
}

// Leaves the quotient in `n`.
BRZ_FN brz_index take_digit(brz_index *n, divisor d) {
    const brz_index whole = *n;
    *n = quotient(whole, d);
    return whole - *n * d.value;
}

BRZ_FN brz_index lesser(brz_index a, brz_index b) { return a < b ? a : b; }
BRZ_FN brz_index greater(brz_index a, brz_index b) { return a > b ? a : b; }

typedef struct {
    brz_index n, c, d, h, w;
} place;

BRZ_FN place moved(place p, int c, int h, int w) {
    p.c += c, p.h += h, p.w += w;
    return p;
}

BRZ_FN brz_coord coord_of(place p) {
    const brz_coord last = {{p.n, p.d, p.h, p.w, p.c}}, first = {{p.n, p.c, p.d, p.h, p.w}};
    return CHANNELS_LAST ? last : first;
}

BRZ_FN brz_index channel_count(const brz_args *args) {
    return brz_dim(args, CHANNELS_LAST ? 4 : 1);
}
BRZ_FN brz_index row_count(const brz_args *args) { return brz_dim(args, CHANNELS_LAST ? 2 : 3); }
BRZ_FN brz_index column_count(const brz_args *args) { return brz_dim(args, CHANNELS_LAST ? 3 : 4); }

BRZ_FN brz_index tile_of_thread(const brz_args *args) {
    return (args->first_group + brz_group()) * (THREADS / SHARERS) + brz_thread() / SHARERS;
}

BRZ_FN place corner_of(const brz_args *args, brz_index tile) {
    place p;
    p.c = CHANNELS_LAST ? take_digit(&tile, DIVISOR(inner_channels)) : 0;
    p.w = take_digit(&tile, DIVISOR(columns)) * TILE_W;
    p.h = SPATIAL_RANK > 1 ? take_digit(&tile, DIVISOR(rows)) * TILE_H : 0;
    p.d = SPATIAL_RANK > 2 ? take_digit(&tile, DIVISOR(layers)) : 0;
    if (BLOCKED || !CHANNELS_LAST)
        p.c += take_digit(&tile, DIVISOR(outer_channels)) * args->inner_channels;
    p.c *= TILE_C;
    p.n = tile;
    return p;
}

// Reads the nearest piece that is inside: loads need no branch then, and are in flight together.
BRZ_FN void read_piece(const brz_args *args, place p, float *x, float *second) {
    p.c = lesser(greater(p.c, 0), channel_count(args) - PIECE_C);
    const brz_coord at = coord_of(p);
    brz_read_vector(SRC_TYPE, args->src, brz_offset_src(args, at), PIECE, x);
#if READS_SECOND
    brz_read_vector(SECOND_TYPE, args->second, brz_offset_second(args, at), PIECE, second);
#endif
}

BRZ_FN void store_tile(const brz_args *args, place corner, float *x, const float *winners) {
    FOR (h, TILE_H, 1)
        FOR (c, TILE_C, CHANNELS_LAST ? BATCH : 1)
            FOR (w, TILE_W, CHANNELS_LAST ? 1 : BATCH) {
                const place p = moved(corner, c, h, w);
                const bool inside = (h == 0 || p.h < row_count(args)) &&
                                    (CHANNELS_LAST || p.c < channel_count(args));
                if (inside) brz_epilogue(args, coord_of(p), x + CELL(c, h, w));
#if WRITES_WINNERS
                if (inside) brz_store_winners(args, coord_of(p), winners + CELL(c, h, w));
#endif
            }
}

#ifdef QUARTERS
// x^-1/2 and x^-1/4.
BRZ_FN float inverse_roots(float x, float *fourth) {
#ifdef __CUDA_ARCH__
    asm("rsqrt.approx.f32 %0, %1;" : "=f"(x) : "f"(x));
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(*fourth) : "f"(x)); // no root is subnormal
#else
    x = real_reciprocal(real_sqrt(x));
    *fourth = real_sqrt(x);
#endif
    return x;
}

// (offset + scale squares)^power, and the same divided by its base.
BRZ_FN float response(const brz_args *args, float squares, float *lowered) {
    float fourth;
    const float base = args->offset + args->scale * squares, root = inverse_roots(base, &fourth);
    const float three_quarters = root * fourth;
    const float power = QUARTERS == 3   ? three_quarters
                        : QUARTERS == 7 ? three_quarters * (root * root)
                                        : brz_op_pow(base, 1.0f, args->power);
    *lowered = QUARTERS ? power * (root * root) : real_quotient(power, base);
    return power;
}
#endif
