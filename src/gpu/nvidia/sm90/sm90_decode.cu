// 16-bit rows times 4- or 8-bit weights, which are decoded on their way into the tensor cores.
//
// A block computes one tile, transposed: the weights are wgmma's register operand, 64 columns for
// each warpgroup, and the tile's rows are its other one, so that 16 of them waste nothing. SHARES
// warpgroups divide each step of K, and a cluster's blocks divide the steps.
//
// One producer warp streams both operands into a ring of stages. The other three take turns to add
// the scales and zero points. A group's products are summed apart, and then scaled in f32. At the
// end the sums meet in the rings' memory, and are added in a fixed order.
#define CONSUMERS (TILE_N / 64 * SHARES)
#define THREADS (128 * CONSUMERS + 128)
#define SUMS (TILE_M / 2)
#define A_BOX_BYTES (TILE_M * 128)
#define FACTORS_AT (TILE_K / 64 * A_BOX_BYTES) // in a stage
#define SUMS_PITCH (TILE_N + 4)

enum { CONSUMERS_BARRIER = 1, FACTOR_WARPS = 3 };

// Of one group in one column.
struct __align__(8) factors {
    float scale;
    brz_u32 addend;
#if HAS_REMAINDERS
    float remainder, unused; // the part of the zero point that the addend lacks, over CODE_UNIT
#endif
};

BRZ_FN char *stage_memory(const brz_args *args, int stage) {
    return shared + RING_AT + stage * (int)args->stage_bytes;
}

BRZ_FN void load_operands(const brz_args *args, const tile_maps &maps, const block_work &work,
                          const brz_coord &at) {
    const int m = (int)at.i[BRZ_ROW], n = (int)at.i[BRZ_COL];
#if GROUPED
    const int rows = (int)args->a_rows;
#else
    const int rows = min((int)brz_dim(args, BRZ_ROW) - m, TILE_M);
#endif
    const int cols = min((int)brz_dim(args, BRZ_COL) - n, TILE_N);
    box a = {rows < TILE_M ? maps.a_tail : maps.a, work.first_step * TILE_K, m,
             (int)brz_offset_a_batch(args, at)};
    box b = {cols < TILE_N ? maps.b_tail : maps.b, work.first_step * 128, n,
             (int)brz_offset_b_batch(args, at)};
    if (is_elected()) {
        map_prefetch(a.map);
        map_prefetch(b.map);
    }
    await_previous_kernel();
    ring_position ring = {0, 0};
    BRZ_ROLLED
    for (int step = 0; step < work.steps; step++, advance(args, &ring)) {
        const brz_u32 stage = stage_address(args, ring.stage), full = full_barrier(ring.stage);
        barrier_wait(empty_barrier(ring.stage), ring.lap ^ 1);
        if (is_elected()) {
            barrier_expect(full, (cols + TILE_K / 64 * rows) * 128);
            box_load(stage + b_offset(args), b, full, args->b_once);
            BRZ_UNROLL
            for (int i = 0; i < TILE_K / 64; i++)
                box_load(stage + i * A_BOX_BYTES, {a.map, a.x + 64 * i, a.y, a.z}, full, false);
        }
        a.x += TILE_K;
        b.x += 128;
    }
}

BRZ_FN factors factors_for(float scale, float zero_point) {
#if HAS_REMAINDERS
    const float code = nearest_code(zero_point);
    return {scale, addend_for(code), (zero_point - code) / CODE_UNIT};
#else
    return {scale, addend_for(zero_point)};
#endif
}

