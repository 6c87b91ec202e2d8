#include "ops/operation.h"

const brz_operation_kind brz_layer_norm_kind = {.name = "layer_norm"};
