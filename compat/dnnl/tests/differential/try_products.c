// Convolutions, inner products and matmuls.
#include "problem.h"

typedef struct operands {
    shape src, weights, bias, dst;
    type src_type, weights_type, dst_type;
    bool is_int8, has_bias, is_transposed;
} operands;

static void choose_types(operands *o, bool may_be_int8) {
    o->is_int8 = may_be_int8 && !p.flaw && chance(60);
    o->src_type = o->is_int8 ? (type)PICK(dnnl_u8, dnnl_s8) : some_float();
    o->weights_type = o->is_int8 ? dnnl_s8 : o->src_type;
    o->dst_type = o->is_int8 ? (type)PICK(dnnl_u8, dnnl_s8, dnnl_s32, dnnl_f32) : o->src_type;
    o->has_bias = chance(60);
    p.layouts_differ = p.is_exact = true;
}

static void add_quantisation(const operands *o, int channel_mask, bool with_zero_points) {
    if (!o->is_int8) return;
    add_scale(DNNL_ARG_SRC);
    add_scale(DNNL_ARG_DST);
    if (chance(60))
        add_factors(DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, o->weights,
                    chance(70) ? channel_mask : 0, 1, dnnl_f32);
    if (with_zero_points && chance(30))
        add_factors(DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, o->src, 0, 1, dnnl_s32);
    if (with_zero_points && chance(30))
        add_factors(DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_DST, o->dst, 0, 1, dnnl_s32);
}

typedef struct tensors {
    desc src, weights, bias, dst;
} tensors;

static tensors lay_out(const operands *o) {
    // oneDNN 3.13's deconvolution takes row-major int8 images for channels-last ones.
    const int style = o->is_int8 && o->is_transposed ? 0 : between(0, 2);
    desc (*const data)(shape, type) = style == 0 ? open_layout : style == 1 ? dense : plain_layout;
    tensors t;
    t.src = flawed(data(o->src, o->src_type));
    t.weights = flawed((style == 1 ? dense : open_layout)(o->weights, o->weights_type));
    t.dst = flawed((style == 1 ? dense : open_layout)(o->dst, o->dst_type));
    t.bias = o->has_bias ? flawed(dense(o->bias, dnnl_f32)) : NULL;
    return t;
}

static void convolve(bool is_transposed) {
    const int spatial = between(1, 3), groups = chance(35) ? between(1, 3) : 0, at = groups > 0;
    const int inputs = PICK(1, 3, 8), outputs = PICK(1, 4, 16), times = groups ? groups : 1;
    const int batch = between(1, 2);
    operands o = {{2 + spatial, {batch, inputs * times}},
                  {2 + at + spatial, {groups}},
                  {1, {outputs * times}},
                  .dst = {2 + spatial, {batch, outputs * times}}};
    o.is_transposed = is_transposed;
    o.weights.dims[at] = outputs;
    o.weights.dims[at + 1] = inputs;
    dnnl_dims_t strides, dilations, before, after;
    for (int i = 0; i < spatial; i++) {
        // oneDNN 3.13 errs in deconvolutions of a single tap.
        const int kernel = between(1 + (is_transposed && !i), spatial > 2 ? 2 : 3);
        const int positions = between(1, 6 - spatial);
        o.weights.dims[2 + at + i] = kernel;
        strides[i] = between(1, 2);
        dilations[i] = kernel > 1 && chance(20);
        before[i] = between(0, kernel / 2);
        after[i] = between(0, (kernel - 1) / 2);
        (is_transposed ? o.src.dims : o.dst.dims)[2 + i] = positions;
        (is_transposed ? o.dst.dims : o.src.dims)[2 + i] = (positions - 1) * strides[i] +
                                                           (kernel - 1) * (dilations[i] + 1) + 1 -
                                                           before[i] - after[i];
    }
    if (errs("a stride")) strides[0] = 0;
    const dnnl_prop_kind_t pass = some_forward();
    const bool trains = pass == dnnl_forward_training;
    choose_types(&o, !trains);
    // oneDNN 3.13 lets src's zero point into outputs that a strided deconvolution skips.
    bool skips = false;
    for (int i = 0; i < spatial; i++) skips |= is_transposed && strides[i] > 1;
    add_quantisation(&o, groups ? 3 : 1, !skips);
    if (!trains) add_post_ops(o.dst, ELTWISE | BINARY | SUM | PRELU);
    const dnnl_alg_kind_t kind =
        is_transposed ? dnnl_deconvolution_direct : dnnl_convolution_direct;
    tensors t = lay_out(&o);
#define CREATE(pass, ...)                                                                          \
    run((is_transposed ? dnnl_deconvolution_##pass##_primitive_desc_create                         \
                       : dnnl_convolution_##pass##_primitive_desc_create)(&p.pd, target.engine,    \
                                                                          __VA_ARGS__, p.attr))
    if (!CREATE(forward, pass, algorithm(kind), t.src, t.weights, t.bias, t.dst, strides, dilations,
                before, after) ||
        !trains)
        return;
    t = lay_out(&o);
    if (CREATE(backward_data, kind, t.src, t.weights, t.dst, strides, dilations, before, after,
               p.forward))
        CREATE(backward_weights, kind, t.src, t.weights, t.bias, t.dst, strides, dilations, before,
               after, p.forward);
}

