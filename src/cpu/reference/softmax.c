#include "cpu/reference/problem.h"

bool ref_prepare_softmax(ref_problem *problem) {
    (void)problem;
    return false;
}
