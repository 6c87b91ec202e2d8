#include "cpu/reference/problem.h"

bool ref_prepare_layer_norm(ref_problem *problem) {
    (void)problem;
    return false;
}
