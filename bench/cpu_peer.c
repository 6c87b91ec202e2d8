#include "cpu_peer.h"

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ops/operation.h"

struct peer {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_t primitive, reorder;
    const race_row *row;
    dnnl_memory_t memories[RACE_TENSORS], plain; // NULL where the row has none
};

#define MUST(call) must((call), #call)
static void must(dnnl_status_t status, const char *call) {
    if (status == dnnl_success) return;
    fprintf(stderr, "cpu_race: oneDNN: %s: %s\n", call, dnnl_status2str(status));
    exit(EXIT_FAILURE);
}

static dnnl_memory_desc_t describe(int rank, const dnnl_dim_t *dims, brz_dtype dtype,
                                   dnnl_format_tag_t tag) {
    dnnl_dims_t all = {0};
    memcpy(all, dims, (size_t)rank * sizeof *dims);
    dnnl_memory_desc_t desc;
    MUST(dnnl_memory_desc_create_with_tag(&desc, rank, all,
                                          dtype == BRZ_BF16 ? dnnl_bf16 : dnnl_f32, tag));
    return desc;
}

static dnnl_memory_t memory_for(const peer *p, const_dnnl_memory_desc_t desc) {
    dnnl_memory_t memory;
    MUST(dnnl_memory_create(&memory, desc, p->engine, DNNL_MEMORY_NONE));
    return memory;
}

// Takes the layout that the primitive chose for the row's packed tensor, and frees `plain`.
static void create_reorder(peer *p, const_dnnl_primitive_desc_t primitive, dnnl_memory_desc_t plain,
                           dnnl_memory_desc_t *packed) {
    const bool is_result = p->row->packed == RACE_DST;
    const dnnl_query_t query = is_result ? dnnl_query_diff_weights_md : dnnl_query_weights_md;
    dnnl_memory_desc_destroy(*packed);
    MUST(dnnl_memory_desc_clone(packed, dnnl_primitive_desc_query_md(primitive, query, 0)));
    dnnl_primitive_desc_t desc;
    MUST(dnnl_reorder_primitive_desc_create(&desc, is_result ? *packed : plain, p->engine,
                                            is_result ? plain : *packed, p->engine, NULL));
    MUST(dnnl_primitive_create(&p->reorder, desc));
    p->plain = memory_for(p, plain);
    dnnl_primitive_desc_destroy(desc);
    dnnl_memory_desc_destroy(plain);
}

// With one post-op, or none for dnnl_alg_kind_undef.
static dnnl_primitive_attr_t create_attributes(dnnl_alg_kind_t eltwise, float alpha) {
    dnnl_post_ops_t post_ops;
    dnnl_primitive_attr_t attr;
    MUST(dnnl_post_ops_create(&post_ops));
    MUST(dnnl_primitive_attr_create(&attr));
    if (eltwise) MUST(dnnl_post_ops_append_eltwise(post_ops, eltwise, alpha, 0));
    MUST(dnnl_primitive_attr_set_post_ops(attr, post_ops));
    dnnl_post_ops_destroy(post_ops);
    return attr;
}

static dnnl_primitive_desc_t describe_matmul(peer *p, const race_row *row,
                                             dnnl_memory_desc_t descs[RACE_TENSORS]) {
    const dnnl_dim_t m = row->dims[0], k = row->dims[1], n = row->dims[2];
    const dnnl_format_tag_t tag = strcmp(row->weights, "ab") == 0   ? dnnl_ab
                                  : strcmp(row->weights, "ba") == 0 ? dnnl_ba
                                                                    : dnnl_format_tag_any;
    descs[RACE_SRC] = describe(2, (dnnl_dim_t[]){m, k}, row->dtype, dnnl_ab);
    descs[RACE_WEIGHTS] = describe(2, (dnnl_dim_t[]){k, n}, row->dtype, tag);
    descs[RACE_DST] = describe(2, (dnnl_dim_t[]){m, n}, row->dtype, dnnl_ab);
    if (row->fused) descs[RACE_BIAS] = describe(2, (dnnl_dim_t[]){1, n}, BRZ_F32, dnnl_ab);

    dnnl_primitive_attr_t attr =
        create_attributes(row->fused ? dnnl_eltwise_gelu_erf : dnnl_alg_kind_undef, 0);
    dnnl_primitive_desc_t desc;
    MUST(dnnl_matmul_primitive_desc_create(&desc, p->engine, descs[RACE_SRC], descs[RACE_WEIGHTS],
                                           descs[RACE_BIAS], descs[RACE_DST], attr));
    create_reorder(p, desc, describe(2, (dnnl_dim_t[]){k, n}, row->dtype, dnnl_ab),
                   &descs[RACE_WEIGHTS]);
    dnnl_primitive_attr_destroy(attr);
    return desc;
}

