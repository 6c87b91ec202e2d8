#include "cpu/reference/problem.h"

bool ref_prepare_prelu(ref_problem *problem) {
    (void)problem;
    return false;
}
