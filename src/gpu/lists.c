#include "gpu/lists.h"

#include <brazen/config.h>

#include "gpu/generic/generic.h"

// clang-format off
BRZ_GPU_NVIDIA_ONLY(extern const brz_impl brz_sm90_contraction;)

const brz_impl *const brz_gpu_contractions[] = {
    BRZ_GPU_NVIDIA_ONLY(&brz_sm90_contraction,)
    &brz_generic_contraction,
    NULL,
};
// clang-format on

const brz_impl *const brz_gpu_maps[] = {&brz_generic_map, NULL};
