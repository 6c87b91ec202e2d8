// The dropout post-op: its tensors beside the probability, its lowering and its text form.
#pragma once

#include "ops/operation.h"

// The probability is the operand added last.
brz_status brz_dropout_import(brz_operation *op, const char *name, const brz_post_op *theirs);
// Completes the chain's last step, which has the probability.
void brz_dropout_lower(const brz_operation *op, brz_chain *chain);
// What follows the step's name.
void brz_dropout_print(const brz_operation *op, brz_text *text);
