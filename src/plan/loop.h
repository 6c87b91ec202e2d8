// Tasks that are planned once and run many times, over views that move. However many turns a loop
// has, it costs the same to create.
//
//     brz_loop loop = brz_loop_begin(plan, argument_count, turns, false);
//     const brz_view row = brz_loop_view(&loop, rows);
//     ...plan tasks on `row`...
//     brz_loop_end(plan, &loop);
#pragma once

#include "plan/plan.h"

enum { BRZ_MAX_CURSORS = 16, BRZ_MAX_LOOP_ARGUMENTS = 192 };

// A place that moves. Within the loop it is an argument, numbered after the run's own.
typedef struct brz_cursor {
    brz_place start;
    int64_t step; // in bytes
} brz_cursor;

typedef struct brz_loop {
    int first_task, argument_count, cursor_count;
    int64_t turns;
    bool descends; // from the last index to the first
    brz_cursor cursors[BRZ_MAX_CURSORS];
} brz_loop;

// `argument_count` is the number of a run's arguments, the scratch included. Loops do not nest.
brz_loop brz_loop_begin(const brz_plan *plan, int argument_count, int64_t turns, bool descends);
// The view with its first axis, which has no blocks, held at the loop's index.
brz_view brz_loop_view(brz_loop *loop, brz_view view);
// Replaces the tasks added since the beginning with one that repeats them.
brz_status brz_loop_end(brz_plan *plan, const brz_loop *loop);
