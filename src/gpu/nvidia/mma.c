// The tiles of mma_unit.cuh. Their efficiencies are fitted to an H100.
#include "gpu/nvidia/mma.h"

extern const brz_source brz_source_mma_unit_cuh;

static const brz_matrix_tile tiles[] = {
    // m, n, depth, warps_m, warps_n, stages, resident, efficiency
    {128, 256, 128, 2, 4, 3, 1, 1.0},
    {256, 128, 64, 4, 2, 4, 1, 0.95},
    {128, 256, 64, 2, 4, 4, 1, 0.97},
    {128, 128, 128, 2, 2, 3, 2, 0.96},
    {128, 128, 64, 2, 2, 4, 2, 0.95},
    {256, 64, 128, 4, 2, 3, 1, 0.75},
    {128, 64, 128, 2, 2, 3, 3, 0.78},
    {64, 128, 128, 1, 4, 3, 2, 0.75},
    {64, 64, 128, 2, 2, 4, 3, 0.55},
    {16, 64, 256, 1, 4, 4, 4, 0.2},
    {0},
};

static const brz_matrix_attention_tile attention_tiles[] = {
    // rows, keys, warps, resident, columns
    {128, 64, 4, 2, 64}, {128, 32, 4, 2, 128}, {64, 64, 4, 2, 128}, {64, 32, 4, 2, 256}, {0},
};

// clang-format off
#define UNIT(...)                                                                                  \
    {.name = "mma.sync", .source = &brz_source_mma_unit_cuh, .lanes = 32, .block_m = 16,           \
     .most_sums = 128, .spare_registers = 72, .is_proven = true, .tiles = tiles,                   \
     .attention_tiles = attention_tiles, __VA_ARGS__}
// clang-format on

const brz_matrix_unit *brz_nvidia_matrix_unit(const brz_hw *hw) {
    static const brz_matrix_unit for_graphics = UNIT(.multipliers = 512),
                                 for_compute = UNIT(.multipliers = 1024),
                                 of_hopper = UNIT(.multipliers = 1024, .is_superseded = true);
    const int sm = hw->generation;
    if (hw->dialect != BRZ_DIALECT_CUDA || sm < 80) return NULL;
    return sm == 90 ? &of_hopper : sm == 80 || sm / 10 == 10 ? &for_compute : &for_graphics;
}
