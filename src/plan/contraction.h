// The contraction family: chain(sum over k of a b).
#pragma once

#include "plan/dispatch.h"

// The chain's axes are batch..., m, n. The operands' views have those too, and BRZ_AXIS_K: `a` has
// stride 0 along n, and `b` along m.
typedef struct brz_contraction {
    int64_t k; // may be 0 only before brz_plan_contraction
    brz_view a, b;
    brz_math math;
    brz_chain chain;
} brz_contraction;

static inline int brz_axis_m(const brz_contraction *p) { return p->chain.space.rank - 2; }
static inline int brz_axis_n(const brz_contraction *p) { return p->chain.space.rank - 1; }
static inline int64_t brz_size_m(const brz_contraction *p) {
    return p->chain.space.dims[brz_axis_m(p)];
}
static inline int64_t brz_size_n(const brz_contraction *p) {
    return p->chain.space.dims[brz_axis_n(p)];
}
static inline int64_t brz_size_batch(const brz_contraction *p) {
    return brz_space_count(&p->chain.space) / brz_size_m(p) / brz_size_n(p);
}

// Simplifies the problem in place and dispatches it. Implementations see batch axes of size 1
// dropped and the rest merged, into m where b allows it. Off the CPU engine, a column-major
// destination is made row-major by exchanging the operands.
brz_status brz_plan_contraction(brz_plan *plan, brz_contraction *problem);

// Copies operand `a` (outer_axis = m) or `b` (n) to scratch as `dtype`, with `inner_axis`
// contiguous (BRZ_AXIS_K or outer_axis), rows aligned to 16 bytes and batch axes dense. Axes that
// the operand broadcasts along stay so.
brz_status brz_contraction_repack(brz_plan *plan, const brz_contraction *problem, int outer_axis,
                                  int inner_axis, brz_dtype dtype, brz_view *packed);

// Resolves BRZ_ANY for weights [batch..., K, N], whatever M and src's batch are.
void brz_contraction_weights_layout(const brz_hw *hw, brz_tensor *weights);
