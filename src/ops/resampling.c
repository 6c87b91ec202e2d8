#include "ops/operation.h"

const brz_operation_kind brz_resampling_kind = {.name = "resampling"};
