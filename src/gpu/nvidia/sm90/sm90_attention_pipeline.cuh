// What attention's producers and consumers agree on: the block's tiles, and its shared memory.
//
// A block *owns* 64 tokens for each warpgroup: rows of queries or, if OWNS_KEYS, keys. Their
// *partners* stream past, TILE_N at a time. All lie in slabs of 64 columns.
#define THREADS (128 * CONSUMERS + 128)
#define TILE_M (64 * CONSUMERS)
#define KEY_SLABS ((SIZE + 63) / 64)
#define VALUE_SLABS (VALUE_SIZE / 64)
#define OWNED_SLABS (KEY_SLABS + BACKWARD * VALUE_SLABS)
#define STREAMED_SLAB_BYTES (TILE_N * 128)

enum { TURN_BARRIER = 1, WARPGROUP_BARRIER = 3 }; // two of each

// Barriers come first, then each warpgroup's OWNED_STAGES buffers, and from RING_AT the SLOTS.
BRZ_FN brz_u32 slot_full(int slot) { return shared_at(16 * slot); }
BRZ_FN brz_u32 slot_empty(int slot) { return slot_full(slot) + 8; }
BRZ_FN brz_u32 owned_full(int buffer) { return slot_full(SLOTS + buffer); }
BRZ_FN brz_u32 owned_empty(int buffer) { return slot_empty(SLOTS + buffer); }
BRZ_FN brz_u32 owned_address(int buffer) {
    return shared_at(1024) + buffer * OWNED_SLABS * SLAB_BYTES;
}
BRZ_FN int slot_offset(int slot) { return RING_AT + slot * SLOT_BYTES; }
// A bit for each eight keys in the slot whose page exists.
BRZ_FN volatile brz_u32 *slot_pages(int slot) { return (brz_u32 *)(shared + 512) + slot; }

template <int length> struct ring {
    int at, lap; // only the lap's parity matters
    __device__ void advance() {
        if (++at == length) at = 0, lap ^= 1;
    }
};

struct tile {
    sequence s;
    range owned,
        partners; // that exist, and that any of them meets; as partners, queries are one head's
    int split, first, steps;
};

