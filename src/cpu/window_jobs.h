// The vector kernels of the window family. simd/ builds this table once for each instruction set.
#pragma once

#include "cpu/kernels.h"
#include "plan/window.h"

// A step to what is read. An element's is the sum of a line's, which covers depth and height, and a
// column's. Numbers add likewise, and weights multiply.
typedef struct brz_tap {
    int64_t offset; // in floats
    float weight, number;
} brz_tap;

// Each row is one position along the width, and each column one channel.
typedef struct brz_window_job {
    const float *src, *chosen; // with contiguous channels; `chosen` holds the taps that won
    const brz_tap *lines, *taps;
    int64_t line_count;
    const int64_t *starts; // of each row's taps, and of those after the last row's
    brz_rows out, winners;
    int rows, cols;
    brz_window_form form;
    bool backward;
    float volume, lowest;
    brz_response response;
} brz_window_job;

// A rectangle of memory to prefetch, which need not be valid. Steps are in bytes.
typedef struct brz_lookahead {
    uintptr_t at, row_step, col_step;
} brz_lookahead;

// A rectangle whose neighbouring channels are `step` floats apart. All but `out` share `pitch`,
// and reach `radius` channels beyond the rectangle.
typedef struct brz_lrn_job {
    const float *x, *dy;
    float *responses, *shares;
    brz_rows out;
    int64_t pitch, step;
    int rows, cols, radius;
    brz_lookahead ahead[2]; // fetched meanwhile
    brz_response response;
} brz_lrn_job;

typedef struct brz_window_kernels {
    void (*gather)(const brz_window_job *job);
    void (*normalise)(const brz_lrn_job *job); // x to out
    void (*respond)(const brz_lrn_job *job);   // x and dy to responses and shares
    void (*propagate)(const brz_lrn_job *job); // all four to out
} brz_window_kernels;

BRZ_DECLARE_FOR_EACH_ISA(brz_window_kernels, brz_windows);
