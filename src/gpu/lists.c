#include "gpu/lists.h"

#include "gpu/generic/generic.h"

const brz_impl *const brz_gpu_contractions[] = {&brz_generic_contraction, NULL};
const brz_impl *const brz_gpu_maps[] = {&brz_generic_map, NULL};
