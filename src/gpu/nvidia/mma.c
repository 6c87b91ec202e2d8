// The tiles of mma_unit.cuh. Their efficiencies are fitted to an H100.
#include "gpu/nvidia/mma.h"

extern const brz_source brz_source_mma_unit_cuh;

static const brz_matrix_tile tiles[] = {
    // m, n, depth, warps_m, warps_n, stages, resident, efficiency
    {128, 256, 128, 2, 4, 3, 1, 0.95},
    {256, 128, 128, 4, 2, 3, 1, 0.94},
    {128, 256, 64, 2, 4, 4, 1, 0.92},
    {128, 128, 128, 2, 2, 3, 2, 0.93},
    {128, 128, 64, 2, 2, 4, 2, 0.9},
    {256, 64, 64, 4, 1, 4, 2, 0.8},
    {128, 64, 128, 2, 2, 3, 3, 0.75},
    {64, 128, 128, 1, 4, 3, 2, 0.75},
    {64, 64, 128, 2, 2, 4, 3, 0.55},
    {16, 64, 256, 1, 4, 4, 4, 0.2},
    {0},
};

static const brz_matrix_attention_tile attention_tiles[] = {
    // rows, keys, warps, resident, columns
    {128, 64, 4, 2, 64},
    {128, 32, 4, 2, 128},
    {64, 64, 4, 2, 256},
    {0},
};

#define UNIT(superseded)                                                                           \
    {                                                                                              \
        .name = "mma.sync", .source = &brz_source_mma_unit_cuh, .lanes = 32, .block_m = 16,        \
        .multipliers = 2048, .most_sums = 128, .spare_registers = 72, .is_proven = true,           \
        .is_superseded = (superseded), .tiles = tiles, .attention_tiles = attention_tiles          \
    }

const brz_matrix_unit *brz_nvidia_matrix_unit(const brz_hw *hw) {
    static const brz_matrix_unit unit = UNIT(false), on_hopper = UNIT(true);
    if (hw->dialect != BRZ_DIALECT_CUDA || hw->generation < 80) return NULL;
    return hw->generation == 90 ? &on_hopper : &unit;
}
