// The reference: each output element in f64, with the range that a correct result lies in. It
// works from the public descriptor and shares no code with the library.
#pragma once

#include "cpu/reference/range.h"

enum { REF_MAX_OUTPUTS = 1 + BRZ_MAX_POST_OPS };

// An argument in host memory, as it was before the run. The tensor has fixed strides, and dst's
// rank if it broadcasts; it stands in for the descriptor's, which may be BRZ_ANY or dynamic. The
// first argument is the main output, called dst here even where it is diff_src.
typedef struct ref_argument {
    brz_slot slot;
    const brz_tensor *tensor;
    const void *data;
    const struct ref_argument *scales, *zero_points; // ref_create finds them, by their slots
    bool in_f64;                                     // and copies the problem's
} ref_argument;

typedef struct ref_problem ref_problem;

typedef enum ref_sums {
    REF_USUAL_SUMS,
    REF_EXACT_SUMS, // the inputs are small integers, which sum without error
    REF_SHORT_SUMS, // fp8 runs on tensor cores, if the problem allows that
} ref_sums;

// The descriptor must be valid; it and the arguments must outlive the result, which is NULL if
// memory runs out.
ref_problem *ref_create(const void *desc, const ref_argument *arguments, int argument_count,
                        ref_sums sums);
void ref_destroy(ref_problem *problem);

// The outputs at one index: dst, then each BRZ_STORE step's. Threads may share the problem.
void ref_evaluate(const ref_problem *problem, const int64_t *index, ref_range *outputs);
// An output beside those, such as a norm's mean, at an index of its own.
ref_range ref_evaluate_side(const ref_problem *problem, brz_slot slot, const int64_t *index);
