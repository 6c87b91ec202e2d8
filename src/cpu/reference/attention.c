#include "cpu/reference/problem.h"

bool ref_prepare_attention(ref_problem *problem) { return !problem; }
