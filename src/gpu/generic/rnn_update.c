// Plans rnn_update.cl.
#include "plan/rnn_update.h"

#include <stdio.h>

#include "gpu/generic/sweep.h"
#include "jit/access.h"

extern const brz_source brz_source_rnn_values_h, brz_source_rnn_formulas_h,
    brz_source_rnn_update_cl;

// A step is small and the next one waits for it, so many short threads beat few with wide loads.
enum { WIDTH = 2, MAX_THREADS = 128 };

typedef struct job {
    const brz_rnn_update *problem;
    const char *formula;
} job;

// Emits a function that loads or stores each of the views that is present.
static void emit_values(brz_recipe *recipe, const brz_space *space, const brz_view *views,
                        int count, bool stores) {
    const char *prefix = stores ? "out" : "in", *verb = stores ? "store" : "load";
    for (int v = 0; v < count; v++) {
        if (!views[v].dtype) continue;
        char name[16];
        snprintf(name, sizeof name, "%s%d", prefix, v);
        brz_emit_view(recipe, name, space, &views[v]);
        (stores ? brz_emit_store : brz_emit_load)(recipe, name, space, &views[v], WIDTH);
    }
    brz_text *code = &recipe->functions;
    brz_text_join(code, "BRZ_FN void ", stores ? "store_outputs" : "load_inputs",
                  "(const brz_args *args, brz_coord at, float x[][WIDTH]) {\n", NULL);
    for (int v = 0; v < count; v++)
        if (views[v].dtype)
            brz_text_printf(code, "    brz_%s_%s%d(args, at, x[%d]);\n", verb, prefix, v, v);
    brz_text_put(code, "}\n");
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_rnn_update *problem = j->problem;
    recipe->entry = "rnn_update";
    recipe->files[0] = &brz_source_rnn_values_h;
    recipe->files[1] = &brz_source_rnn_formulas_h;
    recipe->files[2] = &brz_source_rnn_update_cl;
    brz_text_join(&recipe->constants, "#define FORMULA brz_cell_", j->formula, "\n", NULL);
    brz_define(recipe, "WIDTH", WIDTH);
    brz_define(recipe, "QUANTISED", brz_rnn_update_is_quantised(problem));
    brz_gpu_start_early(plan, recipe);
    brz_emit_space(recipe, &problem->space);
    emit_values(recipe, &problem->space, problem->in, BRZ_CELL_INPUTS, false);
    emit_values(recipe, &problem->space, problem->out, BRZ_CELL_OUTPUTS, true);
}

static brz_status emit(brz_plan *plan, const void *update, const brz_config *config) {
    const brz_rnn_update *problem = update;
    const int threads = (int)brz_lesser(MAX_THREADS, plan->device->hw.max_group_size);
    const int64_t runs = problem->space.dims[0] * brz_ceil_div(problem->space.dims[1], WIDTH);
    return brz_generic_launch(plan, brz_ceil_div(runs, threads), threads, describe,
                              &(job){problem, config->label});
}

const brz_impl brz_generic_rnn_update = {"generic", brz_rnn_update_choose, emit};
