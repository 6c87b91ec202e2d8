// Pooling, resampling and the normalisations.
#include "problem.h"

static desc image(shape s, type t) { return chance(70) ? plain_layout(s, t) : some_layout(s, t); }

void try_pooling(void) {
    shape from = some_shape(3, 5), to = from;
    dnnl_dims_t kernel, strides, dilations, before, after;
    for (int i = 0; i < from.ndims - 2; i++) {
        kernel[i] = between(1, 3);
        strides[i] = between(1, 2);
        dilations[i] = chance(15);
        before[i] = between(0, (int)kernel[i] / 2);
        after[i] = between(0, (int)(kernel[i] - 1) / 2);
        to.dims[2 + i] = between(1 + (int)dilations[i], 3);
        from.dims[2 + i] = (to.dims[2 + i] - 1) * strides[i] +
                           (kernel[i] - 1) * (dilations[i] + 1) + 1 - before[i] - after[i];
    }
    if (errs("a negative padding")) before[0] = -1;
    const int kind =
        PICK(dnnl_pooling_max, dnnl_pooling_avg_include_padding, dnnl_pooling_avg_exclude_padding);
    const dnnl_prop_kind_t pass = some_forward();
    const bool trains = pass == dnnl_forward_training;
    const type t = trains ? some_float() : some_type();
    desc src = image(from, t);
    p.is_exact = kind == dnnl_pooling_max;
    p.is_unchecked = true;
    if (!trains) add_post_ops(to, ELTWISE | BINARY);
    if (!run(dnnl_pooling_forward_primitive_desc_create(
            &p.pd, target.engine, pass, algorithm(kind), src, flawed(same_layout(src, to, t)),
            strides, kernel, dilations, before, after, p.attr)) ||
        !trains)
        return;
    run(dnnl_pooling_backward_primitive_desc_create(
        &p.pd, target.engine, kind, flawed(same_layout(src, from, t)), same_layout(src, to, t),
        strides, kernel, dilations, before, after, p.forward, p.attr));
}

void try_resampling(void) {
    shape from = some_shape(3, 5);
    for (int d = 0; d < from.ndims; d++)
        from.dims[d] += from.dims[d] == 1; // oneDNN 3.13 mistakes the layouts that these blur
    shape to = from;
    float factors[3];
    const bool by_factors = chance(30);
    for (int d = 2; d < from.ndims; d++) {
        factors[d - 2] = 0.5f * between(2, 4);
        to.dims[d] = by_factors ? (dnnl_dim_t)(from.dims[d] * factors[d - 2]) : between(2, 5);
    }
    const int kind = PICK(dnnl_resampling_nearest, dnnl_resampling_linear);
    const dnnl_prop_kind_t pass = some_forward();
    const bool trains = pass == dnnl_forward_training;
    const type t = trains ? some_float() : some_type();
    desc src = image(from, t);
    if (!trains) add_post_ops(to, ELTWISE | BINARY | SUM);
    if (!run(dnnl_resampling_forward_primitive_desc_create(
            &p.pd, target.engine, pass, algorithm(kind), by_factors ? factors : NULL, src,
            by_factors ? NULL : flawed(same_layout(src, to, t)), p.attr)) ||
        !trains)
        return;
    run(dnnl_resampling_backward_primitive_desc_create(&p.pd, target.engine, kind, NULL,
                                                       flawed(same_layout(src, from, t)),
                                                       queried(DNNL_ARG_DST), p.forward, p.attr));
}

