// A log line's parameters, and its problem as benchdnn would write it.
#include "pd.h"
#include "verbose.h"

#define PARAMETER(type, query) ((const type *)pd_parameter_of(pd, dnnl_query_##query)->value)

static void print_flags(FILE *out, unsigned flags, const char *letters) {
    fputs("flags:", out);
    for (int bit = 0; letters[bit]; bit++)
        if (flags >> bit & 1) fputc(letters[bit], out);
}

static int run_time_mask(const memory_desc *desc) {
    int mask = 0;
    for (int d = 0; d < desc->ndims; d++) mask |= (desc->dims[d] == RUN_TIME) << d;
    return mask;
}

void print_parameters(FILE *out, const primitive_desc *pd) {
    if (pd_parameter_of(pd, dnnl_query_alg_kind))
        fprintf(out, "alg:%s", dnnl_alg_kind2str(*PARAMETER(int, alg_kind)));
    if (pd_parameter_of(pd, dnnl_query_flags)) print_flags(out, *PARAMETER(int, flags), "GCHRAM");
    switch (pd->kind) {
    case dnnl_eltwise:
        fprintf(out, " alpha:%g beta:%g", *PARAMETER(float, alpha_f32),
                *PARAMETER(float, beta_f32));
        break;
    case dnnl_reduction:
        fprintf(out, " p:%g eps:%g", *PARAMETER(float, p_f32), *PARAMETER(float, epsilon_f32));
        break;
    case dnnl_softmax: fprintf(out, " axis:%d", *PARAMETER(int, axis_s32)); break;
    case dnnl_matmul:
        if (pd->is_dynamic)
            fprintf(out, "runtime_dims_masks:%d:%d", run_time_mask(pd_desc(pd, DNNL_ARG_SRC)),
                    run_time_mask(pd_desc(pd, DNNL_ARG_WEIGHTS)));
        break;
    case dnnl_reorder:
        if (pd->is_dynamic)
            fprintf(out, "runtime-dim-mask:%d", run_time_mask(pd_desc(pd, DNNL_ARG_SRC)));
        break;
    case dnnl_concat: fprintf(out, "axis:%d", *PARAMETER(int, undef)); break;
    case dnnl_shuffle:
        fprintf(out, "axis:%d group:%" PRId64, *PARAMETER(int, axis_s32),
                *PARAMETER(dnnl_dim_t, group_size_s64));
        break;
    case dnnl_rnn:
        fprintf(out, "alg:%s direction:%s activation:%s ",
                dnnl_alg_kind2str(*PARAMETER(int, cell_kind)),
                dnnl_rnn_direction2str(*PARAMETER(int, direction)),
                dnnl_alg_kind2str(*PARAMETER(int, activation_kind)));
        print_flags(out, *PARAMETER(int, undef), "O");
        break;
    default: break;
    }
}

static void print_key(FILE *out, const char *key, dnnl_dim_t value) {
    fprintf(out, "%s%" PRId64, key, value);
}

// A key of one spatial dim, such as "kh".
static void print_along(FILE *out, const char *key, int dim, int ndims, dnnl_dim_t value) {
    fprintf(out, "%s%c%" PRId64, key, "dhw"[dim + 3 - ndims], value);
}

static void print_image(FILE *out, const memory_desc *src, bool with_spatial_dims) {
    print_key(out, "mb", src->dims[0]);
    print_key(out, "ic", src->dims[1]);
    for (int d = 2; d < src->ndims && with_spatial_dims; d++)
        print_along(out, "i", d, src->ndims, src->dims[d]);
}

