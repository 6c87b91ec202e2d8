// Test data for the primitives that work row by row.
#pragma once

#include "problem.h"

// Among plain rows along `axis`, makes some with a large mean, some constant, and some with
// infinities or NaN. `masks` adds rows of which a part, or all, is -infinity.
void vary_rows(const operand *o, int axis, bool masks, void *data);
