// The tiles of matrix_cores_unit.cl. They fit 64 KiB of shared memory, and have never been timed.
#include "gpu/amd/matrix_cores.h"

extern const brz_source brz_source_matrix_cores_unit_cl;

enum { CDNA2, CDNA3, RDNA3, RDNA4 }; // as in the source

// m, n, depth, warps_m, warps_n, stages, resident, efficiency
static const brz_matrix_tile mfma_tiles[] = {
    {128, 128, 64, 2, 2, 2, 2, 0.8},
    {64, 64, 128, 2, 2, 2, 2, 0.55},
    {16, 128, 128, 1, 4, 2, 2, 0.2},
    {0},
};
static const brz_matrix_tile wmma_tiles[] = {
    {128, 128, 64, 4, 2, 2, 2, 0.8},
    {64, 64, 64, 2, 2, 2, 4, 0.55},
    {16, 64, 128, 1, 4, 2, 3, 0.2},
    {0},
};

// rows, keys, warps, resident, columns
static const brz_matrix_attention_tile mfma_attention[] = {
    {128, 64, 4, 1, 128}, {64, 32, 4, 2, 256}, {0}};
static const brz_matrix_attention_tile wmma_attention[] = {
    {128, 32, 8, 1, 128}, {64, 32, 4, 2, 64}, {0}};

#define UNIT(kind, form_, lanes_, multipliers_)                                                    \
    [form_] = {.name = #kind,                                                                      \
               .source = &brz_source_matrix_cores_unit_cl,                                         \
               .form = (form_),                                                                    \
               .lanes = (lanes_),                                                                  \
               .block_m = 16,                                                                      \
               .multipliers = (multipliers_),                                                      \
               .most_sums = 64,                                                                    \
               .spare_registers = 64,                                                              \
               .layout = BRZ_PERMUTED_UNLESS_TURNED,                                               \
               .tiles = kind##_tiles,                                                              \
               .attention_tiles = kind##_attention}

const brz_matrix_unit *brz_amd_matrix_unit(const brz_hw *hw) {
    static const brz_matrix_unit units[] = {UNIT(mfma, CDNA2, 64, 512), UNIT(mfma, CDNA3, 64, 1024),
                                            UNIT(wmma, RDNA3, 32, 512),
                                            UNIT(wmma, RDNA4, 32, 1024)};
    const int gfx = hw->generation;
    if (gfx < 0x90a) return NULL; // CDNA1 lacks this shape of bf16
    const brz_matrix_unit *unit = &units[gfx == 0x90a   ? CDNA2
                                         : gfx < 0x1000 ? CDNA3
                                         : gfx < 0x1200 ? RDNA3
                                                        : RDNA4];
    return hw->subgroup_sizes == (uint32_t)unit->lanes ? unit : NULL;
}
