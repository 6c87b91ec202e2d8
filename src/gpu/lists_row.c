#include "plan/row.h"

const brz_impl *const brz_gpu_rows[] = {&brz_generic_row, NULL};
