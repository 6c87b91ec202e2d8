#include "ops/operation.h"

const brz_operation_kind brz_reduction_kind = {.name = "reduction"};
