#include "cpu/reference/problem.h"

bool ref_prepare_shuffle(ref_problem *problem) {
    (void)problem;
    return false;
}
