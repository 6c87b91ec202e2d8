// Plans contraction.cl.
#include "gpu/generic/contraction.h"

#include "gpu/generic/contraction_work.h"
#include "gpu/generic/generic.h"
#include "gpu/generic/support.h"
#include "jit/access.h"

extern const brz_source brz_source_contraction_operands_cl, brz_source_contraction_strided_cl,
    brz_source_implicit_cl, brz_source_contraction_cl;

enum { RUN = BRZ_GENERIC_RUN };

typedef struct job {
    const brz_contraction *problem;
    const brz_implicit *implicit; // or NULL
    const brz_generic_tile *tile;
    brz_view a, b; // plainly strided
    brz_generic_slices slices;
} job;

// What the kernel calls an operand's constants and arguments.
typedef struct operand_names {
    const char *type, *width, *along_k, *view, *outer_stride, *k_stride;
    const char *has_factors, *shares_factors, *scale, *zero_point;
} operand_names;
static const operand_names a_names = {"A_TYPE",  "A_WIDTH",     "A_ALONG_K",     "a",
                                      "a_outer", "a_k",         "A_HAS_FACTORS", "A_SHARES_FACTORS",
                                      "a_scale", "a_zero_point"};
static const operand_names b_names = {"B_TYPE",  "B_WIDTH",     "B_ALONG_K",     "b",
                                      "b_outer", "b_k",         "B_HAS_FACTORS", "B_SHARES_FACTORS",
                                      "b_scale", "b_zero_point"};

static brz_generic_fetch strided_fetch(const brz_contraction *problem, const brz_view *view,
                                       int outer_axis) {
    const bool along_k = view->strides[BRZ_AXIS_K] <= view->strides[outer_axis];
    const int64_t length = along_k ? problem->k : problem->chain.space.dims[outer_axis];
    const int width = brz_view_run_width(view, along_k ? BRZ_AXIS_K : outer_axis, RUN);
    const bool is_cut =
        along_k ? problem->ends_cut_k : brz_cuts_m(problem) && outer_axis == brz_axis_m(problem);
    return (brz_generic_fetch){width == RUN && length % RUN == 0 && !is_cut ? RUN : 1, along_k};
}

// Whether the elements of each run along the axis have the same factor.
static bool is_shared(const brz_view *factor, int axis) {
    for (int b = 0; b < factor->block_count; b++)
        if (factor->blocks[b].dim == axis)
            return factor->grouped && factor->blocks[b].size % RUN == 0;
    return !factor->strides[axis];
}

static void describe_factors(brz_recipe *recipe, const brz_contraction *problem,
                             const operand_names *names, int outer_axis, bool along_k) {
    const bool is_a = outer_axis == brz_axis_m(problem);
    const brz_factors *factors = is_a ? &problem->a_factors : &problem->b_factors;
    const int k_axis = is_a ? brz_axis_n(problem) : brz_axis_m(problem);
    const int run_axis = along_k ? BRZ_AXIS_K : outer_axis;
    brz_define(recipe, names->has_factors, brz_has_factors(factors));
    brz_define(recipe, names->shares_factors,
               is_shared(&factors->scales, run_axis) && is_shared(&factors->zero_points, run_axis));
    brz_generic_emit_factor(recipe, problem, names->scale, &factors->scales, k_axis, "1.0f");
    brz_generic_emit_factor(recipe, problem, names->zero_point, &factors->zero_points, k_axis,
                            "0.0f");
}

static void describe_operand(brz_recipe *recipe, const job *j, const operand_names *names,
                             const brz_view *view, int outer_axis) {
    const brz_space *space = &j->problem->chain.space;
    const int64_t outer_stride = view->strides[outer_axis], k_stride = view->strides[BRZ_AXIS_K];
    const bool is_patches = j->implicit && j->implicit->sums_pixels == (view == &j->b);
    const brz_generic_fetch fetch = is_patches
                                        ? brz_generic_describe_patches(recipe, j->implicit, j->tile)
                                        : strided_fetch(j->problem, view, outer_axis);
    brz_define(recipe, names->type, view->dtype);
    brz_define(recipe, names->width, fetch.width);
    brz_define(recipe, names->along_k, fetch.along_k);
    brz_emit_view(recipe, names->view, space, view);
    brz_pass_size(recipe, names->outer_stride, outer_stride);
    brz_pass_size(recipe, names->k_stride, k_stride);
    describe_factors(recipe, j->problem, names, outer_axis, fetch.along_k);

    // Cursors run past the edges by up to a tile, and past the end of k by three steps.
    const int64_t further = (j->problem->k + INT64_C(3) * j->tile->k) * k_stride +
                            brz_greater(j->tile->m, j->tile->n) * outer_stride;
    brz_reach(recipe, brz_view_last_offset(view, space) + further);
}

static void describe_main(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_contraction *problem = j->problem;
    const brz_generic_tile *tile = j->tile;
    recipe->entry = "contraction";
    recipe->files[0] = &brz_source_elements_cl;
    recipe->files[1] = &brz_source_contraction_work_cl;
    recipe->files[2] = &brz_source_contraction_operands_cl;
    recipe->files[3] = j->implicit ? &brz_source_implicit_cl : &brz_source_contraction_strided_cl;
    recipe->files[4] = &brz_source_contraction_cl;
    recipe->tuned = true;
    brz_define(recipe, "TILE_M", tile->m);
    brz_define(recipe, "TILE_N", tile->n);
    brz_define(recipe, "TILE_K", tile->k);
    brz_define(recipe, "THREAD_M", tile->thread_m);
    brz_define(recipe, "THREAD_N", tile->thread_n);
    brz_define(recipe, "RESIDENT", tile->resident);

    brz_generic_describe_work(recipe, &j->slices, tile->k);
    describe_operand(recipe, j, &a_names, &j->a, brz_axis_m(problem));
    describe_operand(recipe, j, &b_names, &j->b, brz_axis_n(problem));
    const int rows = (int)brz_lesser(tile->thread_m, RUN);
    const brz_site site = {.width = RUN,
                           .rows = rows,
                           .row_step = 1,
                           .min_batch = RUN,
                           .max_batch = rows * RUN,
                           .stores_dst = true};
    brz_generic_inject_sums(plan, recipe, problem, &site, tile->spare_registers);
}

static brz_status unblock(brz_plan *plan, const brz_contraction *problem, int outer_axis,
                          brz_view *view) {
    if (!view->block_count && !view->on_host) return BRZ_OK;
    return brz_contraction_repack(plan, problem, outer_axis, BRZ_AXIS_K, view->dtype, view);
}

brz_status brz_generic_emit_product(brz_plan *plan, const brz_contraction *problem,
                                    const brz_implicit *implicit, const brz_config *config) {
    job j = {.problem = problem,
             .implicit = implicit,
             .tile = &brz_generic_tiles[config->variant],
             .a = problem->a,
             .b = problem->b,
             .slices = brz_generic_slice(plan, problem, config->splits)};
    BRZ_TRY(unblock(plan, problem, brz_axis_m(problem), &j.a));
    BRZ_TRY(unblock(plan, problem, brz_axis_n(problem), &j.b));

    const int64_t tiles = brz_generic_tile_count(j.tile, problem);
    BRZ_TRY(brz_generic_launch(plan, tiles * config->splits, brz_generic_tile_threads(j.tile),
                               describe_main, &j));
    return brz_generic_add_slices(plan, &j.slices);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    return brz_generic_emit_product(plan, problem, NULL, config);
}

const brz_impl brz_generic_contraction = {"generic", brz_generic_offer_tiles, emit};
