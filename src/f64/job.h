// A job runs one f64 kernel at every point of a space.
//
// The kernels are written in what C shares with the GPU dialects, over these functions, which
// host.c and f64_access.cl each define. `tensor` is one of the numbers in f64_settings.cl.
//     int f64_rank(args)
//     bool f64_has(args, tensor)
//     double f64_load(args, tensor, at)     0 if there is no such tensor
//     void f64_store(args, tensor, at, x)   likewise, does nothing
//     void f64_finish(args, at, x)          applies the chain, and stores
#pragma once

#include "plan/plan.h"

typedef int64_t brz_index;
#include "f64/f64_settings.cl"

// X(enum suffix, name): some f64_*.cl defines f64_<name>.
// clang-format off
#define BRZ_F64_KERNELS(X) \
    X(MAP, map) X(SUM, sum) X(PRODUCT, product) \
    X(SOFTMAX, softmax) X(SOFTMAX_GRADIENT, softmax_gradient) \
    X(NORM, norm) X(NORM_GRADIENT, norm_gradient) X(NORM_COLUMNS, norm_columns) \
    X(MAX_POOL, max_pool) X(MAX_UNPOOL, max_unpool) X(MEAN_POOL, mean_pool) \
    X(CONVOLVE, convolve) X(FILTER_GRADIENT, filter_gradient)
// clang-format on
#define BRZ_AS_F64_KERNEL(suffix, name) BRZ_F64_##suffix,
typedef enum brz_f64_kernel { BRZ_F64_KERNELS(BRZ_AS_F64_KERNEL) } brz_f64_kernel;

typedef struct brz_f64_job {
    brz_f64_kernel kernel;
    brz_space threads; // of the chain's rank
    double loads;      // of one thread, roughly
    f64_settings settings;
    brz_view tensors[F64_DST]; // an absent one is all zeros
    const brz_chain *chain;
} brz_f64_job;

// Each adds the job to the plan.
brz_status brz_f64_on_host(brz_plan *plan, const brz_f64_job *job);
brz_status brz_f64_on_device(brz_plan *plan, const brz_f64_job *job);
