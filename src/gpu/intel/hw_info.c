// Intel GPUs, by IP version: architecture in bits 31-22, release in 21-14, stepping in 5-0.
// hw.generation is 100 architecture + release. The runtimes give `units` in EUs, which become
// Xe-cores here, and set some bit of `matrix_types` if the driver reports systolic units.
#include <stdio.h>

#include "gpu/intel/xmx.h"
#include "gpu/vendors.h"

typedef enum architecture {
    GEN9,
    GEN11,
    XE_LP,
    XE_HP,
    XE_HPG,
    XE_HPC,
    XE2,
    XE3,
    XE3P
} architecture;
static const char *const architecture_names[] = {"Gen9",  "Gen11", "XeLP", "XeHP", "XeHPG",
                                                 "XeHPC", "Xe2",   "Xe3",  "Xe3P"};

// Drivers before 24.05 do not report the systolic units of the families that always have them.
typedef enum systolic { AS_REPORTED, NEVER, ALWAYS } systolic;

typedef struct product {
    int major, first_release, last_release;
    architecture architecture;
    const char *family;
    systolic systolic;
    bool misreports_f64_atomics;
} product;

// The first match counts.
static const product products[] = {
    {9, 0, 255, GEN9, "", NEVER, false},           {11, 0, 255, GEN11, "", NEVER, false},
    {12, 0, 10, XE_LP, "", NEVER, false},          {12, 50, 50, XE_HP, "", AS_REPORTED, false},
    {12, 51, 59, XE_HPG, "DG2", ALWAYS, false},    {12, 60, 60, XE_HPC, "PVC", ALWAYS, false},
    {12, 61, 61, XE_HPC, "PVC-VG", NEVER, false},  {12, 70, 71, XE_HPG, "MTL", NEVER, true},
    {12, 73, 74, XE_HPG, "ARL", ALWAYS, true},     {20, 0, 2, XE2, "BMG", AS_REPORTED, false},
    {20, 4, 4, XE2, "LNL", AS_REPORTED, false},    {20, 0, 255, XE2, "", AS_REPORTED, false},
    {30, 0, 255, XE3, "", AS_REPORTED, false},     {35, 10, 10, XE3P, "NVL-P", AS_REPORTED, false},
    {35, 11, 11, XE3P, "CRI", AS_REPORTED, false}, {35, 0, 255, XE3P, "", AS_REPORTED, false},
};

enum {
    SYSTOLIC_TYPES = BRZ_TYPE_BIT(BRZ_F16) | BRZ_TYPE_BIT(BRZ_BF16) | BRZ_TYPE_BIT(BRZ_S8) |
                     BRZ_TYPE_BIT(BRZ_U8) | BRZ_TYPE_BIT(BRZ_S4) | BRZ_TYPE_BIT(BRZ_U4),
};

static void complete_as(const product *known, brz_hw *hw) {
    const architecture kind =
        known->architecture == XE_HP && !hw->has_f64 ? XE_HPG : known->architecture;
    snprintf(hw->architecture, sizeof hw->architecture, "%s", architecture_names[kind]);
    snprintf(hw->family, sizeof hw->family, "%s", known->family);

    const bool has_systolic =
        known->systolic == AS_REPORTED ? hw->matrix_types != 0 : known->systolic == ALWAYS;
    const uint32_t tf32 = kind >= XE_HPC ? BRZ_TYPE_BIT(BRZ_F32) : 0;
    hw->matrix_types = has_systolic ? SYSTOLIC_TYPES | tf32 : 0;
    if (known->misreports_f64_atomics) hw->atomic_add_types &= ~BRZ_TYPE_BIT(BRZ_F64);
    if (kind == XE2 && hw->units <= 64) hw->cache_bytes[1] = 8 << 20; // misreported
    if (!hw->subgroup_sizes) hw->subgroup_sizes = kind >= XE_HPC ? 16 + 32 : 8 + 16 + 32;
    hw->units = (int)brz_ceil_div(hw->units, kind >= XE_LP && kind <= XE_HPG ? 16 : 8);
}

static void complete(brz_hw *hw) {
    const int major = (int)(hw->ip_version >> 22), release = (int)(hw->ip_version >> 14 & 255);
    hw->generation = 100 * major + release;
    hw->stepping = (int)(hw->ip_version & 63);
    for (const product *p = products; p < products + BRZ_COUNT(products); p++) {
        if (p->major != major || release < p->first_release || release > p->last_release) continue;
        complete_as(p, hw);
        return;
    }
    hw->matrix_types = 0;
}

#define RECORDED(major, release, stepping, eus, shared_kib, cache_mib, memory_gib)                 \
    .vendor = BRZ_HW_INTEL, .dialect = BRZ_DIALECT_OPENCL, .is_gpu = true,                         \
    .ip_version = (major) << 22 | (release) << 14 | (stepping), .units = (eus),                    \
    .max_group_size = 512, .shared_bytes = (shared_kib) << 10, .parameter_bytes = 2048,            \
    .cache_bytes = {0, (cache_mib) << 20}, .memory_bytes = (int64_t)(memory_gib) << 30,            \
    .matrix_types = SYSTOLIC_TYPES, .loads_binaries = true

// Named as ocloc names them.
static const brz_target targets[] = {
    {"tgllp", {.name = "Intel Iris Xe Graphics", RECORDED(12, 0, 0, 96, 64, 3, 8)}},
    {"dg2", {.name = "Intel Arc A770", RECORDED(12, 55, 8, 512, 64, 16, 16)}},
    {"mtl", {.name = "Intel Arc Graphics", RECORDED(12, 71, 4, 128, 64, 4, 16), .has_f64 = true}},
    {"pvc",
     {.name = "Intel Data Center GPU Max 1100",
      RECORDED(12, 60, 7, 448, 128, 108, 48),
      .has_f64 = true}},
    {"bmg", {.name = "Intel Arc B580", RECORDED(20, 1, 0, 160, 128, 18, 12), .has_f64 = true}},
    {"lnl", {.name = "Intel Arc 140V", RECORDED(20, 4, 4, 64, 128, 8, 16), .has_f64 = true}},
};

const brz_vendor brz_intel_vendor = {BRZ_HW_INTEL, complete, targets, BRZ_COUNT(targets),
                                     brz_intel_matrix_unit};
