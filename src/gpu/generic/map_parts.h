// What the planners of the map kernels share.
#pragma once

#include "gpu/generic/support.h"
#include "plan/map.h"

enum { DIRECT, REALIGN, TRANSPOSE, WEAVE };
enum { DIRECT_COST = 4 }; // the direct kernel takes any map, so the others rank around it
enum { VECTOR_BYTES = 16, SPARE_REGISTERS = 48 };

typedef struct map_job {
    const brz_map *problem;
    int width, lanes;
    brz_injection injection; // of a copy, only `batch` is set
    int64_t slots;
} map_job;

static inline const brz_view *dst_of(const brz_map *problem) { return &problem->chain.views[0]; }
static inline int col_axis(const brz_map *problem) { return problem->chain.space.rank - 1; }
static inline int64_t columns(const brz_map *problem) {
    return problem->chain.space.dims[col_axis(problem)];
}
static inline int64_t rows(const brz_map *problem) {
    return brz_space_count(&problem->chain.space) / columns(problem);
}
static inline int vector_width(const brz_view *view) {
    return VECTOR_BYTES / brz_dtype_bytes(view->dtype);
}
static inline void set_kernel(const brz_plan *plan, brz_recipe *recipe, const char *entry,
                              const brz_source *file) {
    brz_gpu_start_early(plan, recipe);
    recipe->entry = entry;
    recipe->files[recipe->files[1] ? 2 : 1] = file;
}

bool brz_map_copies_bits(const brz_map *problem);
// Runs follow the destination's layout: scattered stores cost more than scattered loads.
int brz_map_run_width(const brz_map *problem);
// A batch is up to `runs` runs of `width`, `lanes` runs apart.
map_job brz_map_fit(const brz_plan *plan, const brz_map *problem, int width, int lanes, int runs);
// Gives the kernel its brz_epilogue, and with `loads` also its brz_load_src.
void brz_map_describe(brz_plan *plan, brz_recipe *recipe, const map_job *j, bool loads);

// For a source and a destination that are contiguous along different axes.
void brz_map_offer_turns(const brz_hw *hw, const brz_map *problem, brz_choices *choices);
brz_status brz_map_emit_transpose(brz_plan *plan, const brz_map *problem, const brz_config *config,
                                  int threads);
brz_status brz_map_emit_weave(brz_plan *plan, const brz_map *problem, int threads);
// Returns `turned`, a copy of a map with a source in which the two axes come last.
const brz_map *brz_map_turn(const brz_map *problem, int row, int col, brz_map *turned);
