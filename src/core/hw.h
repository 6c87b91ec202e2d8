// The hardware record: all that choosing an implementation may know about a device.
#pragma once

#include "core/base.h"

typedef enum brz_hw_vendor {
    BRZ_HW_OTHER,
    BRZ_HW_NVIDIA,
    BRZ_HW_INTEL,
    BRZ_HW_AMD,
} brz_hw_vendor;

// The language that the device's kernels are compiled from.
typedef enum brz_dialect {
    BRZ_DIALECT_NONE, // the CPU engine
    BRZ_DIALECT_CUDA,
    BRZ_DIALECT_OPENCL,
    BRZ_DIALECT_HIP,
} brz_dialect;

// Each level includes those before it.
typedef enum brz_isa {
    BRZ_ISA_PORTABLE,
    BRZ_ISA_AVX2,
    BRZ_ISA_AVX512,
    BRZ_ISA_AVX512_BF16,
} brz_isa;

#define BRZ_TYPE_BIT(dtype) (1u << (dtype)) // among matrix types, BRZ_F32 stands for tf32

typedef struct brz_hw {
    brz_hw_vendor vendor;
    brz_dialect dialect;
    brz_isa isa;   // the CPU engine's vectors
    bool has_vnni; // they multiply four pairs of bytes in each lane
    bool is_gpu;
    char name[128];
    char architecture[32]; // "sm_90", "XeHPG", "gfx942", "avx512"
    char family[32];       // "Hopper", "DG2"
    int generation;        // NVIDIA: 10 major + minor. Others: see the vendor's hw_info
    int stepping;
    uint32_t ip_version;
    int driver_version[3];

    int units;               // multiprocessors, less those reserved; the CPU engine's threads
    bool reserves_units;     // the caller wants some left free
    uint32_t subgroup_sizes; // the sum of the supported sizes, which are powers of two
    int max_group_size;
    int shared_bytes;    // the most that one work-group can have
    int parameter_bytes; // the most that a kernel's parameters can take
    int64_t memory_bytes;
    int64_t cache_bytes[3]; // L1 data, L2, L3; one instance of each, 0 if absent or unknown

    uint32_t matrix_types;     // BRZ_TYPE_BIT of each input type of the matrix units
    uint32_t atomic_add_types; // likewise, for native floating-point atomics
    bool has_f64;
    bool loads_binaries; // false: kernels are built from source or PTX each time
} brz_hw;
