// Which TILE_M x TILE_N tile of a product a work-group computes, and over which slice of k.
#define BAND 8 // tile rows that are walked together, so that they share b's tiles in the cache

typedef struct {
    brz_coord corner;
    brz_index matrix; // counts over the batch, then over the slices
    brz_index first_k, depth;
    brz_index end_row; // of its group, with CUTS_M
} work;

#if CUTS_M || CUTS_K
// The end of group g, which starts at `start`. Every thread reads the same ends.
BRZ_FN brz_index end_of_group(const brz_args *args, brz_index g, brz_index start, brz_index size) {
    const brz_index end = ((BRZ_GLOBAL const int *)args->ends)[g * args->ends_stride];
    return end < start ? start : end > size ? size : end;
}
#endif

#if CUTS_M
// Counts tiles down the groups. One that lies beyond them all has no rows.
BRZ_FN work find_work(const brz_args *args) {
    const brz_index tiles_n = (brz_dim(args, BRZ_COL) + TILE_N - 1) / TILE_N;
    const brz_index group = args->first_group + brz_group();
    brz_index tile = group / tiles_n, start = 0, g = 0;
    work w;
    BRZ_ROLLED
    for (; g < args->batch; g++) {
        w.end_row = end_of_group(args, g, start, brz_dim(args, BRZ_ROW));
        const brz_index tiles = (w.end_row - start + TILE_M - 1) / TILE_M;
        if (tile < tiles) break;
        tile -= tiles;
        start = w.end_row;
    }
    if (g == args->batch) w.end_row = 0;
    w.matrix = w.corner.i[0] = g;
    w.corner.i[BRZ_ROW] = w.end_row ? start + tile * TILE_M : 0;
    w.corner.i[BRZ_COL] = group % tiles_n * TILE_N;
    w.first_k = 0;
    w.depth = args->k;
    return w;
}
#else
BRZ_FN work find_work(const brz_args *args) {
    const brz_index tiles_m = (brz_dim(args, BRZ_ROW) + TILE_M - 1) / TILE_M;
    const brz_index tiles_n = (brz_dim(args, BRZ_COL) + TILE_N - 1) / TILE_N;
    const brz_index group = args->first_group + brz_group(), tile = group % (tiles_m * tiles_n);
    const brz_index top = tile / tiles_n / BAND * BAND, in_band = tile - top * tiles_n;
    const brz_index height = tiles_m - top < BAND ? tiles_m - top : BAND;
    work w;
    w.matrix = group / (tiles_m * tiles_n);
    w.corner = brz_unflatten(args, w.matrix % args->batch);
    w.corner.i[BRZ_ROW] = (top + in_band % height) * TILE_M;
    w.corner.i[BRZ_COL] = in_band / height * TILE_N;
    w.first_k = w.matrix / args->batch * args->slice;
    w.depth = args->k - w.first_k < args->slice ? args->k - w.first_k : args->slice;
#if CUTS_K
    w.depth = 0;
    BRZ_ROLLED
    for (brz_index g = 0; g <= w.matrix; g++) {
        w.first_k += w.depth;
        w.depth = end_of_group(args, g, w.first_k, args->k) - w.first_k;
    }
#endif
    return w;
}
#endif

// Stores a run of four. Partial sums are [slice][batch][m][n rounded up to 4].
BRZ_FN void store_partials(const brz_args *args, brz_index matrix, brz_coord at, const float *x) {
    const brz_index m = brz_dim(args, BRZ_ROW), pitch = (brz_dim(args, BRZ_COL) + 3) / 4 * 4;
    const brz_index row = at.i[BRZ_ROW], col = at.i[BRZ_COL];
    if (row < m && col < pitch)
        brz_write_vector(BRZ_F32, args->partials, (matrix * m + row) * pitch + col, 4, x);
}
