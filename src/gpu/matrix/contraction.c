// Plans matrix_contraction.cl.
#include "gpu/matrix/contraction.h"

#include "gpu/generic/contraction_work.h"
#include "gpu/generic/support.h"
#include "gpu/matrix/self_check.h"
#include "gpu/vendors.h"
#include "jit/access.h"

extern const brz_source brz_source_matrix_operands_cl, brz_source_matrix_patches_cl,
    brz_source_matrix_loader_cl, brz_source_matrix_contraction_cl;

enum { RUN = 8, MOST_RUNS = 4, FEW_ROWS = 8 };

typedef struct job {
    const brz_contraction *problem;
    const brz_implicit *implicit; // or NULL
    const brz_config *config;
    brz_generic_slices slices;
} job;

bool brz_matrix_is_turned(const brz_view *operand, int outer_axis) {
    return brz_dtype_bits(operand->dtype) == 16 && !brz_matrix_has_lines(operand, BRZ_AXIS_K) &&
           brz_matrix_has_lines(operand, outer_axis);
}

static brz_dtype stored_type(const brz_contraction *p, const brz_view *operand) {
    return operand == &p->b && brz_matrix_widens(p) ? operand->dtype
                                                    : brz_matrix_input_type(p, operand);
}

static bool is_in_place(const brz_contraction *p, const brz_view *operand, int outer_axis) {
    return operand->dtype == stored_type(p, operand) &&
           (brz_matrix_has_lines(operand, BRZ_AXIS_K) || brz_matrix_is_turned(operand, outer_axis));
}

brz_status brz_matrix_place_operand(brz_plan *plan, brz_contraction *p, int outer_axis) {
    brz_view *operand = outer_axis == brz_axis_m(p) ? &p->a : &p->b;
    if (is_in_place(p, operand, outer_axis)) return BRZ_OK;
    const brz_dtype dtype = stored_type(p, operand);
    const bool stays_turned =
        brz_dtype_bits(dtype) == 16 && p->chain.space.dims[outer_axis] > 1 &&
        brz_view_axis_offset(operand, outer_axis, 1) < brz_view_axis_offset(operand, BRZ_AXIS_K, 1);
    return brz_contraction_repack(plan, p, outer_axis, stays_turned ? outer_axis : BRZ_AXIS_K,
                                  dtype, operand);
}

// Returns whether its lines end inside a chunk.
static bool describe_operand(brz_recipe *recipe, const job *j, bool is_b) {
    const brz_contraction *p = j->problem;
    const brz_view *view = is_b ? &p->b : &p->a;
    const int outer_axis = is_b ? brz_axis_n(p) : brz_axis_m(p);
    const bool is_patches = j->implicit && j->implicit->sums_pixels == is_b;
    const bool is_turned = is_patches ? is_b : brz_matrix_is_turned(view, outer_axis);
    brz_define(recipe, is_b ? "B_IS_TURNED" : "A_IS_TURNED", is_turned);
    brz_emit_view(recipe, is_b ? "b" : "a", &p->chain.space, view);
    brz_pass_size(recipe, is_b ? "b_line" : "a_line",
                  view->strides[is_turned ? BRZ_AXIS_K : outer_axis]);
    const int64_t length = is_patches  ? j->implicit->patches.channels
                           : is_turned ? p->chain.space.dims[outer_axis]
                                       : p->k;
    return length * brz_dtype_bits(view->dtype) % (INT64_C(8) * BRZ_CHUNK_BYTES);
}

static void describe_factors(brz_recipe *recipe, const brz_contraction *p) {
    brz_define(recipe, "B_STORED", p->b.dtype);
    brz_define(recipe, "B_STORED_BITS", brz_dtype_bits(p->b.dtype));
    brz_define(recipe, "HAS_SCALES", brz_is_present(&p->b_factors.scales));
    brz_generic_emit_factor(recipe, p, "b_scale", &p->b_factors.scales, brz_axis_m(p), "1.0f");
    brz_generic_emit_factor(recipe, p, "b_zero_point", &p->b_factors.zero_points, brz_axis_m(p),
                            "0.0f");
    brz_define(recipe, "A_IS_SHIFTED", brz_is_present(&p->a_factors.zero_points));
    brz_define(recipe, "B_IS_SHIFTED",
               brz_is_present(&p->b_factors.zero_points) && brz_sums_integers(p));
    brz_generic_emit_factor(recipe, p, "a_zero_point", &p->a_factors.zero_points, brz_axis_n(p),
                            "0.0f");
}

// Runs that must be stored piece by piece would each touch memory many times over.
static bool has_unaligned_rows(const brz_contraction *p) {
    const brz_view *dst = &p->chain.views[0];
    return brz_dtype_bits(dst->dtype) == 16 && !dst->block_count && !dst->folds.count &&
           dst->strides[brz_axis_n(p)] == 1 && dst->strides[brz_axis_m(p)] % 4;
}

