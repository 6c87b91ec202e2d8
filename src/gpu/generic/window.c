// Chooses between the two window kernels and among their tiles, and plans them.
#include <stdio.h>

#include "gpu/generic/window_tiling.h"

extern const brz_source brz_source_window_forms_cl, brz_source_window_unrolled_cl,
    brz_source_window_gather_cl;

enum { UNROLLED, GATHER };

enum {
    MAX_UNROLLED_TAPS = 49,
    MAX_UNROLLED_EXTENT = 16,  // also of strides and pads
    MAX_UNROLLED_STEPS = 1200, // times that a value is combined, in one thread
    MAX_TILE_VALUES = 64,
    MAX_SHARERS = 64,
    TAPS_PER_SHARER = 4,
    THREADS_PER_UNIT = 1024, // enough to keep the memory busy
};

static const brz_window_axis *height_of(const brz_window_problem *p) { return &p->axes[1]; }
static const brz_window_axis *width_of(const brz_window_problem *p) { return &p->axes[2]; }

static brz_window_tiling tiling_of(const brz_window_problem *p) {
    brz_window_tiling t = {.chain = &p->chain,
                           .read_space = brz_window_read_space(p),
                           .src = &p->src,
                           .second = p->has_winners && p->backward ? &p->winners : NULL,
                           .winners = p->has_winners && !p->backward ? &p->winners : NULL,
                           .spatial_rank = p->spatial_rank,
                           .sharers = 1};
    // An image of one pixel does not tell, as after global pooling.
    const int64_t *dims = p->chain.space.dims;
    t.channels_last = dims[BRZ_DEPTH] * dims[BRZ_HEIGHT] * dims[BRZ_WIDTH] > 1
                          ? brz_is_channels_last(&p->chain.space, p->chain.views)
                          : brz_is_channels_last(&t.read_space, t.src);
    return t;
}

static int64_t written_size(const brz_window_problem *p, const brz_window_axis *axis) {
    return p->backward ? axis->input : axis->output;
}

// About how many values each written one gathers.
static int64_t taps_per_value(const brz_window_problem *p) {
    int64_t taps = 1;
    for (const brz_window_axis *a = p->axes; a < p->axes + BRZ_MAX_SPATIAL; a++) {
        if (brz_window_resamples(p))
            taps *= p->backward ? brz_ceil_div(a->output, a->input) : 1;
        else
            taps *= p->backward ? brz_lesser(brz_ceil_div(a->kernel, a->stride), a->output)
                                : brz_lesser(a->kernel, a->input);
    }
    return taps;
}

// Doubling an axis is a window too: each input reaches 2 outputs, or 4 if it is linear.
static brz_window_axis stencil_of(const brz_window_problem *p, const brz_window_axis *a) {
    if (!brz_window_resamples(p) || (a == height_of(p) && p->spatial_rank == 1)) return *a;
    const bool is_linear = p->form == BRZ_WINDOW_LINEAR;
    return (brz_window_axis){a->output, a->input, is_linear ? 4 : 2, 2, 1, is_linear};
}

// Whether the stencil lies in what is written.
static bool spreads(const brz_window_problem *p) { return p->backward != brz_window_resamples(p); }

static bool has_stencil(const brz_window_problem *p) {
    const brz_window_axis *height = height_of(p), *width = width_of(p);
    if (brz_window_resamples(p))
        return width->output == 2 * width->input &&
               (p->spatial_rank == 1 || height->output == 2 * height->input);
    for (const brz_window_axis *a = height; a <= width; a++)
        if (brz_greater(brz_window_extent(a), brz_greater(a->stride, a->pad)) > MAX_UNROLLED_EXTENT)
            return false;
    // A lone window has no neighbour to share loads with.
    return height->kernel * width->kernel <= MAX_UNROLLED_TAPS &&
           (width->output > 1 || (!p->backward && width->kernel <= 4));
}

// A tile that is spread to spans whole strides, so that every tile meets the same taps.
static int cells_along(const brz_window_problem *p, const brz_window_axis *axis, int wanted) {
    const int cells = written_size(p, axis) > 1 ? wanted : 1;
    int size = cells;
    while (spreads(p) && size % stencil_of(p, axis).stride) size += cells;
    return size;
}

