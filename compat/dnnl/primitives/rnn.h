// Recurrent networks: what the twelve entry points gather.
#pragma once

#include "pd.h"

// In the order of the log.
enum {
    SRC_LAYER,
    SRC_ITER,
    SRC_ITER_C,
    ATTENTION,
    WEIGHTS_LAYER,
    WEIGHTS_ITER,
    PEEPHOLE,
    PROJECTION,
    BIAS,
    DST_LAYER,
    DST_ITER,
    DST_ITER_C,
    RNN_MEMBERS
};

typedef struct network {
    dnnl_alg_kind_t cell;
    dnnl_prop_kind_t pass;
    dnnl_rnn_direction_t direction;
    unsigned flags;
    const attributes *attr;
    const memory_desc *values[RNN_MEMBERS], *diffs[RNN_MEMBERS];
    bool is_backward;
    const primitive_desc *hint;
    dnnl_alg_kind_t activation; // these two are the vanilla cell's
    float alpha;
} network;

dnnl_status_t rnn_create(primitive_desc **result, dnnl_engine_t engine, const network *n);

// The scales of `weights`, or their reciprocals, as a constant.
const brz_tensor *rnn_add_scales(primitive_desc *pd, brz_slot slot, const rnn_scales *scales,
                                 const memory_desc *weights, bool inverts);
