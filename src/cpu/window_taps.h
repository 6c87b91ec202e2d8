// What a window reads along one spatial axis, counted from depth.
#pragma once

#include "cpu/window_jobs.h"

// From `first` up to `end`; empty unless first < end.
typedef struct brz_interval {
    int64_t first, end;
} brz_interval;

// Lists the taps of one written index in rising order, with the indices that they read as their
// offsets, and returns how many there are.
int64_t brz_list_taps(const brz_window_problem *problem, int axis, int64_t written, brz_tap *taps);
// An interval that holds all that some written indices read.
brz_interval brz_read_interval(const brz_window_problem *problem, int axis, brz_interval written);
// Bounds on a list's length, and on the interval of `count` written indices.
int64_t brz_most_taps(const brz_window_problem *problem, int axis);
int64_t brz_most_read(const brz_window_problem *problem, int axis, int64_t count);
