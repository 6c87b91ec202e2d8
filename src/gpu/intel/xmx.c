// The tiles of xmx_unit.cl. They have never been timed. Intel's drivers report no spills to give
// way on, so each leaves ample room in 256 registers.
#include "gpu/intel/xmx.h"

extern const brz_source brz_source_xmx_unit_cl;

// A deeper last tile gives a thread more copies than the compiler will unroll, and so keep in
// registers.
//
// m, n, depth, warps_m, warps_n, stages, resident, efficiency
static const brz_matrix_tile tiles_of_8[] = {
    {128, 128, 64, 8, 4, 2, 2, 0.8},
    {64, 64, 64, 4, 4, 2, 4, 0.5},
    {16, 64, 64, 2, 4, 2, 4, 0.2},
    {0},
};
static const brz_matrix_tile tiles_of_16[] = {
    {128, 128, 64, 4, 4, 2, 2, 0.8},
    {64, 64, 64, 4, 2, 2, 4, 0.5},
    {16, 64, 64, 1, 4, 2, 4, 0.2},
    {0},
};

// rows, keys, warps, resident, columns
static const brz_matrix_attention_tile attention_of_8[] = {
    {128, 16, 16, 1, 64}, {64, 16, 8, 1, 64}, {0}};
static const brz_matrix_attention_tile attention_of_16[] = {
    {128, 32, 8, 2, 64}, {64, 16, 4, 2, 64}, {0}};

// clang-format off
#define UNIT(size)                                                                                 \
    {.name = "dpas", .source = &brz_source_xmx_unit_cl, .lanes = (size), .block_m = (size),        \
     .multipliers = 2048, .most_sums = 64, .spare_registers = 32, .layout = BRZ_IN_STRIPS,         \
     .tiles = tiles_of_##size, .attention_tiles = attention_of_##size}
// clang-format on

// The instruction exists only for a device's least size of subgroup.
const brz_matrix_unit *brz_intel_matrix_unit(const brz_hw *hw) {
    static const brz_matrix_unit narrow = UNIT(8), wide = UNIT(16);
    return hw->subgroup_sizes & 8 ? &narrow : &wide;
}
