#include "cpu/reference/problem.h"

bool ref_prepare_sum(ref_problem *problem) {
    (void)problem;
    return false;
}
