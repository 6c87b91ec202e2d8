// The kernels of recurrent cells.
#pragma once

#include "cpu/rnn.h"
#include "cpu/simd/elements.h"
#include "math/formulas.h"
#include "math/rnn_formulas.h"

// Once this is unrolled, the compiler drops the inputs that a formula does not read.
REAL_FN void load_values(const brz_cell_job *job, int first, int end, int row, int col, int count,
                         real *in) {
    BRZ_UNROLL
    for (int v = first; v < end; v++) {
        const brz_rows from = job->in[v];
        in[v] = from.at ? load(BRZ_F32, from.at + row * from.pitch + col, count) : real_of(0);
    }
}

REAL_FN void store_values(const brz_cell_job *job, int row, int col, int count, const real *out) {
    BRZ_UNROLL
    for (int v = 0; v < BRZ_CELL_OUTPUTS; v++) {
        const brz_rows to = job->out[v];
        if (to.at) store(BRZ_F32, to.at + row * to.pitch + col, out[v], count);
    }
}

#define UPDATE(NAME, name)                                                                         \
    REAL_FN void vector_##name(const brz_cell_job *job, int row, int col, int count) {             \
        real in[BRZ_CELL_INPUTS], out[BRZ_CELL_OUTPUTS] = {0};                                     \
        load_values(job, 0, BRZ_CELL_OUTPUTS, row, col, count, in);                                \
        load_values(job, BRZ_CELL_OUTPUTS, BRZ_CELL_INPUTS, row, col, count, in);                  \
        brz_cell_##name(in, out, job->in[BRZ_CELL_SCALE].at != NULL);                              \
        store_values(job, row, col, count, out);                                                   \
    }                                                                                              \
    static void update_##name(const brz_cell_job *job) {                                           \
        for (int row = 0; row < job->rows; row++) {                                                \
            int col = 0;                                                                           \
            for (; col + LANES <= job->cols; col += LANES) vector_##name(job, row, col, LANES);    \
            if (col < job->cols) vector_##name(job, row, col, job->cols - col);                    \
        }                                                                                          \
    }
BRZ_CELL_FORMULAS(UPDATE)

#define UPDATE_ENTRY(NAME, name) update_##name,
const brz_rnn_kernels FOR_THIS_ISA(brz_cells) = {{BRZ_CELL_FORMULAS(UPDATE_ENTRY)}};
