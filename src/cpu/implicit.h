// An implicit product on the CPU, as planned by implicit.c and run by implicit_blocks.c.
#pragma once

#include "cpu/implicit_boxes.h"
#include "cpu/tile.h"
#include "plan/implicit.h"

// Rows in a box, or segments. A box of k may be twice that, as a segment takes in two or more.
enum { BRZ_MAX_STARTS = 600 };

// The patches are always the rows, and the other operand, `b`, gives the columns.
typedef struct brz_implicit_blocking {
    brz_geometry geometry;
    brz_lanes lanes;
    bool stages;     // the images are copied as f32, channels last, a block's part at a time
    bool prefetches; // the images, for a block's first panel
    int row_axis, col_axis, batch_axis; // of the chain. The last may be BRZ_NO_AXIS
    int cols, panel;                    // in a block, and in one call of the micro-kernel
    int64_t splits;                     // of k
    int together; // blocks in a worker's unit, so that few lines of the result have two writers
    int workers;
} brz_implicit_blocking;

typedef struct brz_implicit_task {
    const brz_cpu_kernels *kernels;
    const brz_implicit_kernels *products;
    brz_implicit_blocking blocking;
    brz_total total; // for the last box of k
    brz_place scratch;
    brz_view images, b;
    brz_ruler image_ruler;
    brz_chain chain;
} brz_implicit_task;

// One worker's block, and its share of the scratch.
typedef struct brz_implicit_block {
    const brz_implicit_task *task;
    const brz_implicit_blocking *blocking;
    brz_box rows, k;
    brz_tile result; // its rows are set where they are used
    bool prefetches;
    float *stage, *packed, *sums;

    brz_gathered job;
    brz_ruler image_ruler, b_ruler, row_ruler; // into the job's images, b and sums
} brz_implicit_block;

// These give the job an operand, and the block its ruler, for the block's box of k.
void brz_implicit_prepare_images(brz_implicit_block *work);
void brz_implicit_prepare_b(brz_implicit_block *work, brz_tile panel);
// Then this runs the job, a zone at a time.
void brz_implicit_multiply(brz_implicit_block *work);

// Blocks of the result.
int64_t brz_implicit_blocks(const brz_implicit_blocking *blocking, const brz_space *space);
int64_t brz_implicit_units(const brz_implicit_blocking *blocking, const brz_space *space);
// For all the workers.
int64_t brz_implicit_scratch_bytes(const brz_implicit_task *task);

brz_status brz_implicit_run(const void *state, brz_stream *stream, const brz_ref *args);
