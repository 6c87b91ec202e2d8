#include "ops/operation.h"

const brz_operation_kind brz_group_norm_kind = {.name = "group_norm"};
