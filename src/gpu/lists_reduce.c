#include "gpu/lists_reduce.h"

extern const brz_impl brz_generic_reduce;

const brz_impl *const brz_gpu_reductions[] = {&brz_generic_reduce, NULL};
