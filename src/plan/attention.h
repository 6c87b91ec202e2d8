// The attention family: chain(softmax(scores) value), and its gradients.
//
// Heads that share a key head are computed together: a sequence has a *row* for each query of each
// of them, row r being query r / group of the group's head r % group. So a tile of rows reads each
// key once, and sees a narrow band of keys.
//
// Query q of a sequence with Lq queries and Lk keys has the key `own`: q, or q + Lk - Lq if
// `from_end`. It sees key k if q < Lq, k < Lk, own - before <= k <= own + after, k's page exists
// and the mask allows it. A key that no query sees may hold NaN. So may what belongs to q >= Lq.
#pragma once

#include "plan/dispatch.h"

enum { BRZ_ATTENTION_MAX_DIM = 1 << 28 }; // so that sums of a few positions fit in an int

// The axes of the views. The mask's and the log-sum-exp's tokens are queries, and the mask's
// columns keys. With pages, key and value have a page for a sequence and a slot in it for a token.
enum { BRZ_AT_SEQUENCE, BRZ_AT_HEAD, BRZ_AT_TOKEN, BRZ_AT_COLUMN };

typedef enum brz_attention_tensor {
    BRZ_ATT_QUERY, // these three may be quantised
    BRZ_ATT_KEY,
    BRZ_ATT_VALUE,
    BRZ_ATT_DST, // as the backward pass reads it
    BRZ_ATT_DIFF_DST,
    BRZ_ATT_DIFF_KEY,
    BRZ_ATT_DIFF_VALUE,
    BRZ_ATT_MASK,
    BRZ_ATT_LOG_SUM_EXP,
    BRZ_ATT_QUERY_LENGTHS, // these three have no blocks
    BRZ_ATT_KEY_LENGTHS,
    BRZ_ATT_PAGE_TABLE, // its axis 1 counts a sequence's pages
    BRZ_ATT_DROPOUT,    // the probability
    BRZ_ATT_SEED,       // four words, as in brz_dropout_views
    BRZ_ATT_TENSORS = BRZ_ATT_SEED + 4,
} brz_attention_tensor;

typedef struct brz_attention {
    int batch, key_heads, group, queries, keys; // none is 0 once it reaches an implementation
    int size, value_size;
    int pages, page_size; // without a table: batch and keys
    int before, after;    // at most queries + keys, which is no limit
    bool from_end;
    float scale, soft_cap;           // a cap of 0: none
    brz_view views[BRZ_ATT_TENSORS]; // an absent one is all zeros
    brz_view scales[BRZ_ATT_VALUE + 1], zero_points[BRZ_ATT_VALUE + 1];
    brz_chain chain; // over all four axes. It ends in dst, or with no steps in diff_query
} brz_attention;

static inline bool brz_attention_has(const brz_attention *problem, brz_attention_tensor tensor) {
    return problem->views[tensor].dtype != 0;
}
static inline bool brz_attention_is_backward(const brz_attention *problem) {
    return brz_attention_has(problem, BRZ_ATT_DIFF_DST);
}
static inline bool brz_attention_mask_is_boolean(const brz_attention *problem) {
    const brz_dtype dtype = problem->views[BRZ_ATT_MASK].dtype;
    return dtype == BRZ_U8 || dtype == BRZ_S8;
}
static inline int brz_attention_rows(const brz_attention *problem) {
    return problem->queries * problem->group;
}
// Dropout numbers the weights row-major over [batch, heads, queries, this many], so that each four
// keys share a draw of the generator.
static inline int brz_attention_dropout_pitch(const brz_attention *problem) {
    return (int)brz_round_up(problem->keys, 4);
}
// The most keys that `rows` consecutive rows can see.
int brz_attention_band(const brz_attention *problem, int rows);

// The dims of a tensor up to BRZ_ATT_LOG_SUM_EXP.
brz_space brz_attention_space(const brz_attention *problem, brz_attention_tensor tensor);
void brz_attention_copy(brz_attention *to, const brz_attention *from);

brz_status brz_attention_fill(brz_plan *plan, const brz_space *space, const brz_view *view,
                              float value);
brz_status brz_plan_attention(brz_plan *plan, brz_attention *problem);

extern const brz_impl brz_cpu_attention;
