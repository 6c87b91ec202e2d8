// Copies of a product's operands in which K is contiguous, and their dot products.
#pragma once

#include "cpu/reference/problem.h"

// The tensor's last two dims are K and `outer`, in either order.
typedef struct ref_lines {
    const ref_argument *operand;
    int outer;
    int64_t depth;
    double *values;       // from malloc; less their zero points
    const double *scales; // one for each value, after them; NULL unless they vary along K
} ref_lines;

// False if memory runs out.
bool ref_gather_lines(ref_lines *lines, const ref_argument *operand, bool k_is_last);
// The problem's src and weights, whose copies it then owns.
bool ref_gather_operands(ref_problem *problem, ref_lines *src, ref_lines *weights);

// What one element stands for.
double ref_line_value(const ref_lines *lines, const int64_t *index);

// Over `count` of k from `first`, with all scales applied. Each index has its operand's rank, and
// its K is ignored.
ref_range ref_dot(const ref_lines *a, const int64_t *a_index, const ref_lines *b,
                  const int64_t *b_index, int64_t first, int64_t count, double roundoff);

// The unit roundoff of the least exact arithmetic allowed on these operands; 0 if sums are exact.
// With `exact_sums`, scales that vary along K must be small powers of two.
double ref_product_roundoff(const ref_lines *a, const ref_lines *b, brz_math math, bool exact_sums);
// The same for a product that goes to the problem's dst, where fp8 may have short sums.
double ref_result_roundoff(const ref_problem *problem, const ref_lines *a, const ref_lines *b,
                           brz_math math);
