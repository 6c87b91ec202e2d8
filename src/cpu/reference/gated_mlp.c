#include "cpu/reference/problem.h"

bool ref_prepare_gated_mlp(ref_problem *problem) { return !problem; }