void try_convolution(void) { convolve(false); }
void try_deconvolution(void) { convolve(true); }

void try_inner_product(void) {
    operands o = {.src = some_shape(2, 5), .bias = {1, {between(1, 20)}}};
    o.weights = o.src;
    o.weights.dims[0] = o.bias.dims[0];
    o.dst = (shape){2, {o.src.dims[0], o.bias.dims[0]}};
    const dnnl_prop_kind_t pass = some_forward();
    const bool trains = pass == dnnl_forward_training;
    choose_types(&o, !trains);
    add_quantisation(&o, 1, false);
    if (!trains) add_post_ops(o.dst, ELTWISE | BINARY | SUM);
    tensors t = lay_out(&o);
    if (!run(dnnl_inner_product_forward_primitive_desc_create(&p.pd, target.engine, pass, t.src,
                                                              t.weights, t.bias, t.dst, p.attr)) ||
        !trains)
        return;
    t = lay_out(&o);
    if (run(dnnl_inner_product_backward_data_primitive_desc_create(
            &p.pd, target.engine, t.src, t.weights, t.dst, p.forward, p.attr)))
        run(dnnl_inner_product_backward_weights_primitive_desc_create(
            &p.pd, target.engine, t.src, t.weights, t.bias, t.dst, p.forward, p.attr));
}

// Floats times 8- or 4-bit weights, with a scale and a zero point for each group along K.
static void compress_weights(operands *o) {
    const int m = o->dst.ndims - 2, both = 3 << m;
    o->src.dims[m + 1] = o->weights.dims[m] = 64;
    o->weights.dims[m + 1] = o->dst.dims[m + 1] = 2 * between(1, 8);
    o->weights_type = PICK(dnnl_s8, dnnl_u8, dnnl_s4, dnnl_u4);
    MUST(dnnl_primitive_attr_set_fpmath_mode_v2(p.attr, dnnl_fpmath_mode_strict, true));
    add_factors(DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, o->weights, both, 32, dnnl_f32);
    if (chance(50))
        add_factors(DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_WEIGHTS, o->weights, both, 32, dnnl_s8);
}

// The dims in the mask are given only with the memory.
static desc at_run_time(int id, shape s, type t, int mask) {
    provide(id, dense(s, t), SIGNED);
    for (int d = 0; d < s.ndims; d++)
        if (mask >> d & 1) s.dims[d] = DNNL_RUNTIME_DIM_VAL;
    return dense(s, t);
}

// Groups of 32 columns share a scale, which is an output.
static void narrow_to_mx(operands *o) {
    const int n = o->dst.ndims - 1;
    o->dst.dims[n] = o->weights.dims[n] = 64;
    o->dst_type = dnnl_f4_e2m1;
    MUST(dnnl_primitive_attr_set_scales_v3(p.attr, DNNL_ARG_DST, (2 << n) - 1, 2,
                                           (dnnl_dims_t){1, 32}, dnnl_e8m0, false,
                                           dnnl_quantization_mode_dynamic_mx));
    provide(DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST,
            dense((shape){1, {(dnnl_dim_t)elements_of(o->dst) / 32}}, dnnl_e8m0), POWERS_OF_TWO);
}

static void round_at_random(operands *o) {
    o->dst_type = dnnl_bf16;
    MUST(dnnl_primitive_attr_set_rounding(p.attr, DNNL_ARG_DST, dnnl_rounding_mode_stochastic));
    provide(DNNL_ARG_ATTR_ROUNDING_SEED, dense((shape){1, {1}}, dnnl_s32), SMALL_COUNTS);
}

