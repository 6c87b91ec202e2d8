#include "gpu/lists_reduce.h"

extern const brz_impl brz_generic_reduce, brz_generic_norm_coefficients, brz_generic_affine;

const brz_impl *const brz_gpu_reductions[] = {&brz_generic_reduce, NULL};
const brz_impl *const brz_gpu_norm_coefficients[] = {&brz_generic_norm_coefficients, NULL};
const brz_impl *const brz_gpu_affines[] = {&brz_generic_affine, NULL};
