#pragma once

#include "gpu/matrix/unit.h"

const brz_matrix_unit *brz_intel_matrix_unit(const brz_hw *hw);
