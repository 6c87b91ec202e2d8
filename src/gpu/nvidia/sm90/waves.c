#include "gpu/nvidia/sm90/waves.h"

// A cluster lies within one group of multiprocessors, so large ones leave some idle. Of 132, the
// driver fills 117 with clusters of 3, and 120 with those of 4 or 8.
int brz_sm90_usable_units(const brz_hw *hw, int cluster) {
    const int units = hw->units * (cluster <= 2 ? 100 : cluster == 3 ? 89 : 91) / 100;
    return (int)brz_greater(units / cluster, 1) * cluster;
}

int64_t brz_sm90_clusters_across(const brz_contraction *problem, const brz_config *config) {
    const int width = brz_sm90_width(config) * brz_sm90_sharers_across(config);
    return brz_ceil_div(brz_size_n(problem), brz_sm90_result_n(problem, width));
}

// Groups of rows leave half a tile unfilled, on average.
int64_t brz_sm90_count_tiles(const brz_contraction *problem, const brz_config *config) {
    const int height = config->tile_m * brz_sm90_sharers_down(config);
    const int64_t most = brz_row_blocks(problem, height);
    const int64_t least = brz_greater(brz_ceil_div(brz_size_m(problem), height),
                                      brz_lesser(brz_size_batch(problem), brz_size_m(problem)));
    return (brz_cuts_m(problem) ? (most + least + 1) / 2 : most) *
           brz_sm90_clusters_across(problem, config) * (config->cluster / config->splits);
}

// The narrowest that takes no more waves. Split blocks are not persistent, so they get no second.
int brz_sm90_best_width(const brz_hw *hw, const brz_contraction *problem,
                        const brz_config *config) {
    const int64_t units = brz_sm90_usable_units(hw, config->cluster);
    const int64_t blocks = brz_sm90_count_tiles(problem, config) * config->splits;
    const int64_t room =
        config->splits > 1 ? brz_greater(blocks, units) : brz_round_up(blocks, units);
    const int64_t across = room / (blocks / brz_sm90_clusters_across(problem, config)) *
                           brz_sm90_sharers_across(config);
    return (int)brz_greater(
        brz_round_up(brz_ceil_div(brz_size_n(problem), across), BRZ_SM90_WIDTH_STEP),
        config->tile_n - 3 * BRZ_SM90_WIDTH_STEP);
}
