#include "gpu/generic/window_tiling.h"

#include <stdio.h>
#include <string.h>

#include "jit/access.h"
#include "plan/axes.h"

extern const brz_source brz_source_window_tiling_cl;

enum {
    MAX_THREADS = 128,
    VECTOR_BYTES = 16,
    MAX_RUN = 8, // wider runs of bytes would only crowd the registers
    SPARE_REGISTERS = 32,
    MAX_UNROLLED_INSTRUCTIONS = 2048,
};

static int run_axis(const brz_window_tiling *t) {
    return t->channels_last ? BRZ_CHANNEL : BRZ_WIDTH;
}

static int dividing(int64_t size, int width) {
    while (size % width) width /= 2;
    return width;
}

int brz_window_run(const brz_window_tiling *t) {
    const int limit = (int)brz_lesser(MAX_RUN, 8 * VECTOR_BYTES / brz_dtype_bits(t->src->dtype));
    const int run = brz_view_run_width(&t->chain->views[0], run_axis(t), limit);
    return dividing(t->chain->space.dims[run_axis(t)], run);
}

int brz_window_piece(const brz_window_tiling *t, int limit) {
    int piece = brz_view_run_width(t->src, run_axis(t), limit & -limit);
    if (t->second) piece = brz_view_run_width(t->second, run_axis(t), piece);
    return dividing(t->read_space.dims[run_axis(t)], piece);
}

static brz_site site_for(int run) {
    return (brz_site){.width = run,
                      .rows = 1,
                      .col_step = run,
                      .min_batch = run,
                      .max_batch = run,
                      .stores_dst = true};
}

bool brz_window_can_unroll(const brz_hw *hw, const brz_chain *chain, int values) {
    const brz_site site = site_for(1);
    return brz_injector_needs(hw, chain, &site).instructions * values <= MAX_UNROLLED_INSTRUCTIONS;
}

void brz_window_offer(brz_choices *choices, const char *name, int variant,
                      const brz_window_tiling *t) {
    brz_config config = {.variant = variant,
                         .tile_k = t->channels,
                         .tile_m = t->rows,
                         .tile_n = t->columns,
                         .splits = t->sharers};
    snprintf(config.label, sizeof config.label, "%s %dx%dx%d%s%.0d", name, t->channels, t->rows,
             t->columns, t->sharers > 1 ? " shared by " : "", t->sharers > 1 ? t->sharers : 0);
    for (int i = 0; i < choices->count; i++)
        if (!strcmp(choices->configs[i].label, config.label)) return;
    brz_offer(choices, &config);
}

void brz_window_take_tile(brz_window_tiling *t, const brz_config *config) {
    t->channels = config->tile_k;
    t->rows = config->tile_m;
    t->columns = config->tile_n;
    t->sharers = config->splits;
}

static int64_t floor_div(int64_t a, int64_t b) { return (a - (a < 0 ? b - 1 : 0)) / b; }

void brz_define_stencil(brz_recipe *recipe, char letter, const brz_window_axis *a, bool spreads,
                        int cells, int piece) {
    const int64_t extent = brz_window_extent(a);
    const int64_t first = spreads ? -floor_div(extent - 1 - a->pad, a->stride) : -a->pad;
    const int64_t last =
        spreads ? (cells - 1 + a->pad) / a->stride : (cells - 1) * a->stride - a->pad + extent - 1;
    const int64_t start = floor_div(first, piece) * piece;
    static const char *const names[] = {"KERNEL", "STRIDE", "DILATION", "PAD", "FIRST", "SPAN"};
    const int64_t values[] = {a->kernel, a->stride, a->dilation,
                              a->pad,    start,     brz_round_up(last + 1 - start, piece)};
    for (int i = 0; i < BRZ_COUNT(names); i++) {
        char name[16];
        snprintf(name, sizeof name, "%s_%c", names[i], letter);
        brz_define(recipe, name, values[i]);
    }
}

void brz_pass_window_axis(brz_recipe *recipe, char letter, const brz_window_axis *a) {
    static const char *const names[] = {"input", "output", "kernel", "stride", "dilation", "pad"};
    const int64_t values[] = {a->input, a->output, a->kernel, a->stride, a->dilation, a->pad};
    char name[16];
    for (int i = 0; i < BRZ_COUNT(names); i++) {
        snprintf(name, sizeof name, "%s_%c", names[i], letter);
        brz_pass_size(recipe, name, values[i]);
    }
}

// With 2^shift >= value, n / value is n ceil(2^(31 + shift) / value) >> (31 + shift) for any n
// under 2^31. The factor has its top bit set, and travels as a negative number.
void brz_pass_divisor(brz_recipe *recipe, const char *name, int64_t value) {
    int shift = 0;
    while (shift < 31 && INT64_C(1) << shift < value) shift++;
    char field[48], *suffix = stpcpy(field, name);
    brz_pass_size(recipe, name, value);
    stpcpy(suffix, "_factor");
    brz_pass_size(recipe, field,
                  brz_ceil_div(INT64_C(1) << (31 + shift), value) - (INT64_C(1) << 32));
    stpcpy(suffix, "_shift");
    brz_pass_size(recipe, field, shift);
}

void brz_pass_response(brz_recipe *recipe, brz_response response) {
    brz_define(recipe, "QUARTERS", brz_response_quarters(response));
    brz_pass_float(recipe, "offset", response.offset);
    brz_pass_float(recipe, "scale", response.scale);
    brz_pass_float(recipe, "power", response.power);
}

// Tiles are numbered in dst's memory order: these, from the outermost after the batch.
enum { OUTER_CHANNELS, LAYERS, ROWS, COLUMNS, INNER_CHANNELS, LEVELS };

