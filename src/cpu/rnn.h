// The CPU engine's cell updates, and their vector kernels.
#pragma once

#include "cpu/kernels.h"
#include "plan/rnn_update.h"

extern const brz_impl brz_cpu_rnn_update;

// A tile of an update. Rows at NULL are absent.
typedef struct brz_cell_job {
    brz_rows in[BRZ_CELL_INPUTS], out[BRZ_CELL_OUTPUTS];
    int rows, cols;
} brz_cell_job;

typedef struct brz_rnn_kernels {
    void (*update[BRZ_UPDATES])(const brz_cell_job *job);
} brz_rnn_kernels;

BRZ_DECLARE_FOR_EACH_ISA(brz_rnn_kernels, brz_cells);
