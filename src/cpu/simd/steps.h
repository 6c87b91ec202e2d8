// One step of a chain, over rows of floats.
#pragma once

#include "cpu/simd/convert.h"
#include "math/formulas.h"

// Defines step_<name>, whose `formula` may use X, Y, CONDITION, alpha and beta.
#define STEP(name, formula)                                                                        \
    REAL_FN void vector_##name(const brz_step_job *job, int64_t row, int col, int count) {         \
        REAL_UNUSED const float alpha = job->alpha, beta = job->beta;                              \
        store(BRZ_F32, job->out.at + row * job->out.pitch + col, formula, count);                  \
    }                                                                                              \
    static void step_##name(const brz_step_job *shared) {                                          \
        const brz_step_job job = *shared; /* which the stores cannot alias */                      \
        for (int row = 0; row < job.rows; row++) {                                                 \
            int col = 0;                                                                           \
            for (; col + LANES <= job.cols; col += LANES) vector_##name(&job, row, col, LANES);    \
            if (col < job.cols) vector_##name(&job, row, col, job.cols - col);                     \
        }                                                                                          \
    }
#define INPUT(rows) load(BRZ_F32, job->rows.at + row * job->rows.pitch + col, count)
#define X INPUT(x)
#define Y INPUT(y)
#define CONDITION INPUT(condition)

#define ELTWISE_STEP(NAME, name, parameters) STEP(name, brz_op_##name(X, alpha, beta))
#define PAIRWISE_STEP(NAME, name, parameters) STEP(name, brz_op_##name(X, Y))
BRZ_ELTWISE_ALGORITHMS(ELTWISE_STEP)
BRZ_PAIRWISE_ALGORITHMS(PAIRWISE_STEP)
BRZ_DERIVATIVES(ELTWISE_STEP)
STEP(d_prelu, brz_op_d_prelu(X, Y))
STEP(relu_zero, brz_op_relu_zero(X, alpha, beta))
STEP(pow_1, brz_op_pow_1(X, alpha, beta))
STEP(pow_2, brz_op_pow_2(X, alpha, beta))
STEP(pow_half, brz_op_pow_half(X, alpha, beta))
STEP(gelu_erf_fast, brz_op_gelu_erf_fast(X, alpha, beta))
STEP(gelu_tanh_fast, brz_op_gelu_tanh_fast(X, alpha, beta))
STEP(select, brz_op_select(X, Y, CONDITION))
STEP(sum, brz_op_sum(X, Y, alpha, beta))

static void run_step(brz_algorithm algorithm, const brz_step_job *job) {
#define STEP_ENTRY(NAME, name, parameters) [BRZ_##NAME] = step_##name,
    static void (*const steps[BRZ_STEP_END])(const brz_step_job *) = {
        [BRZ_SELECT] = step_select,
        [BRZ_SUM] = step_sum,
        [BRZ_D_PRELU] = step_d_prelu,
        BRZ_ELTWISE_ALGORITHMS(STEP_ENTRY) BRZ_PAIRWISE_ALGORITHMS(STEP_ENTRY)
            BRZ_DERIVATIVES(STEP_ENTRY)};

    if (algorithm == BRZ_RELU && job->alpha == 0)
        step_relu_zero(job);
    else if (algorithm == BRZ_POW && job->beta == 1)
        step_pow_1(job);
    else if (algorithm == BRZ_POW && job->beta == 2)
        step_pow_2(job);
    else if (algorithm == BRZ_POW && job->beta == 0.5f)
        step_pow_half(job);
    else if (algorithm == BRZ_GELU_ERF && job->is_coarse)
        step_gelu_erf_fast(job);
    else if (algorithm == BRZ_GELU_TANH && job->is_coarse)
        step_gelu_tanh_fast(job);
    else
        steps[algorithm](job);
}
