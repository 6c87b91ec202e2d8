// Batch, group and layer normalisation.
#include "pd.h"

enum {
    COMMON_FLAGS = dnnl_use_global_stats | dnnl_use_scale | dnnl_use_shift,
    RELU_FLAGS = dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu,
};

typedef struct norm {
    dnnl_primitive_kind_t kind;
    dnnl_prop_kind_t pass;
    const memory_desc *src;
    float epsilon;
    unsigned flags;
    const attributes *attr;
    const memory_desc *dst, *diff_src, *diff_dst;
    const primitive_desc *hint;
    dnnl_dim_t groups;
    const memory_desc *statistics;                  // a layer norm's, and optional
    dnnl_data_type_t vector_type, diff_vector_type; // of scale and shift; 0: f32
} norm;

static dnnl_status_t check(const norm *n, bool forward) {
    if (forward) {
        TRY(check_forward(n->pass));
        TRY(check_laid_out(n->src, "src"));
        TRY(check_same_dims(n->src, n->dst));
    } else {
        REQUIRE(n->pass == dnnl_backward || n->pass == dnnl_backward_data, "%s is not backward",
                dnnl_prop_kind2str(n->pass));
        TRY(check_same_dims(n->src, n->diff_src));
        TRY(check_same_dims(n->src, n->diff_dst));
        TRY(check_hint(n->hint, n->kind));
    }
    const unsigned known = COMMON_FLAGS | (n->kind == dnnl_batch_normalization   ? RELU_FLAGS
                                           : n->kind == dnnl_layer_normalization ? dnnl_rms_norm
                                                                                 : 0);
    REQUIRE(!(n->flags & ~known), "a %s has no flags %#x", dnnl_prim_kind2str(n->kind),
            n->flags & ~known);
    REQUIRE(n->src->ndims >= 2 && n->src->ndims <= 5, "src has %d dims, not 2 to 5", n->src->ndims);
    REQUIRE(n->kind != dnnl_group_normalization || (n->groups > 0 && n->groups <= UINT32_MAX),
            "there are %" PRId64 " groups", n->groups);
    return dnnl_success;
}

// Queries list them among the sources when they are read, and among the destinations when written.
static void add_statistics(primitive_desc *pd, const norm *n, brz_channel_norm_desc *desc) {
    const dnnl_dim_t *dims = n->src->dims;
    const memory_desc statistics =
        desc_is_given(n->statistics)          ? *n->statistics
        : n->kind == dnnl_layer_normalization ? desc_open(n->src->ndims - 1, dims, dnnl_f32)
        : n->kind == dnnl_batch_normalization
            ? desc_dense(1, dims + 1, dnnl_f32)
            : desc_dense(2, (dnnl_dim_t[]){dims[0], n->groups}, dnnl_f32);
    const bool are_read = !is_forward(n->pass) || n->flags & dnnl_use_global_stats;
    if (!are_read && n->pass == dnnl_forward_inference) return;
    role mean = role_of(DNNL_ARG_MEAN), variance = role_of(DNNL_ARG_VARIANCE);
    if (!are_read) mean.query = variance.query = dnnl_query_dst_md;
    const usage use = are_read ? READ : WRITTEN;
    desc->mean = tensor_of(pd_add(pd, mean, n->flags & dnnl_rms_norm ? UNUSED : use, &statistics));
    desc->variance = tensor_of(pd_add(pd, variance, use, &statistics));
}

static const brz_tensor *add_vector(primitive_desc *pd, const norm *n, role as, usage use) {
    const dnnl_data_type_t type =
        as.query == dnnl_query_diff_weights_md ? n->diff_vector_type : n->vector_type;
    const int channels = n->kind == dnnl_layer_normalization ? n->src->ndims - 1 : 1;
    const memory_desc desc = desc_dense(1, &n->src->dims[channels], type ? type : dnnl_f32);
    return tensor_of(pd_add(pd, as, use, &desc));
}

