// The tiles that would fill only part of a wave may be *spread*: their steps are laid end to end,
// and each cluster takes a `share` of them before its whole tiles. A share is shorter than a tile,
// so it has one or two *legs*, in neighbouring tiles.
//
// The leg that ends a tile finishes it. The others hand their sums over through scratch, warp to
// warp. Such a leg is the first thing that its block does, and only blocks of higher numbers wait
// for it, so there is no deadlock even if few are resident.
//
// Scratch arrives holding anything. So a flag is raised by 64 bits that no tensor would have at
// that address, and its reader lowers it: no launch is needed to clear them.

// A block's nth leg or whole tile, which is `first_tile`. Past the last, it has no steps.
BRZ_FN block_work nth_leg(const brz_args *args, block_work work, int nth) {
#if CAN_SPREAD
    const brz_u32 steps = work.steps, spread = args->spread_tiles, share = args->share;
    const brz_u32 begin = work.first_tile * share, end = min(begin + share, spread * steps);
    const brz_u32 last = QUOTIENT(max(end, 1u) - 1, tile_steps);
    const int legs = begin >= end ? 0 : begin < last * steps ? 2 : 1;
    if (nth < legs) {
        const brz_u32 start = (last - nth) * steps;
        work.first_tile = last - nth;
        work.first_step = max(begin, start) - start;
        work.steps = min(end - start, steps) - work.first_step;
        return work;
    }
    work.first_tile += spread;
    nth -= legs;
#endif
    work.first_tile += nth * work.tile_step;
    if (work.first_tile >= work.tiles) work.steps = 0;
    return work;
}

BRZ_FN bool ends_tile(const block_work &work, const block_work &leg) {
    return !CAN_SPREAD || leg.first_step + leg.steps == work.steps;
}

#if CAN_SPREAD
// Scratch has a flag for each warp of each block's team, and then their sums.
BRZ_FN int handover_of(int block, int warp) { return block * 4 * TEAM + warp % (4 * TEAM); }
BRZ_FN brz_u64 *flag_of(const brz_args *args, int handover) {
    return (brz_u64 *)args->flags + handover;
}
BRZ_FN brz_u64 raised(const brz_u64 *flag) { return 0x7fd3a96bffe5c14dull ^ (brz_u64)flag; }
BRZ_FN four_sums *partials_of(const brz_args *args, int handover) {
    return (four_sums *)args->partials + handover * (ACCUMULATORS / 4 * 32) + lane_index();
}

BRZ_FN void hand_over(const brz_args *args, int warp, const sum *sums) {
    const int handover = handover_of(blockIdx.x, warp);
    four_sums *to = partials_of(args, handover);
    BRZ_EACH(ACCUMULATORS, 4)
    asm volatile("st.global.cg.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to + i / 4 * 32), GET(sums[i]),
                 GET(sums[i + 1]), GET(sums[i + 2]), GET(sums[i + 3])
                 : "memory");
    __syncwarp();
    const brz_u64 *flag = flag_of(args, handover);
    if (is_elected())
        asm volatile("st.release.gpu.global.b64 [%0], %1;" ::"l"(flag), "l"(raised(flag))
                     : "memory");
}

// Adds the tile's other legs, the nearest first, so that the result never varies.
BRZ_FN void take_over(const brz_args *args, const block_work &leg, int warp, sum *sums) {
    int block = blockIdx.x;
    BRZ_ROLLED
    for (int missing = leg.first_step; missing > 0; missing -= (int)args->share) {
        block -= (int)args->sharers;
        brz_u64 *flag = flag_of(args, handover_of(block, warp));
        asm volatile("{.reg .pred low; .reg .b64 seen; again: ld.acquire.gpu.global.b64 seen, [%0];"
                     "setp.ne.b64 low, seen, %1; @low bra again;}" ::"l"(flag),
                     "l"(raised(flag))
                     : "memory");
        __syncwarp();
        if (is_elected()) *flag = 0;
        const four_sums *from = partials_of(args, handover_of(block, warp));
        BRZ_EACH(ACCUMULATORS, 4) {
            sum part[4];
            asm volatile("ld.global.cg.v4.b32 {%0, %1, %2, %3}, [%4];"
                         : SET(part[0]), SET(part[1]), SET(part[2]), SET(part[3])
                         : "l"(from + i / 4 * 32));
            BRZ_UNROLL
            for (int j = 0; j < 4; j++) sums[i + j] += part[j];
        }
    }
}
#endif
