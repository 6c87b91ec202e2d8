#include "gpu/nvidia/sm90/halo.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/generic/window_tiling.h"
#include "gpu/nvidia/sm90/kernel.h"
#include "jit/access.h"

extern const brz_source brz_source_sm90_ptx_cuh, brz_source_sm90_wgmma_cuh,
    brz_source_sm90_pipeline_cuh, brz_source_sm90_epilogue_cuh, brz_source_sm90_strips_cuh,
    brz_source_sm90_halo_cu;

enum { DEPTH, Y, X };
enum { TAP_AXIS = 1, PIECE_BYTES = 32, BOX_PIXELS = 32, ZEROS_BYTES = 128, MOST_ACROSS = 8 };
#define PIECE_CYCLES 144.0 // for a whole tile, of which the tensor cores need 128

// In the kernel's units.
typedef struct geometry {
    int64_t pitches[BRZ_MAX_SPATIAL], image_pitch;
    int64_t reach,
        reach_back;      // what one window has of a strip, and how much precedes its first tap
    int64_t period;      // of the pixels at which strips are cut
    int64_t stage_bytes; // 0 if the windows do not move forwards
} geometry;

static int64_t pixel_bytes(const brz_sm90_halo *halo) {
    return halo->images->patches.channels * brz_dtype_bytes(halo->dtype);
}

static int count_pieces(const brz_sm90_halo *halo) {
    return (int)brz_ceil_div(pixel_bytes(halo), PIECE_BYTES);
}

// Of a pixel in shared memory, and of a tap's weights for one column.
static int row_bytes(const brz_sm90_halo *halo) {
    return count_pieces(halo) > 2 ? 128 : count_pieces(halo) * PIECE_BYTES;
}

static bool has_depth(const brz_patches *p) {
    const brz_window_axis *depth = &p->axes[DEPTH];
    return depth->input > 1 || depth->output > 1 || depth->kernel > 1 || depth->pad;
}

// How far the window moves over so many pixels, at most, leaving out the cuts; or -1.
static int64_t travel(const brz_window_axis *axes, const geometry *g, int64_t pixels) {
    const int64_t moves = pixels - 1, width = axes[X].output, plane = width * axes[Y].output;
    const int64_t step = axes[X].stride * g->pitches[X], row = axes[Y].stride * g->pitches[Y];
    const int64_t to_next_row = g->period > width ? row - (width - 1) * step : step;
    const int64_t to_next_image =
        g->period > plane ? g->image_pitch - (axes[Y].output - 1) * row - (width - 1) * step : step;
    if (to_next_row < 0 || to_next_image < 0) return -1;
    const int64_t longer = brz_greater(to_next_row, step);
    return moves * step + brz_ceil_div(moves, width) * (longer - step) +
           brz_ceil_div(moves, plane) * brz_greater(to_next_image - longer, 0);
}

static geometry measure(const brz_sm90_halo *halo, const brz_config *config) {
    const brz_patches *p = &halo->images->patches;
    const int64_t run = 16 / brz_dtype_bytes(halo->dtype), width = p->axes[X].output;
    const int64_t pixels = brz_size_m(halo->product);
    geometry g = {.image_pitch = 1,
                  .reach = halo->is_stem ? count_pieces(halo) * PIECE_BYTES / 16 : 1,
                  .period = config->strips == 1      ? pixels
                            : width < config->tile_m ? width * p->axes[Y].output
                                                     : width};
    for (int s = X; s >= DEPTH; s--) {
        g.pitches[s] = halo->is_stem ? p->strides[s] / run : g.image_pitch;
        g.image_pitch = halo->is_stem ? p->image_stride / run : p->axes[s].input * g.pitches[s];
    }
    for (int s = config->strips > 1 ? X : Y; s <= X; s++) {
        const int64_t reach = (p->axes[s].kernel - 1) * p->axes[s].dilation * g.pitches[s];
        g.reach_back += brz_greater(-reach, 0);
        g.reach += llabs(reach);
    }
    const int64_t tile = brz_lesser(config->tile_m, pixels), travelled = travel(p->axes, &g, tile);
    if (travelled < 0 || g.period < tile) return g; // a strip has one cut at most
    const int64_t span = travelled + g.reach + (g.period < pixels ? BOX_PIXELS + g.reach : 0);
    g.stage_bytes =
        brz_round_up(brz_round_up(span, BOX_PIXELS) * (halo->is_stem ? 16 : row_bytes(halo)), 1024);
    return g;
}

