// Mask tensors and dropout. With either, TILE_N is 64, so that a set of columns has 16 bits.

// A lane's elements of the mask, as they were read: converting them at once would wait for them.
struct mask_step {
    brz_u32 words[SCORES / MASK_WIDTH];
};

BRZ_FN float mask_value(const mask_step &mask, int i) {
    return brz_unpack(MASK_TYPE, mask.words[i / MASK_WIDTH], i % MASK_WIDTH);
}

#define TO_BASE_2 1.44269504f
#define ADDS_MASK (HAS_MASK && !MASK_IS_BOOLEAN)

// A score is capped(product) times the product_unit, plus the mask.
BRZ_FN float capped(const brz_args *args, float product) {
    return HAS_CAP ? brz_op_tanh(product * args->scale * args->inverse_cap, 0.0f, 0.0f) : product;
}
BRZ_FN float product_unit(const brz_args *args) { return HAS_CAP ? args->soft_cap : args->scale; }

// `row` is the lane's first in the tile. If it OWNS_KEYS, the partners are of the group's `member`.
BRZ_FN void read_mask_step(const brz_args *args, const tile &t, int row, int member, int first,
                           mask_step *mask) {
#if HAS_MASK
    const int bytes = MASK_WIDTH * brz_bytes(MASK_TYPE), start = first + first_column();
    const int left = t.partners.end - start, head = t.s.key_head * (int)args->group + member;
    const brz_i64 stride =
        brz_byte_offset(MASK_TYPE, brz_offset_mask(args, point(0, 0, OWNS_KEYS, !OWNS_KEYS)));
    const char *rows[2];
    BRZ_EACH(2, 1) {
        const token own = owned_token(args, t.s, t.owned.first + row + 8 * i, t.owned.end);
        const brz_coord at = OWNS_KEYS ? point(t.s.index, head, 0, own.index) : point_of(own, 0);
        rows[i] =
            args->mask + brz_byte_offset(MASK_TYPE, brz_offset_mask(args, at)) + start * stride;
    }
    BRZ_EACH(SCORES, MASK_WIDTH) {
        const char *from = rows[row_of(i)] + column_of(i) * stride;
        mask->words[i / MASK_WIDTH] = column_of(i) >= left ? 0
                                      : bytes == 4         ? __ldg((const brz_u32 *)from)
                                      : bytes == 2         ? __ldg((const unsigned short *)from)
                                                           : __ldg((const unsigned char *)from);
    }
#endif
}

// The columns that spans, pages and the mask all allow.
BRZ_FN void find_seen(const span *spans, int first, brz_u32 pages, const mask_step &mask,
                      brz_u32 *seen) {
    BRZ_EACH(2, 1) seen[i] = columns_met(spans[i], first) & (PAGED ? pages : ALL_COLUMNS);
    if (HAS_MASK) BRZ_EACH(SCORES, 1) {
            const bool hides = MASK_IS_BOOLEAN
                                   ? !(mask.words[i / MASK_WIDTH] & 0xff << i % MASK_WIDTH * 8)
                                   : mask_value(mask, i) == HIDDEN;
            if (hides) seen[row_of(i)] &= ~(1u << bit_of(i));
        }
}

// Under a mask, the strangers are known only once every warp has told which keys it sees. A warp
// runs at most two steps ahead of another.
BRZ_FN brz_u32 *seen_words(int step) { return (brz_u32 *)(shared + SEEN_AT) + (step & 3) * 16; }

BRZ_FN void tell_seen(consumer *c, const brz_u32 *seen) {
    brz_u32 word = (seen[0] | seen[1]) << lane_index() % 2 * 16;
    const bool is_high = lane_index() & 2;
    const brz_u32 low = __reduce_or_sync(~0u, is_high ? 0 : word);
    const brz_u32 high = __reduce_or_sync(~0u, is_high ? word : 0);
    if (lane_index() == 0) ((uint2 *)seen_words(c->steps))[brz_thread() / 32] = {low, high};
    c->steps++;
}

// Of the step that was told about `age` steps before the latest. The caller has the turn.
BRZ_FN void zero_unseen(const consumer &c, int age, int slot, int slabs) {
    if (!TAKES_TURNS) named_sync(TEAM_BARRIER, 128 * CONSUMERS);
    const brz_u32 word =
        lane_index() < 8 * CONSUMERS ? seen_words(c.steps - 1 - age)[lane_index()] : 0;
    const brz_u32 low = __reduce_or_sync(~0u, lane_index() % 2 ? 0 : word);
    const brz_u32 high = __reduce_or_sync(~0u, lane_index() % 2 ? word : 0);
    if ((low & high) == ~0u) return;
    zero_partners(c, slot, slabs, [&](int i) {
        return !((i & 4 ? high : low) >> ((i & 2) * 8 + i / 8 * 2 + i % 2) & 1);
    });
}

#if HAS_DROPOUT
BRZ_FN brz_lottery read_lottery(const brz_args *args) {
    const brz_coord at = point(0, 0, 0, 0);
    const float words[4] = {read_seed0(args, at), read_seed1(args, at), read_seed2(args, at),
                            read_seed3(args, at)};
    return brz_lottery_of(read_dropout(args, at), words);
}

// A draw serves four neighbouring keys, which lie in two lanes or, if OWNS_KEYS, in four. Those
// lanes share the draws out, eight each, and then trade the bits.
BRZ_FN void find_kept(const brz_args *args, const tile &t, int row, int member, int first,
                      brz_u32 *kept) {
    const brz_lottery lottery = read_lottery(args);
    const int lane = lane_index(), place = OWNS_KEYS ? lane / 4 % 4 : lane % 2;
    const int own = t.owned.first + row + 8 * (OWNS_KEYS ? place / 2 : place);
    const token query = OWNS_KEYS ? token{t.s.index, t.s.key_head * (int)args->group + member,
                                          first + first_column() + place % 2 * 32}
                                  : owned_token(args, t.s, own, t.owned.end);
    const brz_u64 start = (brz_u64)query_number(args, query) * args->dropout_pitch +
                          (OWNS_KEYS ? own - place : first + (lane & 2) * 2);
    brz_u32 bits = 0;
    _Pragma("unroll 2") for (int draw = 0; draw < 8; draw++) {
        const brz_u64 further =
            OWNS_KEYS ? (brz_u64)(draw / 2 * 8 + draw % 2) * args->dropout_pitch : 8 * draw;
        float x[4] = {}, keeps[4];
        brz_drop(lottery, HAS_LEGACY_SEED, start + further, 4, x, keeps);
        BRZ_EACH(4, 1)
        bits |= (brz_u32)(keeps[i] != 0.0f)
                << (OWNS_KEYS ? 8 * i + draw : i / 2 * 16 + i % 2 + 2 * draw);
    }
    BRZ_EACH(2, 1) {
        const auto from = [&](int other) { return __shfl_sync(~0u, bits, other); };
        kept[i] = OWNS_KEYS ? (from(lane & ~12 | 8 * i) >> 8 * place & 0xff) |
                                  from(lane & ~12 | 8 * i + 4) >> 8 * place << 8
                            : from(lane & ~1 | i) >> 16 * place;
    }
}

BRZ_FN float dropout_factor(const brz_args *args) { return read_lottery(args).factor; }
#else
BRZ_FN void find_kept(const brz_args *, const tile &, int, int, int, brz_u32 *kept) {
    kept[0] = kept[1] = ~0u;
}
BRZ_FN float dropout_factor(const brz_args *) { return 1.0f; }
#endif
