// A contraction on the CPU, as planned by contraction.c and run by blocks.c.
#pragma once

#include "cpu/kernels.h"
#include "plan/contraction.h"

typedef struct brz_blocking {
    brz_product_form form;
    bool packs_a, packs_b; // else the micro-kernel reads the operand where it lies
    int m, n, k;           // a block's sizes: whole strips, whole panels, and an even depth
    int workers;
    int64_t lead; // of the micro-kernel's prefetches, where it reads b in place
} brz_blocking;

typedef struct brz_blocks_task {
    const brz_cpu_kernels *kernels;
    brz_blocking blocking;
    brz_place scratch;
    brz_contraction problem;
} brz_blocks_task;

// For all the workers.
int64_t brz_blocks_scratch_bytes(const brz_blocks_task *task);

brz_status brz_blocks_run(const void *state, brz_stream *stream, const brz_ref *args);
