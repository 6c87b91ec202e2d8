// Intel GPUs as their driver reports them, and what Brazen should make of that. Both the Level Zero
// test driver and the OpenCL stand-in play them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct intel_gpu {
    const char *name;
    uint32_t pci_id, major, release, stepping, eus;
    bool reports_dpas, has_f64, is_integrated;
    struct {
        const char *architecture, *family;
        int xe_cores;
        bool systolic, f64_atomics;
    } expected;
} intel_gpu;

// Each claims f32 and f64 atomics in both memories, f16 ones only in global memory, and 1 MB of L3.
enum {
    INTEL_FULL_ATOMICS = 0x70007,
    INTEL_GLOBAL_ATOMICS = 0x7,
    INTEL_CACHE_BYTES = 1 << 20,
};

static const intel_gpu intel_gpus[] = {
    {"skl", 0x1912, 9, 0, 9, 24, false, true, true, {"Gen9", "", 3, false, true}},
    {"tgl", 0x9a49, 12, 0, 0, 96, false, false, true, {"XeLP", "", 6, false, true}},
    {"dg1", 0x4905, 12, 10, 0, 96, false, false, false, {"XeLP", "", 6, false, true}},
    {"ats", 0x0201, 12, 50, 4, 512, true, true, false, {"XeHP", "", 32, true, true}},
    {"ats-no-f64", 0x0201, 12, 50, 4, 512, true, false, false, {"XeHPG", "", 32, true, true}},
    {"dg2", 0x56a0, 12, 55, 8, 512, false, false, false, {"XeHPG", "DG2", 32, true, true}},
    {"mtl", 0x7d55, 12, 71, 4, 128, true, true, true, {"XeHPG", "MTL", 8, false, false}},
    {"arl", 0x7d51, 12, 74, 4, 128, false, true, true, {"XeHPG", "ARL", 8, true, false}},
    {"pvc", 0x0bda, 12, 60, 7, 448, false, true, false, {"XeHPC", "PVC", 56, true, true}},
    {"pvc-vg", 0x0bd4, 12, 61, 7, 448, true, true, false, {"XeHPC", "PVC-VG", 56, false, true}},
    {"bmg", 0xe20b, 20, 1, 0, 160, true, true, false, {"Xe2", "BMG", 20, true, true}},
    {"lnl", 0x64a0, 20, 4, 4, 64, true, true, true, {"Xe2", "LNL", 8, true, true}},
    {"xe2", 0xe2ff, 20, 9, 0, 256, false, true, false, {"Xe2", "", 32, false, true}},
    {"ptl", 0xb080, 30, 0, 4, 96, true, true, true, {"Xe3", "", 12, true, true}},
    {"nvl-p", 0xd750, 35, 10, 0, 96, true, true, true, {"Xe3P", "NVL-P", 12, true, true}},
    {"cri", 0x674c, 35, 11, 0, 256, true, true, false, {"Xe3P", "CRI", 32, true, true}},
    {"xe3p", 0x67ff, 35, 1, 0, 256, true, true, false, {"Xe3P", "", 32, true, true}},
    {"future", 0xffff, 50, 0, 1, 999, true, true, false, {"", "", 999, false, true}},
    {"no-ip", 0xfffe, 0, 0, 0, 96, true, true, false, {"", "", 96, false, true}},
};

enum { INTEL_GPU_COUNT = sizeof intel_gpus / sizeof intel_gpus[0] };

static inline uint32_t intel_ip_version(const intel_gpu *gpu) {
    return gpu->major << 22 | gpu->release << 14 | gpu->stepping;
}
