// Plans rounding.cl.
#include "plan/rounding.h"

#include "gpu/generic/support.h"
#include "jit/access.h"

extern const brz_source brz_source_dropout_cl, brz_source_rounding_cl;

enum { THREADS = 64 };

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const brz_rounding *problem = context;
    (void)plan;
    recipe->entry = "round_at_random";
    recipe->files[0] = &brz_source_elements_cl;
    recipe->files[1] = &brz_source_dropout_cl;
    recipe->files[2] = &brz_source_rounding_cl;
    brz_define(recipe, "DROPPED_BITS", 23 - problem->format.fraction_bits);
    brz_define(recipe, "RANDOM_BITS", brz_rounding_bits(problem));
    brz_emit_space(recipe, &problem->space);
    brz_emit_offset(recipe, "position", &problem->space, &problem->dst);
    brz_emit_view(recipe, "seed", &problem->space, &problem->seed);
    brz_emit_load(recipe, "seed", &problem->space, &problem->seed, 1);
    brz_pass_view(recipe, "values", &(brz_view){.place = problem->values});
    brz_pass_size(recipe, "count", brz_space_count(&problem->space));
    brz_pass_float(recipe, "least_normal", problem->format.least_normal);
    brz_pass_float(recipe, "largest", problem->format.largest);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "direct"});
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const int64_t count = brz_space_count(&((const brz_rounding *)problem)->space);
    return brz_generic_launch(plan, brz_ceil_div(count, THREADS), THREADS, describe, problem);
}

const brz_impl brz_generic_rounding = {"generic", choose, emit};