void try_lrn(void) {
    const shape s = some_shape(2, 5);
    const int kind = PICK(dnnl_lrn_across_channels, dnnl_lrn_within_channel),
              size = PICK(1, 3, 4, 5);
    const float alpha = 0.125f * between(1, 4), beta = 0.25f * between(2, 4), k = between(1, 2);
    const dnnl_prop_kind_t pass = some_forward();
    const type t = some_float();
    desc src = image(s, t);
    if (!run(dnnl_lrn_forward_primitive_desc_create(&p.pd, target.engine, pass, algorithm(kind),
                                                    src, flawed(same_layout(src, s, t)), size,
                                                    alpha, beta, k, p.attr)) ||
        pass != dnnl_forward_training)
        return;
    run(dnnl_lrn_backward_primitive_desc_create(
        &p.pd, target.engine, kind, flawed(same_layout(src, s, t)), same_layout(src, s, t), src,
        size, alpha, beta, k, p.forward, p.attr));
}

typedef struct norm {
    shape s;
    type t, dst_type;
    dnnl_prop_kind_t pass;
    unsigned flags;
    float epsilon;
    desc src, dst;
} norm;

static norm some_norm(shape s, unsigned own_flag, bool is_quantised) {
    norm n = {s, .t = some_float(), .pass = some_forward(), .epsilon = 0.03f};
    n.flags = between(0, 7) | (chance(35) ? own_flag : 0) | (errs("an unknown flag") ? 0x100 : 0);
    is_quantised &= n.pass == dnnl_forward_inference;
    n.dst_type = is_quantised ? some_type() : n.t;
    if (n.dst_type == dnnl_s8 || n.dst_type == dnnl_u8) {
        add_scale(DNNL_ARG_SRC);
        add_scale(DNNL_ARG_DST);
    }
    if (is_quantised) add_post_ops(s, ELTWISE | BINARY);
    n.src = image(s, n.t);
    n.dst = flawed(same_layout(n.src, s, n.dst_type));
    p.error = 1e-4;
    return n;
}

static dnnl_prop_kind_t some_backward(void) {
    return errs("a forward kind") ? dnnl_forward : PICK(dnnl_backward, dnnl_backward_data);
}

#define FORWARD(name, ...)                                                                         \
    (run(dnnl_##name##_forward_primitive_desc_create(&p.pd, target.engine, n.pass, n.src, n.dst,   \
                                                     __VA_ARGS__, n.flags, p.attr)) &&             \
     n.pass == dnnl_forward_training)
#define BACKWARD(name, ...)                                                                        \
    run(dnnl_##name##_backward_primitive_desc_create(                                              \
        &p.pd, target.engine, some_backward(), flawed(same_layout(n.src, n.s, n.t)), n.src, n.src, \
        __VA_ARGS__, n.flags, p.forward, p.attr))

void try_batch_norm(void) {
    norm n = some_norm(some_shape(2, 5), dnnl_fuse_norm_relu, false);
    // Rounding decides the relu's mask where src is its mean, unless the mean is given.
    const bool is_stable = !(n.flags & dnnl_fuse_norm_relu) || n.flags & dnnl_use_global_stats;
    if (FORWARD(batch_normalization, n.epsilon) && is_stable)
        BACKWARD(batch_normalization, n.epsilon);
}

void try_group_norm(void) {
    shape s = some_shape(3, 5); // with 2 dims, oneDNN 3.13 counts each element twice
    int groups = between(1, 3);
    s.dims[1] = groups * PICK(1, 3, 8);
    if (errs("the groups")) groups = 7;
    norm n = some_norm(s, 0, true);
    if (FORWARD(group_normalization, groups, n.epsilon))
        BACKWARD(group_normalization, groups, n.epsilon);
}

void try_layer_norm(void) {
    norm n = some_norm(some_shape(2, 5), dnnl_rms_norm, true);
    shape rows = n.s;
    rows.ndims--;
    desc statistics = chance(50) ? dense(rows, dnnl_f32) : NULL;
    p.layouts_differ = !statistics;
    if (!FORWARD(layer_normalization, statistics, n.epsilon)) return;
    p.ignores_values |= n.flags & dnnl_rms_norm && !(n.flags & dnnl_use_global_stats);
    BACKWARD(layer_normalization, statistics, n.epsilon);
}
