#include "cpu/reference/problem.h"

bool ref_prepare_grouped_matmul(ref_problem *problem) { return !problem; }
