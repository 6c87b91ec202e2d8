#include "ops/operation.h"

const brz_operation_kind brz_pooling_kind = {.name = "pooling"};
