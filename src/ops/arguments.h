// Matches a run's arguments to a primitive's operands.
#pragma once

#include "ops/variant.h"

// Indexed as places are: the scratch, then the operands. Only those in use are initialised.
typedef struct brz_arguments {
    brz_ref refs[1 + BRZ_MAX_OPERANDS];
    const brz_tensor *shapes[1 + BRZ_MAX_OPERANDS];
} brz_arguments;

brz_status brz_arguments_sort(const brz_primitive *primitive, brz_args args, brz_arguments *sorted);

// The primitive's operation with this run's sizes, validated.
brz_status brz_arguments_fix_sizes(const brz_primitive *primitive, const brz_arguments *sorted,
                                   brz_operation *op);

// Checks that each operand has a usable pointer, and tells if one is less aligned than declared.
brz_status brz_arguments_check(const brz_operation *op, const brz_arguments *sorted,
                               bool *misaligned);
// Lowers op's alignments to the pointers'.
void brz_arguments_fix_alignments(const brz_arguments *sorted, brz_operation *op);
