// Plans the row kernels: one where a work-group or a cluster can hold a row; else one to summarise
// the pieces, one to merge and one to finish. A last one adds up the columns' gradients.
#include "gpu/generic/row_tiles.h"
#include "gpu/generic/support.h"
#include "jit/access.h"

extern const brz_source brz_source_row_lanes_cl, brz_source_row_merge_cl, brz_source_row_cluster_cl,
    brz_source_row_piece_cl, brz_source_row_forward_cl, brz_source_row_backward_cl,
    brz_source_row_columns_cl;

typedef enum phase { WHOLE, SUMMARISE, FINISH } phase;

enum {
    MAX_BATCH = 8,
    SPARE_REGISTERS = 32,
    COLUMN_TEAMS = 8,    // in row_columns: a sector of floats
    BLOCKS_PER_PART = 2, // at least, or the partial rows would outweigh the data
};

#define TENSOR(NAME, name) [BRZ_ROW_##NAME] = {#name, "HAS_" #NAME, "TYPE_" #name, "partial_" #name}
static const struct {
    const char *name, *constant, *type, *partial;
} tensors[BRZ_ROW_TENSORS] = {
    TENSOR(X, x),
    TENSOR(DY, dy),
    TENSOR(RESIDUAL, residual),
    TENSOR(SUM, sum),
    TENSOR(MEAN, mean),
    TENSOR(VARIANCE, variance),
    TENSOR(SCALE, scale),
    TENSOR(SHIFT, shift),
    TENSOR(DIFF_SCALE, diff_scale),
    TENSOR(DIFF_SHIFT, diff_shift),
};

typedef struct job {
    const brz_config *config;
    phase phase;
    bool across, split;
    int width, threads, small_threads, merge_lanes;
    int64_t length, rows, capacity, pieces, blocks, parts;
    brz_view partial, total, partial_rows[BRZ_ROW_TENSORS];
    brz_row problem; // across, with its last two axes exchanged
} job;

static void describe_team(const brz_plan *plan, brz_recipe *recipe, const job *j, int lanes,
                          bool across, int width) {
    const brz_hw *hw = &plan->device->hw;
    recipe->files[0] = &brz_source_row_lanes_cl;
    recipe->launch.starts_early = brz_row_has_clusters(hw) && !hw->reserves_units;
    brz_define(recipe, "STARTS_EARLY", recipe->launch.starts_early);
    brz_define(recipe, "FUNCTION", j->problem.function);
    brz_define(recipe, "LANES", lanes);
    brz_define(recipe, "ACROSS", across);
    brz_define(recipe, "WIDTH", width);
}

static void describe_pieces(brz_recipe *recipe, const job *j, bool merges) {
    recipe->files[1] = &brz_source_row_merge_cl;
    brz_define(recipe, "CLUSTER", j->config->variant == BRZ_ROW_CLUSTER);
    brz_define(recipe, "BACKWARD", brz_row_is_backward(&j->problem));
    if (merges) brz_define(recipe, "PIECE", j->capacity);
    brz_pass_size(recipe, "pieces", j->pieces);
    brz_pass_size(recipe, "length", j->length);
    brz_pass_float(recipe, "inverse_length", (float)(1 / (double)j->length));
    if (!j->split) return;
    brz_pass_view(recipe, "partial", &j->partial);
    brz_pass_view(recipe, "total", &j->total);
}

