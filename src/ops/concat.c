#include "ops/operation.h"

const brz_operation_kind brz_concat_kind = {.name = "concat"};