static int64_t count_tiles(const brz_window_tiling *t, int64_t counts[LEVELS]) {
    const int64_t *dims = t->chain->space.dims;
    const brz_view *dst = &t->chain->views[0];
    const int64_t channels = brz_ceil_div(dims[BRZ_CHANNEL], t->channels);
    counts[INNER_CHANNELS] = t->channels_last ? channels : 1;
    if (t->channels_last && brz_view_is_blocked(dst, BRZ_CHANNEL))
        counts[INNER_CHANNELS] = brz_ceil_div(dst->blocks[dst->block_count - 1].size, t->channels);
    counts[OUTER_CHANNELS] = brz_ceil_div(channels, counts[INNER_CHANNELS]);
    counts[LAYERS] = dims[BRZ_DEPTH];
    counts[ROWS] = t->strips ? t->strips : brz_ceil_div(dims[BRZ_HEIGHT], t->rows);
    counts[COLUMNS] = brz_ceil_div(dims[BRZ_WIDTH], t->columns);
    int64_t tiles = dims[BRZ_BATCH];
    for (int level = 0; level < LEVELS; level++) tiles *= counts[level];
    return tiles;
}

static void describe_tiles(brz_recipe *recipe, const brz_window_tiling *t) {
    static const char *const names[] = {"outer_channels", "layers", "rows", "columns",
                                        "inner_channels"};
    int64_t counts[LEVELS];
    brz_pass_size(recipe, "tiles", count_tiles(t, counts));
    for (int level = 0; level < LEVELS; level++)
        brz_pass_divisor(recipe, names[level], counts[level]);
    brz_pass_size(recipe, "read_height", t->read_space.dims[BRZ_HEIGHT]);
    brz_pass_size(recipe, "read_width", t->read_space.dims[BRZ_WIDTH]);
    brz_define(recipe, "SPATIAL_RANK", t->spatial_rank);
    brz_define(recipe, "CHANNELS_LAST", t->channels_last);
    brz_define(recipe, "BLOCKED", brz_view_is_blocked(&t->chain->views[0], BRZ_CHANNEL));
    brz_define(recipe, "TILE_C", t->channels);
    brz_define(recipe, "TILE_H", t->rows);
    brz_define(recipe, "TILE_W", t->columns);
    brz_define(recipe, "SHARERS", t->sharers);
    brz_define(recipe, "PIECE", t->piece);
    brz_define(recipe, "SRC_TYPE", t->src->dtype);
    brz_define(recipe, "DST_TYPE", t->chain->views[0].dtype);
    brz_define(recipe, "READS_SECOND", t->second != NULL);
    if (t->second) brz_define(recipe, "SECOND_TYPE", t->second->dtype);
    brz_define(recipe, "WRITES_WINNERS", t->winners != NULL);
}

// The injector's runs lie along the last axis, so the channels move there if they are last.
static void describe_views(brz_plan *plan, brz_recipe *recipe, const brz_window_tiling *t) {
    brz_chain chain;
    brz_chain_copy(&chain, t->chain);
    brz_space read_space = t->read_space;
    brz_view src = *t->src, other = t->second ? *t->second : t->winners ? *t->winners : src;
    if (t->channels_last) {
        static const int order[] = {BRZ_BATCH, BRZ_DEPTH, BRZ_HEIGHT, BRZ_WIDTH, BRZ_CHANNEL};
        brz_axes axes;
        brz_axes_init(&axes, &chain, &src, &other);
        brz_axes_select(&axes, BRZ_WINDOW_RANK, order);
        brz_axes_select(&(brz_axes){.space = &read_space}, BRZ_WINDOW_RANK, order);
    }
    const int run = dividing(t->channels_last ? t->channels : t->columns, brz_window_run(t));
    const brz_site site = site_for(run);
    const brz_injection injection = brz_generic_injection(plan, &chain, &site, SPARE_REGISTERS);
    brz_emit_space(recipe, &chain.space);
    brz_emit_view(recipe, "src", &read_space, &src);
    if (t->second) brz_emit_view(recipe, "second", &read_space, &other);
    if (t->winners) {
        brz_emit_view(recipe, "winners", &chain.space, &other);
        brz_emit_store(recipe, "winners", &chain.space, &other, run);
    }
    brz_injector_emit(plan, recipe, &chain, &injection);
}

void brz_window_describe(brz_plan *plan, brz_recipe *recipe, const brz_window_tiling *tiling) {
    recipe->files[0] = &brz_source_window_tiling_cl;
    recipe->tuned = true;
    brz_gpu_start_early(plan, recipe);
    describe_tiles(recipe, tiling);
    describe_views(plan, recipe, tiling);
}

int brz_window_threads(const brz_hw *hw) {
    int threads = MAX_THREADS;
    while (threads > hw->max_group_size) threads /= 2;
    return threads;
}

typedef struct launch {
    const brz_window_tiling *tiling;
    brz_generic_describe_fn describe;
    const void *context;
} launch;

static void describe_launch(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const launch *l = context;
    brz_window_describe(plan, recipe, l->tiling);
    l->describe(plan, recipe, l->context);
}

brz_status brz_window_launch(brz_plan *plan, const brz_window_tiling *tiling,
                             brz_generic_describe_fn describe, const void *context) {
    const int threads = brz_window_threads(&plan->device->hw);
    int64_t counts[LEVELS];
    const int64_t groups = brz_ceil_div(count_tiles(tiling, counts), threads / tiling->sharers);
    return brz_generic_launch(plan, groups, threads, describe_launch,
                              &(launch){tiling, describe, context});
}
