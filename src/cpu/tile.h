// Tiles: small rectangles of floats that stay in the L1 cache from their load to their store.
#pragma once

#include "cpu/kernels.h"
#include "plan/plan.h"

enum { BRZ_TILE_FLOATS = 2048 };

// Where a tile lies, in one run.
typedef struct brz_tile {
    const brz_cpu_kernels *kernels;
    const brz_ref *args;
    int rank;
    int row_axis, col_axis; // either may be BRZ_AXIS_K
    int rows, cols;
    int64_t at[BRZ_MAX_AXES]; // its first element
} brz_tile;

// The distance in elements between neighbours along an axis. It holds within aligned runs of
// `length` indices.
typedef struct brz_run_of_axis {
    int64_t step, length;
} brz_run_of_axis;
brz_run_of_axis brz_view_run(const brz_view *view, int axis);

char *brz_tile_address(const brz_tile *tile, const brz_view *view);

// Starts to bring the tile into the cache, unless blocks or gaps break up its lines.
void brz_tile_prefetch(const brz_tile *tile, const brz_view *view);

// These two take tiles of any size, which is how a contraction packs its operands.
void brz_tile_read(const brz_tile *tile, const brz_view *view, brz_rows to);
void brz_tile_write(const brz_tile *tile, const brz_view *view, brz_rows from);

// The tile in the view's own memory, or a NULL address if that is not rows of floats.
brz_rows brz_tile_in_place(const brz_tile *tile, const brz_view *view);
// The tile in place if it can be; else a copy in `buffer`.
brz_rows brz_tile_fetch(const brz_tile *tile, const brz_view *view, float buffer[BRZ_TILE_FLOATS]);

// Applies the chain to `values` and stores the result. Steps work in `room`, which may be `values`.
void brz_tile_finish(const brz_tile *tile, const brz_chain *chain, brz_rows values, brz_rows room);
