// The CPU engine's reductions and channel norms, and their vector kernels.
#pragma once

#include "cpu/kernels.h"
#include "plan/channel_norm.h"

extern const brz_impl brz_cpu_reduce, brz_cpu_norm_coefficients, brz_cpu_affine;

// Folds a tile into running results: one for each row, or for each column.
typedef struct brz_fold_job {
    brz_rows terms, other;
    int rows, cols;
    bool along_rows;
    float *first, *second; // for moments, the sums of term - centre and of its square
    const float *centre;
} brz_fold_job;

// A tile of brz_affine, with coefficients for each row, or for each column. `out` may be an input.
typedef struct brz_affine_job {
    brz_rows out, src, gradient, mask; // the last two may be absent
    int rows, cols;
    bool along_rows;
    const float *coefficients[BRZ_GAIN + 1];
} brz_affine_job;

typedef struct brz_reduce_kernels {
    void (*fold[BRZ_FOLDS])(const brz_fold_job *job);
    void (*affine)(const brz_affine_job *job);
} brz_reduce_kernels;

BRZ_DECLARE_FOR_EACH_ISA(brz_reduce_kernels, brz_reducers);
