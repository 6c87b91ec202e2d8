// Plans an implicit product on the CPU: which axes are rows and columns, and the sizes of blocks.
#include "cpu/implicit.h"

#include <stdio.h>
#include <stdlib.h>

#include "cpu/workers.h"

enum {
    BLOCK_ROWS = 400,
    BLOCK_COLS = 256,
    BLOCK_DEPTH = 300,
    WIDE_COLS = 1024,     // of a block of groups,
    WIDE_FILTER = 9216,   // if it has no more weights than this, which stay in L1
    SHORT_DEPTH = 256,    // up to here, the images are prefetched
    FOLDED_DEPTH = 16,    // the least that repays adding the lanes
    EXACT_DEPTH = 256,    // products of bytes whose sum fits f32's 24 bits
    FEW_CHANNELS = 8,     // in times out, of a group: up to here, vectors run across the groups
    SPLIT_UNITS = 64,     // k is split until there are about this many units,
    SPLIT_DEPTH = 2048,   // unless its parts would be shorter than this
    CYCLES_TO_FINISH = 4, // a vector of sums
};

static bool has_groups(const brz_implicit *p) { return p->product.chain.space.rank > 2; }

// The axis of the operand that is not the patches.
static int dense_axis(const brz_implicit *p) {
    return p->sums_pixels ? brz_axis_m(&p->product) : brz_axis_n(&p->product);
}

static const brz_view *images_of(const brz_implicit *p) {
    return p->sums_pixels ? &p->product.b : &p->product.a;
}

static brz_geometry geometry_of(const brz_implicit *problem) {
    const brz_patches *p = &problem->patches;
    brz_geometry g = {.input = {p->images, [BRZ_DIGIT_CHANNEL] = p->channels}};
    brz_side *pixels = problem->sums_pixels ? &g.k : &g.rows;
    brz_side *taps = problem->sums_pixels ? &g.rows : &g.k;
    *pixels = (brz_side){.size = {p->images, [BRZ_DIGIT_CHANNEL] = 1}, .step = {1}};
    *taps = (brz_side){.size = {1, [BRZ_DIGIT_CHANNEL] = p->channels},
                       .step = {[BRZ_DIGIT_CHANNEL] = 1}};
    for (int j = 1; j <= BRZ_MAX_SPATIAL; j++) {
        const brz_window_axis *axis = &p->axes[j - 1];
        pixels->size[j] = axis->output, pixels->step[j] = axis->stride;
        taps->size[j] = axis->kernel, taps->step[j] = axis->dilation;
        g.input[j] = axis->input, g.pad[j] = axis->pad;
    }
    return g;
}

// The size, a multiple of `grain` or all of `size`, of nearly equal parts of at most `limit`.
static int64_t part_of(int64_t size, int64_t limit, int grain) {
    const int64_t parts = brz_ceil_div(size, brz_greater(limit / grain, 1) * grain);
    return brz_lesser(brz_round_up(brz_ceil_div(size, parts), grain), size);
}

// Channels are cut before taps, so that a box reads each element of the images many times.
static void cut_side(brz_side *side, int64_t limit) {
    const int64_t channels = side->size[BRZ_DIGIT_CHANNEL];
    const int64_t others = brz_digits_product(side->size) / channels;
    int64_t count = part_of(channels, limit / others, BRZ_MAX_LANES);
    side->extent[BRZ_DIGIT_CHANNEL] = count;
    for (int j = BRZ_DIGIT_WIDTH; j >= 0; count *= side->extent[j--]) {
        const bool is_cut = j < BRZ_DIGIT_WIDTH && side->extent[j + 1] < side->size[j + 1];
        side->extent[j] = is_cut ? 1 : part_of(side->size[j], limit / count, 1);
    }
}

