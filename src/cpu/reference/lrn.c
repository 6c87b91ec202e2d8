#include "cpu/reference/problem.h"

bool ref_prepare_lrn(ref_problem *problem) {
    (void)problem;
    return false;
}
