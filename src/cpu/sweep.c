#include "cpu/sweep.h"

#include "plan/sweep.h"

enum {
    SHORTEST_BLOCK = 8, // tiles follow blocks of this many columns or more
    WANTED_UNITS = 64,
    LEAST_SHARE = 16, // fewer tiles would not pay for a partial result
    MOST_SHARE = 128, // longer sums would lose accuracy
};

void brz_cpu_sweep_choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                          brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "tiles"});
}

// Equal pieces of whole vectors, each at most `most`.
static int64_t even_piece(int64_t size, int64_t most) {
    if (size <= most) return size;
    const int64_t piece = brz_ceil_div(size, brz_ceil_div(size, most));
    return brz_lesser(most, brz_round_up(piece, BRZ_MAX_LANES));
}

brz_cpu_sweep brz_cpu_sweep_cut(const brz_hw *hw, const brz_space *space, unsigned swept,
                                const brz_view *lead, int tile_floats) {
    brz_cpu_sweep s = {.kernels = brz_cpu_kernels_for(hw->isa),
                       .space = *space,
                       .swept = swept,
                       .along_rows = brz_sweeps_rows(space, swept),
                       .slots = 1,
                       .length = 1};
    const int col = space->rank - 1;
    const int64_t block = brz_view_run(lead, col).length;
    int64_t cols = even_piece(space->dims[col], s.along_rows ? tile_floats : BRZ_SWEEP_POINTS);
    if (block >= SHORTEST_BLOCK) cols = brz_lesser(cols, block);
    const int64_t rows = brz_lesser(tile_floats / cols, BRZ_SWEEP_POINTS);
    for (int axis = 0; axis <= col; axis++) {
        s.extents[axis] = axis == col ? cols : axis == col - 1 ? rows : 1;
        s.counts[axis] = brz_ceil_div(space->dims[axis], s.extents[axis]);
        *(swept >> axis & 1 ? &s.length : &s.slots) *= s.counts[axis];
    }
    const int64_t share = s.slots * s.length / WANTED_UNITS;
    s.splits = brz_ceil_div(s.length, brz_lesser(brz_greater(share, LEAST_SHARE), MOST_SHARE));
    s.share = brz_ceil_div(s.length, s.splits);
    return s;
}

// Moves a tile to the `index`th place along `axes`.
static void place(const brz_cpu_sweep *s, unsigned axes, int64_t index, brz_tile *tile) {
    for (int axis = s->space.rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1)) continue;
        const bool wraps = index >= s->counts[axis]; // else the divisions can be spared
        tile->at[axis] = (wraps ? index % s->counts[axis] : index) * s->extents[axis];
        index = wraps ? index / s->counts[axis] : 0;
        const int extent = (int)brz_lesser(s->extents[axis], s->space.dims[axis] - tile->at[axis]);
        if (axis == tile->row_axis) tile->rows = extent;
        if (axis == tile->col_axis) tile->cols = extent;
    }
}

brz_sweep_unit brz_cpu_sweep_unit(const brz_cpu_sweep *s, const brz_ref *args, int64_t index) {
    const int rank = s->space.rank;
    brz_sweep_unit unit = {.split = index % s->splits,
                           .home = {.kernels = s->kernels,
                                    .args = args,
                                    .rank = rank,
                                    .row_axis = rank - 2,
                                    .col_axis = rank - 1,
                                    .rows = 1,
                                    .cols = 1}};
    place(s, ~s->swept, index / s->splits, &unit.home);
    unit.points = unit.home.rows * unit.home.cols;
    unit.first = unit.split * s->share;
    unit.end = brz_lesser(unit.first + s->share, s->length);
    return unit;
}

brz_tile brz_cpu_sweep_tile(const brz_cpu_sweep *s, const brz_sweep_unit *unit, int64_t index) {
    brz_tile tile = unit->home;
    place(s, s->swept, index, &tile);
    return tile;
}
