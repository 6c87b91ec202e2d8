// What the reference says of a problem's outputs: of every element, or of a large problem's edges
// and a seeded sample.
#pragma once

#include "cpu/reference/reference.h"
#include "problem.h"

typedef struct expectation {
    const brz_tensor *dst;
    brz_slot side; // if not 0, this is about that side output, which then counts as dst
    ref_argument arguments[MAX_OPERANDS];
    ref_problem *reference;
    int output_count;
    int64_t count;
    int64_t *sample;   // row-major positions in dst; NULL if every element is there
    ref_range *ranges; // [count][output_count]
} expectation;

// About how long checking takes, in multiply-adds.
double checking_cost(const problem *p);

// `inputs` has each operand's data, which must stay until the expectation is freed.
brz_status expectation_compute(expectation *e, const problem *p, const void *const inputs[],
                               ref_sums sums, uint64_t seed);
void expectation_free(expectation *e);
// The index in dst of the `i`th expected element.
void expectation_index(const expectation *e, int64_t i, int64_t *index);

// Checks the values, padding and gaps of the output that is the problem's `output`th. The result
// spans `bytes`. Returns whether it is right; brz_last_error() says how it is not.
bool expectation_holds(const expectation *e, int output, const operand *o, const void *result,
                       size_t bytes);
// Likewise for every element of a side output.
bool side_output_holds(const expectation *e, const operand *o, const void *result, size_t bytes);
