// Plans the channel norm that keeps its elements in shared memory, where they fit.
//
// In a configuration, `tile_n` is a work-group's channels, `cluster` the work-groups that share
// them, and `stages` the 16-byte runs that each thread stashes.
#include <math.h>
#include <stdio.h>

#include "gpu/generic/sweep.h"
#include "jit/access.h"
#include "plan/channel_norm.h"

extern const brz_source brz_source_norm_stash_cl, brz_source_norm_resident_cl;

enum {
    RUN_BYTES = 16,
    SECTOR_BYTES = 32,
    BOARD_ROWS = 10, // that the kernel uses after its threads have merged
    MAX_CLUSTER = 8,
    STATIC_SHARED_BYTES = 48 << 10,
    RESERVED_SHARED_BYTES = 1 << 10, // by the driver, for each work-group
};

typedef struct job {
    const brz_norm *norm;
    brz_affine affine; // over [sample, pixel, channel], or [sample, channel, pixel]
    brz_gpu_sweep sweep;
    bool has_clusters;
    int channel_axis, states, board_floats, stash_runs;
    brz_partials partials;
} job;

static int tensors_stashed(const job *j) { return 1 + j->norm->coefficients.backward; }

// Gives the reason if the kernel cannot take the problem.
static const char *arrange(const brz_hw *hw, const brz_norm *norm, job *j) {
    j->norm = norm;
    j->has_clusters = brz_gpu_is_hopper(hw);
    brz_affine *a = &j->affine;
    *a = norm->affine;
    if (norm->given_statistics) return "the statistics are given";
    if (a->mask.dtype || norm->masked_gradient.dtype) return "it takes no mask";

    brz_axes axes;
    brz_axes_init(&axes, &a->chain, &a->src, &a->gradient);
    while (axes.space->rank > 3)
        if (!brz_axes_merge(&axes, axes.space->rank - 2)) return "the pixels are not evenly spaced";
    const int pixel = axes.space->rank == 3 ? 2 : BRZ_NO_AXIS;
    const bool channels_last = axes.space->dims[BRZ_CHANNEL_AXIS] > 1 &&
                               brz_view_axis_offset(&a->src, BRZ_CHANNEL_AXIS, 1) == 1;
    brz_axes_select(&axes, 3,
                    channels_last ? (const int[]){0, pixel, 1} : (const int[]){0, 1, pixel});
    j->channel_axis = channels_last ? 2 : 1;
    a->swept = (a->swept & 1) | 1u << (3 - j->channel_axis);

    const int bytes = brz_dtype_bytes(a->src.dtype), width = RUN_BYTES / bytes;
    const brz_view *gradient = a->gradient.dtype ? &a->gradient : &a->src;
    if (bytes < 2 || brz_dtype_bytes(gradient->dtype) != bytes || axes.space->dims[2] % width ||
        brz_view_run_width(&a->src, 2, width) < width ||
        brz_view_run_width(gradient, 2, width) < width)
        return "the inputs are not aligned runs of 16 bytes";

    j->states = channels_last ? width : 1;
    j->sweep =
        (brz_gpu_sweep){.space = axes.space,
                        .swept = a->swept,
                        .resident = a->chain.view_count == 1 && a->chain.step_count <= 2 ? 3 : 2,
                        .clustered = true,
                        .threads = brz_gpu_sweep_threads(hw),
                        .width = width,
                        .slots = brz_sweep_count(axes.space, ~a->swept) / j->states,
                        .length = brz_sweep_count(axes.space, a->swept) * j->states / width};
    const int fields = norm->coefficients.backward ? 2 : 3;
    j->board_floats = (int)brz_greater((int64_t)BOARD_ROWS * j->sweep.threads,
                                       (int64_t)fields * j->states * (j->sweep.threads / 2 + 1));
    return NULL;
}

// Gives the runs that each thread stashes. A fixed stash has a power of two, to spare compiles.
static int64_t divide_work(job *j, int span, int cluster) {
    brz_gpu_sweep *s = &j->sweep;
    s->across = span / j->states;
    s->depth = (int)brz_lesser(s->threads / s->across, s->length);
    s->tiles = s->slots / s->across;
    s->splits = cluster;
    const int64_t runs = brz_ceil_div(s->length, (int64_t)s->depth * cluster) * tensors_stashed(j);
    int64_t room = 2;
    while (room < runs) room *= 2;
    return j->has_clusters ? runs : room;
}

