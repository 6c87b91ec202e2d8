// Chooses between the two depthwise kernels and among their tiles.
#include "gpu/generic/depthwise.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SLIDE, GATHER };

enum {
    FEW_CHANNELS = 16, // in times out, of a group
    FEW_TAPS = 32,     // over one channel, which would not repay a matrix product
    MAX_EXTENT = 32,   // of a window that slides, and of its pads
    EXACT_TERMS = 256, // products of bytes whose sum fits f32's 24 bits
    MAX_STRIDE = 4,
    MAX_WEIGHTS = 100,    // in a thread's registers
    SPARE_REGISTERS = 28, // for addresses and the chain
    MAX_WORDS_AHEAD = 32,
    MAX_REGISTERS = 216,
    REGISTER_FILE = 512, // of a unit, for each thread of a work-group
};

static const brz_window_axis *height_of(const brz_depthwise *d) { return &d->problem.axes[1]; }
static const brz_window_axis *width_of(const brz_depthwise *d) { return &d->problem.axes[2]; }

static bool is_trivial(const brz_window_axis *a) {
    return a->kernel == 1 && a->input == a->output && (a->stride == 1 || a->input == 1) && !a->pad;
}

// Exchanges the width with a trivial height, which is the axis that threads walk along.
static void stand_up(brz_convolution *p) {
    static const int image[] = {BRZ_BATCH, BRZ_CHANNEL, BRZ_DEPTH, BRZ_WIDTH, BRZ_HEIGHT};
    static const int filter[] = {
        0, 1, 2, BRZ_FILTER_TAPS, BRZ_FILTER_TAPS + 2, BRZ_FILTER_TAPS + 1};
    brz_axes axes;
    brz_axes_init(&axes, &p->chain, NULL, NULL);
    brz_axes_select(&axes, p->chain.space.rank,
                    p->pass == BRZ_CONVOLUTION_BACKWARD_WEIGHTS ? filter : image);
    brz_axes_select(&(brz_axes){&(brz_space){0}, 2, {&p->input, &p->output}}, BRZ_WINDOW_RANK,
                    image);
    brz_axes_select(&(brz_axes){&(brz_space){0}, 1, {&p->filter}}, BRZ_FILTER_RANK, filter);
    const int64_t height = p->axes[1].input;
    p->axes[1] = p->axes[2];
    p->axes[2] = (brz_window_axis){height, height, 1, 1, 1, 0};
}

static void fill_in(const brz_convolution *problem, brz_depthwise *d) {
    brz_convolution *p = &d->problem;
    *p = *problem;
    d->spreads = p->pass == BRZ_CONVOLUTION_BACKWARD_DATA;
    d->is_gradient = p->pass == BRZ_CONVOLUTION_BACKWARD_WEIGHTS;
    const brz_view *src = d->spreads ? &p->output : &p->input;
    const brz_space *written = &p->chain.space;
    brz_space (*const read_space)(const brz_convolution *) =
        d->spreads ? brz_convolution_output_space : brz_convolution_input_space;

    // An image of one pixel does not tell.
    brz_space space = read_space(p);
    const bool asks_dst =
        !d->is_gradient &&
        written->dims[BRZ_DEPTH] * written->dims[BRZ_HEIGHT] * written->dims[BRZ_WIDTH] > 1;
    const bool channels_last = asks_dst ? brz_is_channels_last(written, p->chain.views)
                                        : brz_is_channels_last(&space, src);
    if (channels_last && is_trivial(height_of(d))) stand_up(p);

    space = brz_convolution_output_space(p);
    brz_chain_init(&d->outputs, &space, &p->output);
    d->tiling =
        (brz_window_tiling){.chain = d->is_gradient ? &d->outputs : &p->chain,
                            .read_space = read_space(p),
                            .src = src,
                            .spatial_rank = p->axes[0].input == 1 && is_trivial(p->axes) ? 2 : 3,
                            .channels_last = channels_last,
                            .channels = 1,
                            .rows = 1,
                            .columns = 1,
                            .sharers = 1};
}

static bool can_slide(const brz_depthwise *d) {
    for (const brz_window_axis *a = height_of(d); a <= width_of(d); a++)
        if (brz_greater(brz_window_extent(a), llabs(a->pad)) > MAX_EXTENT || a->stride > MAX_STRIDE)
            return false;
    return brz_depthwise_is_single(&d->problem) && is_trivial(d->problem.axes);
}

// Tiles must lie a whole number of pieces apart.
static int piece_of(const brz_depthwise *d) {
    const brz_window_tiling *t = &d->tiling;
    const int stride = (int)width_of(d)->stride;
    if (t->channels_last)
        return brz_depthwise_is_single(&d->problem) ? brz_window_piece(t, t->channels) : 1;
    return !d->slides ? 1
                      : brz_window_piece(t, d->spreads ? t->columns / stride : t->columns * stride);
}

