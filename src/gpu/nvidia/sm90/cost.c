// Ranks Hopper's configurations. Costs are in cycles; the constants were fitted on H100 and H200.
#include "gpu/nvidia/sm90/cost.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "gpu/nvidia/sm90/slices.h"

#define TILE_ELEMENTS_PER_CYCLE 32.0    // that the tensor cores advance by one step of K
#define LOADED_BYTES_PER_CYCLE 130.0    // what more or fewer bytes from L2 change in a step
#define STRADDLING_BYTES_PER_CYCLE 29.0 // the most that arrive, if box rows straddle cache lines
#define DRAM_BYTES_PER_CYCLE 1800.0
#define GATHER_CYCLES 35.0
#define CLUSTER_CYCLES 1000.0 // to launch and synchronise one
#define LAUNCH_CYCLES 4000.0  // of the kernel that adds slices up

static double epilogue_cycles(const brz_contraction *problem, const brz_sm90_tile *tile,
                              const brz_sm90_fit *fit) {
    const double store = fit->dst_is_mapped ? 5.5 : fit->buffers ? 21 : 14;
    // Two warps on a scheduler hide each other's latencies.
    const double per_instruction = tile->cooperative ? 1.0 : 1.5;
    const double chain = per_instruction * (fit->instructions + (fit->rolled ? 16 : 0));
    return 1500 + tile->m * brz_sm90_result_n(problem, tile->n) / 128.0 * (store + chain);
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
int brz_sm90_usable_units(const brz_hw *hw, int cluster) {
    const int units = cluster <= 2 ? hw->units : hw->units * (cluster <= 4 ? 29 : 27) / 32;
    return (int)brz_greater(units / cluster, 1) * cluster;
}

// Groups of rows leave half a tile unfilled, on average.
static int64_t count_tiles(const brz_contraction *problem, const brz_sm90_tile *tile, int sharers) {
    const int height = tile->m * sharers;
    const int64_t most = brz_row_blocks(problem, height);
    const int64_t least = brz_greater(brz_ceil_div(brz_size_m(problem), height),
                                      brz_lesser(brz_size_batch(problem), brz_size_m(problem)));
    return (brz_cuts_m(problem) ? (most + least + 1) / 2 : most) * sharers *
           brz_ceil_div(brz_size_n(problem), brz_sm90_result_n(problem, tile->n));
}

double brz_sm90_estimate(const brz_hw *hw, const brz_sm90_work *work, const brz_sm90_fit *fit,
                         const brz_config *config, double own_step_cycles) {
    const brz_contraction *problem = work->product;
    const int64_t parts = config->splits * brz_greater(config->slices, 1);
    const brz_sm90_tile *tile = &brz_sm90_tiles[config->variant];
    const int64_t m = brz_typical_m(problem), batch = brz_size_batch(problem);
    const int64_t n = brz_size_n(problem) * (1 + brz_is_present(&problem->twin));
    const int sharers = config->cluster / config->splits,
              units = brz_sm90_usable_units(hw, config->cluster);
    const int64_t blocks = count_tiles(problem, tile, sharers) * parts;
    const double waves = (double)brz_ceil_div(blocks, units);
    const double load = (double)brz_lesser(blocks, units) / hw->units;
    const int64_t steps = brz_ceil_div(problem->k, config->tile_k);

    // Gathering paces a convolution's steps, and a pair only adds to the wait.
    const double usual_step = work->a_rereads > 1
                                  ? step_cycles(problem, tile, 2, load) + GATHER_CYCLES * sharers
                                  : step_cycles(problem, tile, sharers, load);
    const double step = own_step_cycles > 0 ? own_step_cycles : usual_step;
    const double main_loop = (double)brz_ceil_div(steps, parts) * step;
    const double epilogue = epilogue_cycles(problem, tile, fit), whole = main_loop + epilogue;
    const bool takes_turns = tile->consumers > 1 && !tile->cooperative;
    const double compute = whole + (waves - 1) * (takes_turns ? fmax(main_loop, whole / 2) : whole);

    const double rows = (double)m / (double)work->a_rereads + (double)n / (double)work->b_rereads;
    const double input_bytes = (double)batch * rows * 128 * (double)steps;
    // Fewer blocks keep fewer bytes in flight.
    const double memory = epilogue + input_bytes / DRAM_BYTES_PER_CYCLE * (1.2 - 0.2 * load);
    const double partial_bytes =
        4.0 * config->slices * (double)brz_space_count(&problem->chain.space);
    const double gather = config->slices ? LAUNCH_CYCLES + partial_bytes / DRAM_BYTES_PER_CYCLE
                                         : 4.0 * tile->n * (config->splits - 1);
    // The two bounds never overlap perfectly.
    return fmax(compute, memory) + 0.15 * fmin(compute, memory) + gather +
           (config->cluster > 1 ? CLUSTER_CYCLES : 0);
}

// Of 128x192, 192x128 and 256x64, only one is offered for a given N: all values of M then share
// five kernels.
static bool suits(const brz_sm90_tile *tile, const brz_contraction *problem) {
    // Warpgroups that take turns would leave the tensor cores idle while they promote.
    if (brz_sm90_promotes(problem)) return tile->cooperative || tile->consumers == 1;
    if (tile->cooperative && tile->n < 256) return false;
    if (brz_is_present(&problem->twin)) // 192x128 beats 128x128 by a tenth
        return tile->n % 128 == 0 && (tile->m != 128 || tile->cooperative);
    const int64_t n = brz_size_n(problem);
    const bool wide_fits = brz_round_up(n, 192) * 100 <= brz_round_up(n, 128) * 104;
    if (tile->m == 256) return n <= 64;
    if (tile->m == 192) return n > 64 && !wide_fits;
    return tile->n != 192 || wide_fits;
}

// Box coordinates and tile numbers have 32 bits.
static bool is_too_large(const brz_contraction *problem) {
    const int64_t m = brz_size_m(problem), n = brz_size_n(problem), limit = INT32_MAX - (1 << 20);
    return brz_greater(brz_greater(m, n), problem->k) > limit ||
           brz_size_batch(problem) * brz_ceil_div(m, 64) * brz_ceil_div(n, 64) > limit;
}

static const char *objection(const brz_hw *hw, const brz_contraction *problem) {
    if (hw->dialect != BRZ_DIALECT_CUDA || hw->generation != 90)
        return "it needs a Hopper GPU, through CUDA";
    if (problem->ends_cut_k || !problem->k) return "it takes no groups along K, and no empty K";
    if (!brz_sm90_input_type(problem))
        return "tensor cores round 32-bit inputs, which strict math forbids";
    if (is_too_large(problem)) return "a dim, or the number of tiles, needs more than 31 bits";
    return NULL;
}

bool brz_sm90_can_multiply(const brz_hw *hw, const brz_contraction *problem, brz_choices *choices) {
    const char *why = objection(hw, problem);
    if (why) brz_decline(choices, "%s", why);
    return !why;
}

bool brz_sm90_accepts(const brz_hw *hw, const brz_contraction *problem, brz_choices *choices) {
    if (!brz_sm90_can_multiply(hw, problem, choices)) return false;
    const bool has_factors =
        brz_has_factors(&problem->a_factors) || brz_has_factors(&problem->b_factors);
    if (has_factors) brz_decline(choices, "it takes no zero points or scales along K");
    return !has_factors;
}

static brz_config config_of(const brz_contraction *problem, const brz_sm90_tile *tile) {
    return (brz_config){.variant = (int)(tile - brz_sm90_tiles),
                        .tile_m = tile->m,
                        .tile_n = tile->n,
                        .tile_k = 128 / brz_dtype_bytes(brz_sm90_input_type(problem))};
}

static void offer_ways(const brz_hw *hw, const brz_sm90_work *work, const brz_sm90_tile *tile,
                       const brz_sm90_fit *fit, brz_choices *choices) {
    static const struct {
        const char *label;
        int cluster, splits;
    } ways[] = {{" alone", 1, 1},   {" paired", 2, 1},  {" split 2", 2, 2},
                {" split 3", 3, 3}, {" split 4", 4, 4}, {" split 8", 8, 8}};
    const brz_contraction *problem = work->product;
    const int64_t tiles = count_tiles(problem, tile, 1);
    // With groups of rows, a pair's second tile is too often empty, and a split might get no tile.
    const int way_count = brz_cuts_m(problem) ? 1 : BRZ_COUNT(ways);
    brz_config config = config_of(problem, tile);
    for (int w = 0; w < way_count && ways[w].cluster <= hw->units; w++) {
        config.cluster = ways[w].cluster;
        config.splits = ways[w].splits;
        if (config.cluster > config.splits && brz_size_m(problem) <= tile->m) continue;
        // Split blocks are not persistent: each takes one part of one tile.
        if (config.splits > 1 && (tile->consumers > 1 || tiles * config.splits > hw->units ||
                                  brz_ceil_div(problem->k, config.tile_k) < config.splits))
            break;
        config.cost = brz_sm90_estimate(hw, work, fit, &config, 0);
        stpcpy(stpcpy(config.label, tile->label), ways[w].label);
        brz_offer(choices, &config);
    }
}

void brz_sm90_offer_whole(const brz_hw *hw, const brz_tuning *tuning, const brz_sm90_work *work,
                          brz_choices *choices) {
    for (const brz_sm90_tile *tile = brz_sm90_tiles; tile->label; tile++) {
        brz_sm90_fit fit;
        if (suits(tile, work->product) && brz_sm90_fit_tile(hw, tuning, work->product, tile, &fit))
            offer_ways(hw, work, tile, &fit, choices);
    }
    if (!choices->count) brz_decline(choices, "no tile leaves the post-ops enough registers");
}

// Tries as many slices as fill one wave of blocks, two, and so on. None is empty.
static void offer_slices(const brz_hw *hw, const brz_sm90_work *work, const brz_sm90_tile *tile,
                         const brz_sm90_fit *fit, int sharers, brz_choices *choices) {
    enum { MOST_WAVES = 4 };
    brz_config config = config_of(work->product, tile), best = {.cost = INFINITY};
    config.cluster = sharers;
    config.splits = 1;
    const int64_t tiles = count_tiles(work->product, tile, sharers);
    const int64_t steps = brz_ceil_div(work->product->k, config.tile_k);
    for (int waves = 1; waves <= MOST_WAVES; waves++) {
        const int64_t wanted = brz_greater(waves * hw->units / tiles, 1);
        config.slices = (int)brz_ceil_div(steps, brz_ceil_div(steps, wanted));
        config.cost = brz_sm90_estimate(hw, work, fit, &config, 0);
        if (config.cost < best.cost) best = config;
    }
    snprintf(best.label, sizeof best.label, "%s %s, %d slices", tile->label,
             sharers > 1 ? "paired" : "alone", best.slices);
    brz_offer(choices, &best);
}

void brz_sm90_offer_sliced(const brz_hw *hw, const brz_tuning *tuning, const brz_sm90_work *work,
                           brz_choices *choices) {
    brz_contraction sliced;
    brz_sm90_slice(NULL, work->product, 1, &sliced);
    for (const brz_sm90_tile *tile = brz_sm90_tiles; tile->label; tile++) {
        brz_sm90_fit fit;
        if (!suits(tile, work->product) || !brz_sm90_fit_tile(hw, tuning, &sliced, tile, &fit))
            continue;
        offer_slices(hw, work, tile, &fit, 1, choices);
        if (brz_size_m(work->product) > tile->m && hw->units > 1)
            offer_slices(hw, work, tile, &fit, 2, choices);
    }
}
