#include "ops/operation.h"

const brz_operation_kind brz_shuffle_kind = {.name = "shuffle"};
