// What attention's producers and consumers agree on: the block's tiles, and its shared memory.
#define TILE_M (64 * CONSUMERS)
#define KEY_SLABS ((SIZE + 63) / 64)
#define VALUE_SLABS (VALUE_SIZE / 64)
#define TOKEN_SLAB_BYTES (TILE_N * 128) // 64 columns of a tile of keys or values

// Barriers come first, then each warpgroup's QUERY_STAGES buffers, and from RING_AT the SLOTS.
BRZ_FN brz_u32 slot_full(int slot) { return shared_at(16 * slot); }
BRZ_FN brz_u32 slot_empty(int slot) { return slot_full(slot) + 8; }
BRZ_FN brz_u32 query_full(int buffer) { return slot_full(SLOTS + buffer); }
BRZ_FN brz_u32 query_empty(int buffer) { return slot_empty(SLOTS + buffer); }
// A bit for each eight keys in the slot whose page exists.
BRZ_FN volatile brz_u32 *slot_pages(int slot) { return (brz_u32 *)(shared + 512) + slot; }
BRZ_FN brz_u32 query_address(int buffer) {
    return shared_at(1024) + buffer * KEY_SLABS * SLAB_BYTES;
}
BRZ_FN int slot_offset(int slot) { return RING_AT + slot * SLOT_BYTES; }

template <int length> struct ring {
    int at, lap; // only the lap's parity matters
    __device__ void advance() {
        if (++at == length) at = 0, lap ^= 1;
    }
};

struct tile {
    sequence s;
    range rows, keys; // that exist, and that any of them sees
    int split, first_key, steps;
};

// Key heads are taken a section at a time, so that their keys stay in L2. Within a section, later
// rows come first, since causal ones have more keys.
BRZ_FN tile open_tile(const brz_args *args, brz_u32 number) {
    const brz_u32 down = args->tiles_down, section = args->section, splits = args->splits;
    const brz_u32 before = number / (section * down) * section, inside = number - before * down;
    const brz_u32 width = min(section, (brz_u32)args->shares - before),
                  share = before + inside % width;
    tile t;
    t.s = open_sequence(args, share / splits);
    t.split = share % splits;
    t.rows.first = (down - 1 - inside / width) * TILE_M;
    t.rows.end = lesser(t.rows.first + TILE_M, t.s.queries * (int)args->group);
    t.keys = keys_in_reach(args, t.s, t.rows);
    const brz_u32 first = t.keys.first / TILE_N, steps = (t.keys.end + TILE_N - 1) / TILE_N - first;
    const brz_u32 skipped = steps * t.split / splits;
    t.first_key = (first + skipped) * TILE_N;
    t.steps = steps * (t.split + 1) / splits - skipped;
    return t;
}

// Odd rounds are dealt backwards, which evens out long tiles and short ones.
template <typename Work> BRZ_FN void for_each_tile(const brz_args *args, Work work) {
    BRZ_ROLLED
    for (brz_u32 round = 0;; round++) {
        const brz_u32 place = round & 1 ? brz_groups() - 1 - brz_group() : brz_group();
        const brz_u32 number = round * brz_groups() + place;
        if (number >= (brz_u32)args->tiles) return;
        work(open_tile(args, number));
    }
}
