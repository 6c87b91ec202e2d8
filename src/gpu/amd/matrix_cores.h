#pragma once

#include "gpu/matrix/unit.h"

const brz_matrix_unit *brz_amd_matrix_unit(const brz_hw *hw);
