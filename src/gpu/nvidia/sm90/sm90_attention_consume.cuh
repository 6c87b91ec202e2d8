// What attention's consumers do in both passes: wait, multiply, and know who meets whom.

// Keeps what depends on `x` from being hoisted out of the loops, where it would take registers.
BRZ_FN int fresh(int x) { return __shfl_sync(~0u, x, lane_index()); }

struct consumer {
    int warpgroup;
    ring<SLOTS> slot;
    ring<OWNED_STAGES> stage;
    int steps; // that it has told the others about
};

BRZ_FN int await_owned(consumer *c) {
    const int buffer = c->warpgroup * OWNED_STAGES + c->stage.at;
    barrier_wait(owned_full(buffer), c->stage.lap);
    fence_for_copies(); // wgmma reads as the copy engine does
    c->stage.advance();
    return buffer;
}

BRZ_FN void release_owned(int buffer) { barrier_arrive(owned_empty(buffer)); }

BRZ_FN int await_slot(consumer *c) {
    const int slot = c->slot.at;
    barrier_wait(slot_full(slot), c->slot.lap);
    c->slot.advance();
    return slot;
}

BRZ_FN void release_slot(int slot) {
    __syncwarp();
    if (lane_index() < RELEASING_LANES) barrier_arrive(slot_empty(slot));
}

// Warpgroups take turns to start their products, so that one's arithmetic runs under another's.
// Where they must agree on a step's strangers between its products, they move together instead.
#define TAKES_TURNS (CONSUMERS > 1 && !(HAS_MASK && BACKWARD && !OWNS_KEYS))
BRZ_FN void take_turn(const consumer &c) {
    if (TAKES_TURNS) named_sync(TURN_BARRIER + c.warpgroup, 256);
}
BRZ_FN void pass_turn(const consumer &c) {
    if (TAKES_TURNS) named_arrive(TURN_BARRIER + (c.warpgroup + 1) % CONSUMERS, 256);
}

// A *stranger*, a partner that nobody meets, may hold NaN, which a weight of zero would not
// silence. All warpgroups write the same zeros, each before it reads them.
template <typename Test>
BRZ_FN void zero_partners(const consumer &c, int slot, int slabs, Test is_stranger) {
    uint4 *pieces = (uint4 *)(shared + slot_offset(slot));
    BRZ_ROLLED
    for (int piece = brz_thread() % 128; piece < TILE_N * 8; piece += 128)
        if (is_stranger(piece / 8))
            BRZ_EACH(slabs, 1) pieces[i * TILE_N * 8 + piece] = make_uint4(0, 0, 0, 0);
    fence_for_copies();
    named_sync(WARPGROUP_BARRIER + c.warpgroup, 128);
}

BRZ_FN void zero_out_of_reach(const consumer &c, range reach, int slot, int slabs, int first) {
    if (first >= reach.first && first + TILE_N <= reach.end) return;
    zero_partners(c, slot, slabs,
                  [&](int i) { return first + i < reach.first || first + i >= reach.end; });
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
    const int own = OWNS_KEYS ? number - t.s.shift : QUOTIENT(number, group) + t.s.shift;
    const int first = own - (int)(OWNS_KEYS ? args->after : args->before);
    const int end = lesser(own + (int)(OWNS_KEYS ? args->before : args->after) + 1,
                           OWNS_KEYS ? t.s.queries : t.s.keys);
    return {first, number < t.owned.end ? greater(end - first, 0) : 0};
}

// Whether any of the warp's rows misses one of a step's partners.
BRZ_FN bool cuts_step(const span *spans, int first) {
    const auto cuts = [&](span s) { return first < s.first || first + TILE_N > s.first + s.count; };
    return __any_sync(~0u, cuts(spans[0]) || cuts(spans[1]));
}

// Sets of a row's columns have a bit for each of the lane's.
#define ALL_COLUMNS (~0u >> (32 - TILE_N / 4))
BRZ_FN int bit_of(int i) { return i / 4 * 2 + i % 2; }
BRZ_FN bool has(const brz_u32 *sets, int i) { return sets[row_of(i)] >> bit_of(i) & 1; }

BRZ_FN brz_u32 columns_before(int end) {
    const int beyond = greater(end - first_column(), 0);
    return __funnelshift_lc(~0u, 0, beyond / 8 * 2 + lesser(beyond % 8, 2));
}
BRZ_FN brz_u32 columns_met(span s, int first) {
    return columns_before(s.first + s.count - first) & ~columns_before(s.first - first);
}

// Starts the dot products of owned tokens with streamed ones, over `size` columns, as one group.
// The owned ones stay in shared memory: where a loop takes an unchanging operand from registers,
// CUDA 13.0's ptxas may give those registers to another operand as well.
template <int size> BRZ_FN void start_products(brz_u32 owned, brz_u32 streamed, float *products) {
    const brz_u64 a = describe_operand(owned), b = describe_operand(streamed);
    wgmma_begin();
    BRZ_EACH(size / 16, 1) {
        const int within = i % 4 * k_advance(false);
        WGMMA(TILE_N, 0, 0, products, a + i / 4 * SLAB_BYTES / 16 + within,
              b + i / 4 * STREAMED_SLAB_BYTES / 16 + within, i);
    }
    wgmma_commit();
}

// Starts adding the streamed tokens' vectors, weighted, to `columns` sums.
#define START_SUMS(columns, weights, streamed, sums, adds)                                         \
    BRZ_EACH(TILE_N / 16, 1)                                                                       \
    WGMMA_HELD(columns, 1, sums, weights + 4 * i,                                                  \
               describe_operand(streamed, STREAMED_SLAB_BYTES) + i * k_advance(true),              \
               (int)(i || adds))

BRZ_FN void pin_word(brz_u32 *word) { asm volatile("" : "+r"(*word)::"memory"); }

// Gives a lane `count` of a row's sums in runs of four columns, 16 apart, so that a store fills
// whole sectors. Two neighbours each have a half of two runs, and trade. `sums` starts at the
// row's first.
BRZ_FN void gather_runs(const float *sums, int count, float *x) {
    const bool takes_second = lane_index() % 2;
    BRZ_EACH(count / 2, 1) {
        const float first = sums[i / 2 * 8 + i % 2], second = sums[i / 2 * 8 + 4 + i % 2];
        const float got = __shfl_xor_sync(~0u, takes_second ? first : second, 1);
        x[i / 2 * RUN + i % 2] = takes_second ? got : first;
        x[i / 2 * RUN + 2 + i % 2] = takes_second ? second : got;
    }
}
BRZ_FN int first_run_column() {
    const int lane = fresh(lane_index());
    return lane % 2 * 8 + (lane & 2) * 2;
}