static void describe_tensors(brz_recipe *recipe, const job *j) {
    const brz_row *problem = &j->problem;
    const brz_space *space = &problem->chain.space;
    const bool reads_statistics =
        brz_row_is_norm(problem) && (problem->given_statistics || brz_row_is_backward(problem));
    brz_define(recipe, "READS_STATISTICS", reads_statistics);
    brz_emit_space(recipe, space);
    for (int t = 0; t < BRZ_ROW_TENSORS; t++) {
        brz_define(recipe, tensors[t].constant, brz_row_has(problem, t));
        if (!brz_row_has(problem, t)) continue;
        if (t >= BRZ_ROW_DIFF_SCALE) {
            brz_pass_view(recipe, tensors[t].partial, &j->partial_rows[t]);
            continue;
        }
        const bool is_statistic = t == BRZ_ROW_MEAN || t == BRZ_ROW_VARIANCE;
        const bool stores = t == BRZ_ROW_SUM || (is_statistic && !reads_statistics);
        brz_emit_view(recipe, tensors[t].name, space, &problem->views[t]);
        brz_define(recipe, tensors[t].type, problem->views[t].dtype);
        (stores ? brz_emit_store : brz_emit_load)(recipe, tensors[t].name, space,
                                                  &problem->views[t],
                                                  is_statistic && !j->across ? 1 : j->width);
    }
}

static void describe_chain(brz_plan *plan, brz_recipe *recipe, const job *j) {
    const int lanes = j->config->tile_n, values = j->config->tile_k; // which batches must divide
    const brz_site site = {.width = j->width,
                           .rows = j->across ? MAX_BATCH : 1,
                           .row_step = j->across ? lanes : 0,
                           .col_step = j->across ? 0 : lanes * j->width,
                           .min_batch = j->width,
                           .max_batch = (int)brz_lesser(values & -values, MAX_BATCH),
                           .stores_dst = true};
    const brz_injection injection =
        brz_generic_injection(plan, &j->problem.chain, &site, SPARE_REGISTERS);
    brz_injector_emit(plan, recipe, &j->problem.chain, &injection);
}

static bool sums_columns(const job *j) {
    return brz_row_sums_columns(&j->problem) && j->phase != SUMMARISE;
}

static void describe_rows(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_row *problem = &j->problem;
    const brz_config *config = j->config;
    const bool backward = brz_row_is_backward(problem),
               cluster = config->variant == BRZ_ROW_CLUSTER;
    describe_team(plan, recipe, j, config->tile_n, j->across, j->width);
    describe_pieces(recipe, j, cluster);
    recipe->entry = backward ? "row_backward" : "row_forward";
    int file = 2;
    if (cluster) recipe->files[file++] = &brz_source_row_cluster_cl;
    recipe->files[file++] = &brz_source_row_piece_cl;
    recipe->files[file] = backward ? &brz_source_row_backward_cl : &brz_source_row_forward_cl;
    recipe->launch.cluster_size = cluster ? (int)j->pieces : 0;
    recipe->tuned = plan->device->hw.dialect == BRZ_DIALECT_CUDA; // only there is RESIDENT a limit

    brz_define(recipe, "RESIDENT", config->stages);
    brz_define(recipe, "VALUES", config->tile_k);
    brz_define(recipe, "SURE_VALUES", brz_row_sure_values(config));
    brz_define(recipe, "WHOLE_RUNS", j->length % j->width == 0);
    brz_define(recipe, "PHASE", j->phase);
    brz_define(recipe, "SPLIT", j->split);
    brz_define(recipe, "INF_AS_ZERO", problem->inf_as_zero);
    brz_define(recipe, "GIVEN_STATISTICS", problem->given_statistics);
    brz_pass_float(recipe, "epsilon", problem->epsilon);
    if (backward) {
        brz_define(recipe, "SUMS_COLUMNS", sums_columns(j));
        brz_pass_size(recipe, "blocks", j->blocks);
        brz_pass_size(recipe, "parts", sums_columns(j) ? j->parts : 0);
    }
    describe_tensors(recipe, j);
    describe_chain(plan, recipe, j);
}

static void describe_merge(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    describe_team(plan, recipe, j, j->merge_lanes, false, 1);
    describe_pieces(recipe, j, true);
    recipe->entry = "row_merge";
    brz_pass_size(recipe, "rows", j->rows);
}

