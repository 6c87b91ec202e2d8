// The sparse family: chain(a b), where one matrix is a list of entries in the order of their rows.
#pragma once

#include "plan/dispatch.h"

// Indices are read at run time, and trusted with nothing: a row's range is cut to the list, and an
// entry outside the matrix is skipped.
typedef struct brz_sparse {
    bool in_b, is_coo;
    int64_t k, entries;
    brz_view values, rows, columns; // along axis 0, without blocks
    brz_view dense;                 // over its own two dims
    brz_chain chain;                // over m and n
} brz_sparse;

extern const brz_impl brz_cpu_sparse, brz_generic_sparse;

brz_status brz_plan_sparse(brz_plan *plan, const brz_sparse *problem);

// Every implementation has one way to run a problem.
void brz_sparse_choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                       brz_choices *choices);

// A sparse b scatters its products, so they are summed in scratch: `slices` of k, each [n][m] with
// rows `pitch` floats apart. This plans the chain of the slices' sum.
brz_status brz_sparse_finish(brz_plan *plan, const brz_sparse *problem, brz_place sums,
                             int64_t slices, int64_t pitch);
