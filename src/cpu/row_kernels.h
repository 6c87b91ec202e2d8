// The vector kernels of the row family. simd/ builds this table once for each instruction set.
#pragma once

#include "cpu/kernels.h"
#include "plan/row.h"

// A summary for each of some rows; plan/row.h says what its two numbers are.
typedef struct brz_summaries {
    float *a, *b;
} brz_summaries;

// One piece of each of `rows` rows. `across`, those are the columns of x, dy and out.
typedef struct brz_row_job {
    brz_row_function function;
    bool backward, across, inf_as_zero, given_statistics;
    int rows, length;
    float epsilon, inverse_length; // of a whole row
    // Summarising softmax leaves e^(x - max) in `out`, and finishing takes that as x.
    brz_rows x, dy, out;
    const float *scale, *shift;     // each may be NULL
    float *diff_scale, *diff_shift; // finishing adds to both, unless NULL. Never across
    brz_summaries own, whole;       // of the piece, and of the row
    brz_summaries statistics;       // a norm's, in the backward pass
    // Prefetches, laid out as x is, which need not be valid addresses. Summarising calls in dst and
    // finishing the next inputs, so that memory is never idle.
    uintptr_t dst, next_x, next_dy;
} brz_row_job;

typedef struct brz_row_table {
    void (*summarise)(const brz_row_job *job); // writes `own`
    void (*finish)(const brz_row_job *job);    // writes `out`, which may be x or dy
    // Writes `whole` from the pieces' summaries, which start at `own` and are `pitch` floats apart.
    // All pieces but the last are job->length long.
    void (*merge)(const brz_row_job *job, int64_t row_length, int64_t pitch);
} brz_row_table;

BRZ_DECLARE_FOR_EACH_ISA(brz_row_table, brz_row_kernels);
