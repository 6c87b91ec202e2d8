#include "ops/operation.h"

const brz_operation_kind brz_softmax_kind = {.name = "softmax"};