// Long segments run fastest, so a panel of the filter may take a third of L2. A box of pixels
// brings as much of the images along as it does of b.
static int64_t depth_limit(const brz_hw *hw, const brz_implicit *p, bool by_lanes) {
    if (brz_sums_integers(&p->product)) return EXACT_DEPTH;
    if (p->sums_pixels || by_lanes) return BLOCK_DEPTH;
    const int64_t depth = hw->cache_bytes[1] / 3 / BRZ_PANEL / (int64_t)sizeof(float);
    return brz_lesser(brz_greater(depth, BLOCK_DEPTH), 2 * (int64_t)BRZ_MAX_STARTS);
}

// Cuts the blocks smaller until the workers get nearly equal shares. No sum changes its order.
static void share_blocks(const brz_hw *hw, const brz_contraction *p, brz_implicit_blocking *b) {
    const brz_space *space = &p->chain.space;
    const int64_t cols = space->dims[b->col_axis];
    const double vectors =
        (double)brz_space_count(space) / (double)cols * (double)brz_ceil_div(cols, BRZ_MAX_LANES);
    const double cycles_per_k = b->lanes == BRZ_GROUPS ? 2 : 0.5;
    b->workers = brz_workers_for(hw, vectors * ((double)p->k * cycles_per_k + CYCLES_TO_FINISH));
    for (int64_t rows = brz_digits_product(b->geometry.rows.extent);;) {
        const int64_t units = brz_implicit_units(b, space);
        const int64_t idle = brz_round_up(units, b->workers) - units;
        if (idle <= units / 8 || (b->cols <= b->panel && rows <= 2 * BRZ_STRIP)) {
            b->workers = (int)brz_lesser(b->workers, units);
            return;
        }
        if (b->cols > b->panel)
            b->cols = (int)part_of(cols, b->cols - b->panel, b->panel);
        else
            cut_side(&b->geometry.rows, rows -= rows / 4);
    }
}

// With whole folds of channels, a product's lane does not depend on how k is cut into segments.
static brz_lanes lanes_of_columns(const brz_hw *hw, const brz_implicit *p) {
    const brz_implicit_kernels *kernels = BRZ_FOR_ISA(brz_gathered_kernels, hw->isa);
    const bool folds = !p->sums_pixels && brz_size_n(&p->product) <= kernels->lanes &&
                       p->patches.channels % kernels->fold == 0 && p->product.k >= FOLDED_DEPTH;
    return folds ? BRZ_FOLDED_COLUMNS : BRZ_COLUMNS;
}

static brz_implicit_blocking choose_blocking(const brz_hw *hw, const brz_implicit *p,
                                             bool by_lanes) {
    const brz_contraction *product = &p->product;
    const brz_space *space = &product->chain.space;
    const int64_t across = by_lanes                   ? images_of(p)->strides[0]
                           : p->patches.channels == 1 ? 1
                                                      : p->patches.channel_stride;
    brz_implicit_blocking b = {.geometry = geometry_of(p),
                               .lanes = by_lanes ? BRZ_GROUPS : lanes_of_columns(hw, p),
                               .stages = images_of(p)->dtype != BRZ_F32 || across != 1,
                               .row_axis =
                                   p->sums_pixels ? brz_axis_n(product) : brz_axis_m(product),
                               .col_axis = by_lanes ? 0 : dense_axis(p),
                               .batch_axis = by_lanes        ? dense_axis(p)
                                             : has_groups(p) ? 0
                                                             : BRZ_NO_AXIS};
    const bool streams_images = !b.stages && !p->sums_pixels;
    b.prefetches = streams_images && product->k <= SHORT_DEPTH;
    // Blocks of groups are wider and shorter, so as to read pixels in the order in which they lie.
    const int64_t wide =
        by_lanes && streams_images ? brz_lesser(WIDE_FILTER / product->k, WIDE_COLS) : 0;
    const int64_t cols = space->dims[b.col_axis];
    b.cols = (int)brz_round_up(part_of(cols, brz_greater(wide, BLOCK_COLS), BRZ_PANEL),
                               by_lanes ? BRZ_MAX_LANES : BRZ_PANEL);
    b.panel = by_lanes ? b.cols : BRZ_PANEL;
    cut_side(&b.geometry.rows, BLOCK_ROWS / brz_ceil_div(b.cols, BLOCK_COLS));
    cut_side(&b.geometry.k, depth_limit(hw, p, by_lanes));

    // The splits fix the order of each sum, so threads play no part in them.
    const int64_t slices = brz_side_boxes(&b.geometry.k);
    const int64_t wanted =
        brz_lesser(SPLIT_UNITS / brz_implicit_blocks(&b, space), product->k / SPLIT_DEPTH);
    b.splits = p->sums_pixels && !brz_sums_integers(product)
                   ? brz_greater(brz_lesser(wanted, slices), 1)
                   : 1;
    const bool shares_lines = !by_lanes && has_groups(p) && !p->sums_pixels;
    b.together = shares_lines ? (int)brz_lesser(brz_ceil_div(BLOCK_COLS, cols), space->dims[0]) : 1;
    share_blocks(hw, product, &b);
    return b;
}

