// Cuts a sweep (plan/sweep.h) into tiles, and those into units of work. A unit is one split of the
// tiles that share their kept points. The cuts never depend on the number of threads.
#pragma once

#include "cpu/tile.h"
#include "plan/dispatch.h"

enum { BRZ_SWEEP_POINTS = 1024 }; // the most kept points in a tile

typedef struct brz_cpu_sweep {
    const brz_cpu_kernels *kernels;
    brz_space space;
    unsigned swept;
    bool along_rows;
    int64_t extents[BRZ_MAX_RANK], counts[BRZ_MAX_RANK]; // of tiles, along each axis
    int64_t slots, length;                               // tiles over the kept axes, and the swept
    int64_t share, splits;                               // tiles in a unit, and units in a slot
} brz_cpu_sweep;

typedef struct brz_sweep_unit {
    int64_t split, first, end; // its tiles are [first, end)
    int points;                // kept ones
    brz_tile home;             // those points, with 0 along the swept axes
} brz_sweep_unit;

void brz_cpu_sweep_choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                          brz_choices *choices);
brz_cpu_sweep brz_cpu_sweep_cut(const brz_hw *hw, const brz_space *space, unsigned swept,
                                const brz_view *lead, int tile_floats);

// `index` is below slots times splits.
brz_sweep_unit brz_cpu_sweep_unit(const brz_cpu_sweep *sweep, const brz_ref *args, int64_t index);
brz_tile brz_cpu_sweep_tile(const brz_cpu_sweep *sweep, const brz_sweep_unit *unit, int64_t index);

// An array with a float for each of a unit's points, as the rows of its home.
static inline brz_rows brz_sweep_points(const brz_sweep_unit *unit, float *values) {
    return (brz_rows){values, unit->home.cols};
}
