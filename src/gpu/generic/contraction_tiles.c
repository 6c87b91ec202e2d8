#include "gpu/generic/contraction_tiles.h"

#include <math.h>
#include <stdio.h>

// The second takes over where the first spills, or finds only 32 KiB of shared memory.
const brz_generic_tile brz_generic_tiles[] = {
    // m, n, k, thread_m, thread_n, resident, spare_registers, efficiency
    {128, 128, 16, 8, 8, 2, 40, 0.735}, {128, 128, 8, 8, 8, 2, 40, 0.74},
    {64, 64, 16, 8, 4, 4, 64, 0.685},   {32, 64, 32, 4, 4, 4, 64, 0.57},
    {8, 64, 32, 2, 4, 8, 64, 0.34},
};

// The model counts the cycles of one unit. These and the efficiencies are fitted to an H100.
enum {
    MULTIPLIERS = 128,
    STEP_LATENCY = 1040,  // of a fetch and a barrier
    LAUNCH_CYCLES = 3200, // of the kernel that adds up the slices
    RESULT_CYCLES = 30,   // for each of a thread's
    MEMORY_BYTES_PER_CYCLE = 11,
    PARTIAL_BYTES_PER_CYCLE = 15,
    MAX_SPLITS = 256,
};

static int shared_bytes(const brz_generic_tile *tile) {
    return 2 * ((tile->m + tile->n) * tile->k + 2 * 32) * (int)sizeof(float);
}

// How long one step of one work-group occupies the multipliers or, if longer, the memory. Tiles
// that read the same part of an operand share its cost.
static double busy_cycles(const brz_contraction *problem, const brz_generic_tile *tile) {
    const int64_t m = brz_typical_m(problem), n = brz_size_n(problem);
    const double lines = (double)brz_lesser(m, tile->m) / (double)brz_ceil_div(n, tile->n) *
                             brz_dtype_bits(problem->a.dtype) / 8 +
                         (double)brz_lesser(n, tile->n) / (double)brz_ceil_div(m, tile->m) *
                             brz_dtype_bits(problem->b.dtype) / 8;
    return tile->k * fmax(tile->m * tile->n / (MULTIPLIERS * tile->efficiency),
                          lines / MEMORY_BYTES_PER_CYCLE);
}

// One step of `together` work-groups on a unit. The more work they have, the more latency it hides.
static double step_cycles(double busy, int64_t together) {
    const double work = busy * (double)together;
    return together ? sqrt(work * work + STEP_LATENCY * STEP_LATENCY) : 0;
}

static double cycles(const brz_hw *hw, const brz_contraction *problem, const brz_generic_tile *tile,
                     int splits) {
    const int64_t per_unit =
        brz_ceil_div(brz_generic_tile_count(tile, problem) * splits, hw->units);
    const int64_t waves = per_unit / tile->resident;
    const double busy = busy_cycles(problem, tile);
    const double loop = (double)brz_ceil_div(problem->k, (int64_t)tile->k * splits) *
                        ((double)waves * step_cycles(busy, tile->resident) +
                         step_cycles(busy, per_unit % tile->resident));
    const double finish = (double)(brz_ceil_div(per_unit, tile->resident) * tile->thread_m *
                                   tile->thread_n * RESULT_CYCLES);
    if (splits == 1) return loop + finish;
    const double partials = (double)splits * (double)brz_space_count(&problem->chain.space);
    return loop + finish + LAUNCH_CYCLES +
           2 * sizeof(float) * partials / PARTIAL_BYTES_PER_CYCLE / hw->units;
}

// The cheapest way to cut k into two or more slices, none empty; 0 if there is no reason to.
static int best_split(const brz_hw *hw, const brz_contraction *problem,
                      const brz_generic_tile *tile) {
    enum { MAX_WAVES = 4 }; // beyond which the last wave matters little; this also bounds scratch
    if (brz_is_present(&problem->ends)) return 0;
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
