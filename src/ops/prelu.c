#include "ops/operation.h"

const brz_operation_kind brz_prelu_kind = {.name = "prelu"};
