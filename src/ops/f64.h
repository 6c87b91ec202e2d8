// Which operations may have f64 tensors. Those that do run on the kernels in f64/.
#pragma once

#include "ops/operation.h"

// The first of the operation's f64 tensors, or NULL.
const brz_operand *brz_f64_operand(const brz_operation *op);
brz_status brz_f64_check(const brz_hw *hw, const brz_operation *op);
