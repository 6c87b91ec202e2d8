// The BLAS-like calls: row-major products on the CPU.
#include <ctype.h>
#include <math.h>

#include "base.h"

typedef struct matrix {
    const void *data;
    brz_dtype type;
    char transposed;
    dnnl_dim_t rows, columns, leading;
    int32_t zero_point;
} matrix;

static dnnl_status_t check(const matrix *m, char name) {
    const int transposed = toupper((unsigned char)m->transposed);
    REQUIRE(m->data, "%c is NULL", name);
    REQUIRE(transposed == 'N' || transposed == 'T', "%c's transposition must be N or T", name);
    REQUIRE(m->rows >= 0 && m->columns >= 0, "%c has a negative dim", name);
    REQUIRE(m->leading >= 1 && m->leading >= (transposed == 'T' ? m->rows : m->columns),
            "%c's leading dim, %" PRId64 ", is shorter than its rows", name, m->leading);
    return dnnl_success;
}

static brz_tensor tensor_for(const matrix *m, const brz_tensor *scalar) {
    const bool is_transposed = toupper((unsigned char)m->transposed) == 'T';
    return *BRZ_TENSOR_WITH(
        m->type, BRZ_DIMS(m->rows, m->columns),
        BRZ_STRIDES(is_transposed ? 1 : m->leading, is_transposed ? m->leading : 1),
        .zero_points = m->zero_point ? scalar : NULL);
}

// The device is opened for each call, so that it has the threads that OpenMP offers now.
static dnnl_status_t multiply(const matrix *a, const matrix *b, const matrix *c,
                              brz_post_ops post_ops) {
    const brz_tensor *scalar = BRZ_SCALAR(BRZ_S32);
    const brz_tensor src = tensor_for(a, scalar), weights = tensor_for(b, scalar);
    const brz_tensor dst = tensor_for(c, NULL);
    brz_arg args[5] = {{BRZ_SRC, a->data}, {BRZ_WEIGHTS, b->data}, {BRZ_DST, c->data}};
    uint32_t count = 3;
    if (a->zero_point) args[count++] = (brz_arg){BRZ_ZERO_POINTS(BRZ_SRC), &a->zero_point};
    if (b->zero_point) args[count++] = (brz_arg){BRZ_ZERO_POINTS(BRZ_WEIGHTS), &b->zero_point};

    brz_device *device = NULL;
    brz_stream *stream = NULL;
    brz_primitive *product = NULL;
    brz_status status = brz_device_open("cpu", &device);
    if (!status) status = brz_stream_create(device, &stream);
    if (!status)
        status = brz_matmul_create(
            device, BRZ_MATMUL(.src = &src, .weights = &weights, .dst = &dst, .post_ops = post_ops),
            &product);
    if (!status) status = brz_run(product, stream, (brz_args){args, count, sizeof *args});
    const dnnl_status_t outcome = BRAZEN(status);
    brz_primitive_destroy(product);
    brz_stream_destroy(stream);
    brz_device_close(device);
    return outcome;
}

static dnnl_status_t check_all(const matrix *a, const matrix *b, const matrix *c) {
    TRY(check(a, 'A'));
    TRY(check(b, 'B'));
    return check(c, 'C');
}

dnnl_status_t dnnl_sgemm(char transa, char transb, dnnl_dim_t m, dnnl_dim_t n, dnnl_dim_t k,
                         float alpha, const float *a, dnnl_dim_t lda, const float *b,
                         dnnl_dim_t ldb, float beta, float *c, dnnl_dim_t ldc) {
    matrix left = {a, BRZ_F32, transa, m, k, lda, 0}, right = {b, BRZ_F32, transb, k, n, ldb, 0};
    const matrix result = {c, BRZ_F32, 'N', m, n, ldc, 0};
    TRY(check_all(&left, &right, &result));
    if (alpha == 0) left.columns = right.rows = 0; // as in the BLAS, A and B are then not read
    brz_post_op steps[2];
    uint32_t count = 0;
    if (alpha != 1) steps[count++] = brz_linear(alpha, 0);
    if (beta != 0) steps[count++] = brz_sum(beta);
    return multiply(&left, &right, &result, (brz_post_ops){steps, count, sizeof *steps});
}

// C = alpha (A - ao) (B - bo) + beta C + offsets. Post-ops work in f32, which would lose the low
// bits of a large sum, so all but the product is done here.
static dnnl_status_t multiply_bytes(const matrix *a, const matrix *b, float alpha, float beta,
                                    int32_t *c, dnnl_dim_t ldc, char offset_kind,
                                    const int32_t *offsets) {
    const dnnl_dim_t m = a->rows, n = b->columns;
    matrix sums = {c, BRZ_S32, 'N', m, n, ldc, 0};
    const int kind = toupper((unsigned char)offset_kind);
    NEED(offsets);
    REQUIRE(kind == 'F' || kind == 'C' || kind == 'R', "offsetc must be F, C or R");
    TRY(check_all(a, b, &sums));
    if (!m || !n) return dnnl_success;

    int32_t *apart = beta != 0 ? calloc(m, n * sizeof *apart) : NULL;
    if (beta != 0 && !apart) return dnnl_out_of_memory;
    if (apart) sums = (matrix){apart, BRZ_S32, 'N', m, n, n, 0};
    const dnnl_status_t status = multiply(a, b, &sums, (brz_post_ops){0});
    const bool is_done = alpha == 1 && beta == 0 && kind == 'F' && !*offsets;
    for (dnnl_dim_t i = 0; i < m && !status && !is_done; i++)
        for (dnnl_dim_t j = 0; j < n; j++) {
            double x = (double)alpha * ((const int32_t *)sums.data)[i * sums.leading + j];
            if (apart) x += (double)beta * c[i * ldc + j];
            x += offsets[kind == 'C' ? i : kind == 'R' ? j : 0];
            c[i * ldc + j] = (int32_t)rint(fmin(fmax(x, INT32_MIN), INT32_MAX));
        }
    free(apart);
    return status;
}

dnnl_status_t dnnl_gemm_u8s8s32(char transa, char transb, char offsetc, dnnl_dim_t m, dnnl_dim_t n,
                                dnnl_dim_t k, float alpha, const uint8_t *a, dnnl_dim_t lda,
                                uint8_t ao, const int8_t *b, dnnl_dim_t ldb, int8_t bo, float beta,
                                int32_t *c, dnnl_dim_t ldc, const int32_t *co) {
    return multiply_bytes(&(matrix){a, BRZ_U8, transa, m, k, lda, ao},
                          &(matrix){b, BRZ_S8, transb, k, n, ldb, bo}, alpha, beta, c, ldc, offsetc,
                          co);
}

dnnl_status_t dnnl_gemm_s8s8s32(char transa, char transb, char offsetc, dnnl_dim_t m, dnnl_dim_t n,
                                dnnl_dim_t k, float alpha, const int8_t *a, dnnl_dim_t lda,
                                int8_t ao, const int8_t *b, dnnl_dim_t ldb, int8_t bo, float beta,
                                int32_t *c, dnnl_dim_t ldc, const int32_t *co) {
    return multiply_bytes(&(matrix){a, BRZ_S8, transa, m, k, lda, ao},
                          &(matrix){b, BRZ_S8, transb, k, n, ldb, bo}, alpha, beta, c, ldc, offsetc,
                          co);
}
