// The row family's tiles on the CPU. A block is a few rows; a tile is one piece of a block.
#pragma once

#include "cpu/row_kernels.h"
#include "cpu/tile.h"

// Tiles that are never copied can be larger than others, which spreads the cost of finding them.
enum { BRZ_DIRECT_TILE_FLOATS = 4 * BRZ_TILE_FLOATS };

typedef struct brz_row_task {
    const brz_cpu_kernels *kernels;
    const brz_row_table *table;
    bool across;
    bool split; // every piece is summarised before any is finished; else a worker keeps a block
    int workers;
    int tile_floats, block_rows, piece_length;
    int64_t length, blocks, pieces;
    int64_t parts; // runs of blocks, each of which adds to a partial row of its own
    brz_place kept, summaries, partial_rows;
    brz_row row;
} brz_row_task;

// One tile, on its way through a worker.
typedef struct brz_row_piece {
    const brz_row_task *task;
    const brz_ref *args;
    int64_t block, piece;
    float *kept; // room for two tiles, which lasts from summarising to finishing
    brz_summaries own, whole;
    float *diff_scale, *diff_shift; // the piece's place in a partial row, or NULL
} brz_row_piece;

// What the kernels need to know that is the same for every piece.
brz_row_job brz_row_job_of(const brz_row_task *task);
void brz_row_summarise(const brz_row_piece *piece);
// After brz_row_summarise and the merge, unless rows are in one piece or their statistics given.
void brz_row_finish(const brz_row_piece *piece);
