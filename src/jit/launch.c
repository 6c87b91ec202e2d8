// Turns a recipe into a task that launches its kernel.
#include <stdlib.h>
#include <string.h>

#include "jit/cache.h"
#include "jit/recipe.h"

enum { MAX_VALUE_BYTES = 4096 };

typedef struct host_scalar {
    brz_place place;
    brz_dtype dtype;
    int value_at; // in bytes
} host_scalar;

// One allocation: the arrays follow the struct.
typedef struct launch_task {
    brz_kernel *kernel;
    brz_launch launch; // all but the pointers, and the host scalars among the values
    brz_place *places; // of the pointers, then the tile maps
    host_scalar *scalars;
    int scalar_count;
} launch_task;

static brz_status run(const void *state, brz_stream *stream, const brz_ref *args) {
    const launch_task *task = state;
    brz_launch launch = task->launch;
    brz_ref pointers[BRZ_MAX_POINTERS + BRZ_MAX_TILE_MAPS];
    for (int p = 0; p < launch.pointer_count + launch.map_count; p++)
        pointers[p] = brz_place_ref(task->places[p], args);
    launch.pointers = pointers;

    _Alignas(8) char values[MAX_VALUE_BYTES];
    if (task->scalar_count) launch.values = memcpy(values, launch.values, launch.value_bytes);
    for (int s = 0; s < task->scalar_count; s++) {
        const host_scalar *scalar = &task->scalars[s];
        const float value = brz_dtype_read(scalar->dtype, brz_place_address(scalar->place, args));
        memcpy(values + scalar->value_at, &value, sizeof value);
    }
    return stream->device->backend->launch(stream, task->kernel->function, &launch);
}

static void release(void *state, brz_device *device) {
    const launch_task *task = state;
    brz_kernel_release(device, task->kernel);
}

// `brz_values` holds the sizes, then the floats.
static void fill_arguments(const brz_recipe *recipe, int float_at, char *values,
                           launch_task *task) {
    const brz_param *params = (const void *)recipe->params.chars;
    int size_at = 0, pointer = 0, map = task->launch.pointer_count;
    for (size_t p = 0; p < recipe->params.length / sizeof *params; p++) {
        const brz_param *param = &params[p];
        if (param->kind == BRZ_PARAM_SIZE) {
            const int32_t narrow = (int32_t)param->size;
            const size_t bytes = recipe->wide ? 8 : 4;
            memcpy(values + size_at, recipe->wide ? (const void *)&param->size : &narrow, bytes);
            size_at += (int)bytes;
        } else if (param->kind == BRZ_PARAM_POINTER || param->kind == BRZ_PARAM_TILE_MAP) {
            task->places[param->kind == BRZ_PARAM_POINTER ? pointer++ : map++] = param->place;
        } else {
            if (param->kind == BRZ_PARAM_HOST_SCALAR)
                task->scalars[task->scalar_count++] =
                    (host_scalar){param->place, param->dtype, float_at};
            memcpy(values + float_at, &param->scalar, sizeof(float));
            float_at += (int)sizeof(float);
        }
    }
}

