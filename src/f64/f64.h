// Double precision. A primitive with any f64 tensor runs wholly on these kernels, in place of its
// families' own. They are plain, with one thread for each element or row, and the CPU engine runs
// the same source.
#pragma once

#include "plan/dispatch.h"

// What stands in for all of a family's implementations, or NULL if it has no f64.
const brz_impl *brz_f64_impl(const char *family);
