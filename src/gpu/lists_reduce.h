// The GPU implementations of reductions and channel norms, as in lists.h.
#pragma once

#include "plan/dispatch.h"

extern const brz_impl *const brz_gpu_reductions[];
extern const brz_impl *const brz_gpu_norm_coefficients[];
extern const brz_impl *const brz_gpu_affines[];
extern const brz_impl *const brz_gpu_norms[];
