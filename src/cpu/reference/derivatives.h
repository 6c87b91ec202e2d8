// The eltwise algorithms' derivatives, each with its documented error.
#pragma once

#include "cpu/reference/range.h"

// `at` is src's value or, with `from_dst`, dst's.
ref_range ref_derivative(brz_algorithm algorithm, bool from_dst, ref_range at, double alpha,
                         double beta);
