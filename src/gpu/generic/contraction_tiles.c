#include "gpu/generic/contraction_tiles.h"

#include <math.h>
#include <stdio.h>

const brz_generic_tile brz_generic_tiles[] = {
    {128, 128, 8, 8, 8, 2, 40, 0.70},
    {64, 64, 16, 8, 4, 4, 64, 0.58},
    {32, 64, 32, 4, 4, 4, 64, 0.45},
    {8, 64, 32, 2, 4, 8, 64, 0.22},
};

// The model counts cycles of one unit, on a typical GPU.
enum {
    MULTIPLIERS = 128,
    FETCH_CYCLES = 900,   // the latency of memory: no step is shorter
    LAUNCH_CYCLES = 4000, // of the kernel that adds up the slices
    BYTES_PER_CYCLE = 16,
    EXTRA_STEPS = 2, // the first fetch and the epilogue
    MAX_SPLITS = 256,
};

static int shared_bytes(const brz_generic_tile *tile) {
    return 2 * ((tile->m + tile->n) * tile->k + 2 * 32) * (int)sizeof(float);
}

// One step of `together` work-groups that share a unit.
static double step_cycles(const brz_generic_tile *tile, int64_t together) {
    if (!together) return 0;
    const double alone = tile->m * tile->n * tile->k / (MULTIPLIERS * tile->efficiency);
    const double idle = 0.2; // at barriers, which only other work-groups can fill
    return fmax(FETCH_CYCLES, alone * fmax((double)together, 1 + idle));
}

static double cycles(const brz_hw *hw, const brz_contraction *problem, const brz_generic_tile *tile,
                     int splits) {
    const int64_t tiles = brz_generic_tile_count(tile, problem);
    const int64_t per_unit = brz_ceil_div(tiles * splits, hw->units);
    const int64_t waves = per_unit / tile->resident;
    const int64_t steps = brz_ceil_div(problem->k, (int64_t)tile->k * splits) + EXTRA_STEPS;
    const double step = (double)waves * step_cycles(tile, tile->resident) +
                        step_cycles(tile, per_unit % tile->resident);
    if (splits == 1) return (double)steps * step;
    const double partial_bytes =
        2.0 * sizeof(float) * splits * (double)brz_space_count(&problem->chain.space);
    return (double)steps * step + LAUNCH_CYCLES + partial_bytes / (BYTES_PER_CYCLE * hw->units);
}

// The cheapest way to cut k into two or more slices, none empty; 0 if there is no reason to.
static int best_split(const brz_hw *hw, const brz_contraction *problem,
                      const brz_generic_tile *tile) {
    enum { MAX_WAVES = 4 }; // beyond which the last wave matters little; this also bounds scratch
    const int64_t steps = brz_ceil_div(problem->k, tile->k);
    const int64_t tiles = brz_generic_tile_count(tile, problem);
    const int64_t room = (int64_t)MAX_WAVES * hw->units * tile->resident / tiles;
    const int64_t most = brz_lesser(brz_lesser(steps, room), MAX_SPLITS);
    int best = 0;
    double lowest = INFINITY;
    for (int wanted = 2; wanted <= most; wanted += 1 + wanted / 4) {
        const int splits = (int)brz_ceil_div(steps, brz_ceil_div(steps, wanted));
        const double cost = cycles(hw, problem, tile, splits);
        if (cost < lowest) lowest = cost, best = splits;
    }
    return best;
}

static void offer(const brz_hw *hw, const brz_contraction *problem, int variant, int splits,
                  brz_choices *choices) {
    const brz_generic_tile *tile = &brz_generic_tiles[variant];
    brz_config config = {.cost = cycles(hw, problem, tile, splits),
                         .tile_m = tile->m,
                         .tile_n = tile->n,
                         .tile_k = tile->k,
                         .stages = 2,
                         .splits = splits,
                         .variant = variant};
    snprintf(config.label, sizeof config.label, splits > 1 ? "%dx%dx%d split %d" : "%dx%dx%d",
             tile->m, tile->n, tile->k, splits);
    brz_offer(choices, &config);
}

void brz_generic_offer_tiles(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                             brz_choices *choices) {
    (void)tuning;
    for (int variant = 0; variant < BRZ_COUNT(brz_generic_tiles); variant++) {
        const brz_generic_tile *tile = &brz_generic_tiles[variant];
        if (brz_generic_tile_threads(tile) > hw->max_group_size ||
            shared_bytes(tile) > hw->shared_bytes)
            continue;
        offer(hw, problem, variant, 1, choices);
        const int splits = best_split(hw, problem, tile);
        if (splits) offer(hw, problem, variant, splits, choices);
    }
    if (!choices->count)
        brz_decline(choices, "no tile fits work-groups of %d threads and %d bytes of shared memory",
                    hw->max_group_size, hw->shared_bytes);
}
