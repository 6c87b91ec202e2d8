// A contraction with a twin, as two contractions.
#include "plan/contraction.h"

// Whether the twin's product can wait in dst: nothing else reads dst, or rounds it differently.
static bool can_wait_in_dst(const brz_chain *chain) {
    return chain->view_count == BRZ_TWIN_VIEW + 1 &&
           chain->views[0].dtype == chain->views[BRZ_TWIN_VIEW].dtype;
}

brz_status brz_plan_twins_apart(brz_plan *plan, const brz_contraction *problem) {
    const brz_chain *chain = &problem->chain;
    brz_view product = chain->views[BRZ_TWIN_VIEW];
    if (can_wait_in_dst(chain))
        product = chain->views[0];
    else
        product.place =
            brz_plan_scratch(plan, brz_space_count(&chain->space) * brz_dtype_bytes(product.dtype));

    brz_contraction part;
    brz_contraction_copy_operands(&part, problem);
    part.b = problem->twin;
    part.b_factors = problem->twin_factors;
    part.twin = (brz_view){0};
    brz_chain_init(&part.chain, &chain->space, &product);
    BRZ_TRY(brz_plan_contraction(plan, &part));

    brz_contraction_copy_operands(&part, problem);
    part.twin = (brz_view){0};
    brz_chain_copy(&part.chain, chain);
    part.chain.views[BRZ_TWIN_VIEW] = product;
    return brz_plan_contraction(plan, &part);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "apart"});
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    return brz_plan_twins_apart(plan, problem);
}

const brz_impl brz_twins_apart = {"generic:products", choose, emit};
