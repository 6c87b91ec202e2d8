// Attention's test data: lengths, page tables and masks, and NaN wherever they leave a slot unused.
#pragma once

#include "problem.h"

// A lengths operand's `low` equals its `high`, the most, unless the lengths are to be mixed.
void shape_attention_data(const problem *p, const operand *o, bool is_timing, void *data);
