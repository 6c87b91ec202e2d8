// The post-op injector applies a chain, in place, to a batch of a kernel's accumulators.
//
// A planner asks what the chain needs, grants what its tile leaves, learns how wide a batch that
// buys, and has the code emitted. All steps share one scratch range, sized by the neediest.
#pragma once

#include "jit/recipe.h"

typedef struct brz_scratch {
    int registers; // per thread
    int shared;    // bytes, for one tile
} brz_scratch;

// Where a kernel keeps its accumulators: the map from register to coordinate. A batch is a number
// of runs of `width` columns. Run r lies (r % rows) * row_step rows and (r / rows) * col_step
// columns from the batch's first element.
typedef struct brz_site {
    int width, rows, row_step, col_step;
    int min_batch, max_batch; // in values: powers of two, multiples of `width`
    int tile_n;               // if not 0, per-column operands can be staged in shared memory
    int tile_bytes;           // if not 0, one full operand of dst's width can be, in this many
    bool stores_dst;          // the chain ends by storing to dst; else the kernel stores
} brz_site;

typedef struct brz_needs {
    brz_scratch minimum, preferred;
    int instructions; // per value, roughly: whether the chain can be unrolled over a tile
} brz_needs;

// What a grant buys.
typedef struct brz_injection {
    brz_site site;
    brz_scratch granted;
    int batch;          // 0 if the grant is under the minimum
    int staged_columns; // per-column operands kept in shared memory, tile_n floats each
    int staged_tile;    // the view that the kernel stages whole, or -1
} brz_injection;

// Whether a view is an input that is the same in every row.
bool brz_is_column_operand(const brz_chain *chain, int view);

brz_needs brz_injector_needs(const brz_hw *hw, const brz_chain *chain, const brz_site *site);

// `available`, limited by the tuning overrides.
brz_scratch brz_injector_grant(const brz_tuning *tuning, brz_scratch available);

brz_injection brz_injector_fit(const brz_hw *hw, const brz_chain *chain, const brz_site *site,
                               brz_scratch granted);

// After brz_emit_space. Defines BATCH, STAGED_COLUMNS and STAGED_TILE (0 or 1), and emits
//     void brz_epilogue(args, at, float x[BATCH])
// which takes any row and column. At a site that can stage operands it has two more parameters:
// the staged columns at `at`'s column, and the staged tile's values in x's order. The kernel fills
// the former, for each column of a tile, from
//     void brz_prepare(args, at, float x[STAGED_COLUMNS])
void brz_injector_emit(brz_plan *plan, brz_recipe *recipe, const brz_chain *chain,
                       const brz_injection *injection);
