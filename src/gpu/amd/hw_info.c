// AMD GPUs, by gfx name. hw.generation is its digits, which are hexadecimal: gfx90a is 0x90a.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/amd/matrix_cores.h"
#include "gpu/vendors.h"

enum {
    F32 = BRZ_TYPE_BIT(BRZ_F32),
    F64 = BRZ_TYPE_BIT(BRZ_F64),
    FP8 = BRZ_TYPE_BIT(BRZ_F8_E4M3) | BRZ_TYPE_BIT(BRZ_F8_E5M2),
    MFMA = BRZ_TYPE_BIT(BRZ_F16) | BRZ_TYPE_BIT(BRZ_BF16) | BRZ_TYPE_BIT(BRZ_S8),
    WMMA = MFMA | BRZ_TYPE_BIT(BRZ_U8) | BRZ_TYPE_BIT(BRZ_S4) | BRZ_TYPE_BIT(BRZ_U4),
};

// The first match counts. CDNA3's 8-bit floats are not the standard ones, so it is given none.
static const struct {
    int first, last;
    const char *family;
    uint32_t wave_size, matrix_types, atomic_add_types;
} families[] = {
    {0x908, 0x908, "CDNA1", 64, MFMA, 0},
    {0x90a, 0x90a, "CDNA2", 64, MFMA | F64, F32 | F64},
    {0x900, 0x90c, "GCN5", 64, 0, 0},
    {0x940, 0x942, "CDNA3", 64, MFMA | F64 | F32, F32 | F64},
    {0x950, 0x950, "CDNA4", 64, MFMA | F64 | FP8 | BRZ_TYPE_BIT(BRZ_F4_E2M1), F32 | F64},
    {0x1010, 0x101f, "RDNA1", 32, 0, 0},
    {0x1030, 0x103f, "RDNA2", 32, 0, 0},
    {0x1100, 0x110f, "RDNA3", 32, WMMA, F32},
    {0x1150, 0x115f, "RDNA3.5", 32, WMMA, F32},
    {0x1200, 0x120f, "RDNA4", 32, WMMA | FP8, F32},
};

static void complete(brz_hw *hw) {
    if (strncmp(hw->architecture, "gfx", 3) != 0) return;
    hw->generation = (int)strtol(hw->architecture + 3, NULL, 16);
    hw->stepping = hw->generation & 15;
    for (int i = 0; i < BRZ_COUNT(families); i++) {
        if (hw->generation < families[i].first || hw->generation > families[i].last) continue;
        snprintf(hw->family, sizeof hw->family, "%s", families[i].family);
        if (!hw->subgroup_sizes) hw->subgroup_sizes = families[i].wave_size;
        hw->matrix_types = families[i].matrix_types;
        hw->atomic_add_types = families[i].atomic_add_types;
        return;
    }
}

#define RECORDED(units_, l2_mib, memory_gib)                                                       \
    .vendor = BRZ_HW_AMD, .dialect = BRZ_DIALECT_HIP, .is_gpu = true, .units = (units_),           \
    .max_group_size = 1024, .shared_bytes = 65536, .parameter_bytes = 4096,                        \
    .cache_bytes = {0, (l2_mib) << 20}, .memory_bytes = (int64_t)(memory_gib) << 30,               \
    .has_f64 = true, .loads_binaries = true

static const brz_target targets[] = {
    {"gfx90a", {.name = "AMD Instinct MI210", .architecture = "gfx90a", RECORDED(104, 8, 64)}},
    {"gfx942", {.name = "AMD Instinct MI300X", .architecture = "gfx942", RECORDED(304, 4, 192)}},
    {"gfx1100", {.name = "AMD Radeon RX 7900 XTX", .architecture = "gfx1100", RECORDED(48, 6, 24)}},
    {"gfx1201", {.name = "AMD Radeon RX 9070 XT", .architecture = "gfx1201", RECORDED(32, 8, 16)}},
};

const brz_vendor brz_amd_vendor = {BRZ_HW_AMD, complete, targets, BRZ_COUNT(targets),
                                   brz_amd_matrix_unit};
