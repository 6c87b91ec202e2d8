// A kind of matrix unit, as a vendor's folder describes it to the kernels of this one.
//
// The kernels multiply in *blocks*: block_m rows of `a` by 16 columns of `b`, over 32 bytes of k,
// by the `lanes` threads of a warp. matrix_panels.cl lists what the unit's source defines.
#pragma once

#include "jit/recipe.h"

enum { BRZ_BLOCK_N = 16, BRZ_BLOCK_BYTES = 32, BRZ_CHUNK_BYTES = 16 };

// Of a panel in shared memory; matrix_panels.cl describes them.
typedef enum brz_panel_layout {
    BRZ_PERMUTED,
    BRZ_PERMUTED_UNLESS_TURNED,
    BRZ_IN_STRIPS
} brz_panel_layout;

// All sizes are powers of two. A warp's part holds at least 8 sums of each block row for each lane.
typedef struct brz_matrix_tile {
    int m, n, depth; // the depth is in bytes of k, 64 or more
    int warps_m, warps_n;
    int stages;        // 2, unless the unit copies asynchronously
    int resident;      // work-groups that a multiprocessor has the registers for
    double efficiency; // the share of the unit's rate that the main loop reaches
} brz_matrix_tile;

typedef struct brz_matrix_attention_tile {
    int rows, keys, warps, resident;
    int columns; // of the values: the most that a warp has the registers to sum
} brz_matrix_attention_tile;

typedef struct brz_matrix_unit {
    const char *name;
    const brz_source *source;
    int form; // FORM, for a source that serves several units
    int lanes, block_m;
    int multipliers;     // 16-bit products of a multiprocessor in a cycle; it only ranks tiles
    int most_sums;       // that a lane can keep
    int spare_registers; // what those leave for post-ops
    brz_panel_layout layout;
    bool is_proven;     // its kernels have run on hardware, and need no self-check
    bool is_superseded; // the chip has better kernels, so these run only when asked for by name
    const brz_matrix_tile *tiles;                     // ends with zeros
    const brz_matrix_attention_tile *attention_tiles; // likewise
} brz_matrix_unit;
