// Describes contraction_work.cl, and plans contraction_finish.cl.
#include "gpu/generic/contraction_work.h"

#include "gpu/generic/support.h"
#include "jit/access.h"

extern const brz_source brz_source_contraction_finish_cl;

enum { RUN = 4, FINISH_THREADS = 64, FINISH_REGISTERS = 64 };

static int64_t runs_per_slice(const brz_contraction *problem) {
    return brz_size_batch(problem) * brz_size_m(problem) * brz_ceil_div(brz_size_n(problem), RUN);
}

brz_generic_slices brz_generic_slice(brz_plan *plan, const brz_contraction *problem, int count) {
    brz_view partials = problem->chain.views[0]; // any pointer will do while k is whole
    if (count > 1)
        partials.place =
            brz_plan_scratch(plan, count * runs_per_slice(problem) * RUN * (int64_t)sizeof(float));
    return (brz_generic_slices){problem, count, partials};
}

static void pass_partials(brz_recipe *recipe, const brz_generic_slices *slices) {
    brz_pass_view(recipe, "partials", &slices->partials);
    if (slices->count > 1) brz_reach(recipe, slices->count * runs_per_slice(slices->problem) * RUN);
}

void brz_generic_describe_work(brz_recipe *recipe, const brz_generic_slices *slices, int tile_k) {
    const brz_contraction *problem = slices->problem;
    brz_emit_space(recipe, &problem->chain.space);
    brz_pass_size(recipe, "batch", brz_size_batch(problem));
    brz_pass_size(recipe, "k", problem->k);
    brz_pass_size(recipe, "slice", brz_round_up(brz_ceil_div(problem->k, slices->count), tile_k));
    brz_define(recipe, "CUTS_M", brz_cuts_m(problem));
    brz_define(recipe, "CUTS_K", problem->ends_cut_k);
    if (brz_is_present(&problem->ends)) {
        brz_pass_view(recipe, "ends", &problem->ends);
        brz_pass_size(recipe, "ends_stride", problem->ends.strides[0]);
        brz_reach(recipe, brz_size_batch(problem) * problem->ends.strides[0]);
    }
    pass_partials(recipe, slices);
}

void brz_generic_inject_sums(brz_plan *plan, brz_recipe *recipe, const brz_contraction *problem,
                             const brz_site *site, int registers) {
    const bool has_integers = brz_sums_integers(problem), keeps_bits = brz_stores_integers(problem);
    brz_define(recipe, "INTEGER_SUMS", has_integers);
    brz_define(recipe, "CONVERTS_SUMS", has_integers && !keeps_bits);
    brz_chain as_bits;
    if (keeps_bits) {
        brz_chain_copy(&as_bits, &problem->chain);
        as_bits.views[0].dtype = BRZ_F32;
    }
    const brz_chain *chain = keeps_bits ? &as_bits : &problem->chain;
    const brz_injection injection = brz_generic_injection(plan, chain, site, registers);
    brz_injector_emit(plan, recipe, chain, &injection);
}

void brz_generic_emit_factor(brz_recipe *recipe, const brz_contraction *problem, const char *name,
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

static void describe_finish(brz_plan *plan, brz_recipe *recipe, const void *context) {
    static const brz_site site = {.width = RUN,
                                  .rows = 1,
                                  .row_step = 1,
                                  .min_batch = RUN,
                                  .max_batch = RUN,
                                  .stores_dst = true};
    const brz_generic_slices *slices = context;
    recipe->entry = "contraction_finish";
    brz_gpu_start_early(plan, recipe);
    recipe->files[0] = &brz_source_elements_cl;
    recipe->files[1] = &brz_source_contraction_finish_cl;
    brz_emit_space(recipe, &slices->problem->chain.space);
    brz_pass_size(recipe, "runs", runs_per_slice(slices->problem));
    brz_pass_size(recipe, "slices", slices->count);
    pass_partials(recipe, slices);
    brz_generic_inject_sums(plan, recipe, slices->problem, &site, FINISH_REGISTERS);
}

brz_status brz_generic_add_slices(brz_plan *plan, const brz_generic_slices *slices) {
    if (slices->count == 1) return BRZ_OK;
    return brz_generic_launch(plan, brz_ceil_div(runs_per_slice(slices->problem), FINISH_THREADS),
                              FINISH_THREADS, describe_finish, slices);
}
