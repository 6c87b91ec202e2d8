// Each family's GPU implementations, from the most tuned to the generic. Lists end with NULL.
#pragma once

#include "plan/dispatch.h"

extern const brz_impl *const brz_gpu_contractions[];
extern const brz_impl *const brz_gpu_maps[];
