// The contraction family: chain(sum over k of a b).
#pragma once

#include "plan/dispatch.h"

// An operand stands for scale (stored - zero point). Both views are over the operand's axes, and
// may be grouped or on the host. One that is zeroed is absent.
typedef struct brz_factors {
    brz_view scales, zero_points;
} brz_factors;

// The chain's axes are batch..., m, n. The operands' views have those too, and BRZ_AXIS_K: `a` has
// stride 0 along n, and `b` along m. They have the types that are stored, 4-bit ones included.
// Only an implicit product may have an s32 operand.
typedef struct brz_contraction {
    int64_t k; // may be 0 only before brz_plan_contraction
    brz_view a, b;
    brz_factors a_factors, b_factors;
    brz_math math;
    bool allows_short_sums; // 128 products of fp8 at a time may be summed in 14 bits
    // If `ends` is present there is one batch axis, and its entry g takes only the indices of m, or
    // of k, from the end before it up to s32 number g. An end counts as at least the one before it,
    // and at most the size.
    brz_view ends;
    bool ends_cut_k;
    // If `twin` is present, the chain's BRZ_TWIN_VIEW has no place: it is the product of a and this
    // second b, rounded to the view's type. Neither b has batch axes.
    brz_view twin;
    brz_factors twin_factors;
    brz_chain chain;
} brz_contraction;

enum { BRZ_TWIN_VIEW = 1 };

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

static inline bool brz_dtype_is_integer(brz_dtype dtype) {
    return dtype >= BRZ_S32 && dtype <= BRZ_U4;
}
static inline bool brz_is_wide_float(brz_dtype dtype) {
    return dtype == BRZ_F32 || dtype == BRZ_F16 || dtype == BRZ_BF16;
}
static inline bool brz_is_present(const brz_view *view) { return view->dtype != 0; }
static inline bool brz_has_factors(const brz_factors *factors) {
    return brz_is_present(&factors->scales) || brz_is_present(&factors->zero_points);
}
static inline bool brz_cuts_m(const brz_contraction *p) {
    return brz_is_present(&p->ends) && !p->ends_cut_k;
}

// The rows that one entry of the batch has, on average.
static inline int64_t brz_typical_m(const brz_contraction *p) {
    return brz_cuts_m(p) ? brz_ceil_div(brz_size_m(p), brz_size_batch(p)) : brz_size_m(p);
}
// The most blocks of `height` rows that the whole batch can need.
static inline int64_t brz_row_blocks(const brz_contraction *p, int height) {
    const int64_t m = brz_size_m(p), batch = brz_size_batch(p);
    return brz_cuts_m(p) ? brz_lesser(m, (m + batch * (height - 1)) / height)
                         : batch * brz_ceil_div(m, height);
}

// Copies all but the chain.
void brz_contraction_copy_operands(brz_contraction *to, const brz_contraction *from);

// Ends the label of a configuration that makes use of allows_short_sums.
#define BRZ_SHORT_SUMS_LABEL ", fp8"

// Sets allows_short_sums for a caller's dst of this type.
static inline void brz_allow_short_sums(brz_contraction *p, brz_dtype dst) {
    p->allows_short_sums = brz_dtype_bits(dst) <= 16 || p->math != BRZ_MATH_STRICT;
}

// Whether the sums are exact, in s32 that wraps: operands and zero points are integers, and no
// scales are left. They enter the chain as f32, but reach an s32 dst whole if it has no steps.
bool brz_sums_integers(const brz_contraction *problem);
static inline bool brz_stores_integers(const brz_contraction *p) {
    return brz_sums_integers(p) && !p->chain.step_count && p->chain.views[0].dtype == BRZ_S32;
}

// How many neighbours along k share a scale or zero point; 0 if they all do.
int64_t brz_group_along_k(const brz_view *factor);

// The largest power of two, up to `limit`, within whose runs along k no factor changes.
int brz_factors_depth(const brz_contraction *problem, int limit);

// For what has no summed axis: k takes the place of the axis that the view's operand lacks.
brz_view brz_with_k_as(brz_view view, int axis);

// Turns the scales that do not vary along k into the chain's first steps.
void brz_contraction_hoist_scales(brz_contraction *problem);

// Simplifies the problem in place and dispatches it. Implementations see scales hoisted, batch axes
// of size 1 dropped and the rest merged, into m where b allows it. Off the CPU engine, a
// column-major destination is made row-major by exchanging the operands. A problem with ends keeps
// its axes. One with a twin and no factors is a gated product, which has implementations of its
// own.
brz_status brz_plan_contraction(brz_plan *plan, brz_contraction *problem);

// Plans the twin's product, and then the other. The implementation does only that.
brz_status brz_plan_twins_apart(brz_plan *plan, const brz_contraction *problem);
extern const brz_impl brz_twins_apart;

// Exchanges the operands, since (a b)^T = b^T a^T.
void brz_contraction_transpose(brz_contraction *problem);

// Copies operand `a` (outer_axis = m) or `b` (n) to scratch as `dtype`, with `inner_axis`
// contiguous (BRZ_AXIS_K or outer_axis), rows aligned to 16 bytes and batch axes dense. Axes that
// the operand broadcasts along stay so. Its factors are left to the caller.
brz_status brz_contraction_repack(brz_plan *plan, const brz_contraction *problem, int outer_axis,
                                  int inner_axis, brz_dtype dtype, brz_view *packed);

// Resolves BRZ_ANY for weights [batch..., K, N], whatever M and src's batch are.
void brz_contraction_weights_layout(const brz_hw *hw, brz_tensor *weights);
