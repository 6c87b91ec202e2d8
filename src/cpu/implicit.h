// An implicit product on the CPU, as planned by implicit.c and run by implicit_blocks.c.
#pragma once

#include "cpu/implicit_boxes.h"
#include "plan/implicit.h"

enum { BRZ_MAX_BOX = 512 }; // elements in a box of rows, or of k

// The patches are always the rows, and the other operand, `b`, gives the columns.
typedef struct brz_implicit_blocking {
    brz_geometry geometry;
    bool by_lanes; // the columns are the groups, so each has patches of its own
    bool stages;   // the images are copied as f32, channels last, a block's part at a time
    int row_axis, col_axis, batch_axis; // of the chain. The last may be BRZ_NO_AXIS
    int cols, panel;                    // in a block, and in one call of the micro-kernel
    int64_t splits;                     // of k
    int workers;
} brz_implicit_blocking;

typedef struct brz_implicit_task {
    const brz_cpu_kernels *kernels;
    void (*multiply)(const brz_gathered *job);
    brz_implicit_blocking blocking;
    brz_total total; // for the last box of k
    brz_place scratch;
    brz_view images, b;
    brz_ruler image_ruler;
    brz_chain chain;
} brz_implicit_task;

// Blocks of the result.
int64_t brz_implicit_blocks(const brz_implicit_blocking *blocking, const brz_space *space);
// For all the workers.
int64_t brz_implicit_scratch_bytes(const brz_implicit_task *task);

brz_status brz_implicit_run(const void *state, brz_stream *stream, const brz_ref *args);
