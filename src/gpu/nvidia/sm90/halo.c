#include "gpu/nvidia/sm90/halo.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/nvidia/sm90/kernel.h"
#include "jit/access.h"

extern const brz_source brz_source_sm90_ptx_cuh, brz_source_sm90_wgmma_cuh,
    brz_source_sm90_pipeline_cuh, brz_source_sm90_epilogue_cuh, brz_source_sm90_halo_cu;

enum { DEPTH, Y, X };
enum { TAP_AXIS = 1, PIECE_BYTES = 32, BOX_PIXELS = 64, ZEROS_BYTES = 128, MOST_ACROSS = 8 };
#define PIECE_CYCLES 210.0 // for a whole tile, of which the tensor cores need 128

// In the kernel's units.
typedef struct geometry {
    int64_t pitches[BRZ_MAX_SPATIAL], image_pitch;
    int64_t reach_back; // from a window's first tap to its lowest
    int64_t span;       // of the longest halo; 0 if the windows do not move forwards
    int64_t pieces, stage_bytes;
} geometry;

static int64_t pixel_bytes(const brz_sm90_halo *halo) {
    return halo->images->patches.channels * brz_dtype_bytes(halo->dtype);
}

// How far the window moves over a tile's pixels, at most.
static int64_t travel(const brz_window_axis *axes, const geometry *g, int64_t pixels) {
    const int64_t moves = pixels - 1, width = axes[X].output, height = axes[Y].output;
    const int64_t step = axes[X].stride * g->pitches[X], row = axes[Y].stride * g->pitches[Y];
    const int64_t to_next_row = row - (width - 1) * step;
    const int64_t to_next_image = g->image_pitch - (height - 1) * row - (width - 1) * step;
    if (to_next_row < 0 || to_next_image < 0) return -1;
    const int64_t longer = brz_greater(to_next_row, step);
    return moves * step + brz_ceil_div(moves, width) * (longer - step) +
           brz_ceil_div(moves, width * height) * brz_greater(to_next_image - longer, 0);
}

static geometry measure(const brz_sm90_halo *halo, int pixels) {
    const brz_patches *p = &halo->images->patches;
    const int64_t row = p->axes[X].input, run = 16 / brz_dtype_bytes(halo->dtype);
    geometry g = {.pitches = {[Y] = halo->is_stem ? p->strides[Y] / run : row,
                              [X] = halo->is_stem ? p->strides[X] / run : 1},
                  .pieces = brz_ceil_div(pixel_bytes(halo), PIECE_BYTES)};
    g.image_pitch = p->axes[Y].input * g.pitches[Y];
    const int64_t travelled = travel(p->axes, &g, brz_lesser(pixels, brz_size_m(halo->product)));
    if (travelled < 0) return g;
    g.span = travelled + (halo->is_stem ? g.pieces * PIECE_BYTES / 16 : 1);
    for (int s = Y; s <= X; s++) {
        const int64_t reach = (p->axes[s].kernel - 1) * p->axes[s].dilation * g.pitches[s];
        g.reach_back += brz_greater(-reach, 0);
        g.span += llabs(reach);
    }
    g.stage_bytes =
        halo->is_stem ? brz_round_up(g.span * 16, 1024) : brz_round_up(g.span, BOX_PIXELS) * 128;
    return g;
}

static bool is_one_run(const brz_patches *p) {
    const int64_t row = p->axes[X].input * p->strides[X];
    return (p->axes[Y].input == 1 || p->strides[Y] == row) &&
           (p->images == 1 || p->image_stride == p->axes[Y].input * row);
}

static bool suits(const brz_sm90_halo *halo) {
    const brz_patches *p = &halo->images->patches;
    const brz_window_axis *depth = &p->axes[DEPTH];
    const int bytes = brz_dtype_bytes(halo->dtype);
    if (halo->images->groups > 1 || bytes > 2 || pixel_bytes(halo) > 128 || depth->input > 1 ||
        depth->output > 1 || depth->kernel > 1 || depth->pad)
        return false;
    // Pixels further apart than this would share banks.
    if (halo->is_stem) return p->strides[X] * bytes <= PIECE_BYTES;
    return brz_patches_taps(p) > 1 && p->axes[X].input > 1 &&
           (is_one_run(p) || !brz_sm90_reads_in_place(halo->images, halo->dtype));
}

static int64_t resident_bytes(const brz_sm90_halo *halo, int tile_n) {
    return brz_patches_taps(&halo->images->patches) * tile_n * 128 + ZEROS_BYTES;
}

