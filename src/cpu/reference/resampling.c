#include "cpu/reference/problem.h"

bool ref_prepare_resampling(ref_problem *problem) {
    (void)problem;
    return false;
}
