// Groups of rows, whose ends are read on the device. Each group has whole tiles of its own, which
// start at its first row. Tiles are numbered group by group, and blocks are never paired.
#if GROUPED
struct row_group {
    int index, first_row, end_row;
    brz_u32 first_block, blocks; // of TILE_M rows
};

// The group that has this block of rows; past the last, `first_block` counts them all. A converged
// warp takes 32 ends at a time.
BRZ_FN row_group find_group(const brz_args *args, brz_u32 block) {
    const int lane = lane_index(), groups = (int)args->dim0;
    const brz_u32 height = TILE_M;
    int rows_before = 0;
    brz_u32 blocks_before = 0;
    BRZ_ROLLED
    for (int first = 0; first < groups; first += 32) {
        int end = ((const int *)args->ends)[min(first + lane, groups - 1) * args->ends_stride];
        end = min(max(end, rows_before), (int)args->dim1);
        BRZ_UNROLL
        for (int by = 1; by < 32; by *= 2) end = max(end, __shfl_up_sync(~0u, end, by));
        const int previous = __shfl_up_sync(~0u, end, 1), start = lane ? previous : rows_before;
        const brz_u32 blocks = (end - start + height - 1) / height;
        brz_u32 total = blocks + (lane ? 0 : blocks_before);
        BRZ_UNROLL
        for (int by = 1; by < 32; by *= 2) {
            const brz_u32 below = __shfl_up_sync(~0u, total, by);
            if (lane >= by) total += below;
        }
        const int passed = __popc(__ballot_sync(~0u, total <= block));
        if (passed < 32)
            return {first + passed, __shfl_sync(~0u, start, passed), __shfl_sync(~0u, end, passed),
                    __shfl_sync(~0u, total - blocks, passed), __shfl_sync(~0u, blocks, passed)};
        rows_before = __shfl_sync(~0u, end, 31);
        blocks_before = __shfl_sync(~0u, total, 31);
    }
    return {groups, 0, 0, blocks_before, 0};
}
#endif

// With groups, the host knows only how many tiles there can be.
BRZ_FN brz_u32 count_tiles(const brz_args *args) {
#if GROUPED
    await_previous_kernel();
    return find_group(args, ~0u).first_block * (brz_u32)args->tiles_across;
#else
    return (brz_u32)args->tiles;
#endif
}

// Locates a tile, and changes a copy of the arguments so that the rows end with its group, and
// the columns with its width.
BRZ_FN brz_coord enter_tile(brz_args *args, const block_work &work, brz_u32 tile) {
#if GROUPED
    const brz_u32 across = args->tiles_across;
    const row_group group = find_group(args, tile / across);
    args->tiles_down = group.blocks;
    args->sharers = 1, args->abreast = false; // known now, which saves registers
    args->dim1 = group.end_row;
    brz_coord at = locate_tile(args, work, tile - group.first_block * across);
    at.i[0] = group.index;
    return brz_moved(at, group.first_row, 0);
#else
    const brz_coord at = locate_tile(args, work, tile);
    brz_index *columns = &args->JOIN(dim, COLUMN_AXIS);
    if (NARROWS) *columns = min(*columns, at.i[BRZ_COL] + tile_width(args));
    return at;
#endif
}
