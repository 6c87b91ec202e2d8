// A convolution of few channels, whose whole filter stays in shared memory.
//
// A tile is TILE_M consecutive pixels. The producer loads each pixel that their windows cover once
// for all taps, or, if that halo is too large, in strips: once for each row of the filter. Each
// lane then points ldmatrix at its own pixel's tap, or at zeros for the padding, and wgmma takes A
// from registers.
//
// A block keeps one tile of columns. Its two consumer warpgroups run freely: each has its own
// producer warp, and every other tile and stage.
#define TAP_BYTES (TILE_N * ROW_BYTES)
#define FILTER_SLAB_BYTES (64 * ROW_BYTES)

// After the ring come the filter and 128 bytes of zeros.
BRZ_FN int count_taps(const brz_args *args) { return (int)(args->strips * args->strip_taps); }
BRZ_FN brz_u32 filter_address(const brz_args *args) { return stage_address(args, args->stages); }
BRZ_FN brz_u32 zeros_address(const brz_args *args) {
    return filter_address(args) + count_taps(args) * TAP_BYTES;
}
BRZ_FN brz_u32 filter_barrier() { return full_barrier(MAX_STAGES - 1); }

BRZ_FN int first_column(const brz_args *args) {
    return blockIdx.x % (brz_u32)args->tiles_across * TILE_N;
}

// A warpgroup's tiles, down the block's column. Blocks that would not make a whole row have none.
BRZ_FN block_work find_rows(const brz_args *args, int warpgroup) {
    const brz_u32 row = blockIdx.x / (brz_u32)args->tiles_across;
    const brz_u32 rows = (brz_u32)args->clusters / (brz_u32)args->tiles_across;
    return {row + warpgroup * rows, 2 * rows, row < rows ? (brz_u32)args->tiles_down : 0};
}

BRZ_FN void advance_own(const brz_args *args, ring_position *ring) {
    advance(args, ring);
    advance(args, ring);
}

BRZ_FN void load_filter(const brz_args *args, const tile_map *map) {
    barrier_expect(filter_barrier(), count_taps(args) * TAP_BYTES);
    for (brz_coord at = {}; at.i[TAP_AXIS] < count_taps(args); at.i[TAP_AXIS]++) {
        const brz_u32 to = filter_address(args) + (int)at.i[TAP_AXIS] * TAP_BYTES;
        const int tap = (int)brz_offset_b_batch(args, at), n = first_column(args);
        for (int slab = 0; slab < (B_TRANSPOSED ? TILE_N / 64 : 1); slab++)
            box_load(to + slab * FILTER_SLAB_BYTES,
                     B_TRANSPOSED ? box{map, n + 64 * slab, 0, tap} : box{map, 0, n, tap},
                     filter_barrier(), false);
    }
}

BRZ_FN void produce(const brz_args *args, const tile_maps &maps, int warpgroup) {
    const block_work work = find_rows(args, warpgroup);
    ring_position ring = {warpgroup, 0};
    await_previous_kernel();
    if (!warpgroup && is_elected()) load_filter(args, maps.b);
    // A late start keeps one warpgroup's waits and epilogues under the other's products.
    if (warpgroup) barrier_wait(filter_barrier(), 0);
    for (brz_u32 tile = work.first_tile; tile < work.tiles; tile += work.tile_step) {
        const strip first = find_strip(args, tile);
        point tap = {};
        for (int i = 0; i < (int)args->strips;
             i++, next_row(args, &tap), advance_own(args, &ring)) {
            barrier_wait(empty_barrier(ring.stage), ring.lap ^ 1);
            if (is_elected()) load_strip(args, maps.a, first, position_of(args, tap), ring.stage);
        }
    }
}

// A stem's last piece runs on into the next pixel, whose infinities no zero weight would silence.
BRZ_FN brz_u32 kept_bytes(const brz_args *args, int half) {
    const int first = (PIECES - 1) * 32 + half * 16 + lane_index() % 4 * 4;
    const int kept = max((int)args->pixel_bytes - first, 0);
    return kept < 4 ? (1u << 8 * kept) - 1 : ~0u;
}

// One tap of 64 pixels, in PIECES of 32 bytes. `row` is the address of this lane's pixel.
BRZ_FN void read_tap(const brz_args *args, brz_u32 row, brz_u32 *words) {
    const int half = lane_index() / 16 * 16;
    const brz_u32 first = IS_STEM ? row + half : row ^ half ^ (row >> 3 & (UNIT - 16));
    BRZ_UNROLL
    for (int piece = 0; piece < PIECES; piece++)
        load_matrices(IS_STEM ? first + 32 * piece : first ^ 32 * piece, words + 4 * piece);
    BRZ_UNROLL
    for (int i = 0; IS_STEM && i < 4; i++) words[4 * (PIECES - 1) + i] &= kept_bytes(args, i / 2);
}

