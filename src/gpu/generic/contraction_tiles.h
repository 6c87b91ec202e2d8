// The generic contraction's tiles, and the cost model that ranks them.
#pragma once

#include "plan/contraction.h"

// So that threads share the fetching evenly, m, n and k divide their number, and m k and n k are
// multiples of four times it.
typedef struct brz_generic_tile {
    int m, n, k;
    int thread_m, thread_n; // one thread's sums
    int resident;           // work-groups that a unit should hold at once
    int spare_registers;    // what those leave a thread for post-ops
    double efficiency;      // the share of the unit's multipliers that the main loop keeps busy
} brz_generic_tile;

extern const brz_generic_tile brz_generic_tiles[]; // indexed by brz_config.variant

static inline int brz_generic_tile_threads(const brz_generic_tile *tile) {
    return tile->m / tile->thread_m * (tile->n / tile->thread_n);
}

static inline int64_t brz_generic_tile_count(const brz_generic_tile *tile,
                                             const brz_contraction *problem) {
    return brz_row_blocks(problem, tile->m) * brz_ceil_div(brz_size_n(problem), tile->n);
}

// Offers each tile that fits the device, whole and at its best split of k.
void brz_generic_offer_tiles(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                             brz_choices *choices);
