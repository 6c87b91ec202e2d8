// Convolution, deconvolution and inner product, each in its three passes.
#include "primitives/window.h"

// Each tensor stands for its gradient, where the pass has that instead.
typedef struct layer {
    dnnl_primitive_kind_t kind;
    dnnl_prop_kind_t pass;
    const memory_desc *src, *weights, *bias, *dst;
    const primitive_desc *hint;
    const attributes *attr;
} layer;

static dnnl_status_t check_layer(const layer *l) {
    NEED(l->src && l->weights && l->dst);
    REQUIRE(!desc_is_given(l->bias) || l->bias->ndims == 1, "the bias has %d dims, not 1",
            l->bias->ndims);
    return check_hint(l->hint, l->kind);
}

// An inner product's descriptor is a convolution's without the window.
static dnnl_status_t finish(primitive_desc *pd, const layer *l, brz_convolution_desc *desc,
                            primitive_desc **result) {
    const bool forward = is_forward(l->pass), for_src = l->pass == dnnl_backward_data;
    if (for_src)
        desc->diff_src = pd_output(pd, DNNL_ARG_DIFF_SRC, l->src);
    else
        desc->src = pd_input(pd, DNNL_ARG_SRC, l->src);
    if (forward || for_src) {
        desc->weights = pd_input(pd, DNNL_ARG_WEIGHTS, l->weights);
        desc->bias = pd_input(pd, DNNL_ARG_BIAS, l->bias);
    } else {
        desc->diff_weights = pd_output(pd, DNNL_ARG_DIFF_WEIGHTS, l->weights);
        desc->diff_bias = pd_output(pd, DNNL_ARG_DIFF_BIAS, l->bias);
    }
    if (forward)
        desc->dst = pd_output(pd, DNNL_ARG_DST, l->dst);
    else
        desc->diff_dst = pd_input(pd, DNNL_ARG_DIFF_DST, l->dst);
    desc->math = attr_math(&pd->attr);

    const unsigned takes = forward ? TAKES_POST_OPS | TAKES_QUANTISATION : 0;
    if (l->kind != dnnl_inner_product) return pd_finish(pd, desc, &desc->post_ops, takes, result);
    brz_inner_product_desc *product =
        BRZ_INNER_PRODUCT(.src = desc->src, .weights = desc->weights, .bias = desc->bias,
                          .dst = desc->dst, .diff_src = desc->diff_src,
                          .diff_weights = desc->diff_weights, .diff_bias = desc->diff_bias,
                          .diff_dst = desc->diff_dst, .math = desc->math);
    return pd_finish(pd, product, &product->post_ops, takes & ~TAKES_ZERO_POINTS, result);
}

static dnnl_status_t convolve(primitive_desc **result, dnnl_engine_t engine, const layer *l,
                              dnnl_alg_kind_t algorithm, window w) {
    TRY(check_layer(l));
    const bool is_transposed = l->kind == dnnl_deconvolution;
    if (algorithm == dnnl_convolution_auto) algorithm = dnnl_convolution_direct;
    REQUIRE(is_transposed
                ? algorithm == dnnl_deconvolution_direct || algorithm == dnnl_deconvolution_winograd
                : algorithm == dnnl_convolution_direct || algorithm == dnnl_convolution_winograd,
            "%s is not a %s", dnnl_alg_kind2str(algorithm), dnnl_prim_kind2str(l->kind));
    const int has_groups = l->weights->ndims == l->src->ndims + 1;
    REQUIRE(has_groups || l->weights->ndims == l->src->ndims, "weights have %d dims, and src %d",
            l->weights->ndims, l->src->ndims);
    w.kernel = l->weights->dims + 2 + has_groups;
    brz_convolution_desc *desc =
        is_transposed ? BRZ_DECONVOLUTION(.groups = 0) : BRZ_CONVOLUTION(.groups = 0);
    TRY(window_convert(w, is_transposed ? l->dst : l->src, is_transposed ? l->src : l->dst,
                       &desc->window));
    primitive_desc *pd;
    TRY(pd_begin(&pd, engine, l->kind, l->pass, l->attr));
    PD_PARAMETER(pd, dnnl_query_alg_kind, algorithm);
    window_add_parameters(pd, w, l->src->ndims - 2);
    // With groups, a mask for the first dim alone has always meant each output channel.
    for (int i = 0; i < pd->attr.quantisation_count && has_groups; i++) {
        quantisation *q = &pd->attr.quantisations[i];
        if (q->id == (DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS) && q->mask == 1) q->mask = 3;
    }
    return finish(pd, l, desc, result);
}