// A lane's pixel: its first tap in the images, and in a strip.
struct window {
    point corner;
    int offset;
};

// One block's rows are read under the products of the last. `moved` is what the tap adds to an
// offset to make an address.
BRZ_FN void multiply_tap(const brz_args *args, const window *windows, point tap, int number,
                         brz_u32 moved, brz_u32 (*words)[4 * PIECES], sum *sums) {
    const brz_u64 b = describe_operand(filter_address(args) + number * TAP_BYTES, FILTER_SLAB_BYTES,
                                       B_TRANSPOSED ? 128 : ROW_BYTES);
    BRZ_UNROLL
    for (int block = 0; block < ROW_BLOCKS; block++) {
        const window &w = windows[block];
        const brz_u32 row = is_inside(args, w.corner, tap) ? moved + w.offset : zeros_address(args);
        wgmma_wait<1>();
        read_tap(args, row, words[block % 2]);
        wgmma_begin();
        BRZ_UNROLL
        for (int piece = 0; piece < PIECES; piece++)
            WGMMA_HELD(TILE_N, B_TRANSPOSED, sums + block * TILE_N / 2,
                       words[block % 2] + 4 * piece, b + piece * k_advance(B_TRANSPOSED),
                       number | piece);
        wgmma_commit();
    }
}

BRZ_FN void multiply(const brz_args *args, const window *windows, ring_position *ring, sum *sums) {
    brz_u32 words[2][4 * PIECES];
    point tap = {};
    BRZ_ROLLED
    for (int number = 0; number < count_taps(args); advance_own(args, ring)) {
        const brz_u32 base = stage_address(args, ring->stage) - position_of(args, tap) * UNIT;
        barrier_wait(full_barrier(ring->stage), ring->lap);
        BRZ_ROLLED
        for (int i = 0; i < (int)args->strip_taps; i++, number++, next_tap(args, &tap))
            multiply_tap(args, windows, tap, number, base + position_of(args, tap) * UNIT, words,
                         sums);
        if (is_elected()) barrier_arrive(empty_barrier(ring->stage));
    }
    wgmma_wait<0>();
    BRZ_UNROLL
    for (int i = 0; i < ACCUMULATORS; i++) pin(&sums[i]);
}

BRZ_FN void consume(const brz_args *args, const tile_maps &maps, int warp) {
    const int warpgroup = warp / 4;
    const block_work work = find_rows(args, warpgroup);
    const brz_u32 pixels = brz_dim(args, BRZ_ROW);
    warp_output out = find_output(warp);
    ring_position ring = {warpgroup, 0};
    await_previous_kernel();

    held_columns columns; // every tile has the same
    read_columns(args, brz_moved(brz_coord{}, 0, first_column(args)), &columns);
    share_columns(out, columns);
    named_sync(1 + warpgroup, 128);
    barrier_wait(filter_barrier(), 0);

    for (brz_u32 tile = work.first_tile; tile < work.tiles; tile += work.tile_step) {
        const brz_u32 first = tile * TILE_M + warp % 4 * 16;
        const brz_coord at = brz_moved(brz_coord{}, first, first_column(args));
        const strip covered = find_strip(args, tile);
        window windows[ROW_BLOCKS];
        BRZ_UNROLL
        for (int block = 0; block < ROW_BLOCKS; block++) {
            const brz_u32 pixel = min(first + 64 * block + lane_index() % 16, pixels - 1);
            const origin found = origin_of(args, pixel);
            windows[block] = {found.corner, offset_in(covered, pixel, found.position)};
        }
        if (first < pixels) request_operands(args, maps, out, at);

        sum sums[ACCUMULATORS];
        multiply(args, windows, &ring, sums);
        if (first < pixels) finish_rows(args, maps, &out, at, sums);
    }
    if (DST_IS_MAPPED && is_elected()) await_stores<0>();
}

BRZ_KERNEL(384) sm90_halo(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    tile_maps maps = {};
    maps.b = &b_map;
#if !IS_STEM
    maps.a = &a_map;
#endif
#if DST_IS_MAPPED
    maps.dst = &dst_map;
#endif
#if STAGED_TILE
    maps.operand = &operand_map;
#endif
    const int warp = warp_index(), thread = brz_thread();
    let_next_kernel_start();
    if (thread < MAX_STAGES) {
        barrier_init(full_barrier(thread), 1);
        barrier_init(empty_barrier(thread), 4);
    }
    if (STAGED_TILE && thread < 8 * BUFFERS) barrier_init(operand_barrier(thread), 1);
    if (thread < 128) shared[zeros_address(args) - shared_at(0) + thread] = 0;
    barrier_publish();
    brz_barrier();

    if (warp >= 8) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(504 - 2 * REGISTERS));
        if (warp < 10) produce(args, maps, warp - 8);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
        consume(args, maps, warp);
    }
}
