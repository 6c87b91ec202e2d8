// For a source that is contiguous down the columns. A work-group reads a TILE x TILE tile in runs
// of SRC_WIDTH rows, turns it in shared memory with one barrier, and finishes it in runs of WIDTH
// columns. No source run straddles an edge.
#define PITCH (TILE + 1) // keeps a column out of a single bank
#define READS (TILE * TILE / (THREADS * SRC_WIDTH))

BRZ_KERNEL(THREADS) map_transpose(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, tile, (TILE * PITCH));

    const brz_index rows = brz_dim(args, BRZ_ROW), cols = brz_dim(args, BRZ_COL);
    const brz_index down = (rows + TILE - 1) / TILE, across = (cols + TILE - 1) / TILE;
    const brz_index group = args->first_group + brz_group();
    brz_coord corner = brz_unflatten(args, group / across / down);
    corner.i[BRZ_ROW] = group / across % down * TILE;
    corner.i[BRZ_COL] = group % across * TILE;

    const int lanes = TILE / SRC_WIDTH, lines = THREADS / lanes;
    const int row = brz_thread() % lanes * SRC_WIDTH, col = brz_thread() / lanes;
    float held[READS][4];
    BRZ_UNROLL
    for (int r = 0; r < READS; r++) {
        const brz_coord at = brz_moved(corner, row, col + r * lines);
        held[r][0] = held[r][1] = held[r][2] = held[r][3] = 0.0f;
        if (brz_run_is_inside(args, at, 1))
            read_bits(SRC_TYPE, args->src, brz_offset_src(args, at), SRC_WIDTH, held[r]);
    }
    BRZ_UNROLL
    for (int r = 0; r < READS; r++) {
        BRZ_UNROLL
        for (int i = 0; i < SRC_WIDTH; i++)
            tile[(row + i) * PITCH + col + r * lines] =
                COPIES ? bits_of(SRC_TYPE, held[r], i) : value_of(SRC_TYPE, held[r], i);
    }
    brz_barrier();

    BRZ_ROLLED
    for (int first = 0; first < TILE * TILE; first += THREADS * WIDTH) {
        const int index = first + brz_thread() * WIDTH;
        float x[WIDTH];
        BRZ_UNROLL
        for (int i = 0; i < WIDTH; i++) x[i] = tile[index / TILE * PITCH + index % TILE + i];
        brz_epilogue(args, brz_moved(corner, index / TILE, index % TILE), x);
    }
}