#define WINDOW_PARAMETERS                                                                          \
    const dnnl_dims_t strides, const dnnl_dims_t dilations, const dnnl_dims_t before,              \
        const dnnl_dims_t after
#define WINDOW ((window){NULL, strides, dilations, before, after})

#define THREE_PASSES(name)                                                                         \
    dnnl_status_t dnnl_##name##_forward_primitive_desc_create(                                     \
        primitive_desc **result, dnnl_engine_t engine, dnnl_prop_kind_t pass,                      \
        dnnl_alg_kind_t algorithm, const memory_desc *src, const memory_desc *weights,             \
        const memory_desc *bias, const memory_desc *dst, WINDOW_PARAMETERS,                        \
        const attributes *attr) {                                                                  \
        TRY(check_forward(pass));                                                                  \
        const layer l = {dnnl_##name, pass, src, weights, bias, dst, NULL, attr};                  \
        return convolve(result, engine, &l, algorithm, WINDOW);                                    \
    }                                                                                              \
    dnnl_status_t dnnl_##name##_backward_data_primitive_desc_create(                               \
        primitive_desc **result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,                  \
        const memory_desc *src, const memory_desc *weights, const memory_desc *dst,                \
        WINDOW_PARAMETERS, const primitive_desc *hint, const attributes *attr) {                   \
        const layer l = {dnnl_##name, dnnl_backward_data, src, weights, NULL, dst, hint, attr};    \
        return convolve(result, engine, &l, algorithm, WINDOW);                                    \
    }                                                                                              \
    dnnl_status_t dnnl_##name##_backward_weights_primitive_desc_create(                            \
        primitive_desc **result, dnnl_engine_t engine, dnnl_alg_kind_t algorithm,                  \
        const memory_desc *src, const memory_desc *weights, const memory_desc *bias,               \
        const memory_desc *dst, WINDOW_PARAMETERS, const primitive_desc *hint,                     \
        const attributes *attr) {                                                                  \
        const layer l = {dnnl_##name, dnnl_backward_weights, src, weights, bias, dst, hint, attr}; \
        return convolve(result, engine, &l, algorithm, WINDOW);                                    \
    }
THREE_PASSES(convolution)
THREE_PASSES(deconvolution)

static dnnl_status_t connect_fully(primitive_desc **result, dnnl_engine_t engine, const layer *l) {
    TRY(check_layer(l));
    primitive_desc *pd;
    TRY(pd_begin(&pd, engine, l->kind, l->pass, l->attr));
    return finish(pd, l, BRZ_CONVOLUTION(.groups = 0), result);
}

dnnl_status_t dnnl_inner_product_forward_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, dnnl_prop_kind_t pass, const memory_desc *src,
    const memory_desc *weights, const memory_desc *bias, const memory_desc *dst,
    const attributes *attr) {
    TRY(check_forward(pass));
    return connect_fully(result, engine,
                         &(layer){dnnl_inner_product, pass, src, weights, bias, dst, NULL, attr});
}

dnnl_status_t dnnl_inner_product_backward_data_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, const memory_desc *src,
    const memory_desc *weights, const memory_desc *dst, const primitive_desc *hint,
    const attributes *attr) {
    return connect_fully(
        result, engine,
        &(layer){dnnl_inner_product, dnnl_backward_data, src, weights, NULL, dst, hint, attr});
}

dnnl_status_t dnnl_inner_product_backward_weights_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, const memory_desc *src,
    const memory_desc *weights, const memory_desc *bias, const memory_desc *dst,
    const primitive_desc *hint, const attributes *attr) {
    return connect_fully(
        result, engine,
        &(layer){dnnl_inner_product, dnnl_backward_weights, src, weights, bias, dst, hint, attr});
}
