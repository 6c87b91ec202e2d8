// A persistent, warp-specialised contraction for Hopper.
//
// One producer warp streams TILE_M x TILE_K of A and TILE_N x TILE_K of B into a ring of stages,
// each with a `full` and an `empty` barrier. CONSUMERS warpgroups multiply from it. Two of them
// either share each tile (COOPERATIVE) or take tiles in turn, handing the tensor cores over through
// a named barrier, so that each one's epilogue runs under the other's main loop.
//
// Tiles may be narrowed to fill a wave (sm90_pipeline.cuh), and those of a last, partial wave may
// be spread over all blocks (sm90_spread.cuh). A cluster's blocks either share the loads of one
// operand (sm90_boxes.cuh) or split K (sm90_splits.cuh).
//
// If SLICED, the first batch axis counts equal slices of K, and the last of them ends in zeros.
//
// The kernel may start before the previous one in its stream has ended, and waits for it before it
// touches global memory.
#define THREADS (CONSUMERS == 1 ? 160 : 384) // registers can be traded only by whole warpgroups

enum { TURN_BARRIER = 1, WARPGROUP_BARRIER = 3 }; // two of each

BRZ_FN int step_bytes(const brz_args *args, const brz_coord &at) {
    int rows = (int)(brz_dim(args, BRZ_ROW) - at.i[BRZ_ROW]);
    int cols = (int)(brz_dim(args, BRZ_COL) - at.i[BRZ_COL]);
    if (A_IS_PATCHES && rows > 0) rows = TILE_M;
#if GROUPED
    if (rows > 0) rows = (int)args->a_rows;
#endif
    if (TWINS && cols > 0) cols = TILE_N;
    return bytes_for(rows, TILE_M, A_TRANSPOSED) + bytes_for(cols, TILE_N, B_TRANSPOSED);
}

// One lane issues the loads, but all run the loops, which lets the compiler keep their state in
// uniform registers.
BRZ_FN void stream(const brz_args *args, const tile_maps &maps, const block_work &leg,
                   const brz_coord &at, route own, loader from, ring_position *ring,
                   bool *has_turn) {
    const bool shares_a = args->abreast, shares_b = args->sharers > 1 && !shares_a;
    const int bytes = step_bytes(args, at);
    BRZ_ROLLED
    for (int step = 0; step < leg.steps; step++, advance(args, ring), next_step(args, &from)) {
        *has_turn = !*has_turn;
        barrier_wait(empty_barrier(ring->stage), ring->lap ^ 1);
        if (is_elected()) {
            barrier_expect(full_barrier(ring->stage), bytes);
            load_step(args, maps, at, from, ring->stage, shares_a ? NOT_AT_ALL : own,
                      shares_b ? NOT_AT_ALL : own);
        }
        if (args->sharers > 1 && is_elected() && *has_turn)
            load_step(args, maps, at, from, ring->stage, shares_a ? FOR_BOTH : NOT_AT_ALL,
                      shares_b ? FOR_BOTH : NOT_AT_ALL);
    }
}

BRZ_FN void produce(const brz_args *all, const tile_maps &maps, const block_work &work) {
    ring_position ring = {0, 0};
    bool has_turn = work.pair_rank;
    for (int nth = 0;; nth++) {
        const block_work leg = nth_leg(all, work, nth);
        if (!leg.steps) break;
        brz_args of_tile = *all, *args = &of_tile;
        const brz_coord at = enter_tile(args, work, leg.first_tile);
        const loader from =
            start_loading(args, at, SLICED ? (int)at.i[0] * leg.steps : leg.first_step);
        if (!nth) await_previous_kernel();
        // A small tile waits for each branch in that loop, so it may take a copy with fewer.
        const auto hurry = [&](int sharers, bool abreast) {
            args->sharers = sharers, args->abreast = abreast, args->a_once = args->b_once = 0;
            stream(args, maps, leg, at, FOR_ITSELF, from, &ring, &has_turn);
        };
        const bool pads_pair = !brz_run_is_inside(args, at, 1);
        if (CONSUMERS > 1 || !args->hurries || pads_pair)
            stream(args, maps, leg, at, pads_pair ? NOT_AT_ALL : FOR_ITSELF, from, &ring,
                   &has_turn);
        else if (args->sharers <= 1)
            hurry(1, false);
        else if (args->abreast)
            hurry(2, true);
        else
            hurry(2, false);
    }
    // The other block of a pair signals our barriers, so ours must not end before it has.
    for (int i = 0; all->sharers > 1 && i < (int)all->stages; i++, advance(all, &ring))
        barrier_wait(empty_barrier(ring.stage), ring.lap ^ 1);
}

