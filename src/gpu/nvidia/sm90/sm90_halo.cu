// A convolution of few channels, whose whole filter stays in shared memory.
//
// A tile is TILE_M consecutive pixels. All their windows lie in one run of the images, the halo,
// which the producer warp loads once. Each lane then points ldmatrix at its own pixel's tap, or at
// zeros for the padding, and wgmma takes A from registers.
//
// A block keeps one tile of columns. Its two consumer warpgroups have alternate tiles and stages,
// and run freely. Positions count UNITs: pixels of 128 swizzled bytes or, in a stem's copy, 16
// plain bytes.
#define UNIT (IS_STEM ? 16 : 128)
#define TAP_BYTES (TILE_N * 128)
#define BOX_PIXELS 64

// After the ring come the filter and 128 bytes of zeros.
BRZ_FN int count_taps(const brz_args *args) { return (int)(args->kernel_y * args->kernel_x); }
BRZ_FN brz_u32 filter_address(const brz_args *args) { return stage_address(args, args->stages); }
BRZ_FN brz_u32 zeros_address(const brz_args *args) {
    return filter_address(args) + count_taps(args) * TAP_BYTES;
}
BRZ_FN brz_u32 filter_barrier() { return full_barrier(MAX_STAGES - 1); }

BRZ_FN int first_column(const brz_args *args) {
    return blockIdx.x % (brz_u32)args->tiles_across * TILE_N;
}

// The block's tiles, down its column. Blocks that would not make a whole row have none.
BRZ_FN block_work find_rows(const brz_args *args) {
    block_work work = {};
    work.first_tile = blockIdx.x / (brz_u32)args->tiles_across;
    work.tile_step = (brz_u32)args->clusters / (brz_u32)args->tiles_across;
    work.tiles = work.first_tile < work.tile_step ? args->tiles_down : 0;
    return work;
}

// Where a pixel's first tap is.
struct window {
    int y, x, position;
};

BRZ_FN window find_window(const brz_args *args, brz_u32 pixel) {
    const brz_u32 width = args->output_x, height = args->output_y;
    const brz_u32 row = pixel / width, image = row / height;
    const int y = (int)(row - image * height) * (int)args->stride_y - (int)args->pad_y;
    const int x = (int)(pixel - row * width) * (int)args->stride_x - (int)args->pad_x;
    return {y, x,
            (int)image * (int)args->image_pitch + y * (int)args->pitch_y + x * (int)args->pitch_x};
}

BRZ_FN int halo_start(const brz_args *args, brz_u32 tile) {
    return find_window(args, tile * TILE_M).position - (int)args->reach_back;
}

BRZ_FN void load_filter(const brz_args *args, const tile_map *map) {
    barrier_expect(filter_barrier(), count_taps(args) * TAP_BYTES);
    for (brz_coord at = {}; at.i[TAP_AXIS] < count_taps(args); at.i[TAP_AXIS]++) {
        const brz_u32 to = filter_address(args) + (int)at.i[TAP_AXIS] * TAP_BYTES;
        const int tap = (int)brz_offset_b_batch(args, at), n = first_column(args);
        for (int slab = 0; slab < (B_TRANSPOSED ? TILE_N / 64 : 1); slab++)
            box_load(to + slab * SLAB_BYTES,
                     B_TRANSPOSED ? box{map, n + 64 * slab, 0, tap} : box{map, 0, n, tap},
                     filter_barrier(), false);
    }
}

// What lies beyond the images is never read, and a stem leaves it out.
BRZ_FN void load_halo(const brz_args *args, const tile_map *map, int start, int stage) {
    const brz_u32 to = stage_address(args, stage);
#if IS_STEM
    const int end = min(start + (int)args->halo_units, (int)args->units), first = max(start, 0);
    const int bytes = max(end - first, 0) * UNIT;
    barrier_expect(full_barrier(stage), bytes);
    if (bytes)
        bulk_load(to + (first - start) * UNIT, args->images + (brz_i64)first * UNIT, bytes,
                  full_barrier(stage));
#else
    barrier_expect(full_barrier(stage), (int)args->stage_bytes);
    for (int pixel = 0; pixel < (int)args->halo_units; pixel += BOX_PIXELS)
        box_load(to + pixel * UNIT, {map, 0, start + pixel, 0}, full_barrier(stage), false);
#endif
}

