#include "ops/operation.h"

const brz_operation_kind brz_batch_norm_kind = {.name = "batch_norm"};
