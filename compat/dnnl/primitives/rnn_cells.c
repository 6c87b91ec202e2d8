// The entry points of each cell. They differ only in the tensors that they list.
#include "primitives/rnn.h"

// Each list applies X to a member and its parameter, in the order of the parameters.
// clang-format off
#define PLAIN(X)                                                                                   \
    X(SRC_LAYER, src_layer), X(SRC_ITER, src_iter), X(WEIGHTS_LAYER, weights_layer),               \
    X(WEIGHTS_ITER, weights_iter), X(BIAS, bias), X(DST_LAYER, dst_layer), X(DST_ITER, dst_iter)
#define WITH_ATTENTION(X)                                                                          \
    X(SRC_LAYER, src_layer), X(SRC_ITER, src_iter), X(ATTENTION, attention),                       \
    X(WEIGHTS_LAYER, weights_layer), X(WEIGHTS_ITER, weights_iter), X(BIAS, bias),                 \
    X(DST_LAYER, dst_layer), X(DST_ITER, dst_iter)
#define WITH_CELL(X)                                                                               \
    X(SRC_LAYER, src_layer), X(SRC_ITER, src_iter), X(SRC_ITER_C, src_iter_c),                     \
    X(WEIGHTS_LAYER, weights_layer), X(WEIGHTS_ITER, weights_iter), X(PEEPHOLE, peephole),         \
    X(PROJECTION, projection), X(BIAS, bias), X(DST_LAYER, dst_layer), X(DST_ITER, dst_iter),      \
    X(DST_ITER_C, dst_iter_c)
// clang-format on

#define PARAMETER(member, name) const memory_desc *name
#define DIFF_PARAMETER(member, name) const memory_desc *diff_##name
#define VALUE(member, name) [member] = name
#define DIFF(member, name) [member] = diff_##name

#define BOTH_PASSES(name, cell, TENSORS)                                                           \
    dnnl_status_t dnnl_##name##_forward_primitive_desc_create(                                     \
        primitive_desc **result, dnnl_engine_t engine, dnnl_prop_kind_t pass,                      \
        dnnl_rnn_direction_t direction, TENSORS(PARAMETER), unsigned flags,                        \
        const attributes *attr) {                                                                  \
        const network n = {cell, pass, direction, flags, attr, .values = {TENSORS(VALUE)}};        \
        return rnn_create(result, engine, &n);                                                     \
    }                                                                                              \
    dnnl_status_t dnnl_##name##_backward_primitive_desc_create(                                    \
        primitive_desc **result, dnnl_engine_t engine, dnnl_prop_kind_t pass,                      \
        dnnl_rnn_direction_t direction, TENSORS(PARAMETER), TENSORS(DIFF_PARAMETER),               \
        unsigned flags, const primitive_desc *hint, const attributes *attr) {                      \
        const network n = {cell,                                                                   \
                           pass,                                                                   \
                           direction,                                                              \
                           flags,                                                                  \
                           attr,                                                                   \
                           {TENSORS(VALUE)},                                                       \
                           {TENSORS(DIFF)},                                                        \
                           .is_backward = true,                                                    \
                           .hint = hint};                                                          \
        return rnn_create(result, engine, &n);                                                     \
    }
BOTH_PASSES(lstm, dnnl_vanilla_lstm, WITH_CELL)
BOTH_PASSES(gru, dnnl_vanilla_gru, PLAIN)
BOTH_PASSES(lbr_gru, dnnl_lbr_gru, PLAIN)
BOTH_PASSES(augru, dnnl_vanilla_augru, WITH_ATTENTION)
BOTH_PASSES(lbr_augru, dnnl_lbr_augru, WITH_ATTENTION)

dnnl_status_t dnnl_vanilla_rnn_forward_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, dnnl_prop_kind_t pass,
    dnnl_alg_kind_t activation, dnnl_rnn_direction_t direction, PLAIN(PARAMETER), unsigned flags,
    float alpha, float beta, const attributes *attr) {
    (void)beta; // none of the activations has one
    return rnn_create(result, engine,
                      &(network){dnnl_vanilla_rnn,
                                 pass,
                                 direction,
                                 flags,
                                 attr,
                                 {PLAIN(VALUE)},
                                 .activation = activation,
                                 .alpha = alpha});
}

dnnl_status_t dnnl_vanilla_rnn_backward_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, dnnl_prop_kind_t pass,
    dnnl_alg_kind_t activation, dnnl_rnn_direction_t direction, PLAIN(PARAMETER),
    PLAIN(DIFF_PARAMETER), unsigned flags, float alpha, float beta, const primitive_desc *hint,
    const attributes *attr) {
    (void)beta; // none of the activations has one
    return rnn_create(result, engine,
                      &(network){dnnl_vanilla_rnn,
                                 pass,
                                 direction,
                                 flags,
                                 attr,
                                 {PLAIN(VALUE)},
                                 {PLAIN(DIFF)},
                                 true,
                                 hint,
                                 activation,
                                 alpha});
}
