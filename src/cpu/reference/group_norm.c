#include "cpu/reference/problem.h"

bool ref_prepare_group_norm(ref_problem *problem) {
    (void)problem;
    return false;
}
