// Plans the kernel for short rows that are not whole vectors. A sweep would read those an element
// at a time, and spend most of its instructions on finding them.
#include "gpu/generic/reduce_rows.h"

#include "gpu/generic/sweep.h"
#include "jit/access.h"

extern const brz_source brz_source_reduce_rows_cl;

enum {
    VALUES = 32,      // that each thread stages
    LONGEST = 128,    // beyond this, too few of a work-group's threads have a row
    LONGEST_FIXED = 7 // shorter rows are compiled in
};

static int width_of(const brz_view *src) { return brz_dtype_bits(src->dtype) == 32 ? 4 : 8; }

static int64_t length_of(const brz_reduce *problem) {
    return problem->term.space.dims[problem->term.space.rank - 1];
}

// Each tile starts on a vector.
static int64_t tile_rows(const brz_hw *hw, const brz_reduce *problem) {
    const int64_t rows = brz_gpu_sweep_threads(hw) * VALUES / length_of(problem);
    return rows - rows % width_of(&problem->term.views[0]);
}

bool brz_has_short_rows(const brz_hw *hw, const brz_reduce *problem) {
    const brz_space *space = &problem->term.space;
    const brz_view *src = &problem->term.views[0];
    const brz_view dense = brz_view_dense(src->place, src->dtype, space);
    for (int axis = 0; axis < space->rank; axis++)
        if (space->dims[axis] > 1 && src->strides[axis] != dense.strides[axis]) return false;
    return problem->swept == 1u << (space->rank - 1) && !problem->partials &&
           !problem->term.step_count && !src->block_count && !src->on_host &&
           src->alignment == 16 && length_of(problem) <= LONGEST &&
           length_of(problem) % width_of(src) && tile_rows(hw, problem) &&
           brz_gpu_sweep_threads(hw) * VALUES * 4 <= hw->shared_bytes;
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const brz_reduce *problem = context;
    const brz_view *src = &problem->term.views[0];
    const int64_t length = length_of(problem);
    recipe->entry = "reduce_rows";
    recipe->files[0] = &brz_source_elements_cl;
    recipe->files[1] = &brz_source_folds_cl;
    recipe->files[2] = &brz_source_reduce_rows_cl;
    brz_gpu_start_early(plan, recipe);
    brz_emit_space(recipe, &problem->term.space);
    brz_define(recipe, "FOLD", problem->fold);
    brz_define(recipe, "FIELDS", 1);
    brz_define(recipe, "STATES", 1);
    brz_define(recipe, "SRC_TYPE", src->dtype);
    brz_define(recipe, "WIDTH", width_of(src));
    brz_define(recipe, "VALUES", VALUES);
    brz_define(recipe, "LENGTH", length <= LONGEST_FIXED ? length : 0);
    brz_pass_view(recipe, "src", src);
    brz_pass_size(recipe, "rows", brz_space_count(&problem->term.space) / length);
    brz_pass_size(recipe, "tile_rows", tile_rows(&plan->device->hw, problem));
    brz_gpu_sweep_chain(plan, recipe, &problem->chain, 1, true);
}

brz_status brz_reduce_short_rows(brz_plan *plan, const brz_reduce *problem) {
    const brz_hw *hw = &plan->device->hw;
    const int64_t rows = brz_space_count(&problem->term.space) / length_of(problem);
    return brz_generic_launch(plan, brz_ceil_div(rows, tile_rows(hw, problem)),
                              brz_gpu_sweep_threads(hw), describe, problem);
}
