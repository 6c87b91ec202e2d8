// The parts of the generic attention that a tuned kernel can use too.
#pragma once

#include "jit/recipe.h"
#include "plan/attention.h"

// Passes the problem's sizes and scalars, defines its HAS_ constants, and emits the functions that
// attention_tokens.cl reads its tensors with. The kernel's space has four axes.
void brz_attention_emit_inputs(brz_recipe *recipe, const brz_attention *problem);
// Emits write_log_sum_exp(args, at, x), which does nothing if the problem has none.
void brz_attention_emit_log_sum_exp(brz_recipe *recipe, const brz_attention *problem);
// Emits brz_epilogue for one run of four columns.
void brz_attention_inject(brz_plan *plan, brz_recipe *recipe, const brz_chain *chain);

// Shares of the keys, as f32 [batch, heads, queries, splits, pitch]. A share is the largest score
// (not in base 2), the total of e^(score - that), two unused floats, and the weighted sums, not yet
// divided. One without keys is -infinity and zeros.
typedef struct brz_attention_partials {
    brz_view view;
    int splits, pitch;
} brz_attention_partials;

// With one split there is no scratch, so that a kernel can serve both ways.
brz_attention_partials brz_attention_reserve(brz_plan *plan, const brz_attention *problem,
                                             int splits);
// Passes what partial_at, in attention_softmax.cl, needs.
void brz_attention_pass_partials(brz_recipe *recipe, const brz_attention *problem,
                                 const brz_attention_partials *partials);
// Adds the shares in order, and writes dst through the chain, and the log-sum-exp.
brz_status brz_attention_merge(brz_plan *plan, const brz_attention *problem,
                               const brz_attention_partials *partials);

// Finds diff_dst . dst, as f32 [batch, heads, queries] in scratch.
brz_status brz_attention_find_means(brz_plan *plan, const brz_attention *problem, brz_view *means);
