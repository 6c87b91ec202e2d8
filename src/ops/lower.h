// From an operation's tensors and post-ops to the views and chains that families take.
#pragma once

#include "ops/operation.h"

// An operand over dst's axes, matched from the last.
brz_view brz_lower_view(const brz_operation *op, int index);
// An operand whose dim d lies along axes[d], or is held at 0 for BRZ_NO_AXIS. NULL: its own dims.
brz_view brz_lower_view_on(const brz_operation *op, int operand, const int *axes);
brz_space brz_lower_space(const brz_operation *op, int operand);
// Starts a chain that ends in dst.
void brz_lower_dst(const brz_operation *op, brz_chain *chain);
// For an input added with BRZ_QUANTISED; each does nothing if it has no scales or zero points. The
// first appends the steps that turn the chain's value, as read from the input, into what it stands
// for. The second does as much for the operand of the step just appended.
void brz_lower_dequantise(const brz_operation *op, int operand, brz_chain *chain);
void brz_lower_dequantise_operand(const brz_operation *op, int operand, brz_chain *chain);
// The post-ops, then dst's scales and zero points.
void brz_lower_post_ops(const brz_operation *op, brz_chain *chain);

// Plans an operation with fixed sizes: its kind's tasks, then the padding of what it writes.
brz_status brz_lower(const brz_operation *op, brz_plan *plan);