// With either flag, queries describe both. A batch or group norm lists their gradients even for
// backward_data, which does not compute them.
static void add_vectors(primitive_desc *pd, const norm *n, brz_channel_norm_desc *desc) {
    const bool scales = n->flags & dnnl_use_scale, shifts = n->flags & dnnl_use_shift;
    const bool forward = is_forward(n->pass);
    if (!scales && !shifts) return;
    desc->scale = add_vector(pd, n, role_of(DNNL_ARG_SCALE), scales ? READ : UNUSED);
    if (forward) desc->shift = add_vector(pd, n, role_of(DNNL_ARG_SHIFT), shifts ? READ : UNUSED);
    if (forward || (n->pass != dnnl_backward && n->kind == dnnl_layer_normalization)) return;
    role diff_scale = role_of(DNNL_ARG_DIFF_SCALE), diff_shift = role_of(DNNL_ARG_DIFF_SHIFT);
    if (n->pass != dnnl_backward) diff_scale.slot = diff_shift.slot = 0;
    desc->diff_scale = add_vector(pd, n, diff_scale, scales ? WRITTEN : UNUSED);
    desc->diff_shift = add_vector(pd, n, diff_shift, shifts ? WRITTEN : UNUSED);
}

// The workspace is a copy of the relu's output, whose zeros mask the gradient.
static void add_relu(primitive_desc *pd, const norm *n, brz_channel_norm_desc *desc) {
    const bool adds = n->flags & dnnl_fuse_norm_add_relu;
    role workspace = role_of(DNNL_ARG_WORKSPACE), addend = role_of(DNNL_ARG_SRC_1);
    if (!is_forward(n->pass)) {
        workspace.slot = BRZ_DST;
        desc->dst = tensor_of(pd_add(pd, workspace, READ, pd_desc(n->hint, DNNL_ARG_WORKSPACE)));
        if (!desc->dst) pd_fail(pd, UNIMPLEMENTED("the hint must be of training with a relu"));
        if (adds)
            desc->diff_src1 = pd_output(pd, DNNL_ARG_DIFF_SRC_1, pd_desc(pd, DNNL_ARG_DIFF_DST));
        return;
    }
    const memory_desc *dst = pd_desc(pd, DNNL_ARG_DST);
    addend.slot = pd_next_slot(pd);
    addend.index = 3;
    if (adds) pd_step(pd, brz_add(tensor_of(pd_add(pd, addend, READ, dst))));
    pd_step(pd, brz_relu());
    if (n->pass != dnnl_forward_training) return;
    const memory_desc copy = desc_open(dst->ndims, dst->dims, dst->type);
    workspace.slot = pd_next_slot(pd);
    pd_step(pd, brz_store(tensor_of(pd_add(pd, workspace, WRITTEN, &copy))));
}

static dnnl_status_t create(primitive_desc **result, dnnl_engine_t engine, bool forward,
                            const norm *n) {
    TRY(check(n, forward));
    primitive_desc *pd;
    TRY(pd_begin(&pd, engine, n->kind, n->pass, n->attr));
    PD_PARAMETER(pd, dnnl_query_epsilon_f32, n->epsilon);
    PD_PARAMETER(pd, dnnl_query_flags, n->flags);
    if (n->groups) PD_PARAMETER(pd, dnnl_query_group_size_s64, n->groups);
    brz_channel_norm_desc *desc =
        BRZ_BATCH_NORM(.epsilon = n->epsilon, .groups = (uint32_t)n->groups,
                       .given_statistics = (n->flags & dnnl_use_global_stats) != 0);
    if (n->groups) desc->kind = BRZ_KIND_GROUP_NORM;
    pd->model = n->src;
    desc->src = pd_input(pd, DNNL_ARG_SRC, n->src);
    desc->dst = pd_output(pd, DNNL_ARG_DST, n->dst);
    desc->diff_dst = pd_input(pd, DNNL_ARG_DIFF_DST, n->diff_dst);
    desc->diff_src = pd_output(pd, DNNL_ARG_DIFF_SRC, n->diff_src);
    add_statistics(pd, n, desc);
    add_vectors(pd, n, desc);
    if (n->flags & RELU_FLAGS) add_relu(pd, n, desc);

    unsigned takes = forward ? TAKES_PLAIN_POST_OPS : 0;
    if (forward && n->kind != dnnl_batch_normalization)
        takes = TAKES_POST_OPS | TAKES_SCALES | SCALES_RESULT;
    if (n->kind != dnnl_layer_normalization)
        return pd_finish(pd, desc, &desc->post_ops, takes, result);
    brz_layer_norm_desc *layer =
        BRZ_LAYER_NORM(.src = desc->src, .dst = desc->dst, .scale = desc->scale,
                       .shift = desc->shift, .mean = desc->mean, .variance = desc->variance,
                       .diff_dst = desc->diff_dst, .diff_src = desc->diff_src,
                       .diff_scale = desc->diff_scale, .diff_shift = desc->diff_shift,
                       .epsilon = n->epsilon, .rms = (n->flags & dnnl_rms_norm) != 0,
                       .given_statistics = desc->given_statistics);
    return pd_finish(pd, layer, &layer->post_ops, takes, result);
}

