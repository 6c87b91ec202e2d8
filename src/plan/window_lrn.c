// Local response normalisation as windows. With r(p) = (offset + scale sum(x^2))^p:
//     y = x r(power)
//     dx = dy r(power) + 2 scale power x sum(dy x r(power - 1))
#include "plan/window.h"

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "passes"});
}

// Plans `window`, whose form, source and chain are set, over each element's neighbours.
static brz_status plan_pass(brz_plan *plan, const brz_lrn_problem *lrn,
                            brz_window_problem *window) {
    window->spatial_rank = lrn->spatial_rank;
    if (lrn->across_channels) { // windows slide only in space, so the channels pose as the width
        brz_axes axes;
        brz_axes_init(&axes, &window->chain, &window->src, NULL);
        brz_axes_select(&axes, BRZ_WINDOW_RANK,
                        (int[]){BRZ_BATCH, BRZ_WIDTH, BRZ_DEPTH, BRZ_HEIGHT, BRZ_CHANNEL});
        window->spatial_rank = (int)brz_greater(lrn->spatial_rank, 1);
    }
    const int sliding = lrn->across_channels ? 1 : lrn->spatial_rank;
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        const int64_t size = window->chain.space.dims[BRZ_DEPTH + i];
        const int64_t radius =
            i < BRZ_MAX_SPATIAL - sliding ? 0 : brz_lesser(lrn->radius, size - 1);
        window->axes[i] = (brz_window_axis){size, size, 2 * radius + 1, 1, 1, radius};
    }
    if (window->form == BRZ_WINDOW_PADDED_MEAN) // the first step turns the mean into a sum
        window->chain.steps[0].alpha *= (float)brz_window_volume(window);
    return brz_plan_window(plan, window);
}

static void multiply(brz_chain *chain, const brz_view *factor) {
    brz_chain_append(chain, BRZ_MUL, 0, 0, factor, NULL);
}

static brz_view scratch_like_dst(brz_plan *plan, const brz_chain *chain) {
    const brz_space *space = &chain->space;
    const brz_place place = brz_plan_scratch(plan, brz_space_count(space) * (int64_t)sizeof(float));
    brz_view view = brz_view_dense(place, BRZ_F32, space);
    if (!brz_is_channels_last(space, &chain->views[0])) return view;
    view.strides[BRZ_CHANNEL] = 1;
    for (int axis = BRZ_DEPTH; axis <= BRZ_WIDTH; axis++)
        view.strides[axis] *= space->dims[BRZ_CHANNEL];
    return view;
}

// Plans the second term of dx, into `term`.
static brz_status plan_neighbours_term(brz_plan *plan, const brz_lrn_problem *lrn,
                                       const brz_view *term) {
    const brz_view shares = scratch_like_dst(plan, &lrn->chain);
    brz_window_problem window = {
        .form = BRZ_WINDOW_SQUARES, .response = lrn->response, .src = lrn->src};
    window.response.power -= 1;
    brz_chain_init(&window.chain, &lrn->chain.space, &shares);
    multiply(&window.chain, &lrn->diff_dst);
    multiply(&window.chain, &lrn->src);
    BRZ_TRY(plan_pass(plan, lrn, &window));

    window.form = BRZ_WINDOW_PADDED_MEAN;
    window.src = shares;
    brz_chain_init(&window.chain, &lrn->chain.space, term);
    brz_chain_append(&window.chain, BRZ_LINEAR, 2 * lrn->response.scale * lrn->response.power, 0,
                     NULL, NULL);
    multiply(&window.chain, &lrn->src);
    return plan_pass(plan, lrn, &window);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const brz_lrn_problem *lrn = problem;
    brz_window_problem window = {
        .form = BRZ_WINDOW_SQUARES, .response = lrn->response, .src = lrn->src};
    brz_chain_copy(&window.chain, &lrn->chain);
    if (lrn->backward) {
        const brz_view term = scratch_like_dst(plan, &lrn->chain);
        BRZ_TRY(plan_neighbours_term(plan, lrn, &term));
        brz_window_prepend(&window.chain, BRZ_ADD, 0, &term);
    }
    brz_window_prepend(&window.chain, BRZ_MUL, 0, lrn->backward ? &lrn->diff_dst : &lrn->src);
    return plan_pass(plan, lrn, &window);
}

const brz_impl brz_lrn_by_windows = {"generic:windows", choose, emit};
