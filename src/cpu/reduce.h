// The CPU engine's reductions and channel norms, and their vector kernels.
#pragma once

#include "cpu/kernels.h"
#include "plan/reduce.h"

extern const brz_impl brz_cpu_reduce;

// Folds a tile into running results: one for each row, or for each column.
typedef struct brz_fold_job {
    brz_rows terms, other;
    int rows, cols;
    bool along_rows;
    float *first, *second; // for moments, the sums of term - centre and of its square
    const float *centre;
} brz_fold_job;

typedef struct brz_reduce_kernels {
    void (*fold[BRZ_FOLDS])(const brz_fold_job *job);
} brz_reduce_kernels;

BRZ_DECLARE_FOR_EACH_ISA(brz_reduce_kernels, brz_reducers);
