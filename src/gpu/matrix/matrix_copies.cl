// How a work-group fills panels, and how a warp's sums leave its registers.
//
// Each thread copies one chunk of every few lines. A copy is begun, and completed before the
// barrier that publishes it. In between it is the hardware's, or else held in registers.
#define SHARE(lines, chunks) (((lines) * (chunks) + THREADS - 1) / THREADS)

// Where a chunk comes from. What it lacks of 16 bytes is not read, and becomes zeros. Unless RAGGED
// it has all of them or none.
typedef struct {
    BRZ_GLOBAL const char *from;
    int bytes;
} piece;

BRZ_FN int share_of(panel p) { return SHARE(p.lines, p.chunks); }
BRZ_FN int own_chunk(panel p) { return (brz_u32)brz_thread() % p.chunks; }
BRZ_FN int line_step(panel p) { return THREADS / p.chunks; }
BRZ_FN int own_line(panel p, int i) { return (brz_u32)brz_thread() / p.chunks + i * line_step(p); }
BRZ_FN bool has_own_line(panel p) { return line_step(p) <= p.lines || own_line(p, 0) < p.lines; }

// Of the thread's `i`th chunk, likewise as one of a few pointers and a constant.
BRZ_FN int alike_lines(panel p, int i) { return i * line_step(p) / 8 * 8; }

BRZ_FN BRZ_SHARED char *own_first_place(panel p, int i) {
    return p.at + place(p, own_line(p, 0) + i * line_step(p) % 8, own_chunk(p));
}

BRZ_FN BRZ_SHARED uint4 *own_place(panel p, int i) {
    return (BRZ_SHARED uint4 *)(own_first_place(p, i) + alike_lines(p, i) * line_pitch(p));
}

BRZ_FN uint4 fetch(piece from) {
    uint4 chunk = {0, 0, 0, 0};
    if (from.bytes == 16) {
        chunk = *(BRZ_GLOBAL const uint4 *)from.from;
    } else if (RAGGED) {
        BRZ_ROLLED
        for (int i = from.bytes - 1; i >= 0; i--) {
            chunk.w = chunk.w << 8 | chunk.z >> 24, chunk.z = chunk.z << 8 | chunk.y >> 24;
            chunk.y = chunk.y << 8 | chunk.x >> 24;
            chunk.x = chunk.x << 8 | ((BRZ_GLOBAL const unsigned char *)from.from)[i];
        }
    }
    return chunk;
}

// Of the thread's `i`th chunk.
BRZ_FN void begin_copy(panel p, int i, piece from, uint4 *held) {
    if (!has_own_line(p)) return;
#if COPIES_ASYNCHRONOUSLY
    copy_chunk(own_first_place(p, i), alike_lines(p, i) * line_pitch(p), from.from, from.bytes);
#else
    held[i] = fetch(from);
#endif
}

BRZ_FN void complete_copies(panel p, const uint4 *held) {
    if (!COPIES_ASYNCHRONOUSLY && has_own_line(p))
        BRZ_EACH(share_of(p), 1) * own_place(p, i) = held[i];
}

#if !COPIES_ASYNCHRONOUSLY
#define end_copies()
#define await_copies(pending)
#endif

// Where a lane's `i`th sum lies in its block.
BRZ_FN int held_row(int i) { return i / RUN % LANE_ROWS; }
BRZ_FN int row_of(int i) { return lane_row() + held_row(i) * 8; }
BRZ_FN int column_of(int i) { return lane_column() + i / (RUN * LANE_ROWS) * 8 + i % RUN; }

// A warp's slab holds some blocks side by side, so that the chain can take them in runs that suit
// memory rather than the unit, and in a loop that is compiled once.
#define SLAB_PITCH(blocks) ((blocks)*16 + 8)

BRZ_FN BRZ_SHARED float *own_slab(BRZ_SHARED char *shared, int blocks) {
    return (BRZ_SHARED float *)shared + warp() * BLOCK_M * SLAB_PITCH(blocks);
}

// Where a column lies in its row. Every other 32 trade their fours, so that lanes which each read
// half a run of 8 meet in no bank.
BRZ_FN int in_slab(int column) { return column ^ (column >> 3 & 4); }

BRZ_FN float bits_of_sum(sum x) { return INPUT_BYTES == 1 ? brz_as_float((brz_u32)x) : (float)x; }

// Lays out the `pass`th group of so many `blocks`. Choosing among the groups, rather than indexing
// them, keeps the sums in registers. No warp may still be using the panels.
BRZ_FN void fill_slab(BRZ_SHARED float *slab, int blocks, int passes, int pass, const sum *sums) {
    sync_lanes();
    BRZ_UNROLL
    for (int group = 0; group < passes; group++) {
        if (group != pass) continue;
        BRZ_EACH(blocks * BLOCK_SUMS, 2) {
            const sum *x = sums + group * blocks * BLOCK_SUMS + i;
            const float2 pair = {bits_of_sum(x[0]), bits_of_sum(x[1])};
            const int left = i / BLOCK_SUMS * 16, traded = in_slab(left) - left;
            const int column = left + (column_of(i % BLOCK_SUMS) ^ traded);
            *(BRZ_SHARED float2 *)(slab + row_of(i % BLOCK_SUMS) * SLAB_PITCH(blocks) + column) =
                pair;
        }
    }
    sync_lanes();
}

BRZ_FN void read_slab(const BRZ_SHARED float *row, int column, int count, float *x) {
    BRZ_EACH(count, 4) {
        const float4 run = *(const BRZ_SHARED float4 *)(row + in_slab(column + i));
        x[i] = run.x, x[i + 1] = run.y, x[i + 2] = run.z, x[i + 3] = run.w;
    }
}