// The tensor has no blocks. If its layout is open, it follows `model`.
static dnnl_memory_desc_t describe_like(const brz_tensor *tensor, const brz_tensor *model) {
    if (!tensor) return NULL;
    brz_tensor placed = *tensor;
    brz_layout_like(&placed, model);
    dnnl_memory_desc_t desc;
    MUST(dnnl_memory_desc_create_with_strides(&desc, (int)placed.rank, placed.dims,
                                              placed.dtype == BRZ_BF16 ? dnnl_bf16 : dnnl_f32,
                                              placed.strides));
    return desc;
}

static void describe_all(dnnl_memory_desc_t descs[RACE_TENSORS], const brz_tensor *src,
                         const brz_tensor *scale, const brz_tensor *shift, const brz_tensor *dst) {
    const brz_tensor *tensors[] = {src, scale, shift, dst};
    for (int t = 0; t < RACE_TENSORS; t++) descs[t] = describe_like(tensors[t], src);
}

static dnnl_primitive_desc_t describe_group_norm(const peer *p, const brz_channel_norm_desc *d,
                                                 dnnl_memory_desc_t descs[RACE_TENSORS]) {
    dnnl_primitive_attr_t attr = create_attributes(dnnl_eltwise_swish, 1);
    dnnl_primitive_desc_t desc;
    describe_all(descs, d->src, d->scale, d->shift, d->dst);
    MUST(dnnl_group_normalization_forward_primitive_desc_create(
        &desc, p->engine, dnnl_forward_inference, descs[RACE_SRC], descs[RACE_DST], d->groups,
        d->epsilon, dnnl_use_scale | dnnl_use_shift, attr));
    dnnl_primitive_attr_destroy(attr);
    return desc;
}

// The images have a layout, and the post-op, if there is one, is relu.
static dnnl_primitive_desc_t describe_convolution(peer *p, const brz_convolution_desc *d,
                                                  dnnl_memory_desc_t descs[RACE_TENSORS]) {
    const brz_tensor *filter = d->weights ? d->weights : d->diff_weights;
    const brz_tensor *input = d->src ? d->src : d->diff_src,
                     *output = d->dst ? d->dst : d->diff_dst;
    const int rank = (int)filter->rank;
    dnnl_memory_desc_t src = describe_like(input, input), dst = describe_like(output, input);
    dnnl_memory_desc_t weights = describe(rank, filter->dims, filter->dtype, dnnl_format_tag_any);
    descs[RACE_SRC] = d->diff_src ? dst : src;
    descs[RACE_WEIGHTS] = d->diff_weights ? dst : weights;
    descs[RACE_BIAS] = d->bias ? describe(1, d->bias->dims, d->bias->dtype, dnnl_a) : NULL;
    descs[RACE_DST] = d->diff_src ? src : d->diff_weights ? weights : dst;

    dnnl_dims_t strides = {0}, gaps = {0}, before = {0}, after = {0};
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        strides[i] = d->window.strides[i], gaps[i] = d->window.dilations[i] - 1;
        before[i] = d->window.pad_before[i], after[i] = d->window.pad_after[i];
    }
    dnnl_primitive_attr_t attr =
        create_attributes(d->post_ops.count ? dnnl_eltwise_relu : dnnl_alg_kind_undef, 0);
    dnnl_primitive_desc_t forward, desc;
    MUST(dnnl_convolution_forward_primitive_desc_create(
        &forward, p->engine, d->dst ? dnnl_forward_inference : dnnl_forward_training,
        dnnl_convolution_direct, src, weights, descs[RACE_BIAS], dst, strides, gaps, before, after,
        attr));
    if (d->diff_src)
        MUST(dnnl_convolution_backward_data_primitive_desc_create(
            &desc, p->engine, dnnl_convolution_direct, src, weights, dst, strides, gaps, before,
            after, forward, NULL));
    else if (d->diff_weights)
        MUST(dnnl_convolution_backward_weights_primitive_desc_create(
            &desc, p->engine, dnnl_convolution_direct, src, weights, NULL, dst, strides, gaps,
            before, after, forward, NULL));
    else
        MUST(dnnl_primitive_desc_clone(&desc, forward));
    static const dnnl_format_tag_t row_major[] = {
        [3] = dnnl_abc, dnnl_abcd, dnnl_abcde, dnnl_abcdef};
    create_reorder(p, desc, describe(rank, filter->dims, filter->dtype, row_major[rank]),
                   &descs[p->row->packed]);
    dnnl_primitive_desc_destroy(forward);
    dnnl_primitive_attr_destroy(attr);
    return desc;
}

