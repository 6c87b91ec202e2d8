#include "gpu/generic/sweep.h"

#include <stdio.h>

#include "jit/access.h"

extern const brz_source brz_source_sweep_cl;

enum {
    MAX_THREADS = 256,
    MAX_WIDTH = 8,
    VECTOR_BYTES = 16,
    WIDE_TILE = 32,     // runs side by side, where rows are longer than two such tiles
    NARROW_TILE = 8,    // the same, where wide tiles would leave units idle
    MERGED_VALUES = 64, // a thread folds this many, to pay for merging with the others
    LEAST_BATCHES = 2,  // a split must give each thread this many
    MOST_STEPS = 1024,  // longer sums in one thread would lose accuracy
};

void brz_gpu_sweep_choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                          brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    for (int waves = 1; waves <= 4; waves *= 2) {
        brz_config config = {.variant = waves};
        snprintf(config.label, sizeof config.label, "sweep x%d", waves);
        brz_offer(choices, &config);
    }
}

int brz_gpu_sweep_threads(const brz_hw *hw) {
    const int bytes_per_thread = 3 * MAX_WIDTH * sizeof(float);
    int threads = MAX_THREADS;
    while (threads > 1 &&
           (threads > hw->max_group_size || threads * bytes_per_thread > hw->shared_bytes))
        threads /= 2;
    return threads;
}

// As few threads to a row as keep their accesses together, or more if the device has room.
static int depth_along_rows(const brz_gpu_sweep *s, int64_t room) {
    int depth = 1;
    while (depth < s->threads) {
        const int64_t steps = s->length / (2 * (int64_t)depth);
        const bool is_scattered = depth * s->width < WIDE_TILE, is_idle = s->slots * depth < room;
        if (steps < (is_scattered ? 2 : is_idle ? s->unroll : MERGED_VALUES / s->width)) break;
        depth *= 2;
    }
    return depth;
}

static int depth_down_columns(const brz_gpu_sweep *s, int64_t runs, int64_t room) {
    int64_t across = runs <= (int64_t)2 * WIDE_TILE ? runs : WIDE_TILE;
    if (s->slots * s->length < room * s->unroll) across = brz_lesser(across, NARROW_TILE);
    return (int)brz_greater(1, brz_lesser(s->threads / across, s->length / s->unroll));
}

void brz_gpu_sweep_fit(brz_gpu_sweep *s, const brz_hw *hw, const brz_view *lead) {
    const int col = s->space->rank - 1;
    const bool rows = brz_sweeps_rows(s->space, s->swept);
    const int widest = (int)brz_lesser(MAX_WIDTH, VECTOR_BYTES / brz_dtype_bytes(lead->dtype));
    s->threads = brz_gpu_sweep_threads(hw);
    s->width = brz_view_run_width(lead, col, widest);
    while (s->space->dims[col] % s->width) s->width /= 2;
    s->unroll = (s->width >= 4 ? 4 : 8) / (s->tensors > 1 ? 2 : 1);
    s->slots = brz_sweep_count(s->space, ~s->swept) / (rows ? 1 : s->width);
    s->length = brz_sweep_count(s->space, s->swept) / (rows ? s->width : 1);

    const int64_t groups = (int64_t)hw->units * s->resident, room = groups * s->threads;
    const int64_t runs = s->space->dims[col] / s->width;
    s->depth = rows ? depth_along_rows(s, room) : depth_down_columns(s, runs, room);
    s->across = s->threads / s->depth;
    if (!rows && s->across > runs) s->across -= (int)(s->across % runs);
    s->tiles = brz_ceil_div(s->slots, s->across);

    const int64_t steps = brz_ceil_div(s->length, s->depth);
    const int64_t wanted =
        brz_lesser(groups * s->waves / s->tiles, steps / s->unroll / LEAST_BATCHES);
    s->splits = brz_greater(wanted, brz_ceil_div(steps, MOST_STEPS));
}

void brz_gpu_sweep_emit(const brz_plan *plan, brz_recipe *recipe, const brz_gpu_sweep *s) {
    recipe->files[0] = &brz_source_sweep_cl;
    brz_gpu_start_early(plan, recipe);
    brz_emit_space(recipe, s->space);
    brz_define(recipe, "SWEPT", s->swept);
    brz_define(recipe, "MIRRORED", s->mirrored);
    brz_define(recipe, "CLUSTERED", s->clustered);
    brz_define(recipe, "WIDTH", s->width);
    brz_define(recipe, "UNROLL", s->unroll);
    brz_define(recipe, "RESIDENT", s->resident);
    brz_pass_size(recipe, "across", s->across);
    brz_pass_size(recipe, "depth", s->depth);
    brz_pass_size(recipe, "slots", s->slots);
    brz_pass_size(recipe, "length", s->length);
    brz_pass_size(recipe, "tiles", s->tiles);
    brz_pass_size(recipe, "splits", s->splits);
    brz_reach(recipe, (s->length + s->splits * s->depth) * s->width);
}

// A sweep stays inside the space, so a run that is one access needs no check.
void brz_gpu_sweep_input(brz_recipe *recipe, const brz_gpu_sweep *s, const char *name,
                         const brz_view *view) {
    brz_emit_view(recipe, name, s->space, view);
    if (view->on_host || brz_view_run_width(view, s->space->rank - 1, s->width) < s->width) {
        brz_emit_load(recipe, name, s->space, view, s->width);
        return;
    }
    brz_text_join(&recipe->functions, "BRZ_FN void brz_load_", name,
                  "(const brz_args *args, brz_coord at, float *x) {\n    brz_read_vector(",
                  BRZ_DIGITS(view->dtype), ", args->", name, ", brz_offset_", name,
                  "(args, at), WIDTH, x);\n}\n", NULL);
}

void brz_gpu_sweep_chain(brz_plan *plan, brz_recipe *recipe, const brz_chain *chain, int width,
                         bool stores_dst) {
    const brz_site site = {.width = width,
                           .rows = 1,
                           .col_step = width,
                           .min_batch = width,
                           .max_batch = width,
                           .stores_dst = stores_dst};
    const brz_injection injection = brz_generic_injection(plan, chain, &site, 0);
    brz_injector_emit(plan, recipe, chain, &injection);
}