static int64_t shared_bytes(const job *j, int64_t runs) {
    return runs * j->sweep.threads * RUN_BYTES + (int64_t)sizeof(float) * j->board_floats;
}

// By one unit.
static int64_t groups_held(const brz_hw *hw, const job *j, int64_t runs) {
    return brz_lesser(j->sweep.resident, (hw->shared_bytes + RESERVED_SHARED_BYTES) /
                                             (shared_bytes(j, runs) + RESERVED_SHARED_BYTES));
}

// The clusters that run at once. Those larger than a pair leave about a tenth of the places empty.
static int64_t wave_size(const brz_hw *hw, const job *j, int64_t runs) {
    const int64_t places = hw->units * groups_held(hw, j, runs), cluster = j->sweep.splits;
    return brz_greater((cluster > 2 ? places * 9 / 10 : places) / cluster, 1);
}

// One work-group's loads overlap another's arithmetic only if a unit holds several.
static double cost_of(const brz_hw *hw, const job *j, int64_t runs) {
    const brz_gpu_sweep *s = &j->sweep;
    const double crowding = 1 + 1 / (double)groups_held(hw, j, runs);
    const int64_t wave = wave_size(hw, j, runs);
    const double unfilled = (double)brz_round_up(s->tiles, wave) / (double)s->tiles;
    const double idleness =
        s->tiles > wave ? (1 + unfilled) / 2 : fmax(1, hw->units / (double)(s->tiles * s->splits));
    const double merging = 1 + (4 + 0.25 * (double)s->splits) / (double)runs;
    const double scatter = 1 + 1.0 / (j->states > 1 ? s->across : s->depth);
    return crowding * idleness * merging * scatter;
}

// With channels last a work-group takes a piece of each pixel. On Hopper that loses to the stages
// if the pieces are short, or split sectors of tensors that are far larger than the cache.
static bool is_poor_piece(const brz_hw *hw, const job *j, int span) {
    enum { FEW_BYTES_PER_UNIT = 768 << 10 };
    const int piece = span / j->states * RUN_BYTES;
    const int64_t runs = brz_space_count(j->sweep.space) / j->states * tensors_stashed(j);
    return piece < 2 * SECTOR_BYTES ||
           (piece % SECTOR_BYTES && runs * RUN_BYTES > (int64_t)hw->units * FEW_BYTES_PER_UNIT);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    enum { FEW_RUNS = 16, SHARE_OF_UNITS = 4 };
    (void)tuning;
    job j;
    const char *why = arrange(hw, problem, &j);
    brz_decline(choices, "%s", why ? why : "whole groups do not fit in shared memory");
    if (why) return;
    const int64_t channels = j.sweep.space->dims[j.channel_axis];
    const int64_t group_size = j.norm->coefficients.group_size;
    const int64_t limit =
        j.has_clusters ? hw->shared_bytes : brz_lesser(hw->shared_bytes, STATIC_SHARED_BYTES);
    for (int span = j.states; span <= j.sweep.threads; span += j.states) {
        if (span % group_size || channels % span) continue;
        if (j.states > 1 && span < channels && is_poor_piece(hw, &j, span)) continue;
        for (int cluster = 1; cluster <= (j.has_clusters ? MAX_CLUSTER : 1); cluster++) {
            const int64_t runs = divide_work(&j, span, cluster);
            const int64_t bytes = shared_bytes(&j, runs);
            const bool is_narrow = j.sweep.tiles * cluster * SHARE_OF_UNITS < hw->units;
            const bool takes_turns =
                j.has_clusters && 2 * bytes > limit && j.sweep.tiles * cluster > hw->units;
            if (bytes > limit || takes_turns || (is_narrow && runs > FEW_RUNS) ||
                (int64_t)(cluster - 1) * j.sweep.depth >= j.sweep.length)
                continue;
            brz_config config = {.cost = cost_of(hw, &j, runs),
                                 .tile_n = span,
                                 .stages = (int)runs,
                                 .cluster = cluster};
            snprintf(config.label, sizeof config.label, "%d channels x%d", span, cluster);
            brz_offer(choices, &config);
        }
    }
}