// How each entry point starts, and what all pass on.
#define FORWARD_PARAMETERS                                                                         \
    primitive_desc **result, dnnl_engine_t engine, dnnl_prop_kind_t pass, const memory_desc *src,  \
        const memory_desc *dst
#define BACKWARD_PARAMETERS                                                                        \
    primitive_desc **result, dnnl_engine_t engine, dnnl_prop_kind_t pass,                          \
        const memory_desc *diff_src, const memory_desc *diff_dst, const memory_desc *src
#define FORWARD(kind, ...)                                                                         \
    create(result, engine, true,                                                                   \
           &(norm){kind, pass, src, epsilon, flags, attr, .dst = dst, __VA_ARGS__})
#define BACKWARD(kind, ...)                                                                        \
    create(result, engine, false,                                                                  \
           &(norm){kind, pass, src, epsilon, flags, attr, .diff_src = diff_src,                    \
                   .diff_dst = diff_dst, .hint = hint, __VA_ARGS__})

dnnl_status_t dnnl_batch_normalization_forward_primitive_desc_create(FORWARD_PARAMETERS,
                                                                     float epsilon, unsigned flags,
                                                                     const attributes *attr) {
    return FORWARD(dnnl_batch_normalization, .groups = 0);
}

dnnl_status_t dnnl_batch_normalization_backward_primitive_desc_create(BACKWARD_PARAMETERS,
                                                                      float epsilon, unsigned flags,
                                                                      const primitive_desc *hint,
                                                                      const attributes *attr) {
    return BACKWARD(dnnl_batch_normalization, .groups = 0);
}

dnnl_status_t dnnl_group_normalization_forward_primitive_desc_create(FORWARD_PARAMETERS,
                                                                     dnnl_dim_t groups,
                                                                     float epsilon, unsigned flags,
                                                                     const attributes *attr) {
    return FORWARD(dnnl_group_normalization, .groups = groups);
}

dnnl_status_t dnnl_group_normalization_backward_primitive_desc_create(BACKWARD_PARAMETERS,
                                                                      dnnl_dim_t groups,
                                                                      float epsilon, unsigned flags,
                                                                      const primitive_desc *hint,
                                                                      const attributes *attr) {
    return BACKWARD(dnnl_group_normalization, .groups = groups);
}

dnnl_status_t dnnl_layer_normalization_forward_primitive_desc_create(FORWARD_PARAMETERS,
                                                                     const memory_desc *statistics,
                                                                     float epsilon, unsigned flags,
                                                                     const attributes *attr) {
    return FORWARD(dnnl_layer_normalization, .statistics = statistics);
}

dnnl_status_t dnnl_layer_normalization_forward_primitive_desc_create_v2(
    FORWARD_PARAMETERS, const memory_desc *statistics, dnnl_data_type_t vector_type, float epsilon,
    unsigned flags, const attributes *attr) {
    return FORWARD(dnnl_layer_normalization, .statistics = statistics, .vector_type = vector_type);
}

dnnl_status_t dnnl_layer_normalization_backward_primitive_desc_create(BACKWARD_PARAMETERS,
                                                                      const memory_desc *statistics,
                                                                      float epsilon, unsigned flags,
                                                                      const primitive_desc *hint,
                                                                      const attributes *attr) {
    return BACKWARD(dnnl_layer_normalization, .statistics = statistics);
}

dnnl_status_t dnnl_layer_normalization_backward_primitive_desc_create_v2(
    BACKWARD_PARAMETERS, const memory_desc *statistics, dnnl_data_type_t diff_vector_type,
    dnnl_data_type_t vector_type, float epsilon, unsigned flags, const primitive_desc *hint,
    const attributes *attr) {
    return BACKWARD(dnnl_layer_normalization, .statistics = statistics, .vector_type = vector_type,
                    .diff_vector_type = diff_vector_type);
}
