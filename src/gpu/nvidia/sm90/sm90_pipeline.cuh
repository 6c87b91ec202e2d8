// The main loop: which tiles a block takes, and the ring of stages that carries their operands.
#define TEAM (COOPERATIVE ? CONSUMERS : 1) // warpgroups that share a tile
#define TURNS (CONSUMERS / TEAM)
#define ROW_BLOCKS (TILE_M / 64 / TEAM)
#define ACCUMULATORS (ROW_BLOCKS * TILE_N / 2)

// The host lays it out: output buffers from 0, then COLUMNS_AT, BARRIERS_AT and RING_AT.
extern __shared__ __align__(1024) char shared[];
BRZ_FN brz_u32 shared_at(int offset) { return (brz_u32)__cvta_generic_to_shared(shared) + offset; }

BRZ_FN brz_u32 full_barrier(int stage) { return shared_at(BARRIERS_AT) + 16 * stage; }
BRZ_FN brz_u32 empty_barrier(int stage) { return full_barrier(stage) + 8; }

struct tile_maps {
    const tile_map *a, *b, *dst, *operand;
};

// A cluster is either a pair, whose tiles lie one above the other and share B, or `splits` blocks
// that each sum a part of K for one tile.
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
    brz_u32 batch = RANK > 2 ? tile / (down * across) : 0;
    tile -= batch * down * across;
    BRZ_UNROLL
    for (int axis = BRZ_ROW - 1; axis >= 0; axis--) {
        at.i[axis] = axis ? batch % (brz_u32)brz_dim(args, axis) : batch;
        batch /= (brz_u32)brz_dim(args, axis);
    }
    const brz_u32 band = tile / (band_rows * across), in_band = tile - band * band_rows * across;
    const brz_u32 rows = min(band_rows, down - band * band_rows), col = in_band / rows;
    const brz_u32 row = band * band_rows + in_band - col * rows;
    at.i[BRZ_ROW] = (row * (brz_u32)args->sharers + work.pair_rank) * TILE_M;
    at.i[BRZ_COL] = (band & 1 ? across - 1 - col : col) * TILE_N;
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
    const brz_u32 ahead = ring->stage + steps, laps = ahead / (brz_u32)args->stages;
    ring->stage = ahead - laps * (brz_u32)args->stages;
    ring->lap ^= laps & 1;
}

// A stage holds A, then B. Of a short A only the rows that exist are loaded: wgmma then reads on
// into B, for rows of the result that nobody keeps.
BRZ_FN brz_u32 stage_address(const brz_args *args, int stage) {
    return shared_at(RING_AT) + stage * (int)args->stage_bytes;
}
BRZ_FN int b_offset(const brz_args *args) { return (int)args->stage_bytes - TILE_N * 128; }

// ---- The producer: one thread -------------------------------------------------------------------

// A transposed operand comes as a box for each slab.
BRZ_FN void load_a(const brz_args *args, const tile_map *map, const brz_coord &at, int k, int stage,
                   brz_u64 policy) {
    BRZ_UNROLL
    for (int slab = 0; slab < (A_TRANSPOSED ? TILE_M / 64 : 1); slab++) {
        const int m = (int)at.i[BRZ_ROW] + 64 * slab;
        const box from = {map, A_TRANSPOSED ? m : k, A_TRANSPOSED ? k : m,
                          (int)brz_offset_a_batch(args, at)};
        box_load(stage_address(args, stage) + slab * SLAB_BYTES, from, full_barrier(stage), policy);
    }
}

// Each block of a pair fetches half the rows of B's boxes, for both.
BRZ_FN void load_b(const brz_args *args, const tile_map *map, const brz_coord &at, int k, int stage,
                   brz_u64 policy, int pair_rank) {
    const int first_row = pair_rank * (B_TRANSPOSED ? TILE_K : TILE_N) / 2;
    BRZ_UNROLL
    for (int slab = 0; slab < (B_TRANSPOSED ? TILE_N / 64 : 1); slab++) {
        const int n = (int)at.i[BRZ_COL] + 64 * slab;
        const box from = {map, B_TRANSPOSED ? n : k, (B_TRANSPOSED ? k : n) + first_row,
                          (int)brz_offset_b_batch(args, at)};
        const brz_u32 to =
            stage_address(args, stage) + b_offset(args) + slab * SLAB_BYTES + first_row * 128;
        if (args->sharers > 1)
            box_load_pair(to, from, full_barrier(stage), policy);
        else
            box_load(to, from, full_barrier(stage), policy);
    }
}

