// The CPU engine's implementations. Each takes every valid problem of its family.
#pragma once

#include "plan/dispatch.h"

extern const brz_impl brz_cpu_contraction, brz_cpu_map;

// Gives weights [batch..., K, N] the blocked layout that the micro-kernels read without packing.
void brz_cpu_weights_layout(const brz_hw *hw, brz_tensor *weights);