// It reads from the descriptor what varies among the rows; comparing results guards the rest.
static dnnl_primitive_desc_t describe_memory_bound(const peer *p, const race_row *row,
                                                   dnnl_memory_desc_t descs[RACE_TENSORS]) {
    dnnl_primitive_desc_t desc;
    if (row->kind == BRZ_KIND_GROUP_NORM) return describe_group_norm(p, row->desc, descs);
    if (row->kind == BRZ_KIND_LAYER_NORM) {
        const brz_layer_norm_desc *d = row->desc;
        describe_all(descs, d->src, d->scale, d->shift, d->dst);
        MUST(dnnl_layer_normalization_forward_primitive_desc_create(
            &desc, p->engine, dnnl_forward_inference, descs[RACE_SRC], descs[RACE_DST], NULL,
            d->epsilon, dnnl_use_scale | (d->rms ? dnnl_rms_norm : dnnl_use_shift), NULL));
    } else if (row->kind == BRZ_KIND_SOFTMAX) {
        const brz_softmax_desc *d = row->desc;
        describe_all(descs, d->src, NULL, NULL, d->dst);
        MUST(dnnl_softmax_forward_primitive_desc_create(&desc, p->engine, dnnl_forward_inference,
                                                        dnnl_softmax_accurate, descs[RACE_SRC],
                                                        descs[RACE_DST], d->axis, NULL));
    } else if (row->kind == BRZ_KIND_POOLING) {
        const brz_pooling_desc *d = row->desc;
        describe_all(descs, d->src, NULL, NULL, d->dst);
        const dnnl_dims_t strides = {2, 2}, window = {3, 3}, none = {0}, before = {1, 1};
        MUST(dnnl_pooling_forward_primitive_desc_create(
            &desc, p->engine, dnnl_forward_inference, dnnl_pooling_max, descs[RACE_SRC],
            descs[RACE_DST], strides, window, none, before, none, NULL));
    } else if (row->kind == BRZ_KIND_REDUCTION) {
        const brz_reduction_desc *d = row->desc;
        describe_all(descs, d->src, NULL, NULL, d->dst);
        MUST(dnnl_reduction_primitive_desc_create(&desc, p->engine, dnnl_reduction_sum,
                                                  descs[RACE_SRC], descs[RACE_DST], 0, 0, NULL));
    } else {
        const brz_reorder_desc *d = row->desc;
        describe_all(descs, d->src, NULL, NULL, d->dst);
        MUST(dnnl_reorder_primitive_desc_create(&desc, descs[RACE_SRC], p->engine, descs[RACE_DST],
                                                p->engine, NULL));
    }
    return desc;
}

