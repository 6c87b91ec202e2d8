// Primitive attributes and post-ops, kept as the caller gave them.
#pragma once

#include "desc.h"

typedef struct post_op {
    dnnl_primitive_kind_t kind; // dnnl_convolution is the depthwise one
    dnnl_alg_kind_t algorithm;
    float alpha, beta; // a sum's scale is alpha
    int32_t zero_point;
    int mask;
    dnnl_data_type_t types[3]; // a sum's; or of the depthwise weights, bias and dst
    dnnl_dim_t kernel, stride, padding;
    memory_desc operand, condition;
} post_op;

struct dnnl_post_ops {
    int count;
    post_op *at;
};

// Scales, zero points or precomputed reductions.
typedef struct quantisation {
    int id; // the argument that brings them, such as DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC
    int mask, group_count;
    dnnl_dims_t groups; // along the last dims
    dnnl_data_type_t type;
    bool is_on_host;
    dnnl_quantization_mode_t computed; // how dst's scales are, if they are an output
} quantisation;

typedef struct rnn_scales {
    dnnl_dim_t count; // 0 until they are set
    int mask;
    float *values;
} rnn_scales;

enum { ROUNDS_DST = 1, ROUNDS_DIFF_SRC = 2, ROUNDS_DIFF_WEIGHTS = 4 };

typedef struct dnnl_primitive_attr {
    struct dnnl_post_ops post_ops;
    quantisation *quantisations;
    int quantisation_count;
    dnnl_scratchpad_mode_t scratchpad;
    dnnl_fpmath_mode_t fpmath;
    dnnl_accumulation_mode_t accumulation;
    int fpmath_on_integers, is_deterministic;
    unsigned stochastic; // ROUNDS_ bits
    struct {
        dnnl_data_type_t seed_type; // dnnl_data_type_undef: there is no dropout
        int has_offset, is_on_host;
        memory_desc mask;
    } dropout;
    float rnn_data_scale, rnn_data_shift;
    rnn_scales rnn_weights, rnn_projection;
} attributes;

// Fills `to` with a deep copy, or with the defaults if `from` is NULL. Release it even on failure.
dnnl_status_t attr_copy(attributes *to, const attributes *from);
void attr_release(attributes *attr);
brz_math attr_math(const attributes *attr);

// Each gives 0 for an algorithm of another kind.
brz_algorithm eltwise_to_brazen(dnnl_alg_kind_t algorithm);
brz_algorithm binary_to_brazen(dnnl_alg_kind_t algorithm);
static inline bool eltwise_reads_dst(dnnl_alg_kind_t algorithm) {
    return algorithm >= dnnl_eltwise_relu_use_dst_for_bwd;
}
dnnl_status_t eltwise_check(dnnl_alg_kind_t algorithm, float alpha, float beta);
