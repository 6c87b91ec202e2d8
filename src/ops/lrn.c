#include "ops/operation.h"

const brz_operation_kind brz_lrn_kind = {.name = "lrn"};
