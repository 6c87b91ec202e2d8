// The generic reduction's kernel for short rows.
#pragma once

#include "plan/reduce.h"

bool brz_has_short_rows(const brz_hw *hw, const brz_reduce *problem);
brz_status brz_reduce_short_rows(brz_plan *plan, const brz_reduce *problem);