// A lane takes a run of a row of its warp's slab, and the same of every few rows below. Where dst's
// rows are not aligned, runs are single columns, so that neighbouring lanes store together. A
// lane may then have two in a row, which share their address.
static brz_site site_of(const job *j, const brz_matrix_unit *unit, const brz_matrix_tile *tile) {
    const int width = j->config->splits == 1 && has_unaligned_rows(j->problem) ? 1 : RUN;
    const int runs = tile->n / tile->warps_n / width;
    const int row_step = (int)brz_greater(unit->lanes / runs, 1);
    const int rows = (int)brz_lesser(unit->block_m / row_step, width > 1 ? MOST_RUNS : RUN);
    return (brz_site){.width = width,
                      .rows = rows,
                      .row_step = row_step,
                      .col_step = unit->lanes,
                      .min_batch = width,
                      .max_batch = rows * width * (runs > unit->lanes ? 2 : 1),
                      .stores_dst = true};
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_contraction *p = j->problem;
    const brz_hw *hw = &plan->device->hw;
    const brz_matrix_unit *unit = brz_hw_matrix_unit(hw);
    const brz_matrix_tile *tile = &unit->tiles[j->config->variant];
    const brz_source **file = brz_matrix_describe(hw, recipe, brz_matrix_input_type(p, &p->a),
                                                  brz_matrix_input_type(p, &p->b),
                                                  brz_matrix_shared_bytes(unit, p, j->config));
    *file++ = &brz_source_contraction_work_cl;
    *file++ = &brz_source_matrix_operands_cl;
    if (j->implicit) *file++ = &brz_source_matrix_patches_cl;
    *file++ = &brz_source_matrix_loader_cl;
    *file = &brz_source_matrix_contraction_cl;
    recipe->entry = "matrix_contraction";
    brz_gpu_start_early(plan, recipe);
    brz_define(recipe, "TILE_M", tile->m);
    brz_define(recipe, "TILE_N", tile->n);
    brz_define(recipe, "TILE_K", j->config->tile_k);
    brz_define(recipe, "WARPS_M", tile->warps_m);
    brz_define(recipe, "STAGES", tile->stages);
    brz_define(recipe, "RESIDENT", tile->resident);
    brz_generic_describe_work(recipe, &j->slices, j->config->tile_k);

    const bool a_is_ragged = describe_operand(recipe, j, false);
    brz_define(recipe, "RAGGED", describe_operand(recipe, j, true) || a_is_ragged);
    brz_define(recipe, "GATHERS", j->implicit != NULL);
    if (j->implicit) brz_matrix_describe_patches(recipe, j->implicit);
    describe_factors(recipe, p);
    const brz_site site = site_of(j, unit, tile);
    brz_generic_inject_sums(plan, recipe, p, &site, unit->spare_registers);
}

brz_status brz_matrix_launch_product(brz_plan *plan, const brz_contraction *problem,
                                     const brz_implicit *implicit, const brz_config *config) {
    const brz_matrix_unit *unit = brz_hw_matrix_unit(&plan->device->hw);
    const brz_matrix_tile *tile = &unit->tiles[config->variant];
    const job j = {problem, implicit, config, brz_generic_slice(plan, problem, config->splits)};
    const int64_t tiles =
        brz_row_blocks(problem, tile->m) * brz_ceil_div(brz_size_n(problem), tile->n);
    BRZ_TRY(brz_generic_launch(plan, tiles * config->splits,
                               tile->warps_m * tile->warps_n * unit->lanes, describe, &j));
    return brz_generic_add_slices(plan, &j.slices);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *contraction,
                   brz_choices *choices) {
    const brz_contraction *p = contraction;
    if (!brz_matrix_accept_product(hw, tuning, p, choices)) return;
    if (brz_typical_m(p) <= FEW_ROWS && !is_in_place(p, &p->b, brz_axis_n(p)) && !tuning->impl[0])
        brz_decline(choices, "so few rows would not repay repacking the weights");
    else
        brz_matrix_offer_tiles(hw, p, choices);
}

static brz_status emit(brz_plan *plan, const void *contraction, const brz_config *config) {
    brz_contraction p = *(const brz_contraction *)contraction;
    BRZ_TRY(brz_matrix_place_operand(plan, &p, brz_axis_m(&p)));
    BRZ_TRY(brz_matrix_place_operand(plan, &p, brz_axis_n(&p)));
    BRZ_TRY(brz_matrix_check_product(plan->device, &p, brz_matrix_is_turned(&p.a, brz_axis_m(&p)),
                                     brz_matrix_is_turned(&p.b, brz_axis_n(&p)), config));
    return brz_matrix_launch_product(plan, &p, NULL, config);
}

const brz_impl brz_matrix_contraction = {"matrix", choose, emit};
