// For a source that is contiguous down the columns. A work-group reads a ROWS x COLS tile in runs
// of SRC_WIDTH rows, turns it in shared memory with one barrier, and finishes it in runs of WIDTH
// columns. No source run straddles an edge.
#define PITCH (COLS + 1) // keeps a column out of a single bank
#define READS (ROWS * COLS / (THREADS * SRC_WIDTH))

// Threads cover a tile line by line. Lines are cut at 64 elements, since on a longer one a warp
// would keep to a few banks. These give the line of the `index`th element, and its place along it.
BRZ_FN int line_of(brz_u32 index, int length, int lines) {
    return index / (length < 64 ? length : 64) % lines;
}
BRZ_FN int place_of(brz_u32 index, int length, int lines) {
    return length <= 64 ? index % length : index % 64 + index / (64 * lines) * 64;
}

BRZ_KERNEL(THREADS) map_transpose(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    follow_previous_kernel();
    BRZ_SHARED_ARRAY(float, tile, (ROWS * PITCH));

    const brz_index rows = brz_dim(args, BRZ_ROW), cols = brz_dim(args, BRZ_COL);
    const brz_index down = (rows + ROWS - 1) / ROWS, across = (cols + COLS - 1) / COLS;
    const brz_index group = args->first_group + brz_group();
    brz_coord corner = brz_unflatten(args, group / across / down);
    corner.i[BRZ_ROW] = group / across % down * ROWS;
    corner.i[BRZ_COL] = group % across * COLS;

    float held[READS][4];
    BRZ_UNROLL
    for (int r = 0; r < READS; r++) {
        const int index = (r * THREADS + brz_thread()) * SRC_WIDTH;
        const brz_coord at =
            brz_moved(corner, place_of(index, ROWS, COLS), line_of(index, ROWS, COLS));
        held[r][0] = held[r][1] = held[r][2] = held[r][3] = 0.0f;
        if (brz_run_is_inside(args, at, 1))
            read_bits(SRC_TYPE, args->src, brz_offset_src(args, at), SRC_WIDTH, held[r]);
    }
    BRZ_UNROLL
    for (int r = 0; r < READS; r++) {
        const int index = (r * THREADS + brz_thread()) * SRC_WIDTH;
        const int first = place_of(index, ROWS, COLS) * PITCH + line_of(index, ROWS, COLS);
        BRZ_EACH(SRC_WIDTH, 1)
        tile[first + i * PITCH] =
            COPIES ? bits_of(SRC_TYPE, held[r], i) : value_of(SRC_TYPE, held[r], i);
    }
    brz_barrier();

    BRZ_ROLLED
    for (int first = 0; first < ROWS * COLS; first += THREADS * WIDTH) {
        const int index = first + brz_thread() * WIDTH;
        const int row = line_of(index, COLS, ROWS), col = place_of(index, COLS, ROWS);
        float x[WIDTH];
        BRZ_EACH(WIDTH, 1) x[i] = tile[row * PITCH + col + i];
        brz_epilogue(args, brz_moved(corner, row, col), x);
    }
}
