// The epilogue. Each warp finishes its own rows, in chunks of 16 rows by 64 columns.
//
// A 16-bit chunk passes through one of the warp's BUFFERS in shared memory, and leaves by the copy
// engine or, if dst's rows are not aligned, by coalesced stores. A staged operand arrives in the
// same buffer beforehand. Other types go straight from registers (BUFFERS is 0).
#define LOADS_OPERAND (STAGED_TILE && !TWINS) // a twin's product is in registers already
#define CHUNK_VALUES 32                       // in each lane
#define CHUNK_BYTES 2048
#define CHUNKS (ROW_BLOCKS * RESULT_N / 64)
#define COLUMNS_EACH ((TILE_N + 127) / 128)

struct warp_output {
    int buffers;      // an offset in shared memory
    brz_u32 barriers; // one for each buffer, to signal a staged operand
    brz_u32 parities; // a bit for each of those
    float *columns;   // the warpgroup's staged columns
};

BRZ_FN brz_u32 operand_barrier(int index) { return full_barrier(MAX_STAGES) + 8 * index; }

BRZ_FN warp_output find_output(int warp) {
    return {warp * BUFFERS * CHUNK_BYTES, operand_barrier(warp * BUFFERS), 0,
            (float *)(shared + COLUMNS_AT) + warp / 4 * STAGED_COLUMNS * TILE_N};
}

BRZ_FN int buffer_of(int chunk) { return chunk % (BUFFERS ? BUFFERS : 1); }
BRZ_FN int buffer_at(const warp_output &out, int chunk) {
    return out.buffers + buffer_of(chunk) * CHUNK_BYTES;
}
// Of 16 bytes in a buffer, as the copy engine swizzles them.
BRZ_FN int swizzled(int row, int piece) { return row * 128 + (piece ^ row % 8) * 16; }

BRZ_FN brz_coord chunk_corner(const brz_coord &at, int chunk) {
    return brz_moved(at, chunk / (RESULT_N / 64) * 64, chunk % (RESULT_N / 64) * 64);
}

// ---- Operands -----------------------------------------------------------------------------------

// Per-column operands are read before the main loop, which hides their latency, and shared after.
struct held_columns {
    float values[COLUMNS_EACH][STAGED_COLUMNS ? STAGED_COLUMNS : 1];
};

BRZ_FN void read_columns(const brz_args *args, const brz_coord &at, held_columns *held) {
    BRZ_UNROLL
    for (int i = 0; i < COLUMNS_EACH; i++)
        brz_prepare(args, brz_moved(at, 0, 128 * i + brz_thread() % 128), held->values[i]);
}

BRZ_FN void share_columns(const warp_output &out, const held_columns &held) {
    BRZ_UNROLL
    for (int i = 0; i < COLUMNS_EACH; i++) {
        const int col = 128 * i + brz_thread() % 128;
        BRZ_UNROLL
        for (int operand = 0; operand < STAGED_COLUMNS; operand++)
            if (col < TILE_N) out.columns[operand * TILE_N + col] = held.values[i][operand];
    }
}

#if LOADS_OPERAND
// For the elected lane. Chunks that have no buffer yet are brought as far as L2.
BRZ_FN void request_operand(const brz_args *args, const tile_maps &maps, const warp_output &out,
                            const brz_coord &at, int chunk, bool has_buffer) {
    const brz_coord corner = chunk_corner(at, chunk);
    const box from = {maps.operand, (int)corner.i[BRZ_COL], (int)corner.i[BRZ_ROW],
                      (int)brz_offset_operand_batch(args, at)};
    if (!has_buffer) return box_prefetch(from);
    const brz_u32 barrier = out.barriers + 8 * buffer_of(chunk);
    await_stores<0>();
    barrier_expect(barrier, CHUNK_BYTES);
    box_load(shared_at(buffer_at(out, chunk)), from, barrier, false);
}

BRZ_FN void read_operand(warp_output *out, int first, float *values) {
    const int chunk = first / CHUNK_VALUES, buffer = buffer_of(chunk), lane = lane_index();
    if (first % CHUNK_VALUES == 0) {
        barrier_wait(out->barriers + 8 * buffer, out->parities >> buffer & 1);
        out->parities ^= 1 << buffer;
    }
    BRZ_UNROLL
    for (int i = 0; i < BATCH; i += 8) {
        const int piece = (first % CHUNK_VALUES + i) / 4 + lane / 16;
        brz_u32 words[4];
        load_matrices(shared_at(buffer_at(*out, chunk)) + swizzled(lane % 16, piece), words);
        BRZ_UNROLL
        for (int j = 0; j < 8; j++) values[i + j] = brz_unpack(OPERAND_TYPE, words[j / 2], j % 2);
    }
}
#endif

BRZ_FN void request_operands(const brz_args *args, const tile_maps &maps, const warp_output &out,
                             const brz_coord &at) {
#if LOADS_OPERAND
    if (!is_elected()) return;
    BRZ_UNROLL
    for (int chunk = 0; chunk < CHUNKS; chunk++)
        request_operand(args, maps, out, at, chunk, chunk < BUFFERS);
#endif
}

// ---- Results ------------------------------------------------------------------------------------