BRZ_FN void consume(const brz_args *all, const tile_maps &maps, const block_work &work, int warp) {
    const int warpgroup = warp / 4, turn = TURNS > 1 ? warpgroup : 0;
    const int first_row = TEAM > 1 ? warpgroup * ROW_BLOCKS * 64 : 0;
    warp_output out = find_output(warp);
    ring_position ring = {0, 0};
    if (turn) skip(all, &ring, nth_leg(all, work, 0).steps);
    await_previous_kernel();

    for (int nth = turn;; nth += TURNS) {
        const block_work leg = nth_leg(all, work, nth);
        if (!leg.steps) break;
        brz_args of_tile = *all, *args = &of_tile;
        const brz_coord at =
            brz_moved(enter_tile(args, work, leg.first_tile), first_row + warp % 4 * 16, 0);
        if (GROUPED && COOPERATIVE && at.i[BRZ_ROW] - warp % 4 * 16 >= brz_dim(args, BRZ_ROW)) {
            pass_over(args, work, &ring);
            continue;
        }
        const bool has_results = brz_run_is_inside(args, at, 1);
        const bool finishes =
            has_results && ends_tile(work, leg) && warp % splits_of(args) == work.split_rank;
        held_columns columns;
        read_columns(args, at, &columns);

        sum sums[ACCUMULATORS];
        const int others_steps = TURNS > 1 ? nth_leg(all, work, nth + 1).steps : 0;
        if (TURNS > 1 && nth) named_sync(TURN_BARRIER + turn, 256);
        // No sooner, or it would hold up the loads that the first products wait for.
        const auto once_started = [&] {
            if (finishes) request_operands(args, maps, out, at);
        };
#if PROMOTES
        const int last_stage =
            multiply_and_promote(args, leg, at, first_row, &ring, sums, once_started);
#else
        const int last_stage = multiply(args, leg, first_row, &ring, sums, once_started);
#endif
        if (others_steps) named_arrive(TURN_BARRIER + (turn ^ 1), 256);
        wgmma_wait<0>();
        BRZ_UNROLL
        for (int i = 0; i < ACCUMULATORS; i++) pin(&sums[i]);
        release(args, work, last_stage);

        if (STAGED_COLUMNS) {
            named_sync(WARPGROUP_BARRIER + warpgroup, 128); // all have read the last tile's
            share_columns(out, columns);
            named_sync(WARPGROUP_BARRIER + warpgroup, 128);
        }
#if CAN_SPLIT
        if (splits_of(args) > 1) {
            cluster_wait(); // for the inboxes' barriers
            if (has_results && !finishes) send_part(args, work, warp, sums);
            if (finishes) add_parts(args, warp, sums);
        }
#elif CAN_SPREAD
        if (has_results && !finishes) hand_over(args, warp, sums);
        if (finishes) take_over(args, leg, warp, sums);
#endif
#if HAS_ZERO_POINTS
        if (finishes) remove_zero_points(args, at, sums);
#endif
        if (finishes) finish_rows(args, maps, &out, at, sums);
        if (TURNS > 1) skip(args, &ring, others_steps);
    }
    if (DST_IS_MAPPED && is_elected()) await_stores<0>();
}

BRZ_KERNEL(THREADS) sm90_contraction(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    tile_maps maps = {&a_map, &a_map, &b_map, &b_map};
#if !A_IS_PATCHES
    maps.a_tail = &a_tail_map;
#endif
#if !B_IS_PATCHES
    maps.b_tail = &b_tail_map;
#endif
#if DST_IS_MAPPED
    maps.dst = &dst_map;
#endif
#if DST_IS_MAPPED && NARROWS
    maps.dst_parts = &dst_parts_map;
#endif
#if TWINS
    maps.twin = &twin_map;
#elif STAGED_TILE
    maps.operand = &operand_map;
#endif
    const int warp = warp_index(), thread = brz_thread();
    let_next_kernel_start();
    if (warp == 4 * CONSUMERS && is_elected()) {
        map_prefetch(maps.a);
        map_prefetch(maps.b);
        if (brz_dim(args, BRZ_ROW) % TILE_M) map_prefetch(maps.a_tail);
        if (brz_dim(args, BRZ_COL) % tile_width(args)) map_prefetch(maps.b_tail);
        if (DST_IS_MAPPED) map_prefetch(maps.dst);
        if (DST_IS_MAPPED && tile_width(args) < TILE_N) map_prefetch(maps.dst_parts);
        if (STAGED_TILE) map_prefetch(TWINS ? maps.twin : maps.operand);
    }
    if (thread < MAX_STAGES) {
        barrier_init(full_barrier(thread), 1);
        barrier_init(empty_barrier(thread), 4 * TEAM * (int)args->sharers);
    }
    if (LOADS_OPERAND && thread < 4 * CONSUMERS * BUFFERS) barrier_init(operand_barrier(thread), 1);
#if CAN_SPLIT
    if (splits_of(args) > 1 && thread < 4) barrier_init(inbox_barrier(args, thread), 1);
#endif
    barrier_publish();
    block_work work = find_work(args);
    work.tiles = count_tiles(args);
    brz_barrier();
    if (args->sharers > 1) cluster_meet();
    if (splits_of(args) > 1) cluster_arrive();

    if (warp >= 4 * CONSUMERS) {
        if (CONSUMERS > 1)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(504 - 2 * REGISTERS));
        if (warp == 4 * CONSUMERS) produce(args, maps, work);
        __syncwarp();
        if (splits_of(args) > 1) cluster_wait();
    } else {
        if (CONSUMERS > 1) asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
        consume(args, maps, work, warp);
    }
}