static void describe_columns(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_space *space = &j->problem.chain.space;
    const int64_t rows = j->parts * j->config->tile_m, pitch = j->pieces * j->capacity;
    describe_team(plan, recipe, j, j->small_threads / COLUMN_TEAMS, true, 1);
    recipe->files[1] = &brz_source_row_columns_cl;
    recipe->entry = "row_columns";
    brz_emit_space(recipe, space);
    brz_pass_size(recipe, "rows", rows);
    brz_pass_size(recipe, "pitch", pitch);
    brz_reach(recipe, rows * pitch);
    for (int t = BRZ_ROW_DIFF_SCALE; t <= BRZ_ROW_DIFF_SHIFT; t++) {
        brz_define(recipe, tensors[t].constant, brz_row_has(&j->problem, t));
        if (!brz_row_has(&j->problem, t)) continue;
        brz_pass_view(recipe, tensors[t].partial, &j->partial_rows[t]);
        brz_emit_view(recipe, tensors[t].name, space, &j->problem.views[t]);
        brz_emit_store(recipe, tensors[t].name, space, &j->problem.views[t], 1);
    }
}

static brz_view scratch_floats(brz_plan *plan, int64_t count) {
    return (brz_view){.place = brz_plan_scratch(plan, count * 4), .dtype = BRZ_F32};
}

static void lay_out(brz_plan *plan, const brz_row *problem, job *j) {
    const brz_hw *hw = &plan->device->hw;
    const brz_space *space = &problem->chain.space;
    const brz_config *config = j->config;
    j->across = brz_row_goes_across(problem);
    j->width = brz_row_run_width(problem);
    j->split = config->variant == BRZ_ROW_SPLIT && !problem->given_statistics;
    j->threads = config->tile_m * config->tile_n;
    for (j->small_threads = 256; j->small_threads > hw->max_group_size;) j->small_threads /= 2;

    const int rows_held = j->across ? j->width : 1;
    const int64_t side = space->dims[space->rank - 2];
    j->length = space->dims[space->rank - 1];
    j->rows = brz_space_count(space) / j->length;
    j->capacity = config->tile_n * config->tile_k / rows_held;
    j->pieces = brz_ceil_div(j->length, j->capacity);
    j->blocks = j->rows / side * brz_ceil_div(side, config->tile_m * rows_held);
    j->merge_lanes = j->pieces <= 8 ? 1 : j->pieces <= 1024 ? 32 : j->small_threads;
    // As many as run at one time, so that each keeps its sums for as long as can be.
    j->parts = brz_lesser(brz_greater((int64_t)hw->units * config->stages / j->pieces, 1),
                          brz_ceil_div(j->blocks, BLOCKS_PER_PART));

    if (j->split) {
        j->partial = scratch_floats(plan, 2 * j->rows * j->pieces);
        j->total = scratch_floats(plan, 2 * j->rows);
    }
    for (int t = BRZ_ROW_DIFF_SCALE; t <= BRZ_ROW_DIFF_SHIFT; t++)
        if (brz_row_has(problem, t))
            j->partial_rows[t] =
                scratch_floats(plan, j->parts * config->tile_m * j->pieces * j->capacity);
    brz_row_copy(&j->problem, problem);
    if (j->across) brz_row_transpose(&j->problem);
}

static brz_status launch_rows(brz_plan *plan, job *j, phase which) {
    j->phase = which;
    const int64_t groups = (sums_columns(j) ? j->parts : j->blocks) * j->pieces;
    return brz_generic_launch(plan, groups, j->threads, describe_rows, j);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    job j = {.config = config};
    lay_out(plan, problem, &j);
    if (j.split) {
        BRZ_TRY(launch_rows(plan, &j, SUMMARISE));
        BRZ_TRY(brz_generic_launch(plan, brz_ceil_div(j.rows, j.small_threads / j.merge_lanes),
                                   j.small_threads, describe_merge, &j));
    }
    BRZ_TRY(launch_rows(plan, &j, j.split ? FINISH : WHOLE));
    if (!sums_columns(&j)) return BRZ_OK;
    return brz_generic_launch(plan, brz_ceil_div(j.length, COLUMN_TEAMS), j.small_threads,
                              describe_columns, &j);
}

const brz_impl brz_generic_row = {"generic", brz_row_choose, emit};
