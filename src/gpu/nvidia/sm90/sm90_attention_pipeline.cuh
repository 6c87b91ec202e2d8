// What attention's producers and consumers agree on: the block's tiles, and its shared memory.
//
// A block *owns* 64 tokens for each warpgroup: rows of queries or, if OWNS_KEYS, keys. Their
// *partners* stream past, TILE_N at a time. All lie in slabs of 64 columns.
#define THREADS (128 * (CONSUMERS + 1 + WIDENS))
#define TILE_M (64 * CONSUMERS)
#define KEY_SLABS ((SIZE + 63) / 64)
#define VALUE_SLABS (VALUE_SIZE / 64)
#define STREAMED_SLAB_BYTES (TILE_N * 128)
// Where lanes read a slot's statistics themselves, each says when it is done.
#define RELEASING_LANES (OWNS_KEYS ? 32 : 1)

enum { TEAM_BARRIER = 1, TURN_BARRIER = 2, WARPGROUP_BARRIER = 5 }; // the last two, per warpgroup

// Barriers and a few words come first, then each warpgroup's OWNED_STAGES buffers, and from RING_AT
// the SLOTS.
enum { NOTES = 4, WANTED_AT = 352, LANDED_AT = 360, PAGES_AT = 464, NOTES_AT = 512, SEEN_AT = 768 };
BRZ_FN brz_u32 slot_full(int slot) { return shared_at(16 * slot); }
BRZ_FN brz_u32 slot_empty(int slot) { return slot_full(slot) + 8; }
BRZ_FN brz_u32 slot_landed(int slot) {
    return WIDENS ? shared_at(LANDED_AT + 8 * slot) : slot_full(slot);
}
BRZ_FN brz_u32 note_full(brz_u32 round) { return slot_full(SLOTS + round % NOTES); }
BRZ_FN brz_u32 note_empty(brz_u32 round) { return note_full(round) + 8; }
BRZ_FN brz_u32 owned_full(int buffer) { return slot_full(SLOTS + NOTES + buffer); }
BRZ_FN brz_u32 owned_empty(int buffer) { return owned_full(buffer) + 8; }
BRZ_FN brz_u32 owned_address(int buffer) {
    return shared_at(1024) + buffer * OWNED_SLABS * SLAB_BYTES;
}
BRZ_FN int slot_offset(int slot) { return RING_AT + slot * SLOT_BYTES; }
// Two bits for each eight keys in the slot whose page exists, and so a set of any lane's columns.
BRZ_FN volatile brz_u32 *slot_pages(int slot) { return (brz_u32 *)(shared + PAGES_AT) + slot; }

template <int length> struct ring {
    int at, lap; // only the lap's parity matters
    __device__ void advance() {
        if (++at == length) at = 0, lap ^= 1;
    }
};

struct tile {
    sequence s;
    range owned;    // that exist
    range partners; // that any of them meets; as partners, queries are one head's
    int split, first, steps;
};

// One warp chooses the block's tiles, and leaves the others a note of each. The last has no steps.
BRZ_FN tile &tile_note(brz_u32 round) { return ((tile *)(shared + NOTES_AT))[round % NOTES]; }

template <typename Work> BRZ_FN void for_each_tile(Work work) {
    BRZ_ROLLED
    for (brz_u32 round = 0;; round++) {
        barrier_wait(note_full(round), round / NOTES % 2);
        if (!tile_note(round).steps) return;
        work(round);
    }
}

BRZ_FN void release_note(brz_u32 round) { barrier_arrive(note_empty(round)); }

// Keys meet the queries of each head of their group in turn.
BRZ_FN int members(const brz_args *args) { return OWNS_KEYS ? (int)args->group : 1; }

template <typename Work> BRZ_FN void for_each_step(const brz_args *args, const tile &t, Work work) {
    const int start = t.first, end = start + t.steps * TILE_N;
    BRZ_ROLLED
    for (int member = 0, first = start; member < members(args);) {
        work(member, first);
        first += TILE_N;
        if (first == end) first = start, member++;
    }
}

BRZ_FN token owned_token(const brz_args *args, sequence s, int number, int end) {
    const int group = (int)args->group, index = OWNS_KEYS ? number : QUOTIENT(number, group);
    const int head = OWNS_KEYS ? s.key_head : s.key_head * group + (number - index * group);
    return token_if(number < end, s.index, head, index, index);
}
