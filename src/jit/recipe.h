// A recipe builds one kernel's source and its arguments together, so that they cannot disagree.
//
// The source is: the constants; the dialect's prelude; `brz_args`, with a field for each argument;
// convert.cl, access.cl, space.cl and the formulas; the generated functions; the kernel's own
// files. A kernel reads:
//
//     BRZ_KERNEL(THREADS) name(BRZ_PARAMETERS) {
//         const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
//
// Sizes, strides and scalars are arguments, never constants: a new shape must not need a compile.
#pragma once

#include "plan/plan.h"

// A file embedded at build time: src/**/name.ext is brz_source_name_ext.
typedef struct brz_source {
    const char *name, *text;
} brz_source;

typedef enum brz_param_kind {
    BRZ_PARAM_SIZE,
    BRZ_PARAM_FLOAT,
    BRZ_PARAM_HOST_SCALAR,
    BRZ_PARAM_POINTER,
    BRZ_PARAM_TILE_MAP,
} brz_param_kind;

typedef struct brz_param {
    brz_param_kind kind;
    brz_dtype dtype; // of a host scalar
    int64_t size;
    float scalar;
    brz_place place;
} brz_param;

// Zero it, then set `entry`, `files` and the launch's geometry. Nothing fails before
// brz_plan_launch, which also frees it.
typedef struct brz_recipe {
    const char *entry;
    const brz_source *files[13];
    brz_launch launch; // groups, group_size, cluster_size, shared_bytes and starts_early
    bool tuned;        // if the compiler spills, give way to the next configuration
    bool wide;         // `brz_index` needs 64 bits; passing a large size or view sets it
    bool has_space;    // brz_emit_space was called

    brz_text constants, functions;
    brz_text names;  // for each param, its kind as a digit, its name and a newline
    brz_text params; // brz_param[]
    int map_count;
    brz_tile_map maps[BRZ_MAX_TILE_MAPS];
} brz_recipe;

void brz_define(brz_recipe *recipe, const char *name, int64_t value);

// Each adds the field `args->name`: a brz_index; a float; a `BRZ_GLOBAL char *`, or a float for a
// view on the host. A tile map is instead a kernel parameter of that name.
void brz_pass_size(brz_recipe *recipe, const char *name, int64_t value);
void brz_pass_float(brz_recipe *recipe, const char *name, float value);
void brz_pass_view(brz_recipe *recipe, const char *name, const brz_view *view);
void brz_pass_tile_map(brz_recipe *recipe, const char *name, brz_place place,
                       const brz_tile_map *map);

// Sets `wide` unless indices up to `extent`, and a tile beyond it, fit in 32 bits.
void brz_reach(brz_recipe *recipe, int64_t extent);

// The whole source, for a device's dialect.
void brz_recipe_render(const brz_recipe *recipe, brz_dialect dialect, brz_text *source);

// Compiles the kernel or finds it cached, and adds its launch to the plan.
brz_status brz_plan_launch(brz_plan *plan, brz_recipe *recipe);
