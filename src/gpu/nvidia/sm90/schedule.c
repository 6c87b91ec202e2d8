#include "gpu/nvidia/sm90/schedule.h"

#include "gpu/generic/window_tiling.h"
#include "gpu/nvidia/sm90/waves.h"

// Whether an operand that one tile reads should be the first to leave L2. A small one displaces
// nothing, and beside a large result of like size the policy would slow the stores.
static bool is_streamed(const brz_hw *hw, const brz_contraction *problem, int outer_axis) {
    const bool is_a = outer_axis == brz_axis_m(problem);
    const brz_view *view = is_a ? &problem->a : &problem->b;
    for (int axis = 0; axis < brz_axis_m(problem); axis++)
        if (!view->strides[axis]) return false;
    const int64_t lines = brz_size_batch(problem) * problem->chain.space.dims[outer_axis];
    const int64_t results = brz_space_count(&problem->chain.space), cached = hw->cache_bytes[1] / 2;
    return lines > cached / 8 / problem->k &&
           (results <= cached / 4 ||
            (is_a ? brz_size_n(problem) : brz_typical_m(problem)) <= problem->k / 8);
}

int64_t brz_sm90_schedule(const brz_hw *hw, const brz_contraction *problem,
                          const brz_config *config, int ring_at, brz_sm90_stage stage,
                          brz_recipe *recipe) {
    const int stage_bytes = stage.a_bytes + stage.b_bytes;
    // Each band reads its group's B again.
    const int band_rows = BRZ_SM90_BAND_ROWS * (brz_cuts_m(problem) ? 2 : 1);
    const int sharers = config->cluster / config->splits;
    const int rows = config->tile_m * brz_sm90_sharers_down(config);
    const int64_t down = brz_ceil_div(brz_size_m(problem), rows);
    const int width = brz_sm90_width(config);
    const int64_t across = brz_sm90_clusters_across(problem, config);
    const int64_t band = brz_lesser(down, brz_ceil_div(band_rows, rows));
    const int64_t tiles = brz_row_blocks(problem, rows) * across;
    const int64_t steps = brz_ceil_div(problem->k, config->tile_k * brz_greater(config->slices, 1));
    const int residents = config->residents ? config->residents : 1;
    const int64_t room = hw->units * residents / config->cluster;
    const int64_t clusters = brz_lesser(
        config->share && tiles < room ? brz_ceil_div(tiles * steps, config->share) : tiles, room);
    // The driver keeps a kilobyte for each block.
    const int shared_bytes = (hw->shared_bytes - 1024 * (residents - 1)) / residents;
    const int stages = (int)brz_lesser((shared_bytes - ring_at - stage.bytes_after) / stage_bytes,
                                       config->stages ? config->stages : BRZ_SM90_MAX_STAGES);

    brz_pass_size(recipe, "tiles", tiles);
    brz_pass_size(recipe, "tiles_down", down);
    brz_pass_size(recipe, "tiles_across", across);
    brz_pass_divisor(recipe, "matrix_tiles", down * across);
    brz_pass_divisor(recipe, "band_tiles", band * across);
    brz_pass_divisor(recipe, "band", band);
    brz_pass_divisor(recipe, "last_band", (down - 1) % band + 1);
    brz_pass_size(recipe, "clusters", clusters);
    brz_pass_size(recipe, "sharers", sharers);
    brz_pass_size(recipe, "abreast", config->abreast);
    brz_pass_size(recipe, "splits", config->splits);
    brz_pass_size(recipe, "steps", steps / config->splits);
    brz_pass_size(recipe, "longer_splits", steps % config->splits);
    brz_pass_divisor(recipe, "stages", stages);
    brz_pass_size(recipe, "stage_bytes", stage_bytes);
    brz_pass_size(recipe, "b_offset", stage.a_bytes);
    brz_pass_size(recipe, "width", width);
    brz_define(recipe, "NARROWS", config->width > 0);
    brz_define(recipe, "COLUMN_AXIS", brz_axis_n(problem));
    const bool a_once =
        across == 1 && !config->abreast && is_streamed(hw, problem, brz_axis_m(problem));
    const bool b_once =
        brz_typical_m(problem) <= config->tile_m && is_streamed(hw, problem, brz_axis_n(problem));
    brz_pass_size(recipe, "a_once", a_once);
    brz_pass_size(recipe, "b_once", b_once);
    // Where most of the card loads wide tiles, a quicker producer only lengthens L2's queues.
    const bool is_waited_for = width < 128 || 2 * clusters * config->cluster <= hw->units;
    brz_pass_size(recipe, "hurries", (is_waited_for || sharers > 1) && !a_once && !b_once);
    brz_define(recipe, "TWINS", brz_is_present(&problem->twin));
    brz_define(recipe, "GROUPED", brz_cuts_m(problem));
    if (brz_cuts_m(problem)) {
        brz_pass_view(recipe, "ends", &problem->ends);
        brz_pass_size(recipe, "ends_stride", problem->ends.strides[0]);
        brz_reach(recipe, brz_size_batch(problem) * problem->ends.strides[0]);
    }
    recipe->launch = (brz_launch){
        .groups = clusters * config->cluster,
        .cluster_size = config->cluster,
        .shared_bytes = ring_at + stages * stage_bytes + stage.bytes_after,
        .starts_early = !hw->reserves_units}; // early blocks would wait on the reserved ones
    return tiles;
}