static bool is_one_run(const brz_patches *p) {
    int64_t stride = p->strides[X];
    for (int s = X; s >= DEPTH; stride *= p->axes[s--].input)
        if (p->axes[s].input > 1 && p->strides[s] != stride) return false;
    return p->images == 1 || p->image_stride == stride;
}

static bool suits(const brz_sm90_halo *halo) {
    const brz_patches *p = &halo->images->patches;
    const int bytes = brz_dtype_bytes(halo->dtype);
    if (halo->images->groups > 1 || bytes > 2 || pixel_bytes(halo) > 128) return false;
    // Pixels further apart than this would share banks.
    if (halo->is_stem) return p->strides[X] * bytes <= PIECE_BYTES;
    return brz_patches_taps(p) > 1 && p->axes[X].input > 1 &&
           (is_one_run(p) || !brz_sm90_reads_in_place(halo->images, halo->dtype));
}

static int64_t resident_bytes(const brz_sm90_halo *halo, int tile_n) {
    return brz_patches_taps(&halo->images->patches) * tile_n * row_bytes(halo) + ZEROS_BYTES;
}

static void offer_strips(const brz_hw *hw, const brz_sm90_halo *halo, const brz_sm90_fit *fit,
                         brz_config config, int64_t strips, brz_choices *choices) {
    const brz_patches *p = &halo->images->patches;
    config.strips = (int)strips;
    const geometry g = measure(halo, &config);
    const int64_t room = hw->shared_bytes - fit->ring_at - resident_bytes(halo, config.tile_n);
    if (!g.stage_bytes || room < 2 * g.stage_bytes || p->images * g.image_pitch > INT32_MAX / 2)
        return;
    config.stages = (int)brz_lesser(room / g.stage_bytes / 2 * 2, strips > 1 ? 6 : 4);
    // With one stage each, warpgroups wait for every strip.
    const double waiting = strips == 1 ? 1 : config.stages > 2 ? 1.04 : 1.16;
    const brz_sm90_work work = {halo->product, brz_patches_taps(p), 1, pixel_bytes(halo), false};
    config.cost =
        brz_sm90_estimate(hw, &work, fit, &config, PIECE_CYCLES * count_pieces(halo) * waiting);
    snprintf(config.label, sizeof config.label, "%dx%d halo%s", config.tile_m, config.tile_n,
             strips > 1 ? " in strips" : "");
    brz_offer(choices, &config);
}

void brz_sm90_offer_halo(const brz_hw *hw, const brz_tuning *tuning, const brz_sm90_halo *halo,
                         brz_choices *choices) {
    const brz_patches *p = &halo->images->patches;
    const int64_t n = brz_size_n(halo->product);
    if (brz_ceil_div(n, 128) > brz_lesser(MOST_ACROSS, hw->units) || !suits(halo)) return;
    const brz_sm90_tile *tile = brz_sm90_tiles;
    while (tile->n != (n <= 64 ? 64 : 128) || tile->m * tile->n != 128 * 128) tile++;
    brz_sm90_fit fit;
    if (!brz_sm90_fit_tile(hw, tuning, halo->product, tile, &fit)) return;

    const brz_config config = {.variant = (int)(tile - brz_sm90_tiles),
                               .tile_m = tile->m,
                               .tile_n = tile->n,
                               .tile_k = 128 / brz_dtype_bytes(halo->dtype),
                               .splits = 1,
                               .cluster = 1};
    const int64_t filter_rows = brz_patches_taps(p) / p->axes[X].kernel;
    if (!has_depth(p)) offer_strips(hw, halo, &fit, config, 1, choices);
    if (filter_rows > 1) offer_strips(hw, halo, &fit, config, filter_rows, choices);
}