// No more warps take turns than there are stages, so that none gets a whole lap ahead.
BRZ_FN void load_factors(const brz_args *args, const block_work &work, const brz_coord &at,
                         int turn) {
    constexpr int groups = TILE_K / GROUP_K, each = TILE_N / 32;
    constexpr int at_once = groups > 1 ? 2 : 1;
    const int turns = min((int)args->stages, (int)FACTOR_WARPS), depth = (int)args->k;
    await_previous_kernel();
    BRZ_ROLLED
    for (int step = turn; turn < turns && step < work.steps; step += turns) {
        ring_position ring = {0, 0};
        skip(args, &ring, step);
        factors *to = (factors *)(stage_memory(args, ring.stage) + FACTORS_AT) + lane_index();
        BRZ_ROLLED
        for (int group = 0; group < groups; group += at_once) {
            factors read[at_once * each];
            BRZ_UNROLL
            for (int i = 0; i < at_once * each; i++) {
                const int k = (work.first_step + step) * TILE_K + (group + i / each) * GROUP_K;
                brz_coord from =
                    brz_clamped(args, brz_moved(at, 0, i % each * 32 + lane_index()), 1);
                from.i[BRZ_ROW] = min(k, depth - 1);
                const factors found = factors_for(b_scale(args, from), b_zero_point(args, from));
                read[i] = k < depth ? found : factors_for(0, 0);
            }
            if (group == 0) barrier_wait(empty_barrier(ring.stage), ring.lap ^ 1);
            BRZ_UNROLL
            for (int i = 0; i < at_once * each; i++) to[group * TILE_N + 32 * i] = read[i];
        }
        __syncwarp();
        if (is_elected()) barrier_arrive(full_barrier(ring.stage));
    }
}

// Adds SLAB_K terms to the sums of a lane's columns, which are `col` and the eighth after it.
BRZ_FN void multiply_slab(const brz_args *args, int stage, int first_k, int col, float *sums) {
    constexpr int groups = SLAB_K / GROUP_K;
    const char *memory = stage_memory(args, stage);
    factors of[2][groups];
    brz_u32 held[SLAB_K / 4];
    BRZ_UNROLL
    for (int c = 0; c < 2; c++) {
        const factors *staged = (const factors *)(memory + FACTORS_AT) + col + 8 * c;
        brz_u32 addends[groups];
        BRZ_UNROLL
        for (int g = 0; g < groups; g++) {
            of[c][g] = HAS_FACTORS ? staged[(first_k / GROUP_K + g) * TILE_N] : factors_for(1, 0);
            addends[g] = of[c][g].addend;
        }
        decode_row(memory + b_offset(args) + (col + 8 * c) * 128, first_k, addends, held + c);
    }

    const brz_u64 rows = describe_operand(stage_address(args, stage) + first_k / 64 * A_BOX_BYTES);
    const brz_u32 one = IS_F16 ? 0x3c003c00 : 0x3f803f80, ones[4] = {one, one, one, one};
    BRZ_UNROLL
    for (int g = 0; g < groups; g++) {
        float products[SUMS], row_sums[SUMS];
        wgmma_begin();
        BRZ_UNROLL
        for (int k = g * GROUP_K; k < (g + 1) * GROUP_K; k += 16) {
            const brz_u64 from = rows + (k / 64 * A_BOX_BYTES + k % 64 * 2) / 16;
            WGMMA_HELD(TILE_M, 0, products, held + k / 4, from, k % GROUP_K);
            if (HAS_REMAINDERS) WGMMA_HELD(TILE_M, 0, row_sums, ones, from, k % GROUP_K);
        }
        wgmma_commit();
        wgmma_wait<0>();
        BRZ_UNROLL
        for (int i = 0; i < SUMS; i++) {
            const factors &mine = of[i / 2 % 2][g];
            pin(&products[i]);
#if HAS_REMAINDERS
            pin(&row_sums[i]);
            if (mine.remainder != 0) products[i] -= mine.remainder * row_sums[i];
#endif
            sums[i] += mine.scale * products[i];
            pin(&sums[i]);
        }
    }
}

