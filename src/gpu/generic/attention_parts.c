// Plans the small kernels around attention's tiled ones: attention_merge.cl and attention_means.cl.
#include "gpu/generic/attention_parts.h"

#include "gpu/generic/support.h"
#include "jit/access.h"

extern const brz_source brz_source_attention_softmax_cl, brz_source_attention_merge_cl,
    brz_source_attention_means_cl;

enum { RUN = 4, THREADS = 64, CHAIN_REGISTERS = 64 };

static int64_t all_queries(const brz_attention *p) {
    return (int64_t)p->batch * p->key_heads * brz_attention_rows(p);
}

static int64_t all_runs(const brz_attention *p) {
    return all_queries(p) * brz_ceil_div(p->value_size, RUN);
}

static brz_view scratch_floats(brz_plan *plan, int64_t count) {
    return brz_view_dense(brz_plan_scratch(plan, count * (int64_t)sizeof(float)), BRZ_F32,
                          &(brz_space){1, {count}});
}

void brz_attention_inject(brz_plan *plan, brz_recipe *recipe, const brz_chain *chain) {
    const brz_site site = {
        .width = RUN, .rows = 1, .min_batch = RUN, .max_batch = RUN, .stores_dst = true};
    const brz_injection injection = brz_generic_injection(plan, chain, &site, CHAIN_REGISTERS);
    brz_injector_emit(plan, recipe, chain, &injection);
}

brz_attention_partials brz_attention_reserve(brz_plan *plan, const brz_attention *p, int splits) {
    const int pitch = RUN + (int)brz_round_up(p->value_size, RUN);
    return (brz_attention_partials){
        splits > 1 ? scratch_floats(plan, all_queries(p) * splits * pitch) : p->chain.views[0],
        splits, pitch};
}

void brz_attention_pass_partials(brz_recipe *recipe, const brz_attention *p,
                                 const brz_attention_partials *partials) {
    brz_define(recipe, "HAS_PARTIALS", 1);
    brz_pass_view(recipe, "partials", &partials->view);
    brz_pass_size(recipe, "splits", partials->splits);
    brz_pass_size(recipe, "partial_pitch", partials->pitch);
    if (partials->splits > 1)
        brz_reach(recipe, all_queries(p) * partials->splits * partials->pitch);
}

typedef struct job {
    const brz_attention *problem;
    const brz_attention_partials *partials;
    const brz_view *means;
} job;

static void describe_merge(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    recipe->entry = "attention_merge";
    brz_gpu_start_early(plan, recipe);
    recipe->files[0] = &brz_source_elements_cl;
    recipe->files[1] = &brz_source_attention_softmax_cl;
    recipe->files[2] = &brz_source_attention_merge_cl;
    brz_emit_space(recipe, &j->problem->chain.space);
    brz_pass_size(recipe, "runs", all_runs(j->problem));
    brz_attention_pass_partials(recipe, j->problem, j->partials);
    brz_attention_emit_log_sum_exp(recipe, j->problem);
    brz_attention_inject(plan, recipe, &j->problem->chain);
}

brz_status brz_attention_merge(brz_plan *plan, const brz_attention *problem,
                               const brz_attention_partials *partials) {
    return brz_generic_launch(plan, brz_ceil_div(all_runs(problem), THREADS), THREADS,
                              describe_merge, &(job){problem, partials, NULL});
}

static void describe_means(brz_plan *plan, brz_recipe *recipe, const void *context) {
    (void)plan;
    const job *j = context;
    const brz_space space = brz_attention_space(j->problem, BRZ_ATT_DST);
    recipe->entry = "attention_means";
    recipe->files[0] = &brz_source_elements_cl;
    recipe->files[1] = &brz_source_attention_means_cl;
    brz_emit_space(recipe, &space);
    brz_pass_size(recipe, "count", all_queries(j->problem));
    brz_pass_view(recipe, "means", j->means);
    for (int t = BRZ_ATT_DST; t <= BRZ_ATT_DIFF_DST; t++) {
        const char *name = t == BRZ_ATT_DST ? "dst" : "diff_dst";
        brz_emit_view(recipe, name, &space, &j->problem->views[t]);
        brz_emit_load(recipe, name, &space, &j->problem->views[t], RUN);
    }
}

brz_status brz_attention_find_means(brz_plan *plan, const brz_attention *problem, brz_view *means) {
    *means = scratch_floats(plan, all_queries(problem));
    return brz_generic_launch(plan, brz_ceil_div(all_queries(problem), THREADS), THREADS,
                              describe_means, &(job){problem, NULL, means});
}
