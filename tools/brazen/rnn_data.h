// Test data for recurrent networks.
#pragma once

#include "problem.h"

// A problem's `shape_data`: reworks weights that were drawn from their type's whole range, which is
// -1 to 1 for floats.
void shape_rnn_weights(const problem *p, const operand *o, bool is_timing, void *data);