#if BUFFERS
BRZ_FN void write_batch(const warp_output &out, int first, const float *x) {
    const int lane = lane_index();
    if (first % CHUNK_VALUES == 0 && !LOADS_OPERAND) {
        // Unless a tile ends a round of the buffers, its last store may still read the first.
        const bool follows_round = first || CHUNKS % BUFFERS == 0;
        if (DST_IS_MAPPED && is_elected())
            follows_round ? await_stores<BUFFERS - 1>() : await_stores<0>();
        __syncwarp();
    }
    BRZ_UNROLL
    for (int i = 0; i < BATCH; i += 8) {
        const int piece = (first % CHUNK_VALUES + i) / 4 + lane / 16;
        brz_u32 words[4];
        BRZ_UNROLL
        for (int j = 0; j < 4; j++) words[j] = brz_pack(DST_TYPE, 2, x + i + 2 * j);
        store_matrices(shared_at(buffer_at(out, first / CHUNK_VALUES)) + swizzled(lane % 16, piece),
                       words);
    }
}

#if !DST_IS_MAPPED || GROUPED
BRZ_FN void store_chunk(const brz_args *args, const warp_output &out, const brz_coord &corner,
                        int chunk) {
    if (!brz_run_is_inside(args, corner, 1)) return;
    __syncwarp();
    const int lane = lane_index();
    const char *buffer = shared + buffer_at(out, chunk) + lane % 8 * 2;
    BRZ_ROLLED
    for (int first_row = 0; first_row < 16; first_row += 8) {
        unsigned short bits[16];
        BRZ_UNROLL
        for (int i = 0; i < 16; i++)
            bits[i] = *(const unsigned short *)(buffer + first_row * 128 +
                                                swizzled(i / 2, i % 2 * 4 + lane / 8));
        BRZ_UNROLL
        for (int i = 0; i < 16; i++) {
            const brz_coord to = brz_moved(corner, first_row + i / 2, i % 2 * 32 + lane);
            if (brz_run_is_inside(args, to, 1))
                ((unsigned short *)args->dst)[brz_offset_dst(args, to)] = bits[i];
        }
    }
}
#endif

#if DST_IS_MAPPED
// A narrowed tile's last chunk must not reach into the next tile.
BRZ_FN void start_store(const brz_args *args, const tile_maps &maps, const brz_coord &at, int chunk,
                        brz_u32 from) {
    const brz_coord corner = chunk_corner(at, chunk);
    const int row = (int)corner.i[BRZ_ROW], batch = (int)brz_offset_dst_batch(args, at);
#if NARROWS
    if ((chunk + 1) % (TILE_N / 64) == 0 && at.i[BRZ_COL] < args->cut_columns)
        return box_store_in_part({maps.dst_parts, TILE_N - 64, row, batch},
                                 QUOTIENT((brz_u32)at.i[BRZ_COL], part), from, args->dst_passes);
#endif
    box_store({maps.dst, (int)corner.i[BRZ_COL], row, batch}, from, args->dst_passes);
}
#endif

BRZ_FN void send_chunk(const brz_args *args, const tile_maps &maps, const warp_output &out,
                       const brz_coord &at, int chunk) {
    const brz_coord corner = chunk_corner(at, chunk);
#if DST_IS_MAPPED
    bool is_whole = true;
#if GROUPED // the copy engine would go on into the next group's rows
    is_whole = corner.i[BRZ_ROW] + 16 <= brz_dim(args, BRZ_ROW);
    if (!is_whole) store_chunk(args, out, corner, chunk);
#endif
    fence_for_copies();
    __syncwarp();
    if (!is_elected()) return;
    if (is_whole)
        start_store(args, maps, at, chunk, shared_at(buffer_at(out, chunk)));
    else
        await_stores<0>(); // write_batch counts on a store for every chunk
#if LOADS_OPERAND
    if (chunk + BUFFERS < CHUNKS) request_operand(args, maps, out, at, chunk + BUFFERS, true);
#endif
#else
    store_chunk(args, out, corner, chunk);
#endif
}
#endif

// Registers cannot be indexed, so a rolled loop selects its batch. Unrolled, this costs nothing.
BRZ_FN void take_batch(const sum *sums, int first, float *x) {
    sum taken[BATCH];
    BRZ_UNROLL
    for (int i = 0; i < ACCUMULATORS; i++)
        if (i < BATCH || i / BATCH * BATCH == first) taken[i % BATCH] = sums[i];
    BRZ_UNROLL
    for (int i = 0; i < BATCH; i++)
        x[i] = STORES_INTEGERS ? __int_as_float(taken[i]) : (float)taken[i];
}

// `at` is the warp's first row, in the tile's first column.
BRZ_FN void finish_rows(const brz_args *args, const tile_maps &maps, warp_output *out,
                        const brz_coord &at, const sum *sums) {
    const int lane = lane_index();
#if ROLLED
    BRZ_ROLLED
#else
    BRZ_UNROLL
#endif
    for (int first = 0; first < ROW_BLOCKS * RESULT_N / 2; first += BATCH) {
        const int block = first / (RESULT_N / 2), within = first % (RESULT_N / 2);
        const int row = block * 64 + lane / 4, col = within * 2 + lane % 4 * 2;
        float x[BATCH], operand[BATCH];
        take_batch(sums, block * TILE_N / 2 + within, x);
#if TWINS
        take_batch(sums, block * TILE_N / 2 + RESULT_N / 2 + within, operand);
        BRZ_EACH_VALUE operand[i] =
            brz_unpack(OPERAND_TYPE, brz_to_bits(OPERAND_TYPE, operand[i]), 0);
#elif LOADS_OPERAND
        read_operand(out, first, operand);
#endif
        brz_epilogue(args, brz_moved(at, row, col), x, out->columns + col, operand);
#if BUFFERS
        write_batch(*out, first, x);
        if ((first + BATCH) % CHUNK_VALUES == 0)
            send_chunk(args, maps, *out, at, first / CHUNK_VALUES);
#endif
    }
}
