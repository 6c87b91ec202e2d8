// Hopper's tiles: how each divides a block's registers and shared memory.
#pragma once

#include "gpu/nvidia/sm90/operands.h"
#include "jit/injector.h"

enum { BRZ_SM90_MAX_STAGES = 16, BRZ_SM90_WIDTH_STEP = 16, BRZ_SM90_BAND_ROWS = 1024 };

typedef struct brz_sm90_tile {
    const char *label;
    int m, n;
    int consumers;    // warpgroups. With one, K can be split
    bool cooperative; // they share each tile; else they take turns
    int buffers;      // for 16-bit output, in each warp
    int registers;    // of a consumer thread
    int step_cycles;  // for one step of K, beside what L2 adds
} brz_sm90_tile;

extern const brz_sm90_tile brz_sm90_tiles[]; // a config's `variant` indexes it

static inline int brz_sm90_accumulators(const brz_sm90_tile *tile) {
    return tile->m * tile->n / 128 / (tile->cooperative ? 2 : 1);
}

// The columns that each tile has. A configuration with a `width` runs on a kernel that can leave
// out up to three steps of them (sm90_pipeline.cuh).
static inline int brz_sm90_width(const brz_config *config) {
    return config->width ? config->width : config->tile_n;
}

// Of a cluster's tiles, those that lie one above the other, and side by side.
static inline int brz_sm90_sharers_down(const brz_config *config) {
    return config->abreast ? 1 : config->cluster / config->splits;
}
static inline int brz_sm90_sharers_across(const brz_config *config) {
    return config->abreast ? config->cluster : 1;
}

// Whether the tiles of a partial wave can be spread over all blocks (sm90_spread.cuh).
static inline bool brz_sm90_can_spread(const brz_contraction *problem, const brz_config *config) {
    return brz_sm90_tiles[config->variant].consumers > 1 && !config->slices && !brz_cuts_m(problem);
}

// A tile fitted to a problem's chain.
typedef struct brz_sm90_fit {
    brz_injection injection;
    int instructions;   // of the chain, per value
    bool rolled;        // the epilogue is a loop over batches
    bool dst_is_mapped; // the copy engine stores it
    int buffers;
    int columns_at, barriers_at, ring_at; // in shared memory
} brz_sm90_fit;

// False if the tile leaves too few registers for the chain.
bool brz_sm90_fit_tile(const brz_hw *hw, const brz_tuning *tuning, const brz_contraction *problem,
                       const brz_sm90_tile *tile, brz_sm90_fit *fit);