void brz_sm90_offer_halo(const brz_hw *hw, const brz_tuning *tuning, const brz_sm90_halo *halo,
                         brz_choices *choices) {
    const brz_patches *p = &halo->images->patches;
    const int64_t n = brz_size_n(halo->product);
    if (brz_ceil_div(n, 128) > brz_lesser(MOST_ACROSS, hw->units) || !suits(halo)) return;
    const brz_sm90_tile *tile = brz_sm90_tiles;
    while (tile->n != (n <= 64 ? 64 : 128) || tile->m * tile->n != 128 * 128) tile++;

    const geometry g = measure(halo, tile->m);
    brz_sm90_fit fit;
    if (!g.span || p->images * g.image_pitch > INT32_MAX / 2 ||
        !brz_sm90_fit_tile(hw, tuning, halo->product, tile, &fit))
        return;
    const int64_t room = hw->shared_bytes - fit.ring_at - resident_bytes(halo, tile->n);
    if (room < 2 * g.stage_bytes) return;

    brz_config config = {.variant = (int)(tile - brz_sm90_tiles),
                         .tile_m = tile->m,
                         .tile_n = tile->n,
                         .tile_k = 128 / brz_dtype_bytes(halo->dtype),
                         .stages = room < 4 * g.stage_bytes ? 2 : 4,
                         .splits = 1,
                         .cluster = 1};
    const brz_sm90_work work = {halo->product, brz_patches_taps(p), 1};
    config.cost = brz_sm90_estimate(hw, &work, &fit, &config, PIECE_CYCLES * (double)g.pieces);
    snprintf(config.label, sizeof config.label, "%dx%d halo", tile->m, tile->n);
    brz_offer(choices, &config);
}

static void pass_axis(brz_recipe *recipe, const char *suffix, const brz_window_axis *axis,
                      int64_t pitch) {
    const struct {
        const char *name;
        int64_t value;
    } fields[] = {
        {"input_", axis->input},   {"output_", axis->output},     {"kernel_", axis->kernel},
        {"stride_", axis->stride}, {"dilation_", axis->dilation}, {"pad_", axis->pad},
        {"pitch_", pitch}};
    for (int i = 0; i < BRZ_COUNT(fields); i++) {
        char name[16];
        stpcpy(stpcpy(name, fields[i].name), suffix);
        brz_pass_size(recipe, name, fields[i].value);
    }
}

static void emit_images(brz_recipe *recipe, const brz_sm90_halo *halo, const geometry *g) {
    const brz_patches *p = &halo->images->patches;
    const int64_t units = p->images * g->image_pitch;
    brz_define(recipe, "IS_STEM", halo->is_stem);
    brz_define(recipe, "PIECES", g->pieces);
    pass_axis(recipe, "y", &p->axes[Y], g->pitches[Y]);
    pass_axis(recipe, "x", &p->axes[X], g->pitches[X]);
    brz_pass_size(recipe, "image_pitch", g->image_pitch);
    brz_pass_size(recipe, "reach_back", g->reach_back);
    brz_pass_size(recipe, "halo_units", g->span);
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
    brz_sm90_emit_map(recipe, "a", &halo->product->chain.space, &pixels, BOX_PIXELS);
}

brz_status brz_sm90_launch_halo(brz_plan *plan, const brz_sm90_halo *halo, const brz_config *config,
                                const brz_sm90_matrices *filter) {
    const brz_space *space = &halo->product->chain.space;
    const geometry g = measure(halo, config->tile_m);
    brz_recipe recipe = {.entry = "sm90_halo",
                         .files = {&brz_source_sm90_ptx_cuh, &brz_source_sm90_wgmma_cuh,
                                   &brz_source_sm90_pipeline_cuh, &brz_source_sm90_epilogue_cuh,
                                   &brz_source_sm90_halo_cu},
                         .tuned = true};
    brz_emit_space(&recipe, space);
    emit_images(&recipe, halo, &g);
    brz_define(&recipe, "TAP_AXIS", TAP_AXIS);
    brz_define(&recipe, "B_TRANSPOSED", filter->transposed);
    brz_sm90_emit_map(&recipe, "b", space, filter,
                      filter->transposed ? config->tile_k : config->tile_n);
    brz_sm90_emit_frame(plan, &recipe, halo->product, config, (int)g.stage_bytes);
    recipe.launch.shared_bytes += (int)resident_bytes(halo, config->tile_n);
    return brz_plan_launch(plan, &recipe);
}
