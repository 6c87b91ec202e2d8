#include "runtime/runtimes.h"

#include <brazen/config.h>
#include <string.h>

#include "gpu/vendors.h"

extern const brz_backend brz_host_backend, brz_cuda_backend, brz_hip_backend,
    brz_level_zero_backend, brz_opencl_backend;
extern const brz_backend brz_nvrtc_backend, brz_hiprtc_backend, brz_ocloc_backend;

#define NOT_CHOSEN "BRAZEN_GPU_VENDORS left it out of this build"
#define NO_HEADERS(package)                                                                        \
    "this build lacks it: install its headers (Debian and Ubuntu: " package "), keep its vendor "  \
    "in BRAZEN_GPU_VENDORS, and build again"

const brz_runtime brz_runtimes[BRZ_RUNTIME_COUNT] = {
#if BRZ_WITH_CUDA
    {"cuda", &brz_cuda_backend, NULL},
#else
    {"cuda", NULL, NOT_CHOSEN},
#endif
#if BRZ_WITH_HIP
    {"hip", &brz_hip_backend, NULL},
#else
    {"hip", NULL, NOT_CHOSEN},
#endif
#if BRZ_WITH_LEVEL_ZERO
    {"level_zero", &brz_level_zero_backend, NULL},
#else
    {"level_zero", NULL, NO_HEADERS("libze-dev")},
#endif
#if BRZ_WITH_OPENCL
    {"opencl", &brz_opencl_backend, NULL},
#else
    {"opencl", NULL, NO_HEADERS("opencl-c-headers")},
#endif
    {"cpu", &brz_host_backend, NULL},
};

const brz_backend *brz_offline_backend(brz_dialect dialect) {
    switch (dialect) {
#if BRZ_WITH_CUDA
    case BRZ_DIALECT_CUDA: return &brz_nvrtc_backend;
#endif
#if BRZ_WITH_HIP
    case BRZ_DIALECT_HIP: return &brz_hiprtc_backend;
#endif
#if BRZ_WITH_OCLOC
    case BRZ_DIALECT_OPENCL: return &brz_ocloc_backend;
#endif
    default: return NULL;
    }
}

const brz_runtime *brz_runtime_named(const char *name, size_t length) {
    for (int i = 0; i < BRZ_RUNTIME_COUNT; i++) {
        const char *known = brz_runtimes[i].name;
        if (strlen(known) == length && memcmp(known, name, length) == 0) return &brz_runtimes[i];
    }
    brz_set_error("unknown runtime \"%.*s\": expected cuda, hip, level_zero, opencl or cpu",
                  (int)length, name);
    return NULL;
}

brz_status brz_runtime_count(const brz_runtime *runtime, int *count) {
    *count = 0;
    if (!runtime->backend) return brz_fail(BRZ_UNAVAILABLE, "%s", runtime->left_out);
    return runtime->backend->count(count);
}

brz_status brz_runtime_describe(const brz_runtime *runtime, int index, brz_hw *hw,
                                brz_identity *identity) {
    *hw = (brz_hw){0};
    *identity = (brz_identity){0};
    BRZ_TRY(runtime->backend->describe(index, hw, identity));
    brz_hw_complete(hw);
    return BRZ_OK;
}
