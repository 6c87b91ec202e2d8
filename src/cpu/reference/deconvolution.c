#include "cpu/reference/problem.h"

bool ref_prepare_deconvolution(ref_problem *problem) { return !problem; }