// Leaves the sums in shared memory, as SHARES tiles with rows of SUMS_PITCH.
BRZ_FN void consume(const brz_args *args, const block_work &work, int warp) {
    const int lane = lane_index(), share = warp / (TILE_N / 16);
    const int col = warp % (TILE_N / 16) * 16 + lane / 4;
    float sums[SUMS] = {};
    ring_position ring = {0, 0};
    BRZ_ROLLED
    for (int step = 0; step < work.steps; step++, advance(args, &ring)) {
        barrier_wait(full_barrier(ring.stage), ring.lap);
        BRZ_UNROLL
        for (int k = 0; k < TILE_K / SHARES; k += SLAB_K)
            multiply_slab(args, ring.stage, share * (TILE_K / SHARES) + k, col, sums);
        if (lane == 0) barrier_arrive(empty_barrier(ring.stage));
    }
    named_sync(CONSUMERS_BARRIER, 128 * CONSUMERS);
    float *to = (float *)(shared + RING_AT) + (share * TILE_M + lane % 4 * 2) * SUMS_PITCH + col;
    BRZ_UNROLL
    for (int i = 0; i < SUMS; i++) to[(i / 4 * 8 + i % 2) * SUMS_PITCH + i / 2 % 2 * 8] = sums[i];
}

// The cluster's consumers share the tile out, in runs of four columns.
BRZ_FN void finish(const brz_args *args, const block_work &work, const brz_coord &at) {
    const int rows = min((int)(brz_dim(args, BRZ_ROW) - at.i[BRZ_ROW]), TILE_M);
    await_previous_kernel();
    BRZ_ROLLED
    for (int run = work.split_rank * 128 * CONSUMERS + brz_thread(); run < rows * (TILE_N / 4);
         run += splits_of(args) * 128 * CONSUMERS) {
        const int row = run / (TILE_N / 4), col = run % (TILE_N / 4) * 4;
        float x[4] = {};
        for (int rank = 0; rank < splits_of(args); rank++) {
            BRZ_UNROLL
            for (int share = 0; share < SHARES; share++) {
                const int offset = RING_AT + ((share * TILE_M + row) * SUMS_PITCH + col) * 4;
                float part[4];
                asm volatile("ld.shared::cluster.v4.b32 {%0, %1, %2, %3}, [%4];"
                             : SET(part[0]), SET(part[1]), SET(part[2]), SET(part[3])
                             : "r"(in_block(shared_at(offset), rank)));
                BRZ_EACH(4, 1) x[i] += part[i];
            }
        }
        BRZ_EACH(4, 1) x[i] *= CODE_UNIT;
        brz_epilogue(args, brz_moved(at, row, col), x);
    }
}

BRZ_FN void meet_with_sums(const brz_args *args) {
    if (splits_of(args) > 1)
        cluster_sync();
    else
        named_sync(0, THREADS);
}

BRZ_KERNEL(THREADS) sm90_decode(BRZ_PARAMETERS) {
    brz_args unpacked = BRZ_ARGUMENTS;
    const brz_args *args = &unpacked;
    const int warp = warp_index(), thread = brz_thread();
    let_next_kernel_start();
    const block_work work = find_work(args);
    if (work.first_tile >= count_tiles(args)) return;
    const brz_coord at = enter_tile(&unpacked, work, work.first_tile);
    if (thread < MAX_STAGES) {
        barrier_init(full_barrier(thread), 1 + HAS_FACTORS);
        barrier_init(empty_barrier(thread), 4 * CONSUMERS);
    }
    barrier_publish();
    brz_barrier();

    if (warp >= 4 * CONSUMERS) {
        if (REGISTERS)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PRODUCER_REGISTERS));
        if (warp == 4 * CONSUMERS)
            load_operands(args, {&a_map, &a_tail_map, &b_map, &b_tail_map}, work, at);
        else if (HAS_FACTORS)
            load_factors(args, work, at, warp - 4 * CONSUMERS - 1);
        __syncwarp();
        meet_with_sums(args);
    } else {
        if (REGISTERS) asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
        consume(args, work, warp);
        meet_with_sums(args);
        finish(args, work, at);
        __syncwarp();
    }
    // A block's shared memory must outlive the others' reads of it.
    if (splits_of(args) > 1) cluster_meet();
}
