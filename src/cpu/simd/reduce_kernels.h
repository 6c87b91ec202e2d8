// The kernels of reductions and channel norms.
#pragma once

#include "cpu/simd/folds.h"

// `tensors` counts src, the gradient and the mask.
REAL_FN void affine_vector(const brz_affine_job *job, int tensors, bool along_rows,
                           const real *of_row, int row, int col, int count) {
    real c[BRZ_GAIN + 1] = {0};
    BRZ_UNROLL
    for (int i = 0; i <= BRZ_GAIN; i++)
        if (i < BRZ_GAIN || tensors > 1)
            c[i] = along_rows ? of_row[i] : load_floats(job->coefficients[i] + col, count);
    prefetch_at(job->src, row, col + FETCH_AHEAD);
    prefetch_at(job->out, row, col + FETCH_AHEAD);
    real x = load_at(job->src, row, col, count);
    x = real_fma(x - c[BRZ_CENTRE], c[BRZ_SLOPE], c[BRZ_OFFSET]);
    if (tensors > 1) {
        real gradient = load_at(job->gradient, row, col, count);
        if (tensors > 2)
            gradient =
                real_select(load_at(job->mask, row, col, count) != 0.0f, gradient, real_of(0));
        x = real_fma(c[BRZ_GAIN], gradient, x);
    }
    store_floats(job->out.at + row * job->out.pitch + col, x, count);
}

REAL_FN void affine_rows(const brz_affine_job *job, int tensors, bool along_rows) {
    for (int row = 0; row < job->rows; row++) {
        real of_row[BRZ_GAIN + 1] = {0};
        BRZ_UNROLL
        for (int i = 0; i <= BRZ_GAIN; i++)
            if (along_rows && (i < BRZ_GAIN || tensors > 1))
                of_row[i] = real_of(job->coefficients[i][row]);
        int col = 0;
        for (; col + LANES <= job->cols; col += LANES)
            affine_vector(job, tensors, along_rows, of_row, row, col, LANES);
        if (col < job->cols)
            affine_vector(job, tensors, along_rows, of_row, row, col, job->cols - col);
    }
}

static void affine(const brz_affine_job *shared) {
    const brz_affine_job job = *shared; // which the stores cannot alias
    const int tensors = 1 + !!job.gradient.at + !!job.mask.at;
    BRZ_UNROLL
    for (int constant = 1; constant <= 3; constant++) {
        if (tensors == constant && job.along_rows) affine_rows(&job, constant, true);
        if (tensors == constant && !job.along_rows) affine_rows(&job, constant, false);
    }
}

const brz_reduce_kernels FOR_THIS_ISA(brz_reducers) = {
    .fold = {fold_sum, fold_product, fold_min, fold_max, fold_gradient, fold_moments},
    .affine = affine,
};