static void offer_unrolled(const brz_hw *hw, const brz_window_problem *p, int rows, int columns,
                           brz_choices *choices) {
    const brz_window_axis height = stencil_of(p, height_of(p)), width = stencil_of(p, width_of(p));
    brz_window_tiling t = tiling_of(p);
    t.channels = t.channels_last ? brz_window_run(&t) : 1;
    t.rows = cells_along(p, height_of(p), rows);
    t.columns = cells_along(p, width_of(p), columns);
    const int values = t.channels * t.rows * t.columns;
    const int64_t steps =
        values * height.kernel * width.kernel / (spreads(p) ? height.stride * width.stride : 1);
    if (values <= MAX_TILE_VALUES && steps <= MAX_UNROLLED_STEPS &&
        brz_window_can_unroll(hw, &p->chain, values))
        brz_window_offer(choices, "unrolled", UNROLLED, &t);
}

static void offer_unrolled_tiles(const brz_hw *hw, const brz_window_problem *p,
                                 brz_choices *choices) {
    const brz_window_tiling t = tiling_of(p);
    const int run = brz_window_run(&t);
    // The columns under a tile should be one piece.
    int columns = t.channels_last ? 1 : run;
    const int64_t stride = stencil_of(p, width_of(p)).stride;
    while (!spreads(p) && columns > 1 && columns * stride > brz_window_piece(&t, 8)) columns /= 2;
    // Where windows stride, a taller tile saves few loads and costs many registers. So do winners.
    int rows = (run >= 4 ? 2 : 4) * (spreads(p) || stride == 1 ? 2 : 1);
    if (t.winners && t.channels_last && run >= 8) rows = 1;
    const bool is_flat = p->spatial_rank == 1;
    const int heights[] = {rows, (rows + 1) / 2, 1};
    for (int i = 0; i < BRZ_COUNT(heights); i++)
        offer_unrolled(hw, p, heights[i], columns * (is_flat && t.channels_last ? heights[i] : 1),
                       choices);
}

// Threads share a large window where there are too few windows to fill the device, or where that
// puts neighbouring threads on neighbouring columns.
static void offer_shared(const brz_hw *hw, const brz_window_problem *p, brz_choices *choices) {
    brz_window_tiling t = tiling_of(p);
    t.channels = t.channels_last ? brz_window_run(&t) : 1;
    t.rows = t.columns = 1;
    const int64_t tiles = brz_space_count(&p->chain.space) / t.channels;
    const bool are_apart =
        !t.channels_last && !p->backward && (width_of(p)->output == 1 || width_of(p)->stride >= 8);
    while (t.sharers < brz_lesser(MAX_SHARERS, hw->max_group_size / 2) &&
           taps_per_value(p) >= INT64_C(2) * t.sharers * TAPS_PER_SHARER &&
           (are_apart || tiles * t.sharers < (int64_t)hw->units * THREADS_PER_UNIT))
        t.sharers *= 2;
    if (t.sharers >= 8) brz_window_offer(choices, "gather", GATHER, &t);
}

static void offer_gather(const brz_hw *hw, const brz_window_problem *p, int channels, int rows,
                         int columns, brz_choices *choices) {
    brz_window_tiling t = tiling_of(p);
    t.channels = t.channels_last ? brz_window_run(&t) : channels;
    t.rows = written_size(p, height_of(p)) > 1 ? rows : 1;
    t.columns = t.channels_last ? 1 : (int)brz_lesser(brz_window_run(&t), columns);
    const int values = t.channels * t.rows * t.columns;
    if (channels * rows * columns == 1 || brz_window_can_unroll(hw, &p->chain, values))
        brz_window_offer(choices, "gather", GATHER, &t);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)tuning;
    const brz_window_problem *p = problem;
    offer_shared(hw, p, choices);
    if (has_stencil(p)) offer_unrolled_tiles(hw, p, choices);
    // Channels share all the index arithmetic, and rows that of their columns.
    const bool has_loops = p->backward || !brz_window_resamples(p);
    if (tiling_of(p).channels_last) {
        offer_gather(hw, p, 1, has_loops ? 1 : 2, 1, choices);
    } else if (p->form == BRZ_WINDOW_NEAREST && !p->backward) {
        offer_gather(hw, p, 4, 1, 8, choices);
    } else {
        offer_gather(hw, p, 8, 1, has_loops ? 1 : 2, choices);
    }
    offer_gather(hw, p, 1, 1, 1, choices);
}