static void pass_axis(brz_recipe *recipe, const char *suffix, const brz_window_axis *axis,
                      int64_t pitch) {
    const int64_t dilation = axis->kernel > 1 ? axis->dilation : 1;
    const struct {
        const char *name;
        int64_t value;
    } fields[] = {{"input_", axis->input}, {"stride_", axis->stride},          {"pad_", axis->pad},
                  {"dilation_", dilation}, {"past_", axis->kernel * dilation}, {"pitch_", pitch}};
    char name[16];
    for (int i = 0; i < BRZ_COUNT(fields); i++) {
        stpcpy(stpcpy(name, fields[i].name), suffix);
        brz_pass_size(recipe, name, fields[i].value);
    }
    stpcpy(stpcpy(name, "output_"), suffix);
    brz_pass_divisor(recipe, name, axis->output);
}

static void emit_images(brz_recipe *recipe, const brz_sm90_halo *halo, const geometry *g) {
    const brz_patches *p = &halo->images->patches;
    const int64_t units = p->images * g->image_pitch;
    brz_define(recipe, "IS_STEM", halo->is_stem);
    brz_define(recipe, "HAS_DEPTH", has_depth(p));
    brz_define(recipe, "PIECES", count_pieces(halo));
    brz_define(recipe, "ROW_BYTES", row_bytes(halo));
    brz_define(recipe, "BOX_PIXELS", BOX_PIXELS);
    pass_axis(recipe, "z", &p->axes[DEPTH], g->pitches[DEPTH]);
    pass_axis(recipe, "y", &p->axes[Y], g->pitches[Y]);
    pass_axis(recipe, "x", &p->axes[X], g->pitches[X]);
    brz_pass_size(recipe, "image_pitch", g->image_pitch);
    brz_pass_size(recipe, "reach", g->reach);
    brz_pass_size(recipe, "reach_back", g->reach_back);
    brz_pass_divisor(recipe, "period", g->period);
    brz_pass_size(recipe, "pixel_bytes", pixel_bytes(halo));
    if (halo->is_stem) {
        brz_pass_size(recipe, "units", units);
        brz_pass_view(recipe, "images", &halo->images->view);
        return;
    }
    const brz_sm90_matrices pixels = {.view = halo->images->view,
                                      .inner_size = p->channels,
                                      .outer_size = units,
                                      .pitch = p->strides[X],
                                      .batch_count = 1};
    brz_sm90_emit_narrow_map(recipe, "a", &halo->product->chain.space, &pixels, row_bytes(halo),
                             BOX_PIXELS);
}

brz_status brz_sm90_launch_halo(brz_plan *plan, const brz_sm90_halo *halo, const brz_config *config,
                                const brz_sm90_matrices *filter) {
    const brz_space *space = &halo->product->chain.space;
    const geometry g = measure(halo, config);
    brz_recipe recipe = {.entry = "sm90_halo",
                         .files = {&brz_source_sm90_ptx_cuh, &brz_source_sm90_wgmma_cuh,
                                   &brz_source_sm90_pipeline_cuh, &brz_source_sm90_epilogue_cuh,
                                   &brz_source_sm90_strips_cuh, &brz_source_sm90_halo_cu},
                         .tuned = true};
    brz_emit_space(&recipe, space);
    emit_images(&recipe, halo, &g);
    brz_define(&recipe, "TAP_AXIS", TAP_AXIS);
    brz_define(&recipe, "B_TRANSPOSED", filter->transposed);
    brz_define(&recipe, "IS_CUT", config->strips > 1);
    brz_pass_size(&recipe, "strips", config->strips);
    brz_pass_size(&recipe, "strip_taps", brz_patches_taps(&halo->images->patches) / config->strips);
    if (filter->transposed)
        brz_sm90_emit_map(&recipe, "b", space, filter,
                          row_bytes(halo) / brz_dtype_bytes(halo->dtype));
    else
        brz_sm90_emit_narrow_map(&recipe, "b", space, filter, row_bytes(halo), config->tile_n);
    brz_sm90_emit_frame(
        plan, &recipe, halo->product, config,
        (brz_sm90_stage){(int)g.stage_bytes, 0, (int)resident_bytes(halo, config->tile_n)});
    return brz_plan_launch(plan, &recipe);
}
