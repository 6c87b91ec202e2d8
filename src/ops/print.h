// The one-line text form of an operation: benchdnn's syntax, extended as docs/cli.md says.
#pragma once

#include "ops/operation.h"

// Each takes a tensor with fixed sizes, and gives it as many dims as dst has.
brz_tensor brz_print_tensor(const brz_operation *op, int operand);

// "ab", "aBc16b". Strides are printed only if the tag does not give them.
void brz_print_tag(brz_text *text, const char *before, const brz_tensor *tensor);
bool brz_needs_strides(const brz_tensor *tensor);
// " --strides=SRC:...:DST", if any of the tensors needs it.
void brz_print_strides(brz_text *text, const char *before, int count, const brz_tensor *tensors);
// A bit for each dim that is not broadcast, or "host_scalar".
void brz_print_mask(brz_text *text, const char *before, const brz_tensor *tensor);
// "MASK.TAG[.STRIDES]"; `whole` keeps the last field even if it is empty.
void brz_print_layout(brz_text *text, const char *separator, const brz_tensor *tensor, bool whole);
// A bit for each dynamic dim of an operand.
unsigned brz_dynamic_mask(const brz_operation *declared, int operand);
void brz_print_post_ops(brz_text *text, const brz_operation *op);

// The whole line.
void brz_operation_print(const brz_operation *op, const brz_operation *declared, brz_text *text);
