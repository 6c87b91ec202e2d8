#include "cpu/reference/problem.h"

bool ref_prepare_inner_product(ref_problem *problem) { return !problem; }
