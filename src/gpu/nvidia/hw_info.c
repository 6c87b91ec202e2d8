// NVIDIA GPUs, by compute capability: hw.generation is 10 major + minor.
#include <stdio.h>

#include "gpu/nvidia/mma.h"
#include "gpu/vendors.h"

enum {
    F16 = BRZ_TYPE_BIT(BRZ_F16),
    INT8 = BRZ_TYPE_BIT(BRZ_S8) | BRZ_TYPE_BIT(BRZ_U8),
    INT4 = BRZ_TYPE_BIT(BRZ_S4) | BRZ_TYPE_BIT(BRZ_U4),
    FP8 = BRZ_TYPE_BIT(BRZ_F8_E4M3) | BRZ_TYPE_BIT(BRZ_F8_E5M2),
    AMPERE = F16 | INT8 | BRZ_TYPE_BIT(BRZ_BF16) | BRZ_TYPE_BIT(BRZ_F32) | BRZ_TYPE_BIT(BRZ_F64),
};

static const struct {
    int first, last;
    const char *family;
    uint32_t matrix_types;
} families[] = {
    {50, 53, "Maxwell", 0},
    {60, 62, "Pascal", 0},
    {70, 72, "Volta", F16},
    {75, 75, "Turing", F16 | INT8 | INT4},
    {80, 88, "Ampere", AMPERE | INT4},
    {89, 89, "Ada", AMPERE | INT4 | FP8},
    {90, 90, "Hopper", AMPERE | FP8},
    {100, 129, "Blackwell", AMPERE | FP8 | BRZ_TYPE_BIT(BRZ_F4_E2M1)},
};

static void complete(brz_hw *hw) {
    if (!hw->generation) return;
    snprintf(hw->architecture, sizeof hw->architecture, "sm_%d", hw->generation);
    hw->subgroup_sizes = 32;
    hw->atomic_add_types = BRZ_TYPE_BIT(BRZ_F32);
    if (hw->generation >= 60) hw->atomic_add_types |= BRZ_TYPE_BIT(BRZ_F64);
    if (hw->generation >= 70) hw->atomic_add_types |= BRZ_TYPE_BIT(BRZ_F16);
    if (hw->generation >= 90) hw->atomic_add_types |= BRZ_TYPE_BIT(BRZ_BF16);
    for (int i = 0; i < BRZ_COUNT(families); i++) {
        if (hw->generation < families[i].first || hw->generation > families[i].last) continue;
        snprintf(hw->family, sizeof hw->family, "%s", families[i].family);
        hw->matrix_types = families[i].matrix_types;
    }
}

#define RECORDED(generation_, units_, shared, l2_mib, memory_gib)                                  \
    .vendor = BRZ_HW_NVIDIA, .dialect = BRZ_DIALECT_CUDA, .is_gpu = true,                          \
    .generation = (generation_), .units = (units_), .max_group_size = 1024,                        \
    .shared_bytes = (shared), .parameter_bytes = 32764, .cache_bytes = {0, (l2_mib) << 20},        \
    .memory_bytes = (int64_t)(memory_gib) << 30, .has_f64 = true, .loads_binaries = true

static const brz_target targets[] = {
    {"sm_75", {.name = "Tesla T4", RECORDED(75, 40, 65536, 4, 16)}},
    {"sm_80", {.name = "NVIDIA A100-SXM4-80GB", RECORDED(80, 108, 166912, 40, 80)}},
    {"sm_86", {.name = "NVIDIA GeForce RTX 3090", RECORDED(86, 82, 101376, 6, 24)}},
    {"sm_89", {.name = "NVIDIA GeForce RTX 4090", RECORDED(89, 128, 101376, 72, 24)}},
    {"sm_90a", {.name = "NVIDIA H100 80GB HBM3", RECORDED(90, 132, 232448, 50, 80)}},
    {"sm_120", {.name = "NVIDIA GeForce RTX 5090", RECORDED(120, 170, 101376, 96, 32)}},
};

const brz_vendor brz_nvidia_vendor = {BRZ_HW_NVIDIA, complete, targets, BRZ_COUNT(targets),
                                      brz_nvidia_matrix_unit};
