#include "cpu/reference/problem.h"

bool ref_prepare_rnn(ref_problem *problem) { return !problem; }