BRZ_FN void produce(const brz_args *args, const tile_maps &maps, const block_work &work) {
    ring_position ring = {0, 0};
    await_previous_kernel();
    if (is_elected()) load_filter(args, maps.b);
    for (brz_u32 tile = work.first_tile; tile < work.tiles; tile += work.tile_step) {
        const int start = halo_start(args, tile);
        barrier_wait(empty_barrier(ring.stage), ring.lap ^ 1);
        if (is_elected()) load_halo(args, maps.a, start, ring.stage);
        advance(args, &ring);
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
    const brz_u32 first = IS_STEM ? row + half : row ^ half ^ (row >> 3 & 0x70);
    BRZ_UNROLL
    for (int piece = 0; piece < PIECES; piece++)
        load_matrices(IS_STEM ? first + 32 * piece : first ^ 32 * piece, words + 4 * piece);
    BRZ_UNROLL
    for (int i = 0; IS_STEM && i < 4; i++) words[4 * (PIECES - 1) + i] &= kept_bytes(args, i / 2);
}

// `base` is where position 0 would lie. One block's rows are read under the products of the last.
BRZ_FN void multiply(const brz_args *args, brz_u32 base, const window *windows, sum *sums) {
    brz_u32 words[2][4 * PIECES];
    int y = 0, x = 0;
    BRZ_ROLLED
    for (int tap = 0; tap < count_taps(args); tap++) {
        const int dy = y * (int)args->dilation_y, dx = x * (int)args->dilation_x;
        const brz_u32 moved = base + (dy * (int)args->pitch_y + dx * (int)args->pitch_x) * UNIT;
        const brz_u64 b = describe_operand(filter_address(args) + tap * TAP_BYTES);
        BRZ_UNROLL
        for (int block = 0; block < ROW_BLOCKS; block++) {
            const window &w = windows[block];
            const bool is_inside = (brz_u32)(w.y + dy) < (brz_u32)args->input_y &&
                                   (brz_u32)(w.x + dx) < (brz_u32)args->input_x;
            wgmma_wait<1>();
            read_tap(args, is_inside ? moved + (brz_u32)w.position * UNIT : zeros_address(args),
                     words[block % 2]);
            wgmma_begin();
            BRZ_UNROLL
            for (int piece = 0; piece < PIECES; piece++)
                WGMMA_HELD(TILE_N, B_TRANSPOSED, sums + block * TILE_N / 2,
                           words[block % 2] + 4 * piece, b + piece * k_advance(B_TRANSPOSED),
                           tap | piece);
            wgmma_commit();
        }
        if (++x == (int)args->kernel_x) x = 0, y++;
    }
    wgmma_wait<0>();
    BRZ_UNROLL
    for (int i = 0; i < ACCUMULATORS; i++) pin(&sums[i]);
}

BRZ_FN void consume(const brz_args *args, const tile_maps &maps, const block_work &work, int warp) {
    const int warpgroup = warp / 4;
    const brz_u32 pixels = brz_dim(args, BRZ_ROW);
    warp_output out = find_output(warp);
    ring_position ring = {warpgroup, 0};
    await_previous_kernel();

    held_columns columns; // every tile has the same
    read_columns(args, brz_moved(brz_coord{}, 0, first_column(args)), &columns);
    share_columns(out, columns);
    named_sync(1 + warpgroup, 128);
    barrier_wait(filter_barrier(), 0);

    for (brz_u32 tile = work.first_tile + warpgroup * work.tile_step; tile < work.tiles;
         tile += 2 * work.tile_step, skip(args, &ring, 2)) {
        const brz_u32 first = tile * TILE_M + warp % 4 * 16;
        const brz_coord at = brz_moved(brz_coord{}, first, first_column(args));
        window windows[ROW_BLOCKS];
        BRZ_UNROLL
        for (int block = 0; block < ROW_BLOCKS; block++)
            windows[block] =
                find_window(args, min(first + 64 * block + lane_index() % 16, pixels - 1));
        const brz_u32 base =
            stage_address(args, ring.stage) - (brz_u32)halo_start(args, tile) * UNIT;
        if (first < pixels) request_operands(args, maps, out, at);

        sum sums[ACCUMULATORS];
        barrier_wait(full_barrier(ring.stage), ring.lap);
        multiply(args, base, windows, sums);
        if (is_elected()) barrier_arrive(empty_barrier(ring.stage));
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
    const block_work work = find_rows(args);
    brz_barrier();

    if (warp >= 8) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(504 - 2 * REGISTERS));
        if (warp == 8) produce(args, maps, work);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
        consume(args, maps, work, warp);
    }
}