static void print_windows(FILE *out, const primitive_desc *pd, const memory_desc *src,
                          const memory_desc *dst, const dnnl_dim_t *kernel) {
    for (int d = 2, ndims = src->ndims; d < ndims; d++) {
        print_along(out, "_i", d, ndims, src->dims[d]);
        print_along(out, "o", d, ndims, dst->dims[d]);
        if (!kernel) continue;
        print_along(out, "k", d, ndims, kernel[d - 2]);
        print_along(out, "s", d, ndims, PARAMETER(dnnl_dim_t, strides)[d - 2]);
        print_along(out, "d", d, ndims, PARAMETER(dnnl_dim_t, dilations)[d - 2]);
        print_along(out, "p", d, ndims, PARAMETER(dnnl_dim_t, padding_l)[d - 2]);
    }
}

static void print_rnn(FILE *out, const primitive_desc *pd) {
    const dnnl_dim_t *src = pd_desc(pd, DNNL_ARG_SRC_LAYER)->dims;
    const dnnl_dim_t *weights = pd_desc(pd, DNNL_ARG_WEIGHTS_ITER)->dims;
    const memory_desc *projection = pd_desc(pd, DNNL_ARG_WEIGHTS_PROJECTION);
    print_key(out, "l", weights[0]);
    print_key(out, "t", src[0]);
    print_key(out, "mb", src[1]);
    print_key(out, "sic", weights[2]);
    print_key(out, "slc", src[2]);
    print_key(out, "dhc", weights[4]);
    print_key(out, "dic", projection->ndims ? projection->dims[3] : weights[4]);
}

static void print_shapes(FILE *out, const primitive_desc *pd, int count,
                         const dnnl_exec_arg_t *args) {
    const bool lists_inputs = pd->kind == dnnl_matmul || pd->kind == dnnl_binary ||
                              pd->kind == dnnl_prelu || pd->kind == dnnl_concat;
    for (int i = 0; i < (lists_inputs ? pd->argument_count : 1 + (pd->kind == dnnl_reduction));
         i++) {
        const role *as = &pd->arguments[i]->role;
        if (lists_inputs && as->query != dnnl_query_src_md && as->id != DNNL_ARG_WEIGHTS) break;
        const memory_desc *desc = logged_desc(pd, as->id, count, args);
        if (i) fputc(':', out);
        print_dims(out, desc->dims, desc->ndims);
    }
}

void print_problem(FILE *out, const primitive_desc *pd, int count, const dnnl_exec_arg_t *args) {
    const memory_desc *src = logged_desc(pd, DNNL_ARG_SRC, count, args);
    const memory_desc *weights = logged_desc(pd, DNNL_ARG_WEIGHTS, count, args);
    const memory_desc *dst = logged_desc(pd, DNNL_ARG_DST, count, args);
    switch (pd->kind) {
    case dnnl_convolution:
    case dnnl_deconvolution:
        if (weights->ndims > src->ndims) print_key(out, "g", weights->dims[0]);
        print_key(out, "mb", src->dims[0]);
        print_key(out, "_ic", src->dims[1]);
        print_key(out, "oc", dst->dims[1]);
        print_windows(out, pd, src, dst, weights->dims + weights->ndims - src->ndims + 2);
        break;
    case dnnl_pooling:
    case dnnl_resampling:
        print_image(out, src, false);
        print_windows(out, pd, src, dst,
                      pd->kind == dnnl_pooling ? PARAMETER(dnnl_dim_t, kernel) : NULL);
        break;
    case dnnl_inner_product:
        print_image(out, src, true);
        print_key(out, "oc", dst->dims[1]);
        break;
    case dnnl_lrn:
        print_image(out, src, true);
        print_key(out, "ls", *PARAMETER(dnnl_dim_t, local_size_s64));
        fprintf(out, "beta%g", *PARAMETER(float, beta_f32));
        break;
    case dnnl_group_normalization:
        print_key(out, "g", *PARAMETER(dnnl_dim_t, group_size_s64));
        print_image(out, src, true);
        break;
    case dnnl_batch_normalization: print_image(out, src, true); break;
    case dnnl_rnn: print_rnn(out, pd); break;
    default: print_shapes(out, pd, count, args);
    }
}
