// What producer and consumers agree on: the block's tiles, and the ring that carries their
// operands.
#define TEAM (COOPERATIVE ? CONSUMERS : 1) // warpgroups that share a tile
#define TURNS (CONSUMERS / TEAM)
#define ROW_BLOCKS (TILE_M / 64 / TEAM)
#define ACCUMULATORS (ROW_BLOCKS * TILE_N / 2)
#define RESULT_N (TILE_N >> TWINS) // with TWINS, two columns of sums make one of dst

// If NARROWS, every tile leaves out its last 0, 16, 32 or 48 columns. More tiles then fit across,
// to fill the card. It is an argument, so that all widths share one compiled kernel.
BRZ_FN int tile_width(const brz_args *args) { return NARROWS ? (int)args->width : TILE_N; }

// The host lays shared memory out: output buffers from 0, then COLUMNS_AT, BARRIERS_AT and RING_AT.
BRZ_FN brz_u32 full_barrier(int stage) { return shared_at(BARRIERS_AT) + 16 * stage; }
BRZ_FN brz_u32 empty_barrier(int stage) { return full_barrier(stage) + 8; }

struct tile_maps {
    const tile_map *a, *a_tail, *b, *b_tail, *dst, *dst_parts, *operand, *twin;
};

// A cluster is either `splits` blocks that each sum a part of K for one tile, or a pair of
// `sharers`. Their tiles lie one above the other and share B, or lie `abreast` and share A.
struct block_work {
    brz_u32 first_tile, tile_step, tiles;
    int pair_rank, split_rank;
    int first_step, steps; // of TILE_K each
};

BRZ_FN int splits_of(const brz_args *args) { return CAN_SPLIT ? (int)args->splits : 1; }

BRZ_FN block_work find_work(const brz_args *args) {
    const bool is_split = splits_of(args) > 1;
    const int split_rank = is_split ? cluster_rank() : 0;
    const int longer = (int)args->longer_splits; // these take one step more
    brz_u32 cluster;
    asm("mov.u32 %0, %%clusterid.x;" : "=r"(cluster));
    return {cluster,
            (brz_u32)args->clusters,
            (brz_u32)args->tiles,
            is_split ? 0 : cluster_rank(),
            split_rank,
            split_rank * (int)args->steps + min(split_rank, longer),
            (int)args->steps + (split_rank < longer)};
}

// Tiles run down a band of rows, then across it, so that those in flight share operands in L2. Odd
// bands run backwards, and start on the columns that are still there.
BRZ_FN brz_coord locate_tile(const brz_args *args, const block_work &work, brz_u32 tile) {
    const brz_u32 down = args->tiles_down, across = args->tiles_across, band_rows = args->band;
    brz_coord at;
    brz_u32 batch = RANK > 2 && !GROUPED ? QUOTIENT(tile, matrix_tiles) : 0;
    tile -= batch * (brz_u32)args->matrix_tiles;
    BRZ_UNROLL
    for (int axis = BRZ_ROW - 1; axis >= 0; axis--) {
        at.i[axis] = axis ? batch % (brz_u32)brz_dim(args, axis) : batch;
        batch /= (brz_u32)brz_dim(args, axis);
    }
    const brz_u32 band = QUOTIENT(tile, band_tiles);
    const brz_u32 in_band = tile - band * (brz_u32)args->band_tiles;
    const brz_u32 rows = min(band_rows, down - band * band_rows);
    const brz_u32 col = rows == band_rows ? QUOTIENT(in_band, band)
                        : GROUPED         ? in_band / rows
                                          : QUOTIENT(in_band, last_band);
    const brz_u32 row = band * band_rows + in_band - col * rows;
    const brz_u32 column = band & 1 ? across - 1 - col : col, sharers = args->sharers;
    at.i[BRZ_ROW] = (args->abreast ? row : row * sharers + work.pair_rank) * TILE_M;
    at.i[BRZ_COL] =
        (args->abreast ? column * sharers + work.pair_rank : column) * (tile_width(args) >> TWINS);
    return at;
}

struct ring_position {
    int stage, lap; // only the lap's parity matters
};

BRZ_FN void advance(const brz_args *args, ring_position *ring) {
    if (++ring->stage < (int)args->stages) return;
    ring->stage = 0;
    ring->lap ^= 1;
}

BRZ_FN void skip(const brz_args *args, ring_position *ring, int steps) {
    const brz_u32 ahead = ring->stage + steps, laps = QUOTIENT(ahead, stages);
    ring->stage = ahead - laps * (brz_u32)args->stages;
    ring->lap ^= laps & 1;
}

// A stage holds A, then B. A short A takes less room: wgmma then reads on into B, for rows of the
// result that nobody keeps.
BRZ_FN brz_u32 stage_address(const brz_args *args, int stage) {
    return shared_at(RING_AT) + stage * (int)args->stage_bytes;
}
BRZ_FN int b_offset(const brz_args *args) { return (int)args->b_offset; }