// A tensor that the kernel reads element by element; its type is 0 if it is absent.
static void emit_small(brz_recipe *recipe, const brz_space *space, const char *type,
                       const char *name, const brz_view *view) {
    brz_define(recipe, type, view->dtype);
    if (view->dtype) brz_emit_view(recipe, name, space, view);
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_norm_coefficients *c = &j->norm->coefficients;
    const brz_gpu_sweep *sweep = &j->sweep;
    const brz_fold fold = c->backward ? BRZ_FOLD_GRADIENT : BRZ_FOLD_MOMENTS;
    brz_gpu_sweep_emit(plan, recipe, sweep);
    recipe->entry = "norm_resident";
    recipe->files[1] = &brz_source_folds_cl;
    recipe->files[2] = &brz_source_sums_cl;
    recipe->files[3] = &brz_source_norm_stash_cl;
    recipe->files[4] = &brz_source_norm_resident_cl;
    recipe->launch.cluster_size = (int)sweep->splits;
    if (j->has_clusters) recipe->launch.shared_bytes = j->stash_runs * sweep->threads * RUN_BYTES;
    brz_define(recipe, "STASH_RUNS", j->has_clusters ? 0 : j->stash_runs);
    brz_define(recipe, "HAS_CLUSTERS", j->has_clusters);
    brz_define(recipe, "BOARD_FLOATS", j->board_floats);
    brz_define(recipe, "FOLD", fold);
    brz_define(recipe, "FIELDS", brz_fold_fields(fold));
    brz_define(recipe, "STATES", j->states);
    brz_define(recipe, "BACKWARD", c->backward);
    brz_define(recipe, "CHANNEL_AXIS", j->channel_axis);
    brz_define(recipe, "WRITES_SUMS", j->partials.splits > 0);
    brz_pass_size(recipe, "group_size", c->group_size);
    brz_pass_size(recipe, "results", j->partials.results);
    brz_pass_float(recipe, "epsilon", c->epsilon);
    brz_pass_float(recipe, "share", (float)(1 / (double)c->terms));
    if (j->partials.splits) brz_pass_view(recipe, "partials", &j->partials.view);
    brz_reach(recipe, 2 * j->partials.splits * j->partials.results);

    const brz_space channels = {2, {c->samples, c->groups * c->group_size}};
    const brz_space statistics = {2, {c->samples, c->groups}};
    emit_small(recipe, &channels, "SCALE_TYPE", "scale", &c->scale);
    emit_small(recipe, &channels, "SHIFT_TYPE", "shift", &c->shift);
    emit_small(recipe, &statistics, "MEAN_TYPE", "mean", &c->mean);
    emit_small(recipe, &statistics, "VARIANCE_TYPE", "variance", &c->variance);
    emit_small(recipe, sweep->space, "SRC_TYPE", "src", &j->affine.src);
    emit_small(recipe, sweep->space, "GRADIENT_TYPE", "gradient", &j->affine.gradient);
    brz_gpu_sweep_chain(plan, recipe, &j->affine.chain, sweep->width, true);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    job j = {.stash_runs = config->stages};
    const char *why = arrange(&plan->device->hw, problem, &j);
    if (why) return brz_fail(BRZ_UNSUPPORTED, "%s", why);
    divide_work(&j, config->tile_n, config->cluster);
    const brz_view *sums = j.norm->channel_sums;
    if (sums[0].dtype || sums[1].dtype) {
        const int64_t results = j.sweep.slots * j.states;
        const brz_place place =
            brz_plan_scratch(plan, 2 * results * config->cluster * (int64_t)sizeof(float));
        j.partials = (brz_partials){{.place = place, .dtype = BRZ_F32}, config->cluster, results};
    }
    BRZ_TRY(
        brz_generic_launch(plan, j.sweep.tiles * config->cluster, j.sweep.threads, describe, &j));
    const brz_norm_coefficients *c = &j.norm->coefficients;
    return brz_plan_channel_sums(plan, &(brz_channel_sums){.samples = c->samples,
                                                           .channels = c->groups * c->group_size,
                                                           .partials = j.partials,
                                                           .sums = {sums[0], sums[1]}});
}

const brz_impl brz_resident_norm = {"resident", choose, emit};