static void offer(const brz_implicit_blocking *b, brz_choices *choices) {
    brz_config config = {.tile_m = (int)brz_digits_product(b->geometry.rows.extent),
                         .tile_n = b->cols,
                         .tile_k = (int)brz_digits_product(b->geometry.k.extent),
                         .variant = b->lanes == BRZ_GROUPS};
    snprintf(config.label, sizeof config.label, "%dx%dx%d%s%s%s%.0d", config.tile_m, config.tile_n,
             config.tile_k, b->lanes == BRZ_FOLDED_COLUMNS ? " folded" : "",
             b->stages ? " staged" : "", b->splits > 1 ? " split " : "",
             b->splits > 1 ? (int)b->splits : 0);
    brz_offer(choices, &config);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)tuning;
    const brz_implicit_blocking blocking = choose_blocking(hw, problem, false);
    offer(&blocking, choices);
}

static void choose_depthwise(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                             brz_choices *choices) {
    (void)tuning;
    const brz_implicit *p = problem;
    const int64_t *dims = p->product.chain.space.dims, width = dims[dense_axis(p)];
    if (!has_groups(p) || dims[0] <= width || p->patches.channels * width > FEW_CHANNELS) {
        brz_decline(choices, "it takes many groups of few channels");
        return;
    }
    const brz_implicit_blocking blocking = choose_blocking(hw, p, true);
    offer(&blocking, choices);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    const brz_implicit *p = problem;
    const brz_patches *patches = &p->patches;
    const brz_hw *hw = &plan->device->hw;
    brz_implicit_task *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();
    task->kernels = brz_cpu_kernels_for(hw->isa);
    task->products = BRZ_FOR_ISA(brz_gathered_kernels, hw->isa);
    task->blocking = choose_blocking(hw, p, config->variant);
    task->images = *images_of(p);
    if (!has_groups(p)) task->images.strides[0] = 0;
    task->b = p->sums_pixels ? p->product.a : p->product.b;
    task->image_ruler =
        (brz_ruler){.strides = {patches->image_stride, patches->strides[0], patches->strides[1],
                                patches->strides[2], patches->channel_stride}};
    brz_chain_copy(&task->chain, &p->product.chain);
    task->total = brz_stores_integers(&p->product) ? BRZ_TOTAL_S32
                  : brz_sums_integers(&p->product) ? BRZ_TOTAL_S32_TO_F32
                                                   : BRZ_TOTAL_FLOATS;
    if (task->total == BRZ_TOTAL_S32) task->chain.views[0].dtype = BRZ_F32; // which moves the bits
    task->scratch = brz_plan_scratch(plan, brz_implicit_scratch_bytes(task));
    return brz_plan_add(plan, (brz_task){.run = brz_implicit_run, .state = task});
}

const brz_impl brz_cpu_implicit = {"cpu:implicit", choose, emit};
const brz_impl brz_cpu_depthwise = {"cpu:depthwise", choose_depthwise, emit};
