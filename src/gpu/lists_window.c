#include "gpu/generic/window_tiling.h"

const brz_impl *const brz_gpu_windows[] = {&brz_generic_window, NULL};
const brz_impl *const brz_gpu_lrns[] = {&brz_generic_lrn, &brz_lrn_by_windows, NULL};