static brz_status make_task(const brz_hw *hw, const brz_recipe *recipe, launch_task **made) {
    const brz_param *params = (const void *)recipe->params.chars;
    int counts[BRZ_PARAM_TILE_MAP + 1] = {0};
    for (size_t p = 0; p < recipe->params.length / sizeof *params; p++) counts[params[p].kind]++;
    const int index_bytes = recipe->wide ? 8 : 4, size_bytes = counts[BRZ_PARAM_SIZE] * index_bytes;
    const int floats = counts[BRZ_PARAM_FLOAT] + counts[BRZ_PARAM_HOST_SCALAR];
    const int value_bytes = (int)brz_round_up(size_bytes + 4 * floats, index_bytes);
    const int pointers = counts[BRZ_PARAM_POINTER], maps = recipe->map_count;

    const int pointer_bytes = hw->dialect == BRZ_DIALECT_OPENCL ? 16 : 8;
    const int total = value_bytes + pointers * pointer_bytes + maps * 128 + (maps ? 64 : 4);
    const int limit = (int)brz_lesser(hw->parameter_bytes, MAX_VALUE_BYTES);
    if (total > limit)
        return brz_fail(BRZ_UNSUPPORTED, "the kernel needs %d bytes of parameters; the most is %d",
                        total, limit);
    if (recipe->launch.groups > INT32_MAX)
        return brz_fail(BRZ_UNSUPPORTED, "the kernel needs %" PRId64 " work-groups; the most is %d",
                        recipe->launch.groups, INT32_MAX);

    const size_t map_bytes = (size_t)maps * sizeof(brz_tile_map);
    launch_task *task = calloc(
        1, sizeof *task + map_bytes + (size_t)(pointers + maps) * sizeof(brz_place) +
               (size_t)counts[BRZ_PARAM_HOST_SCALAR] * sizeof(host_scalar) + (size_t)value_bytes);
    if (!task) return brz_out_of_memory();
    brz_tile_map *map_copies = memcpy(task + 1, recipe->maps, map_bytes);
    task->places = (brz_place *)(map_copies + maps);
    task->scalars = (host_scalar *)(task->places + pointers + maps);
    char *values = (char *)(task->scalars + counts[BRZ_PARAM_HOST_SCALAR]);
    task->launch = recipe->launch;
    task->launch.values = values;
    task->launch.value_bytes = (size_t)value_bytes;
    task->launch.pointer_count = pointers;
    task->launch.map_count = maps;
    task->launch.maps = map_copies;
    fill_arguments(recipe, size_bytes, values, task);
    *made = task;
    return BRZ_OK;
}

typedef struct rendering {
    const brz_recipe *recipe;
    brz_dialect dialect;
} rendering;

static void render(const void *context, brz_text *source) {
    const rendering *what = context;
    brz_recipe_render(what->recipe, what->dialect, source);
}

// The key is what was generated, and which files go with it: the files are never read on a hit.
static brz_status acquire(brz_device *device, const brz_recipe *recipe, brz_kernel **kernel) {
    brz_text key = {0};
    brz_text_append(&key, recipe->functions.chars, recipe->functions.length);
    brz_text_append(&key, recipe->constants.chars, recipe->constants.length);
    brz_text_append(&key, recipe->names.chars, recipe->names.length);
    brz_text_append(&key, recipe->files, sizeof recipe->files);
    brz_text_join(&key, recipe->wide ? "wide " : "narrow ", recipe->entry, NULL);
    brz_status status = brz_text_status(&key);
    const rendering context = {recipe, device->hw.dialect};
    const brz_kernel_request request = {recipe->entry, key.chars, key.length, render, &context};
    if (!status) status = brz_kernel_acquire(device, &request, kernel);
    brz_text_free(&key);
    return status;
}

static void report(brz_plan *plan, const brz_recipe *recipe, const brz_kernel *kernel) {
    const brz_resources *used = &kernel->resources;
    if (recipe->tuned && (used->spill_bytes || used->stack_bytes || used->serialized))
        plan->spills = true;
    plan->kernels = (plan->kernels ^ (uintptr_t)kernel) * 0x9e3779b97f4a7c15u;
    brz_plan_note(plan, "launch: %" PRId64 " groups of %d threads", recipe->launch.groups,
                  recipe->launch.group_size);
    brz_plan_note(plan, "kernel %s: %d registers, %d spill bytes, %d stack bytes%s", recipe->entry,
                  used->registers, used->spill_bytes, used->stack_bytes,
                  used->serialized ? ", serialized" : "");
    if (plan->sources) brz_recipe_render(recipe, plan->device->hw.dialect, plan->sources);
}

brz_status brz_plan_launch(brz_plan *plan, brz_recipe *recipe) {
    brz_text *texts[] = {&recipe->constants, &recipe->functions, &recipe->names, &recipe->params};
    launch_task *task = NULL;
    brz_status status = BRZ_OK;
    for (int t = 0; t < BRZ_COUNT(texts) && !status; t++) status = brz_text_status(texts[t]);
    if (!status) status = make_task(&plan->device->hw, recipe, &task);
    if (!status) status = acquire(plan->device, recipe, &task->kernel);
    if (status) {
        free(task);
    } else {
        report(plan, recipe, task->kernel);
        status = brz_plan_add(plan, (brz_task){run, release, task});
    }
    for (int t = 0; t < BRZ_COUNT(texts); t++) brz_text_free(texts[t]);
    return status;
}
