// A contraction on the CPU, as planned by contraction.c and run by blocks.c.
#pragma once

#include "cpu/kernels.h"
#include "plan/contraction.h"

// Whether 4- or 8-bit weights come in words, each with a column's next values.
typedef enum brz_words { BRZ_NO_WORDS, BRZ_WORDS_IN_PANELS, BRZ_WORDS_IN_COLUMNS } brz_words;

typedef struct brz_blocking {
    brz_product_form form;
    bool packs_a, packs_b; // else the micro-kernel reads the operand where it lies
    int m, n, k;           // a block's sizes: whole strips, whole panels, and a depth
    brz_words words;
    int group; // of k, over which b's factors are constant, if its words are decoded to floats
    int workers;
    int64_t lead; // of the micro-kernel's prefetches, where it reads b in place
} brz_blocking;

typedef struct brz_blocks_task {
    const brz_cpu_kernels *kernels;
    brz_blocking blocking;
    brz_place scratch;
    bool stores_integers; // dst is s32, but its view says f32, which carries the bits
    brz_contraction problem;
} brz_blocks_task;

// What the depth of a's rows must be a multiple of.
static inline int brz_k_per_step(brz_product_form form) {
    return form == BRZ_CODES ? 8 : brz_takes_integers(form) ? 4 : brz_takes_pairs(form) ? 2 : 1;
}

// For all the workers.
int64_t brz_blocks_scratch_bytes(const brz_blocks_task *task);

brz_status brz_blocks_run(const void *state, brz_stream *stream, const brz_ref *args);
