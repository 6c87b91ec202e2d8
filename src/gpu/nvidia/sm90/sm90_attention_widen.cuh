// A warpgroup that WIDENS a cache of 8-bit keys and values to the query's type, exactly and in
// place. Scales are left to the consumers. A slab of 128 narrow columns lands where the last of the
// wide slabs that it becomes will be, so a row's eight lanes overwrite only what they have read.

BRZ_FN void widen_word(int type, brz_u32 word, brz_u32 *pairs) {
    BRZ_EACH(2, 1) {
        float x[2];
        if (type == BRZ_S8 || type == BRZ_U8) {
            // Under 2^23's exponent, the bits are a whole number.
            const brz_u32 bytes = type == BRZ_S8 ? word ^ 0x80808080u : word;
            const float bias = type == BRZ_S8 ? 8388736.0f : 8388608.0f;
            x[0] = brz_as_float(__byte_perm(bytes, 0x4b000000u, 0x7440 + 2 * i)) - bias;
            x[1] = brz_as_float(__byte_perm(bytes, 0x4b000000u, 0x7441 + 2 * i)) - bias;
            pairs[i] = brz_pack(A_TYPE, 2, x);
        } else {
            const brz_u32 halves = type == BRZ_F8_E4M3 ? brz_e4m3x2_to_f16x2(word >> 16 * i)
                                                       : __byte_perm(word, 0, i ? 0x3424 : 0x1404);
            x[0] = brz_unpack(BRZ_F16, halves, 0), x[1] = brz_unpack(BRZ_F16, halves, 1);
            pairs[i] = A_TYPE == BRZ_F16 ? halves : brz_pack(A_TYPE, 2, x);
        }
    }
}

// A lane has 16 narrow columns in every 16th row. Those of the second wide slab store their halves
// in the other order, so that no two lanes meet in a bank.
BRZ_FN void widen_slab(int type, uint4 *first, const uint4 *landed, bool has_second) {
    enum { BATCH_ROWS = CONSUMERS > 1 ? 32 : 64 };
    const int piece = lane_index() % 8, top = brz_thread() % 128 / 8, second = piece / 4;
    BRZ_ROLLED
    for (int row = top; row < TILE_N; row += BATCH_ROWS) {
        uint4 narrow[BATCH_ROWS / 16];
        BRZ_EACH(BATCH_ROWS / 16, 1) narrow[i] = landed[(row + 16 * i) * 8 + (piece ^ top % 8)];
        __syncwarp();
        if (has_second || !second) BRZ_EACH(BATCH_ROWS / 8, 1) {
                const int half = i % 2 ^ second;
                brz_u32 wide[4];
                widen_word(type, half ? narrow[i / 2].z : narrow[i / 2].x, wide);
                widen_word(type, half ? narrow[i / 2].w : narrow[i / 2].y, wide + 2);
                first[(second * TILE_N + row + i / 2 * 16) * 8 + (piece % 4 * 2 + half ^ top % 8)] =
                    make_uint4(wide[0], wide[1], wide[2], wide[3]);
            }
        __syncwarp();
    }
}

BRZ_FN void widen_slot(int type, int slabs, ring<SLOTS> *slot) {
    uint4 *pieces = (uint4 *)(shared + slot_offset(slot->at));
    barrier_wait(slot_landed(slot->at), slot->lap);
    BRZ_EACH(boxes_of(slabs), 1)
    widen_slab(type, pieces + 2 * i * TILE_N * 8, pieces + landing_slab(i, slabs) * TILE_N * 8,
               2 * i + 1 < slabs);
    fence_for_copies();
    barrier_arrive(slot_full(slot->at));
    slot->advance();
}

BRZ_FN void widen() {
    ring<SLOTS> slot = {};
    for_each_tile([&](brz_u32 round) {
        const int steps = tile_note(round).steps;
        release_note(round);
        BRZ_ROLLED
        for (int step = 0; step < steps; step++) {
            widen_slot(KEY_TYPE, KEY_SLABS, &slot);
            widen_slot(VALUE_TYPE, VALUE_SLABS, &slot);
        }
    });
}