void try_matmul(void) {
    enum { PLAIN, COMPRESSED, DYNAMIC_ROWS, DYNAMIC, DROPOUT, MX, STOCHASTIC };
    const int variety = p.flaw || chance(35) ? PLAIN : between(COMPRESSED, STOCHASTIC);
    const bool is_dynamic = variety == DYNAMIC_ROWS || variety == DYNAMIC;
    operands o = {.dst = some_shape(2, 4)};
    const int m = o.dst.ndims - 2, n = m + 1;
    o.src = o.dst;
    o.weights = broadcast_from(o.dst);
    o.weights.dims[n] = o.dst.dims[n];
    o.weights.dims[m] = o.src.dims[n] = between(1, 24);
    choose_types(&o, (variety == PLAIN || is_dynamic) && chance(60));
    if (variety == COMPRESSED) compress_weights(&o);
    if (variety == MX) narrow_to_mx(&o);
    if (variety == STOCHASTIC) round_at_random(&o);
    if (variety == DROPOUT) add_dropout(o.dst);
    o.bias = broadcast_from(o.dst);
    if (is_dynamic) o.bias.dims[m] = o.bias.dims[n] = 1;
    add_quantisation(&o, 1 << n, true);
    if (variety != MX)
        add_post_ops(o.dst, is_dynamic ? ELTWISE | SUM : ELTWISE | BINARY | SUM | PRELU);
    tensors t = lay_out(&o);
    if (is_dynamic) {
        const int rows = 1 << m, rest = variety == DYNAMIC ? 3 << m : 0;
        t.src = at_run_time(DNNL_ARG_SRC, o.src, o.src_type, rows | rest);
        if (rest) t.weights = at_run_time(DNNL_ARG_WEIGHTS, o.weights, o.weights_type, rest);
        t.dst = at_run_time(DNNL_ARG_DST, o.dst, o.dst_type, rows | rest);
    } else if (variety >= DROPOUT) {
        t.dst = dense(o.dst, o.dst_type); // the random numbers follow the layout
    }
    run(dnnl_matmul_primitive_desc_create(&p.pd, target.engine, t.src, t.weights, t.bias, t.dst,
                                          p.attr));
}

void try_sparse_matmul(void) {
    enum { MOST = 12 };
    static int32_t rows[MOST * MOST], columns[MOST * MOST], starts[MOST + 1];
    const int m = between(1, MOST), k = between(1, MOST), n = between(1, MOST);
    const bool is_src = chance(50), is_csr = chance(50);
    const shape shapes[] = {{2, {m, k}}, {2, {k, n}}, {2, {m, n}}}, s = shapes[!is_src];
    int count = 0;
    for (int row = 0; row < s.dims[0]; starts[++row] = count)
        for (int column = 0; column < s.dims[1]; column++) {
            rows[count] = row;
            columns[count] = column;
            count += !count || chance(30);
        }
    dnnl_memory_desc_t made;
    MUST(is_csr ? dnnl_memory_desc_create_with_csr_encoding(&made, 2, s.dims, dnnl_f32, count,
                                                            dnnl_s32, dnnl_s32)
                : dnnl_memory_desc_create_with_coo_encoding(&made, 2, s.dims, dnnl_f32, count,
                                                            dnnl_s32));
    desc sparse = keep(made), other = flawed(dense(shapes[is_src], dnnl_f32));
    p.provisions[p.provision_count++] =
        (provision){is_src ? DNNL_ARG_SRC : DNNL_ARG_WEIGHTS,
                    sparse,
                    SIGNED,
                    {is_csr ? columns : rows, is_csr ? starts : columns}};
    run(dnnl_matmul_primitive_desc_create(&p.pd, target.engine, is_src ? sparse : other,
                                          is_src ? other : sparse, NULL,
                                          flawed(dense(shapes[2], dnnl_f32)), p.attr));
}

void try_gemm(void) {
    enum { MOST = 20, ROOM = MOST * (MOST + 2) };
    const int m = between(1, MOST), n = between(1, MOST), k = between(1, MOST),
              kind = between(0, 2);
    const char transa = errs("a transposition") ? 'x' : (char)PICK('N', 't');
    const char transb = (char)PICK('n', 'T'), offsetc = (char)PICK('F', 'c', 'R');
    const int lda = (transa == 't' ? m : k) + (errs("a short lda") ? -1 : between(0, 2));
    const int ldb = (transb == 'T' ? k : n) + between(0, 2);
    const int ldc = n + (errs("a short ldc") ? -1 : between(0, 2));
    const float alpha = (float)between(1, 2), beta = (float)between(0, 2);
    float a[ROOM], b[ROOM], c[ROOM];
    int8_t small_a[ROOM], small_b[ROOM];
    int32_t sums[ROOM], offsets[ROOM];
    for (int i = 0; i < ROOM; i++) {
        a[i] = small_a[i] = (int8_t)between(kind == 1 ? 0 : -9, 9);
        b[i] = small_b[i] = (int8_t)between(-9, 9);
        c[i] = (float)(sums[i] = between(-99, 99));
        offsets[i] = between(-99, 99);
    }
    const int8_t ao = (int8_t)between(0, 3), bo = (int8_t)between(-2, 2);
    const dnnl_status_t status =
        !kind       ? dnnl_sgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
        : kind == 1 ? dnnl_gemm_u8s8s32(transa, transb, offsetc, m, n, k, alpha, (uint8_t *)small_a,
                                        lda, ao, small_b, ldb, bo, beta, sums, ldc, offsets)
                    : dnnl_gemm_s8s8s32(transa, transb, offsetc, m, n, k, alpha, small_a, lda, ao,
                                        small_b, ldb, bo, beta, sums, ldc, offsets);
    fact("gemm %d: %s", kind, dnnl_status2str(status));
    for (int i = 0; i < ROOM && kind; i++) c[i] = (float)sums[i];
    values("C", c, (size_t)m * (n + 2), 0, 0, 0);
}
