// Plans local response normalisation across channels.
#include "gpu/generic/window_tiling.h"

extern const brz_source brz_source_window_channels_cl;

enum { MAX_RADIUS = 4, TILE_VALUES = 16 };

static brz_window_tiling tiling_of(const brz_lrn_problem *lrn) {
    const brz_chain *chain = &lrn->chain;
    return (brz_window_tiling){.chain = chain,
                               .read_space = chain->space,
                               .src = &lrn->src,
                               .second = lrn->backward ? &lrn->diff_dst : NULL,
                               .spatial_rank = lrn->spatial_rank,
                               .channels_last = brz_is_channels_last(&chain->space, chain->views),
                               .rows = 1,
                               .sharers = 1};
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)tuning;
    const brz_lrn_problem *lrn = problem;
    if (!lrn->across_channels || lrn->radius > MAX_RADIUS) {
        brz_decline(choices, "it takes up to %d neighbouring channels", 2 * MAX_RADIUS + 1);
        return;
    }
    brz_window_tiling t = tiling_of(lrn);
    const int run = brz_window_run(&t);
    // The general power is long, and so is a chain that cannot be unrolled.
    const bool is_lean =
        brz_response_quarters(lrn->response) && brz_window_can_unroll(hw, &lrn->chain, TILE_VALUES);
    t.columns = t.channels_last || !is_lean ? 1 : (int)brz_lesser(run, lrn->backward ? 2 : 4);
    t.channels =
        t.channels_last ? (int)brz_greater(run, 4) : (int)brz_lesser(TILE_VALUES / t.columns, 8);
    brz_window_offer(choices, "channels", 0, &t);
    t.channels /= 2;
    brz_window_offer(choices, "channels", 0, &t);
}

typedef struct job {
    const brz_lrn_problem *lrn;
    brz_window_tiling tiling;
} job;

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    (void)plan;
    const job *j = context;
    const int64_t reach = j->lrn->radius * (j->lrn->backward ? 2 : 1);
    recipe->entry = "window_channels";
    recipe->files[1] = &brz_source_window_channels_cl;
    brz_define(recipe, "BACKWARD", j->lrn->backward);
    brz_define(recipe, "RADIUS", j->lrn->radius);
    brz_define(recipe, "HALO", brz_round_up(reach, j->tiling.channels_last ? j->tiling.piece : 1));
    brz_pass_response(recipe, j->lrn->response);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    job j = {problem, tiling_of(problem)};
    brz_window_tiling *t = &j.tiling;
    brz_window_take_tile(t, config);
    t->piece = brz_window_piece(t, t->channels_last ? t->channels : t->columns);
    return brz_window_launch(plan, t, describe, &j);
}

const brz_impl brz_generic_lrn = {"generic", choose, emit};
