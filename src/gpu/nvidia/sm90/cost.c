// Ranks Hopper's configurations. Costs are in cycles; the constants were fitted on H100 and H200.
#include <math.h>
#include <string.h>

#include "gpu/nvidia/sm90/tiles.h"

#define TILE_ELEMENTS_PER_CYCLE 32.0    // that the tensor cores advance by one step of K
#define LOADED_BYTES_PER_CYCLE 130.0    // what more or fewer bytes from L2 change in a step
#define STRADDLING_BYTES_PER_CYCLE 29.0 // the most that arrive, if box rows straddle cache lines
#define DRAM_BYTES_PER_CYCLE 1800.0
#define CLUSTER_CYCLES 1000.0 // to launch and synchronise one

static double epilogue_cycles(const brz_sm90_tile *tile, const brz_sm90_fit *fit) {
    const double store = fit->dst_is_mapped ? 5.5 : fit->buffers ? 21 : 14;
    // Two warps on a scheduler hide each other's latencies.
    const double per_instruction = tile->cooperative ? 1.0 : 1.5;
    const double chain = per_instruction * (fit->instructions + (fit->rolled ? 16 : 0));
    return 1500 + tile->m * tile->n / 128.0 * (store + chain);
}

// An input whose rows are not aligned at all is repacked, to whole lines.
static bool straddles_lines(const brz_view *input, int outer_axis) {
    const int64_t pitch = brz_greater(input->strides[outer_axis], input->strides[BRZ_AXIS_K]);
    const int64_t bytes = pitch * brz_dtype_bytes(input->dtype);
    return bytes % 128 && bytes % 16 == 0;
}

// What a step takes beyond the tensor cores' own time is contention, for L2 and for power. `load`
// is the share of the card that is busy.
static double step_cycles(const brz_contraction *problem, const brz_sm90_tile *tile, int sharers,
                          double load) {
    const double a_bytes = 128.0 * (double)brz_lesser(brz_size_m(problem), tile->m);
    const double b_bytes = 128.0 * tile->n / sharers,
                 usual_bytes = 128.0 * tile->m + 64.0 * tile->n;
    const double products = tile->m * tile->n / TILE_ELEMENTS_PER_CYCLE;
    const double usual =
        tile->step_cycles + (a_bytes + b_bytes - usual_bytes) / LOADED_BYTES_PER_CYCLE;
    const double straddling = a_bytes * straddles_lines(&problem->a, brz_axis_m(problem)) +
                              b_bytes * straddles_lines(&problem->b, brz_axis_n(problem));
    const double loaded = fmax(usual, straddling / STRADDLING_BYTES_PER_CYCLE);
    return products + fmax(loaded - products, 0) * (1 + load) / 2;
}

// A cluster lies within one group of about 16 multiprocessors, so large ones leave more idle.
static int usable_units(const brz_hw *hw, int cluster) {
    const int units = cluster <= 2 ? hw->units : hw->units * (cluster <= 4 ? 29 : 27) / 32;
    return (int)brz_greater(units / cluster, 1) * cluster;
}

static double estimate(const brz_hw *hw, const brz_contraction *problem, const brz_sm90_fit *fit,
                       const brz_config *config) {
    const brz_sm90_tile *tile = &brz_sm90_tiles[config->variant];
    const int64_t m = brz_size_m(problem), n = brz_size_n(problem), batch = brz_size_batch(problem);
    const int sharers = config->cluster / config->splits, units = usable_units(hw, config->cluster);
    const int64_t blocks = batch * brz_round_up(brz_ceil_div(m, tile->m), sharers) *
                           brz_ceil_div(n, tile->n) * config->splits;
    const double waves = (double)brz_ceil_div(blocks, units);
    const double load = (double)brz_lesser(blocks, units) / hw->units;
    const int64_t steps = brz_ceil_div(problem->k, config->tile_k);

    const double main_loop =
        (double)brz_ceil_div(steps, config->splits) * step_cycles(problem, tile, sharers, load);
    const double epilogue = epilogue_cycles(tile, fit), whole = main_loop + epilogue;
    const bool takes_turns = tile->consumers > 1 && !tile->cooperative;
    const double compute = whole + (waves - 1) * (takes_turns ? fmax(main_loop, whole / 2) : whole);

    const double input_bytes = (double)batch * (double)(m + n) * 128 * (double)steps;
    // Fewer blocks keep fewer bytes in flight.
    const double memory = epilogue + input_bytes / DRAM_BYTES_PER_CYCLE * (1.2 - 0.2 * load);
    const double gather = 4.0 * tile->n * (config->splits - 1);
    // The two bounds never overlap perfectly.
    return fmax(compute, memory) + 0.15 * fmin(compute, memory) + gather +
           (config->cluster > 1 ? CLUSTER_CYCLES : 0);
}

// Of 128x192 and 192x128, only one is offered for a given N: all values of M then share five
// kernels.
static bool suits_columns(const brz_sm90_tile *tile, int64_t n) {
    const bool wide_fits = brz_round_up(n, 192) * 100 <= brz_round_up(n, 128) * 104;
    return wide_fits ? tile->m != 192 : tile->n != 192;
}

void brz_sm90_offer_tile(const brz_hw *hw, const brz_contraction *problem, int variant,
                         const brz_sm90_fit *fit, brz_choices *choices) {
    static const struct {
        const char *label;
        int cluster, splits;
    } ways[] = {{" alone", 1, 1},   {" paired", 2, 1},  {" split 2", 2, 2},
                {" split 3", 3, 3}, {" split 4", 4, 4}, {" split 8", 8, 8}};
    const brz_sm90_tile *tile = &brz_sm90_tiles[variant];
    const int64_t m = brz_size_m(problem), n = brz_size_n(problem);
    if (!suits_columns(tile, n)) return;
    const int64_t tiles =
        brz_size_batch(problem) * brz_ceil_div(m, tile->m) * brz_ceil_div(n, tile->n);
    brz_config config = {.variant = variant,
                         .tile_m = tile->m,
                         .tile_n = tile->n,
                         .tile_k = 128 / brz_dtype_bytes(brz_sm90_input_type(problem))};
    for (int w = 0; w < BRZ_COUNT(ways) && ways[w].cluster <= hw->units; w++) {
        config.cluster = ways[w].cluster;
        config.splits = ways[w].splits;
        if (config.cluster > config.splits && m <= tile->m) continue;
        // Split blocks are not persistent: each takes one part of one tile.
        if (config.splits > 1 && (tile->consumers > 1 || tiles * config.splits > hw->units ||
                                  brz_ceil_div(problem->k, config.tile_k) < config.splits))
            break;
        config.cost = estimate(hw, problem, fit, &config);
        stpcpy(stpcpy(config.label, tile->label), ways[w].label);
        brz_offer(choices, &config);
    }
}
