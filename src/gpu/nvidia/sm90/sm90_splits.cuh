// Adds up a tile whose K is split over a cluster. Each warp's rows are finished by one block, to
// which the others send their sums: straight from registers into an inbox after its ring, with a
// barrier that counts the bytes. That needs no fence, and a sender may end at once.
#if CAN_SPLIT
#define PART_BYTES (32 * ACCUMULATORS * 4)

BRZ_FN brz_u32 inbox_barrier(const brz_args *args, int warp) {
    return stage_address(args, args->stages) + 8 * warp;
}

// A lane's first four sums in the nth part that arrives for a warp.
BRZ_FN brz_u32 inbox_part(const brz_args *args, int warp, int nth) {
    const int part = warp / splits_of(args) * (splits_of(args) - 1) + nth;
    return inbox_barrier(args, 0) + 128 + part * PART_BYTES + 16 * lane_index();
}

BRZ_FN void send_part(const brz_args *args, const block_work &work, int warp, const sum *sums) {
    const int owner = warp % splits_of(args), nth = work.split_rank - (work.split_rank > owner);
    const brz_u32 to = in_block(inbox_part(args, warp, nth), owner);
    const brz_u32 barrier = in_block(inbox_barrier(args, warp), owner);
    BRZ_EACH(ACCUMULATORS, 4)
    asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32"
                 " [%0], {%2, %3, %4, %5}, [%1];" ::"r"(to + 128 * i),
                 "r"(barrier), GET(sums[i]), GET(sums[i + 1]), GET(sums[i + 2]), GET(sums[i + 3])
                 : "memory");
}

// In a fixed order, so that the result never varies.
BRZ_FN void add_parts(const brz_args *args, int warp, sum *sums) {
    const int parts = splits_of(args) - 1;
    if (is_elected()) barrier_expect(inbox_barrier(args, warp), parts * PART_BYTES);
    barrier_wait(inbox_barrier(args, warp), 0);
    BRZ_ROLLED
    for (int nth = 0; nth < parts; nth++) {
        const four_sums *from =
            (four_sums *)(shared + (inbox_part(args, warp, nth) - shared_at(0)));
        BRZ_EACH(ACCUMULATORS, 4) {
            const four_sums part = from[i / 4 * 32];
            BRZ_UNROLL
            for (int j = 0; j < 4; j++) sums[i + j] += part.at[j];
        }
    }
}
#endif
