#include "cpu/reference/problem.h"

bool ref_prepare_concat(ref_problem *problem) {
    (void)problem;
    return false;
}