// Key heads are taken a section at a time, so that their partners stay in L2. Within a section, the
// tiles that have the most causal partners come first.
BRZ_FN tile open_tile(const brz_args *args, brz_u32 number) {
    const brz_u32 down = args->tiles_down, section = args->section, splits = args->splits;
    const brz_u32 before = number / (section * down) * section, inside = number - before * down;
    const brz_u32 width = min(section, (brz_u32)args->shares - before),
                  share = before + inside % width;
    const int group = (int)args->group;
    tile t;
    t.s = open_sequence(args, share / splits);
    t.split = share % splits;
    t.owned.first = (OWNS_KEYS ? inside / width : down - 1 - inside / width) * TILE_M;
    t.owned.end = lesser(t.owned.first + TILE_M, OWNS_KEYS ? t.s.keys : t.s.queries * group);
    t.partners = OWNS_KEYS ? rows_in_reach(args, t.s, t.owned) : keys_in_reach(args, t.s, t.owned);
    if (OWNS_KEYS) t.partners = {t.partners.first / group, t.partners.end / group};

    const brz_u32 first = t.partners.first / TILE_N,
                  steps = (t.partners.end + TILE_N - 1) / TILE_N - first;
    const brz_u32 skipped = steps * t.split / splits;
    t.first = (first + skipped) * TILE_N;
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

BRZ_FN token owned_token(const brz_args *args, sequence s, int number, int end) {
    return OWNS_KEYS ? key_token(args, s, number, {0, end}) : query_token(args, s, number, end);
}

// ---- A consumer's side --------------------------------------------------------------------------

struct consumer {
    int warpgroup;
    ring<SLOTS> slot;
    ring<OWNED_STAGES> stage;
};

BRZ_FN int await_owned(consumer *c) {
    const int buffer = c->warpgroup * OWNED_STAGES + c->stage.at;
    barrier_wait(owned_full(buffer), c->stage.lap);
    c->stage.advance();
    return buffer;
}

BRZ_FN int await_slot(consumer *c) {
    const int slot = c->slot.at;
    barrier_wait(slot_full(slot), c->slot.lap);
    c->slot.advance();
    return slot;
}

BRZ_FN void release(brz_u32 barrier) {
    __syncwarp();
    if (lane_index() == 0) barrier_arrive(barrier);
}

// A partner that nobody meets may hold NaN, which a weight of zero would not silence. Both
// warpgroups write the same zeros, each before it reads them.
BRZ_FN void zero_strangers(const consumer &c, const tile &t, int slot, int slabs, int first) {
    if (first >= t.partners.first && first + TILE_N <= t.partners.end) return;
    uint4 *pieces = (uint4 *)(shared + slot_offset(slot));
    BRZ_ROLLED
    for (int piece = brz_thread() % 128; piece < TILE_N * 8; piece += 128) {
        const int partner = first + piece / 8;
        if (partner < t.partners.first || partner >= t.partners.end)
            BRZ_EACH(slabs, 1) pieces[i * TILE_N * 8 + piece] = make_uint4(0, 0, 0, 0);
    }
    fence_for_copies();
    named_sync(WARPGROUP_BARRIER + c.warpgroup, 128);
}

// A lane holds two rows, which it shares with three neighbours. Of its TILE_N / 2 products, and of
// its sums, value i is of row_of(i) and column_of(i).
#define SCORES (TILE_N / 2)
BRZ_FN int row_of(int i) { return i / 2 % 2; }
BRZ_FN int column_of(int i) { return i / 4 * 8 + i % 2; } // from the lane's first
BRZ_FN int first_column() { return lane_index() % 4 * 2; }

// The partners that one owned token meets.
struct span {
    int first, count;
};

BRZ_FN span span_of(const brz_args *args, const tile &t, int number) {
    const int own = OWNS_KEYS ? number - t.s.shift : number / (int)args->group + t.s.shift;
    const int first = own - (int)(OWNS_KEYS ? args->after : args->before);
    const int end = lesser(own + (int)(OWNS_KEYS ? args->before : args->after) + 1,
                           OWNS_KEYS ? t.s.queries : t.s.keys);
    return {first, number < t.owned.end ? greater(end - first, 0) : 0};
}

BRZ_FN bool cuts_step(span s, int first) {
    return first < s.first || first + TILE_N > s.first + s.count;
}
BRZ_FN bool meets(span s, int first, int i) {
    return (brz_u32)(first + first_column() - s.first + column_of(i)) < (brz_u32)s.count;
}

// Starts the dot products of owned tokens with streamed ones, over `size` columns.
template <int size> BRZ_FN void start_products(brz_u32 owned, brz_u32 streamed, float *products) {
    const brz_u64 a = describe_operand(owned), b = describe_operand(streamed);
    BRZ_EACH(size / 16, 1) {
        const int within = i % 4 * k_advance(false);
        WGMMA(TILE_N, 0, 0, products, a + i / 4 * SLAB_BYTES / 16 + within,
              b + i / 4 * STREAMED_SLAB_BYTES / 16 + within, i);
    }
}

// Starts adding the streamed tokens' vectors, weighted, to `columns` sums.
#define START_SUMS(columns, weights, streamed, sums)                                               \
    BRZ_EACH(TILE_N / 16, 1)                                                                       \
    WGMMA_HELD(columns, 1, sums, weights + 4 * i,                                                  \
               describe_operand(streamed, STREAMED_SLAB_BYTES) + i * k_advance(true), 1)

BRZ_FN void round_weights(const float *scores, brz_u32 *weights) {
    BRZ_EACH(SCORES / 2, 1) {
        weights[i] = brz_pack(A_TYPE, 2, scores + 2 * i);
        asm volatile("" : "+r"(weights[i])::"memory");
    }
}