BRZ_FN void produce(const brz_args *args, const tile_maps &maps, const block_work &work) {
    const brz_u64 a_policy = cache_policy(args->a_once), b_policy = cache_policy(args->b_once);
    ring_position ring = {0, 0};
    for (brz_u32 tile = work.first_tile; tile < work.tiles; tile += work.tile_step) {
        const brz_coord at = locate_tile(args, work, tile);
        if (tile == work.first_tile) await_previous_kernel();
        BRZ_ROLLED
        for (int step = 0; step < work.steps; step++, advance(args, &ring)) {
            const int k = (work.first_step + step) * TILE_K;
            barrier_wait(empty_barrier(ring.stage), ring.lap ^ 1);
            barrier_expect(full_barrier(ring.stage), (int)args->stage_bytes);
            load_a(args, maps.a, at, k, ring.stage, a_policy);
            load_b(args, maps.b, at, k, ring.stage, b_policy, work.pair_rank);
        }
    }
    // The other block of a pair signals our barriers, so ours must not end before it has.
    for (int i = 0; args->sharers > 1 && i < (int)args->stages; i++, advance(args, &ring))
        barrier_wait(empty_barrier(ring.stage), ring.lap ^ 1);
}

// ---- A consumer: one warpgroup ------------------------------------------------------------------

// Each warp tells every block that loads into this stage.
BRZ_FN void release(const brz_args *args, const block_work &work, int stage) {
    const int lane = lane_index();
    if (lane < (int)args->sharers)
        barrier_arrive(in_block(empty_barrier(stage), work.split_rank + lane));
}

// Issues a tile's products, and returns the last stage, which they are still reading.
BRZ_FN int multiply(const brz_args *args, const block_work &work, int first_row,
                    ring_position *ring, float *sums) {
    int previous = 0;
    BRZ_ROLLED
    for (int step = 0; step < work.steps; step++) {
        const brz_u32 stage = stage_address(args, ring->stage);
        const brz_u64 a = describe_operand(stage + first_row * 128);
        const brz_u64 b = describe_operand(stage + b_offset(args));
        barrier_wait(full_barrier(ring->stage), ring->lap);
        wgmma_begin();
        BRZ_UNROLL
        for (int k = 0; k < 4; k++) {
            BRZ_UNROLL
            for (int block = 0; block < ROW_BLOCKS; block++)
                wgmma(sums + block * TILE_N / 2,
                      a + block * SLAB_BYTES / 16 + k * k_advance(A_TRANSPOSED),
                      b + k * k_advance(B_TRANSPOSED), step | k);
        }
        wgmma_commit();
        wgmma_wait<1>();
        if (step) release(args, work, previous);
        previous = ring->stage;
        advance(args, ring);
    }
    return previous;
}

// Adds up a split tile through the cluster's shared memory, in a fixed order. Each warp's rows go
// to one block, where `finishes` is true.
BRZ_FN void gather_splits(const brz_args *args, const block_work &work, bool has_rows,
                          bool finishes, float *sums) {
    float4 *mine = (float4 *)(shared + RING_AT) + brz_thread();
    if (has_rows && !finishes) {
        BRZ_UNROLL
        for (int i = 0; i < ACCUMULATORS; i += 4)
            mine[i / 4 * 128] = make_float4(sums[i], sums[i + 1], sums[i + 2], sums[i + 3]);
    }
    cluster_sync();
    BRZ_ROLLED
    for (int rank = 0; finishes && rank < splits_of(args); rank++) {
        if (rank == work.split_rank) continue;
        const brz_u32 theirs = in_block((brz_u32)__cvta_generic_to_shared(mine), rank);
        BRZ_UNROLL
        for (int i = 0; i < ACCUMULATORS; i += 4) {
            float4 part;
            asm volatile("ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [%4];"
                         : "=f"(part.x), "=f"(part.y), "=f"(part.z), "=f"(part.w)
                         : "r"(theirs + i * 4 * 128));
            sums[i] += part.x, sums[i + 1] += part.y, sums[i + 2] += part.z, sums[i + 3] += part.w;
        }
    }
}
