#include "ops/operation.h"

const brz_operation_kind brz_sum_kind = {.name = "sum"};
