// The reduce family: chain(fold of term(src) over some axes).
//
// The sum of a b over the rows of a matrix, for example:
//     brz_reduce sum = {.fold = BRZ_FOLD_SUM};
//     brz_chain_init(&sum.term, &m_by_n, &a);
//     brz_chain_append(&sum.term, BRZ_MUL, 0, 0, &b, NULL);
//     brz_chain_init(&sum.chain, &one_by_n, &dst);
//     brz_plan_reduce(plan, &sum);
#pragma once

#include "plan/dispatch.h"
#include "plan/sweep.h"

// gpu/generic/folds.cl has the same numbers.
typedef enum brz_fold {
    BRZ_FOLD_SUM,
    BRZ_FOLD_PRODUCT,
    BRZ_FOLD_MIN,
    BRZ_FOLD_MAX,
    // These have several fields, so they end in partial results.
    BRZ_FOLD_GRADIENT, // the sums of the terms t, and of t (other - centre)
    BRZ_FOLD_MOMENTS,  // the mean, the sum of squared distances from it, and the count
    BRZ_FOLDS,
} brz_fold;

enum { BRZ_MAX_FIELDS = 3, BRZ_MAX_TERM_VIEWS = 8 };

static inline int brz_fold_fields(brz_fold fold) {
    return fold == BRZ_FOLD_MOMENTS ? 3 : fold == BRZ_FOLD_GRADIENT ? 2 : 1;
}
float brz_fold_identity(brz_fold fold);

// Floats in scratch, [field][split][result]. Each split holds the fold of a share of the terms.
typedef struct brz_partials {
    brz_view view; // of the first field's first split
    int64_t splits, results;
} brz_partials;

typedef struct brz_reduce {
    brz_fold fold;
    // Over the whole space. views[0] is the source; the steps are applied to each of its elements
    // once, and may have up to BRZ_MAX_TERM_VIEWS operands.
    brz_chain term;
    brz_view other, centre; // BRZ_FOLD_GRADIENT's. The centre has stride 0 along the reduced axes
    // Over the results: a space of the same rank, with 1 for each axis that is reduced.
    brz_chain chain;
    // If not NULL, receives the partial results, and the caller combines them. The chain then has
    // no steps, and its destination only lends its strides, which are dense.
    brz_partials *partials;
    unsigned swept; // brz_plan_reduce sets a bit for each reduced axis
} brz_reduce;

// Simplifies the problem in place and dispatches it. Implementations see the axes as
// brz_sweep_arrange leaves them, and the whole space in both chains. A fold of no terms gives its
// identity; with `partials` there must be some.
brz_status brz_plan_reduce(brz_plan *plan, brz_reduce *problem);

// For implementations: reserves partial results, and once a task writes them, plans the rest.
brz_partials brz_reduce_reserve(brz_plan *plan, const brz_reduce *problem, int64_t splits);
brz_status brz_reduce_finish(brz_plan *plan, const brz_reduce *problem,
                             const brz_partials *partials);
