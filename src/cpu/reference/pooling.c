#include "cpu/reference/problem.h"

bool ref_prepare_pooling(ref_problem *problem) {
    (void)problem;
    return false;
}
