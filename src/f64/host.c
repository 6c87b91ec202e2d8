// Runs an f64 job on the CPU. Types, layouts and steps, which a GPU compiles in, are looked up.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/kernels.h"
#include "cpu/workers.h"
#include "f64/job.h"

enum { CYCLES_PER_LOAD = 20, LOADS_PER_UNIT = 4096 };

typedef struct task {
    brz_f64_job job;
    brz_chain chain;
} task;

typedef struct f64_args {
    const brz_f64_job *job;
    const brz_ref *refs;
    const brz_cpu_kernels *conversions;
    int64_t points_per_unit;
} f64_args;

typedef struct brz_coord {
    int64_t i[BRZ_MAX_RANK];
} brz_coord;

#define BRZ_FN static inline
#define BRZ_UNROLL
#include "f64/f64_formulas.cl"

static int f64_rank(const f64_args *args) { return args->job->threads.rank; }

static const brz_view *view_of(const f64_args *args, int tensor) {
    return tensor < F64_DST ? &args->job->tensors[tensor]
                            : &args->job->chain->views[tensor - F64_DST];
}

static bool f64_has(const f64_args *args, int tensor) { return view_of(args, tensor)->dtype != 0; }

// In elements. A view has stride 0 along the axes that it lacks.
static int64_t offset_in(const brz_view *view, const brz_coord *at) {
    int64_t offset = 0;
    for (int axis = 0; axis < BRZ_MAX_RANK; axis++)
        if (at->i[axis])
            offset += view->block_count ? brz_view_axis_offset(view, axis, at->i[axis])
                                        : at->i[axis] * view->strides[axis];
    return offset;
}

static double load_element(const brz_view *view, const char *base, int64_t offset) {
    if (view->dtype == BRZ_F64) return ((const double *)base)[offset];
    if (view->dtype == BRZ_S32) return ((const int32_t *)base)[offset];
    if (brz_dtype_is_nibble(view->dtype))
        return brz_dtype_read(view->dtype, &(uint8_t){(uint8_t)base[offset / 2] >> offset % 2 * 4});
    return brz_dtype_read(view->dtype, base + offset * brz_dtype_bytes(view->dtype));
}

static inline double f64_load(const f64_args *args, int tensor, brz_coord at) {
    const brz_view *view = view_of(args, tensor);
    if (!view->dtype) return 0;
    return load_element(view, brz_place_address(view->place, args->refs), offset_in(view, &at));
}

static void f64_store(const f64_args *args, int tensor, brz_coord at, double x) {
    const brz_view *view = view_of(args, tensor);
    if (!view->dtype) return;
    const int bytes = brz_dtype_bytes(view->dtype);
    void *to = (char *)brz_place_address(view->place, args->refs) + offset_in(view, &at) * bytes;
    if (view->dtype == BRZ_F64) {
        *(double *)to = x;
    } else if (view->dtype == BRZ_S32) {
        *(int32_t *)to = f64_to_s32(x);
    } else {
        float narrow[BRZ_MAX_LANES] = {view->dtype == BRZ_F32 ? (float)x : f64_rounded_to_odd(x)};
        args->conversions->write(&(brz_patch){to, view->dtype, 1, 1, bytes, bytes},
                                 (brz_rows){narrow, 1});
    }
}

static double apply(const f64_args *args, const brz_step *step, brz_coord at, double x) {
    const int operand = F64_DST + step->operand;
    if (step->algorithm == BRZ_STORE) {
        f64_store(args, operand, at, x);
        return x;
    }
    const double a = step->operand < 0 ? step->alpha : f64_load(args, operand, at);
    const double b =
        step->condition < 0 ? step->beta : f64_load(args, F64_DST + step->condition, at);
#define AS_CASE(suffix, name, parameters)                                                          \
    case BRZ_##suffix: return f64_op_##name(x, a, b);
    switch ((int)step->algorithm) {
        BRZ_ELTWISE_ALGORITHMS(AS_CASE)
        BRZ_PAIRWISE_ALGORITHMS(AS_CASE)
        BRZ_DERIVATIVES(AS_CASE)
        AS_CASE(D_POW, d_pow, 2)
        AS_CASE(SELECT, select, 0)
    default: return f64_add_old(x, a, step->alpha, step->beta);
    }
}

static void f64_finish(const f64_args *args, brz_coord at, double x) {
    const brz_chain *chain = args->job->chain;
    for (int i = 0; i < chain->step_count; i++) x = apply(args, &chain->steps[i], at, x);
    f64_store(args, F64_DST, at, x);
}

// clang-format off
#include "f64/f64_sums.cl"
#include "f64/f64_rows.cl"
#include "f64/f64_windows.cl"
// clang-format on

#define AS_FUNCTION(suffix, name) f64_##name,
static void (*const kernels[])(const f64_args *, const f64_settings *,
                               brz_coord) = {BRZ_F64_KERNELS(AS_FUNCTION)};

static void run_unit(const void *context, int worker, int64_t unit) {
    (void)worker;
    const f64_args *args = context;
    const brz_f64_job *job = args->job;
    f64_sum_settings all = {.count = brz_space_count(&job->threads)};
    memcpy(all.extents, job->threads.dims, sizeof all.extents);
    const int64_t first = unit * args->points_per_unit;
    for (int64_t point = first; point < brz_lesser(first + args->points_per_unit, all.count);
         point++)
        kernels[job->kernel](args, &job->settings, f64_within(args, &all, (brz_coord){0}, point));
}

static brz_status run(const void *state, brz_stream *stream, const brz_ref *refs) {
    const brz_f64_job *job = &((const task *)state)->job;
    const brz_hw *hw = &stream->device->hw;
    const f64_args args = {job, refs, brz_cpu_kernels_for(hw->isa),
                           1 + (int64_t)(LOADS_PER_UNIT / job->loads)};
    const int64_t points = brz_space_count(&job->threads);
    brz_share_units(stream->device,
                    brz_workers_for(hw, (double)points * job->loads * CYCLES_PER_LOAD),
                    brz_ceil_div(points, args.points_per_unit), run_unit, &args);
    return BRZ_OK;
}

brz_status brz_f64_on_host(brz_plan *plan, const brz_f64_job *job) {
    task *kept = malloc(sizeof *kept);
    if (!kept) return brz_out_of_memory();
    kept->job = *job;
    brz_chain_copy(&kept->chain, job->chain);
    kept->job.chain = &kept->chain;
    return brz_plan_add(plan, (brz_task){run, NULL, kept});
}
