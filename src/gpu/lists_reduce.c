#include "gpu/lists_reduce.h"

#include "plan/channel_norm.h"

extern const brz_impl brz_generic_reduce, brz_generic_norm_coefficients, brz_generic_affine,
    brz_resident_norm;

const brz_impl *const brz_gpu_reductions[] = {&brz_generic_reduce, NULL};
const brz_impl *const brz_gpu_norm_coefficients[] = {&brz_generic_norm_coefficients, NULL};
const brz_impl *const brz_gpu_affines[] = {&brz_generic_affine, NULL};
const brz_impl *const brz_gpu_norms[] = {&brz_resident_norm, &brz_staged_norm, NULL};
