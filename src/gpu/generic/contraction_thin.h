// Products of very few columns, or of a single row, as dot products.
#pragma once

#include "plan/contraction.h"

extern const brz_impl brz_thin_contraction;

// Whether it takes the problem.
bool brz_is_thin(const brz_contraction *problem);