peer *peer_create(const race_row *row) {
    peer *p = calloc(1, sizeof *p);
    MUST(p ? dnnl_engine_create(&p->engine, dnnl_cpu, 0) : dnnl_out_of_memory);
    MUST(dnnl_stream_create(&p->stream, p->engine, dnnl_stream_default_flags));
    dnnl_memory_desc_t descs[RACE_TENSORS] = {0};
    p->row = row;
    dnnl_primitive_desc_t desc = row->kind == BRZ_KIND_MATMUL ? describe_matmul(p, row, descs)
                                 : row->kind == BRZ_KIND_CONVOLUTION
                                     ? describe_convolution(p, row->desc, descs)
                                     : describe_memory_bound(p, row, descs);
    MUST(dnnl_primitive_create(&p->primitive, desc));
    dnnl_primitive_desc_destroy(desc);
    for (int t = 0; t < RACE_TENSORS; t++) {
        if (!descs[t]) continue;
        p->memories[t] = memory_for(p, descs[t]);
        dnnl_memory_desc_destroy(descs[t]);
    }
    return p;
}

size_t peer_packed_bytes(const peer *p) {
    const_dnnl_memory_desc_t desc;
    MUST(dnnl_memory_get_memory_desc(p->memories[p->row->packed], &desc));
    return dnnl_memory_desc_get_size(desc);
}

void peer_reorder(const peer *p, void *from, void *to) {
    const bool is_result = p->row->packed == RACE_DST;
    dnnl_memory_t packed = p->memories[p->row->packed];
    const dnnl_exec_arg_t args[] = {{DNNL_ARG_FROM, is_result ? packed : p->plain},
                                    {DNNL_ARG_TO, is_result ? p->plain : packed}};
    MUST(dnnl_memory_set_data_handle(args[0].memory, from));
    MUST(dnnl_memory_set_data_handle(args[1].memory, to));
    MUST(dnnl_primitive_execute(p->reorder, p->stream, BRZ_COUNT(args), args));
    MUST(dnnl_stream_wait(p->stream));
}

static int argument_for(brz_slot slot) {
    switch (slot) {
    case BRZ_SRC: return DNNL_ARG_SRC;
    case BRZ_WEIGHTS: return DNNL_ARG_WEIGHTS;
    case BRZ_BIAS: return DNNL_ARG_BIAS;
    case BRZ_SCALE: return DNNL_ARG_SCALE;
    case BRZ_SHIFT: return DNNL_ARG_SHIFT;
    case BRZ_DIFF(BRZ_SRC): return DNNL_ARG_DIFF_SRC;
    case BRZ_DIFF(BRZ_WEIGHTS): return DNNL_ARG_DIFF_WEIGHTS;
    case BRZ_DIFF(BRZ_DST): return DNNL_ARG_DIFF_DST;
    default: return DNNL_ARG_DST;
    }
}

void peer_run(const peer *p, void *const tensors[RACE_TENSORS]) {
    dnnl_exec_arg_t args[RACE_TENSORS];
    int count = 0;
    for (int t = 0; t < RACE_TENSORS; t++) {
        if (!p->memories[t]) continue;
        MUST(dnnl_memory_set_data_handle(p->memories[t], tensors[t]));
        args[count++] = (dnnl_exec_arg_t){argument_for(p->row->slots[t]), p->memories[t]};
    }
    MUST(dnnl_primitive_execute(p->primitive, p->stream, count, args));
    MUST(dnnl_stream_wait(p->stream));
}

void peer_destroy(peer *p) {
    for (int t = 0; t < RACE_TENSORS; t++) dnnl_memory_destroy(p->memories[t]);
    dnnl_memory_destroy(p->plain);
    dnnl_primitive_destroy(p->reorder);
    dnnl_primitive_destroy(p->primitive);
    dnnl_stream_destroy(p->stream);
    dnnl_engine_destroy(p->engine);
    free(p);
}

void peer_name(char *name, size_t size) {
    snprintf(name, size, "oneDNN %d.%d", dnnl_version()->major, dnnl_version()->minor);
}