// Ranks a tile by the instructions of a lane: its share of all steps, and what its first result
// waits for. The latter decides for small images.
static void offer_slide(const brz_hw *hw, brz_depthwise *d, int channels, int columns,
                        brz_choices *choices) {
    const brz_window_axis *height = height_of(d), *width = width_of(d);
    brz_window_tiling *t = &d->tiling;
    t->channels = channels, t->columns = columns;
    const int64_t tile = (int64_t)channels * columns, piece = piece_of(d);
    const int64_t extent = brz_window_extent(height), done_rows = d->spreads ? height->stride : 1;
    const int64_t live_rows =
        d->spreads ? brz_greater(extent, height->stride) : brz_ceil_div(extent, height->stride);
    const int64_t span = d->spreads ? (columns + brz_window_extent(width) - 2) / width->stride + 1
                                    : (columns - 1) * width->stride + brz_window_extent(width);
    const int64_t read = channels * span * (d->spreads ? 1 : height->stride);
    const int64_t words =
        brz_ceil_div(read, brz_lesser(piece, 32 / brz_dtype_bits(t->src->dtype))) +
        d->is_gradient * tile * brz_dtype_bytes(d->problem.output.dtype) / 4;
    const int64_t weights = channels * height->kernel * width->kernel;
    const int ahead = words <= MAX_WORDS_AHEAD / 2 ? 2 : 1;
    const int64_t registers =
        weights + live_rows * tile + (2 * ahead - 1) * words + SPARE_REGISTERS;
    if (weights > MAX_WEIGHTS || registers > MAX_REGISTERS ||
        (d->is_gradient && weights * brz_window_threads(hw) * 2 > hw->shared_bytes) ||
        !brz_window_can_unroll(hw, t->chain, (int)(ahead * done_rows * tile)))
        return;

    enum { PER_ACCESS = 5, PER_STEP = 12, LANES = 128 };
    const brz_space *space = &t->chain->space;
    const int64_t size = space->dims[BRZ_WIDTH];
    const int per_read = t->channels_last ? 3 : 1; // columns then overlap between warps
    const int run = t->channels_last ? channels : (int)brz_lesser(columns, brz_window_run(t));
    const int resident = (int)brz_lesser(REGISTER_FILE / brz_round_up(registers, 8), 4);
    const double products = (double)(weights * columns) / (double)(d->spreads ? width->stride : 1);
    const int64_t accesses = read / piece + done_rows * tile / run;
    const double step = products + (double)(per_read * read + PER_ACCESS * accesses + PER_STEP);
    const int64_t walks = brz_space_count(space) / size * brz_ceil_div(size, columns);
    const double steps = (double)walks / (double)(channels * done_rows * hw->units * LANES);
    const double start = (double)live_rows * step + 4 * (double)weights;
    brz_config config = {.variant = SLIDE,
                         .tile_k = channels,
                         .tile_n = columns,
                         .tile_m = 1,
                         .stages = ahead,
                         .cluster = resident,
                         // Two warps cannot keep a scheduler busy.
                         .cost = start + step * steps * (resident < 3 ? 1.2 : 1)};
    snprintf(config.label, sizeof config.label, "slide %dx%d", channels, columns);
    brz_offer(choices, &config);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)tuning;
    const brz_convolution *p = problem;
    const int64_t taps = p->axes[0].kernel * p->axes[1].kernel * p->axes[2].kernel;
    const bool is_grey =
        p->in_channels == 1 && taps <= FEW_TAPS && p->pass == BRZ_CONVOLUTION_FORWARD;
    if ((p->groups == 1 && !is_grey) || p->in_channels * p->out_channels > FEW_CHANNELS) {
        brz_decline(choices, "it takes groups of few channels, or one channel to a few");
        return;
    }
    brz_depthwise d;
    fill_in(p, &d);
    const brz_window_tiling *t = &d.tiling;
    if (brz_dtype_is_nibble(t->src->dtype) || brz_dtype_is_nibble(t->chain->views[0].dtype)) {
        brz_decline(choices, "it takes no 4-bit images");
        return;
    }
    const int64_t terms = (d.spreads ? p->out_channels : p->in_channels) * taps;
    if (!d.is_gradient && brz_dtype_is_integer(t->src->dtype) &&
        brz_dtype_is_integer(p->filter.dtype) && terms > EXACT_TERMS) {
        brz_decline(choices, "a sum of %" PRId64 " integers would not be exact in f32", terms);
        return;
    }
    const int run = brz_window_run(t), widest = t->channels_last ? run : 1;
    // A tile that is spread to spans whole strides, so that every tile meets the same taps.
    const int grain = d.spreads ? (int)width_of(&d)->stride : 1;
    d.slides = true;
    for (int channels = widest; can_slide(&d) && channels >= brz_greater(widest / 4, 1);
         channels /= 2)
        for (int columns = grain; columns <= (t->channels_last ? 4 : 8); columns *= 2)
            offer_slide(hw, &d, channels, columns, choices);

    brz_config gather = {.variant = GATHER, .tile_k = widest, .tile_n = 1, .cost = INFINITY};
    gather.tile_m = d.is_gradient ? 1 : t->channels_last ? 4 : 8;
    while (gather.tile_m > 1 && (gather.tile_m >= 2 * t->chain->space.dims[BRZ_HEIGHT] ||
                                 !brz_window_can_unroll(hw, t->chain, widest * gather.tile_m)))
        gather.tile_m /= 2;
    snprintf(gather.label, sizeof gather.label, "gather %dx%d", widest, gather.tile_m);
    brz_offer(choices, &gather);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    brz_depthwise d;
    fill_in(problem, &d);
    d.slides = config->variant == SLIDE;
    d.ahead = config->stages;
    d.resident = config->cluster;
    d.tiling.channels = config->tile_k;
    d.tiling.rows = config->tile_m;
    d.tiling.columns = config->tile_n;
    d.tiling.piece = piece_of(&d);
    return brz_depthwise_launch(plan, &d);
}

const brz_impl brz_generic_depthwise = {"generic:depthwise", choose, emit};
