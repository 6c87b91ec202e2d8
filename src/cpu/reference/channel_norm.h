#pragma once

#include "cpu/reference/problem.h"

// Batch norm, or with `per_sample` group norm.
bool ref_prepare_channel_norm(ref_problem *problem, bool per_sample);