typedef struct job {
    const brz_window_problem *problem;
    brz_window_tiling tiling;
    bool is_unrolled;
} job;

static void pass_axis(brz_recipe *recipe, char letter, const brz_window_problem *p,
                      const brz_window_axis *a) {
    brz_pass_window_axis(recipe, letter, a);
    char name[16];
    snprintf(name, sizeof name, "divisor_%c", letter);
    const bool resamples = brz_window_resamples(p);
    brz_pass_divisor(recipe, name, resamples ? 2 * written_size(p, a) : a->stride);
    snprintf(name, sizeof name, "unit_%c", letter);
    brz_pass_float(recipe, name, (float)(0.5 / (double)a->output));
    brz_reach(recipe, resamples ? 2 * (a->input + 2) * (a->output + 2)
                                : a->input + a->pad + (a->output + MAX_TILE_VALUES) * a->stride +
                                      brz_window_extent(a) + a->dilation);
}

static bool may_miss_input(const brz_window_axis *a) {
    return a->pad >= brz_window_extent(a) || (a->output - 1) * a->stride - a->pad >= a->input ||
           a->dilation > a->input;
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    (void)plan;
    const job *j = context;
    const brz_window_problem *p = j->problem;
    const brz_window_tiling *t = &j->tiling;
    bool is_dilated = false, may_be_empty = false;
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        pass_axis(recipe, "dhw"[i], p, &p -> axes[i]);
        is_dilated |= p->axes[i].dilation > 1;
        may_be_empty |= may_miss_input(&p->axes[i]);
    }
    recipe->entry = j->is_unrolled ? "window_unrolled" : "window_gather";
    recipe->files[1] = &brz_source_window_forms_cl;
    recipe->files[2] =
        j->is_unrolled ? &brz_source_window_unrolled_cl : &brz_source_window_gather_cl;
    brz_define(recipe, "FORM", p->form);
    brz_define(recipe, "BACKWARD", p->backward);
    brz_define(recipe, "DILATED", is_dilated);
    brz_define(recipe, "MAY_BE_EMPTY", may_be_empty && p->form == BRZ_WINDOW_MAX && !p->backward);
    brz_define(recipe, "FIXED_COUNT", brz_window_resamples(p) && !p->backward);
    brz_pass_float(recipe, "lowest", p->lowest);
    brz_pass_float(recipe, "volume", (float)brz_window_volume(p));
    if (p->form == BRZ_WINDOW_SQUARES) brz_pass_response(recipe, p->response);
    if (!j->is_unrolled) return;
    // Resampling repeats the edges, and a maximum does not mind meeting an element twice.
    const bool repeats = p->form == BRZ_WINDOW_MAX && !is_dilated && !may_be_empty &&
                         (t->channels_last || t->piece == 1);
    brz_define(recipe, "MASKS",
               !brz_window_resamples(p) &&
                   (p->backward || (brz_window_meets_padding(p) && !repeats)));
    brz_define(recipe, "SPREADS", spreads(p));
    const brz_window_axis height = stencil_of(p, height_of(p)), width = stencil_of(p, width_of(p));
    brz_define_stencil(recipe, 'H', &height, spreads(p), t->rows, 1);
    brz_define_stencil(recipe, 'W', &width, spreads(p), t->columns,
                       t->channels_last ? 1 : t->piece);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    const brz_window_problem *p = problem;
    job j = {p, tiling_of(p), config->variant == UNROLLED};
    brz_window_tiling *t = &j.tiling;
    brz_window_take_tile(t, config);
    // Tiles must lie a whole number of pieces apart.
    const int64_t stride = stencil_of(p, width_of(p)).stride;
    const int apart = !j.is_unrolled ? 1
                      : spreads(p)   ? (int)(t->columns / stride)
                                     : (int)(t->columns * stride);
    t->piece = brz_window_piece(t, t->channels_last ? t->channels : apart);
    return brz_window_launch(plan, t, describe, &j);
}

const brz_impl brz_generic_window = {"generic", choose, emit};
