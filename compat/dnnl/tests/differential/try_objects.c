// Memory descriptors, memory, attributes and names, apart from any primitive.
#include <inttypes.h>

#include "problem.h"

#define STATUS(call) (status = (call), fact("%.50s: %s", #call, dnnl_status2str(status)), !status)
static dnnl_status_t status;
static dnnl_memory_desc_t made;
#define MAKES(call) (STATUS(call) && (describe_desc("it", keep(made), true), true))

static int rank_of(dnnl_format_tag_t tag) {
    return (int)strcspn(dnnl_fmt_tag2str(tag), "0123456789");
}

void try_names(void) {
#define NAMES(subject, last)                                                                       \
    for (int value = 0; value <= (last); value++) fact("%s", dnnl_##subject##2str(value))
    NAMES(status, dnnl_invalid_data_type);
    NAMES(dt, dnnl_f4_e2m1);
    NAMES(fpmath_mode, dnnl_fpmath_mode_tf32);
    NAMES(accumulation_mode, dnnl_accumulation_mode_f16);
    NAMES(engine_kind, dnnl_gpu);
    NAMES(sparse_encoding, dnnl_coo);
    NAMES(fmt_tag, dnnl_format_tag_last);
    NAMES(fmt_kind, dnnl_blocked);
    NAMES(prim_kind, dnnl_group_normalization);
    NAMES(rnn_flags, dnnl_rnn_flags_diff_weights_overwrite);
    NAMES(rnn_direction, dnnl_bidirectional_sum);
    NAMES(scratchpad_mode, dnnl_scratchpad_mode_user);
    NAMES(rounding_mode, dnnl_rounding_mode_stochastic);
    NAMES(quantization_mode, dnnl_quantization_mode_dynamic_fp);
    NAMES(cpu_isa_hints, dnnl_cpu_isa_prefer_ymm);
    fact("%s %s %s %s", dnnl_cpu_isa2str(dnnl_cpu_isa_avx2), dnnl_runtime2str(DNNL_RUNTIME_OMP),
         dnnl_prop_kind2str(dnnl_forward), dnnl_fmt_kind2str(dnnl_format_kind_sparse));
    for (type t = dnnl_f16; t <= dnnl_s64; t++) fact("%d: %zu", t, dnnl_data_type_size(t));

    for (dnnl_format_tag_t tag = dnnl_a; tag < dnnl_format_tag_last; tag++) {
        const dnnl_dims_t dims = {3, 17, 5, 2, 3, 2, 2, 2, 2, 2, 2, 2};
        if (!STATUS(dnnl_memory_desc_create_with_tag(&made, rank_of(tag), dims, dnnl_f32, tag)))
            continue;
        describe_desc(dnnl_fmt_tag2str(tag), made, true);
        dnnl_memory_desc_destroy(made);
    }
}

static bool make_some_desc(shape s) {
    const type t = errs("no type") ? dnnl_data_type_undef : PICK(dnnl_f32, dnnl_bf16, dnnl_s8);
    const int some = between(0, s.ndims - 1);
    if (errs("a negative dim")) s.dims[some] = -2;
    if (chance(8)) s.dims[some] = chance(50) ? 0 : DNNL_RUNTIME_DIM_VAL;
    dnnl_dims_t strides;
    dnnl_dim_t stride = between(1, 2);
    for (int d = s.ndims - 1; d >= 0; d--) {
        strides[d] = chance(5) ? between(0, 2) : stride;
        stride *= s.dims[d] > 0 ? s.dims[d] + chance(20) : 1;
    }
    switch (between(0, 11)) {
    case 0:
        return MAKES(dnnl_memory_desc_create_with_tag(&made, s.ndims, s.dims, t, between(0, 9)));
    case 1: return MAKES(dnnl_memory_desc_create_host_scalar(&made, t));
    case 2:
        return MAKES(dnnl_memory_desc_create_with_csr_encoding(&made, s.ndims, s.dims, t, 3,
                                                               dnnl_s32, dnnl_s32));
    case 3:
        return MAKES(
            dnnl_memory_desc_create_with_coo_encoding(&made, s.ndims, s.dims, t, 3, dnnl_s32));
    case 4:
    case 5:
    case 6: return MAKES(dnnl_memory_desc_create_with_strides(&made, s.ndims, s.dims, t, strides));
    default: return !p.mistake && MAKES(dnnl_memory_desc_clone(&made, some_layout(s, t)));
    }
}

// Joins two dims, or splits one, or adds a dim of 1.
static shape reshaped(shape s) {
    const int d = between(0, s.ndims - 1);
    if (d && chance(50) && s.dims[d] >= 0 && s.dims[d - 1] >= 0) {
        s.dims[d - 1] *= s.dims[d];
        memmove(s.dims + d, s.dims + d + 1, (--s.ndims - d) * sizeof *s.dims);
    } else {
        memmove(s.dims + d + 1, s.dims + d, (s.ndims++ - d) * sizeof *s.dims);
        s.dims[d] = s.dims[d] > 0 && s.dims[d] % 2 == 0 ? 2 : 1;
        if (s.dims[d] == 2 && !errs("another volume")) s.dims[d + 1] /= 2;
    }
    return s;
}

static void try_memory(desc d) {
    dnnl_memory_t memory;
    if (!STATUS(dnnl_memory_create(&memory, d, target.engine, DNNL_MEMORY_NONE))) return;
    void *data = &data;
    desc same;
    float value;
    if (STATUS(dnnl_memory_get_data_handle(memory, &data))) fact("has data: %d", data != NULL);
    if (STATUS(dnnl_memory_map_data(memory, &data))) fact("maps: %d", data != NULL);
    if (STATUS(dnnl_memory_get_memory_desc(memory, &same)))
        fact("equal: %d", dnnl_memory_desc_equal(d, same));
    (void)STATUS(dnnl_memory_get_host_scalar_value(memory, &value));
    MUST(dnnl_memory_destroy(memory));
}

void try_descriptors(void) {
    if (!make_some_desc(some_shape(1, 5))) return;
    desc d = made;
    const shape s = shape_of(d);
    if (!s.ndims) return;
    size_t size;
    uint8_t blob[4096];
    if (STATUS(dnnl_memory_desc_get_blob(NULL, &size, d)) && size <= sizeof blob &&
        STATUS(dnnl_memory_desc_get_blob(blob, &size, d)) &&
        MAKES(dnnl_memory_desc_create_with_blob(&made, blob)))
        fact("equal: %d", dnnl_memory_desc_equal(d, made));
    dnnl_format_kind_t kind;
    MUST(dnnl_memory_desc_query(d, dnnl_query_format_kind, &kind));
    if (kind != dnnl_format_kind_sparse) try_memory(d);

    for (int i = 0; i < 3; i++) {
        const shape other = chance(50) ? reshaped(s) : reshaped(reshaped(s));
        (void)MAKES(dnnl_memory_desc_reshape(&made, d, other.ndims, other.dims));
    }
    int places[DNNL_MAX_NDIMS];
    dnnl_dims_t part, offsets;
    for (int i = 0; i < s.ndims; i++) {
        const int other = between(0, i), whole = s.dims[i] > 0 ? (int)s.dims[i] : 1;
        places[i] = i == other ? i : places[other];
        places[other] = i;
        offsets[i] = chance(50) ? 0 : between(0, whole - 1);
        part[i] = between(1, whole - (int)offsets[i]) + errs("too large a view");
    }
    if (errs("no permutation")) places[0] = s.ndims;
    if (MAKES(dnnl_memory_desc_permute_axes(&made, d, places)))
        fact("equal: %d", dnnl_memory_desc_equal(d, made));
    (void)MAKES(dnnl_memory_desc_create_submemory(&made, d, part, offsets));
}

static void try_post_ops(void) {
    dnnl_post_ops_t ops;
    MUST(dnnl_post_ops_create(&ops));
    for (int i = chance(10) ? 45 : 3; i > 0; i--) {
        const int function = PICK(dnnl_eltwise_clip, dnnl_eltwise_elu_use_dst_for_bwd,
                                  dnnl_eltwise_round, dnnl_binary_add);
        const int kind = between(0, 4), a = between(-1, 2), b = between(0, 2);
        (void)STATUS(kind == 0   ? dnnl_post_ops_append_sum(ops, a, b, dnnl_s8)
                     : kind == 1 ? dnnl_post_ops_append_eltwise(ops, function, a, b)
                     : kind == 2 ? dnnl_post_ops_append_prelu(ops, b)
                     : kind == 3 ? dnnl_post_ops_append_dw(ops, dnnl_f32, 0, dnnl_f32, 3, 1 + b, 1)
                                 : dnnl_post_ops_append_binary(ops, function,
                                                               dense(some_shape(1, 3), dnnl_f32)));
    }
    MUST(dnnl_primitive_attr_set_post_ops(p.attr, ops));
    MUST(dnnl_post_ops_destroy(ops));
}

static void describe_post_op(const_dnnl_post_ops_t ops, int i) {
    float a = 0, b = 0;
    int32_t number = 0;
    type types[3] = {0};
    dnnl_dim_t sizes[3] = {0};
    dnnl_alg_kind_t function = 0;
    desc operand;
    (void)STATUS(dnnl_post_ops_get_params_sum(ops, i, &a, &number, types));
    (void)STATUS(dnnl_post_ops_get_params_eltwise(ops, i, &function, &a, &b));
    (void)STATUS(dnnl_post_ops_get_params_dw(ops, i, types, types + 1, types + 2, sizes, sizes + 1,
                                             sizes + 2));
    if (dnnl_post_ops_get_kind(ops, i) == dnnl_prelu)
        MUST(dnnl_post_ops_get_params_prelu(ops, i, &number));
    if (STATUS(dnnl_post_ops_get_params_binary(ops, i, &function, &operand)))
        describe_desc("operand", operand, true);
    fact("%s %s %g %g %d %d %" PRId64, dnnl_prim_kind2str(dnnl_post_ops_get_kind(ops, i)),
         dnnl_alg_kind2str(function), a, b, number, types[0], sizes[1]);
}

void try_attributes(void) {
    const int id = PICK(DNNL_ARG_SRC, DNNL_ARG_SRC_1, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, DNNL_ARG_BIAS,
                        DNNL_ARG_DIFF_SRC, DNNL_ARG_MULTIPLE_SRC + 1);
    const int mask = between(-1, 3), groups = PICK(0, 0, 2), on_host = chance(20);
    const type t = between(0, dnnl_e8m0);
    const dnnl_dims_t sizes = {32, 1};
    fact("argument %d, mask %d, %d groups, %s, on the host %d: scales %d, zero points %d", id, mask,
         groups, dnnl_dt2str(t), on_host,
         dnnl_primitive_attr_set_scales_v2(p.attr, id, mask, groups, sizes, t, on_host),
         dnnl_primitive_attr_set_zero_points_v2(p.attr, id, mask, groups, sizes, t, on_host));
    (void)STATUS(dnnl_primitive_attr_set_fpmath_mode_v2(p.attr, between(0, 5), chance(50)));
    (void)STATUS(dnnl_primitive_attr_set_accumulation_mode(p.attr, between(0, 6)));
    (void)STATUS(dnnl_primitive_attr_set_scratchpad_mode(p.attr, between(0, 2)));
    (void)STATUS(dnnl_primitive_attr_set_deterministic(p.attr, chance(50)));
    (void)STATUS(dnnl_primitive_attr_set_rounding(p.attr, id, between(0, 1)));
    if (chance(50)) (void)STATUS(dnnl_primitive_attr_set_rnn_data_qparams(p.attr, 2, 3));
    if (chance(50))
        (void)STATUS(dnnl_primitive_attr_set_rnn_weights_qparams(p.attr, between(0, 2), mask,
                                                                 (float[]){4, 5}));
    if (chance(50)) add_dropout(some_shape(1, 3));
    try_post_ops();

    dnnl_primitive_attr_t copy;
    MUST(dnnl_primitive_attr_clone(&copy, p.attr));
    dnnl_fpmath_mode_t fpmath;
    dnnl_accumulation_mode_t accumulation;
    dnnl_scratchpad_mode_t scratchpad;
    dnnl_rounding_mode_t rounding;
    int on_integers, is_deterministic, weights_mask;
    float scale, shift;
    const float *scales;
    dnnl_dim_t count;
    desc kept;
    const_dnnl_post_ops_t ops;
    MUST(dnnl_primitive_attr_get_fpmath_mode_v2(copy, &fpmath, &on_integers));
    MUST(dnnl_primitive_attr_get_accumulation_mode(copy, &accumulation));
    MUST(dnnl_primitive_attr_get_scratchpad_mode(copy, &scratchpad));
    MUST(dnnl_primitive_attr_get_deterministic(copy, &is_deterministic));
    MUST(dnnl_primitive_attr_get_rounding(copy, id, &rounding));
    MUST(dnnl_primitive_attr_get_rnn_data_qparams(copy, &scale, &shift));
    MUST(dnnl_primitive_attr_get_rnn_weights_qparams(copy, &count, &weights_mask, &scales));
    MUST(dnnl_primitive_attr_get_dropout(copy, &kept));
    MUST(dnnl_primitive_attr_get_post_ops(copy, &ops));
    fact("modes %d %d %d %d %d %d, RNN %g %g %" PRId64 " %d %g", fpmath, on_integers, accumulation,
         scratchpad, is_deterministic, rounding, scale, shift, count, weights_mask, *scales);
    describe_desc("dropout", kept, true);
    for (int i = 0; i <= dnnl_post_ops_len(ops) && i < 3; i++) describe_post_op(ops, i);
    MUST(dnnl_primitive_attr_destroy(copy));
}
