#include "cpu/reference/problem.h"

bool ref_prepare_reduction(ref_problem *problem) {
    (void)problem;
    return false;
}
