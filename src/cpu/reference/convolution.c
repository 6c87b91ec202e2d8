#include "cpu/reference/problem.h"

bool ref_prepare_convolution(ref_problem *problem) { return !problem; }
