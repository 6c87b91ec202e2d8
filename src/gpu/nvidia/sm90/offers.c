#include "gpu/nvidia/sm90/offers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "gpu/nvidia/sm90/slices.h"

// Of 128x192, 192x128 and 256x64, only one is offered for a given N: all values of M then share
// six kernels.
static bool suits(const brz_sm90_tile *tile, const brz_contraction *problem) {
    // Promotion takes 128 columns at a time, and warpgroups that take turns would idle during it.
    if (brz_sm90_promotes(problem))
        return tile->cooperative || (tile->consumers == 1 && tile->n <= 128);
    if (tile->cooperative && tile->n < 256) return false;
    if (brz_is_present(&problem->twin)) // 192x128 beats 128x128 by a tenth
        return tile->n % 128 == 0 && (tile->m != 128 || tile->cooperative);
    const int64_t n = brz_size_n(problem);
    const bool wide_fits = brz_round_up(n, 192) * 100 <= brz_round_up(n, 128) * 104;
    if (tile->m == 256) return n <= 64;
    if (tile->m == 192) return n > 64 && !wide_fits;
    return tile->n != 192 || (tile->consumers == 1 ? n > 128 : wide_fits);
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

static void offer_spread(const brz_hw *hw, const brz_sm90_work *work, const brz_sm90_fit *fit,
                         brz_config config, brz_choices *choices) {
    config.share = brz_sm90_best_share(hw, work->product, &config);
    if (!config.share) return;
    // It takes megabytes of scratch, so a tie goes to whole tiles.
    config.cost = 1.01 * brz_sm90_estimate(hw, work, fit, &config, 0);
    brz_extend_label(&config, ", spread");
    brz_offer(choices, &config);
}

static void offer_narrowed(const brz_hw *hw, const brz_sm90_work *work, const brz_sm90_fit *fit,
                           brz_config config, brz_choices *choices) {
    config.width = brz_sm90_best_width(hw, work->product, &config);
    if (config.width == config.tile_n) return;
    const double whole = config.cost;
    config.cost = brz_sm90_estimate(hw, work, fit, &config, 0);
    if (config.cost >= whole) return;
    brz_extend_label(&config, ", %d wide", config.width);
    brz_offer(choices, &config);
}

// The copy engine, not the tensor cores, bounds a tile of 64 columns. A long chain has no register
// to spare for the width.
static bool can_narrow(const brz_contraction *problem, const brz_sm90_tile *tile,
                       const brz_sm90_fit *fit) {
    return tile->n > 64 && !fit->rolled && !brz_sm90_promotes(problem) &&
           !brz_is_present(&problem->twin) && !brz_cuts_m(problem);
}

static bool fits_cluster(const brz_hw *hw, const brz_contraction *problem,
                         const brz_config *config) {
    if (config->cluster == 1) return true;
    // With groups of rows, a pair's second tile is too often empty, and a split might get none.
    if (config->cluster > hw->units || brz_cuts_m(problem)) return false;
    // Split blocks are not persistent: each takes one part of one tile.
    if (config->splits > 1)
        return brz_sm90_tiles[config->variant].consumers == 1 &&
               brz_sm90_count_tiles(problem, config) * config->splits <= hw->units &&
               brz_ceil_div(problem->k, config->tile_k) >= config->splits;
    return config->abreast ? brz_size_n(problem) > brz_sm90_result_n(problem, config->tile_n)
                           : brz_size_m(problem) > config->tile_m;
}

// Two blocks of the smallest tile fit in a multiprocessor, and hide each other's epilogues.
static void offer_resident(const brz_hw *hw, const brz_sm90_work *work, const brz_sm90_fit *fit,
                           brz_config config, brz_choices *choices) {
    if (config.tile_m * config.tile_n > 64 * 64 || config.cluster > 1 ||
        brz_sm90_count_tiles(work->product, &config) <= hw->units)
        return;
    config.residents = 2;
    config.cost = brz_sm90_estimate(hw, work, fit, &config, 0);
    brz_extend_label(&config, ", 2 resident");
    brz_offer(choices, &config);
}

static void offer_ways(const brz_hw *hw, const brz_sm90_work *work, const brz_sm90_tile *tile,
                       const brz_sm90_fit *fit, brz_choices *choices) {
    static const struct {
        const char *label;
        int cluster, splits, abreast;
    } ways[] = {{" alone", 1, 1, 0},   {" paired down", 2, 1, 0}, {" paired across", 2, 1, 1},
                {" split 2", 2, 2, 0}, {" split 3", 3, 3, 0},     {" split 4", 4, 4, 0},
                {" split 8", 8, 8, 0}};
    const brz_contraction *problem = work->product;
    brz_config config = config_of(problem, tile);
    if (can_narrow(problem, tile, fit)) config.width = tile->n;
    for (int w = 0; w < BRZ_COUNT(ways); w++) {
        config.cluster = ways[w].cluster;
        config.splits = ways[w].splits;
        config.abreast = ways[w].abreast;
        if (!fits_cluster(hw, problem, &config)) continue;
        config.cost = brz_sm90_estimate(hw, work, fit, &config, 0);
        stpcpy(stpcpy(config.label, tile->label), ways[w].label);
        brz_offer(choices, &config);
        if (config.width) offer_narrowed(hw, work, fit, config, choices);
        if (brz_sm90_can_spread(problem, &config) && !config.abreast)
            offer_spread(hw, work, fit, config, choices);
        offer_resident(hw, work, fit, config, choices);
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
    const int64_t tiles = brz_sm90_count_tiles(work->product, &config);
    const int64_t steps = brz_ceil_div(work->product->k, config.tile_k);
    for (int waves = 1; waves <= MOST_WAVES; waves++) {
        const int64_t wanted = brz_greater(waves * hw->units / tiles, 1);
        config.slices = (int)brz_ceil_div(steps, brz_ceil_div(steps, wanted));
        config.cost = brz_sm90_estimate(hw, work, fit, &config, 0);
        if (config.cost < best.cost) best = config;
    }
    snprintf(best.label, sizeof best.label, "%s %s, %d slices", tile->label,
             sharers > 1 ? "paired down" : "alone", best.slices);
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
        // The producer bounds a step of B's patches, and in a pair it has more to do.
        if (brz_size_m(work->product) > tile->m && hw->units > 1 && !work->b_is_patches)
            offer_slices(hw, work, tile, &fit, 2, choices);
    }
}
