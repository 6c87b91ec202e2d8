// Plans contraction.cl, and contraction_finish.cl after it when k is split.
#include "gpu/generic/contraction.h"

#include "gpu/generic/generic.h"
#include "gpu/generic/support.h"
#include "jit/access.h"

extern const brz_source brz_source_contraction_operands_cl, brz_source_contraction_strided_cl,
    brz_source_implicit_cl, brz_source_contraction_cl, brz_source_contraction_finish_cl;

enum { RUN = BRZ_GENERIC_RUN, FINISH_THREADS = 64, FINISH_REGISTERS = 64 };

typedef struct job {
    const brz_contraction *problem;
    const brz_implicit *implicit; // or NULL
    const brz_generic_tile *tile;
    brz_view a, b; // plainly strided
    int splits;
    brz_view partials;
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

// Emits `float NAME(args, at)`, where k stands in for the axis that the operand lacks.
static void emit_factor(brz_recipe *recipe, const brz_contraction *problem, const char *name,
                        const brz_view *factor, int k_axis, const char *if_absent) {
    const brz_view view = brz_with_k_as(*factor, k_axis);
    brz_space space = problem->chain.space;
    space.dims[k_axis] = problem->k;
    if (brz_is_present(factor)) brz_emit_view(recipe, name, &space, &view);
    brz_text *code = &recipe->functions;
    brz_text_join(code, "BRZ_FN float ", name, "(const brz_args *args, brz_coord at) { return ",
                  NULL);
    if (!brz_is_present(factor))
        brz_text_put(code, if_absent);
    else if (factor->on_host)
        brz_text_join(code, "args->", name, NULL);
    else
        brz_text_join(code, "brz_read(", BRZ_DIGITS(factor->dtype), ", args->", name,
                      ", brz_offset_", name, "(args, at))", NULL);
    brz_text_put(code, "; }\n");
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
    emit_factor(recipe, problem, names->scale, &factors->scales, k_axis, "1.0f");
    emit_factor(recipe, problem, names->zero_point, &factors->zero_points, k_axis, "0.0f");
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
    int64_t reach = (j->problem->k + INT64_C(3) * j->tile->k) * k_stride +
                    brz_greater(j->tile->m, j->tile->n) * outer_stride;
    for (int axis = 0; axis < space->rank; axis++)
        reach += brz_view_axis_offset(view, axis, space->dims[axis] - 1);
    brz_reach(recipe, reach);
}

static int64_t runs_per_slice(const brz_contraction *problem) {
    return brz_size_batch(problem) * brz_size_m(problem) * brz_ceil_div(brz_size_n(problem), RUN);
}

static void pass_partials(brz_recipe *recipe, const job *j) {
    brz_pass_view(recipe, "partials", &j->partials);
    if (j->splits > 1) brz_reach(recipe, j->splits * runs_per_slice(j->problem) * RUN);
}

static void inject(brz_plan *plan, brz_recipe *recipe, const brz_contraction *problem, int rows,
                   int registers) {
    const bool has_integers = brz_sums_integers(problem), keeps_bits = brz_stores_integers(problem);
    brz_define(recipe, "INTEGER_SUMS", has_integers);
    brz_define(recipe, "CONVERTS_SUMS", has_integers && !keeps_bits);
    brz_chain as_bits;
    if (keeps_bits) {
        brz_chain_copy(&as_bits, &problem->chain);
        as_bits.views[0].dtype = BRZ_F32;
    }
    const brz_chain *chain = keeps_bits ? &as_bits : &problem->chain;
    const brz_site site = {.width = RUN,
                           .rows = rows,
                           .row_step = 1,
                           .min_batch = RUN,
                           .max_batch = rows * RUN,
                           .stores_dst = true};
    const brz_injection injection = brz_generic_injection(plan, chain, &site, registers);
    brz_injector_emit(plan, recipe, chain, &injection);
}

// Whether k is split is an argument, so that both ways share one compiled kernel.
static void describe_main(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_contraction *problem = j->problem;
    const brz_generic_tile *tile = j->tile;
    recipe->entry = "contraction";
    recipe->files[0] = &brz_source_elements_cl;
    recipe->files[1] = &brz_source_contraction_operands_cl;
    recipe->files[2] = j->implicit ? &brz_source_implicit_cl : &brz_source_contraction_strided_cl;
    recipe->files[3] = &brz_source_contraction_cl;
    recipe->tuned = true;
    brz_define(recipe, "TILE_M", tile->m);
    brz_define(recipe, "TILE_N", tile->n);
    brz_define(recipe, "TILE_K", tile->k);
    brz_define(recipe, "THREAD_M", tile->thread_m);
    brz_define(recipe, "THREAD_N", tile->thread_n);
    brz_define(recipe, "RESIDENT", tile->resident);

    brz_emit_space(recipe, &problem->chain.space);
    describe_operand(recipe, j, &a_names, &j->a, brz_axis_m(problem));
    describe_operand(recipe, j, &b_names, &j->b, brz_axis_n(problem));
    brz_pass_size(recipe, "batch", brz_size_batch(problem));
    brz_pass_size(recipe, "k", problem->k);
    brz_pass_size(recipe, "slice", brz_round_up(brz_ceil_div(problem->k, j->splits), tile->k));
    brz_define(recipe, "CUTS_M", brz_cuts_m(problem));
    brz_define(recipe, "CUTS_K", problem->ends_cut_k);
    if (brz_is_present(&problem->ends)) {
        brz_pass_view(recipe, "ends", &problem->ends);
        brz_pass_size(recipe, "ends_stride", problem->ends.strides[0]);
        brz_reach(recipe, brz_size_batch(problem) * problem->ends.strides[0]);
    }
    pass_partials(recipe, j);
    inject(plan, recipe, problem, (int)brz_lesser(tile->thread_m, RUN), tile->spare_registers);
}

static void describe_finish(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    recipe->entry = "contraction_finish";
    recipe->files[0] = &brz_source_elements_cl;
    recipe->files[1] = &brz_source_contraction_finish_cl;
    brz_emit_space(recipe, &j->problem->chain.space);
    brz_pass_size(recipe, "runs", runs_per_slice(j->problem));
    brz_pass_size(recipe, "slices", j->splits);
    pass_partials(recipe, j);
    inject(plan, recipe, j->problem, 1, FINISH_REGISTERS);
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
             .splits = config->splits,
             .partials = problem->chain.views[0]}; // any pointer will do while k is whole
    BRZ_TRY(unblock(plan, problem, brz_axis_m(problem), &j.a));
    BRZ_TRY(unblock(plan, problem, brz_axis_n(problem), &j.b));

    const int64_t runs = runs_per_slice(problem);
    if (j.splits > 1)
        j.partials.place = brz_plan_scratch(plan, j.splits * runs * RUN * (int64_t)sizeof(float));
    const int64_t tiles = brz_generic_tile_count(j.tile, problem);
    BRZ_TRY(brz_generic_launch(plan, tiles * j.splits, brz_generic_tile_threads(j.tile),
                               describe_main, &j));
    if (j.splits == 1) return BRZ_OK;
    return brz_generic_launch(plan, brz_ceil_div(runs, FINISH_THREADS), FINISH_THREADS,
                              describe_finish, &j);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    return brz_generic_emit_product(plan, problem, NULL, config);
}

const brz_impl brz_generic_contraction = {"generic", brz_generic_offer_tiles, emit};
