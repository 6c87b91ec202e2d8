// Every code and every tie of the small types, and known answers for quantisation and dropout.
#include <math.h>
#include <string.h>

#include "core/dtype.h"
#include "cpu/reference/elements.h"
#include "harness.h"

enum { COUNT = 4096, MOST_BYTES = 4 * COUNT, MOST_ARGS = 4 };

static const brz_dtype small_types[] = {BRZ_F8_E5M2, BRZ_F8_E4M3, BRZ_E8M0,
                                        BRZ_F4_E2M1, BRZ_S4,      BRZ_U4};

// Runs a reorder between buffers of MOST_BYTES on the host. `scalars` are its other arguments.
static bool reorder(brz_device *device, const brz_reorder_desc *desc, const void *src, void *dst,
                    brz_args scalars) {
    brz_primitive *primitive = NULL;
    brz_stream *stream = NULL;
    void *from = NULL, *to = NULL;
    bool ran = EXPECT_OK(brz_reorder_create(device, desc, &primitive)) &&
               EXPECT_OK(brz_stream_create(device, &stream)) &&
               EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, MOST_BYTES, &from)) &&
               EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, MOST_BYTES, &to));
    brz_arg items[2 + MOST_ARGS] = {{BRZ_SRC, from}, {BRZ_DST, to}};
    for (uint32_t i = 0; i < scalars.count; i++) items[2 + i] = scalars.items[i];
    ran = ran && EXPECT_OK(brz_copy(stream, from, src, MOST_BYTES)) &&
          EXPECT_OK(brz_copy(stream, to, dst, MOST_BYTES)) &&
          EXPECT_OK(
              brz_run(primitive, stream, (brz_args){items, 2 + scalars.count, sizeof *items})) &&
          EXPECT_OK(brz_copy(stream, dst, to, MOST_BYTES)) &&
          EXPECT_OK(brz_stream_synchronize(stream));
    brz_free(device, from);
    brz_free(device, to);
    brz_stream_destroy(stream);
    brz_primitive_destroy(primitive);
    return ran;
}

static bool same(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static void test_reading(brz_device *device, brz_dtype dtype) {
    static uint8_t codes[MOST_BYTES];
    static float values[COUNT];
    for (int i = 0; i < MOST_BYTES; i++) codes[i] = (uint8_t)i;
    const brz_reorder_desc *desc =
        BRZ_REORDER(.src = BRZ_TENSOR(dtype, COUNT), .dst = BRZ_TENSOR(BRZ_F32, COUNT));
    if (!reorder(device, desc, codes, values, BRZ_NO_ARGS)) return;
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) wrong += !same(values[i], ref_load(dtype, codes, i));
    for (int i = 0; i < 256; i++)
        wrong += !same(brz_dtype_read(dtype, codes + i), ref_load(dtype, codes + i, 0));
    EXPECT(!wrong, "%d codes were misread", wrong);
}

// Each value of the type and the tie above it, with their neighbours in f32 and both signs.
static void list_edges(brz_dtype dtype, float *values) {
    int count = 0;
    for (int code = 0; code < 256; code++) {
        const double x = fabs(ref_load(dtype, &(uint8_t){(uint8_t)code}, 0));
        const double tie = x + (ref_is_integer(dtype) || !isfinite(x) ? 1 : ref_ulp(dtype, x)) / 2;
        for (int i = 0; i < 4; i++) {
            const float edge = (float)(i & 1 ? x : tie) * (i & 2 ? -1.0f : 1.0f);
            values[count++] = edge;
            values[count++] = nextafterf(edge, INFINITY);
            values[count++] = nextafterf(edge, -INFINITY);
        }
    }
    const float extremes[] = {NAN, -NAN, INFINITY, -INFINITY, 3e38f, -3e38f, 1e-45f, 470, 1e6f};
    memcpy(values + count, extremes, sizeof extremes);
}

static void test_writing(brz_device *device, brz_dtype dtype) {
    static float values[COUNT];
    static uint8_t codes[MOST_BYTES], expected[MOST_BYTES];
    list_edges(dtype, values);
    const brz_reorder_desc *desc =
        BRZ_REORDER(.src = BRZ_TENSOR(BRZ_F32, COUNT), .dst = BRZ_TENSOR(dtype, COUNT));
    if (!reorder(device, desc, values, codes, BRZ_NO_ARGS)) return;
    int i = 0;
    for (; i < COUNT; i++) {
        ref_store(dtype, expected, i, values[i]);
        if (!same(ref_load(dtype, codes, i), ref_load(dtype, expected, i))) break;
    }
    EXPECT(i == COUNT, "%.9g became %g", values[i], ref_load(dtype, codes, i));
}

static void test_conversions(brz_device *device) {
    for (int i = 0; i < BRZ_COUNT(small_types); i++) {
        test_context(brz_dtype_name(small_types[i]));
        test_reading(device, small_types[i]);
        test_writing(device, small_types[i]);
    }
    test_context(NULL);
}

// ((10 - 2) 0.5 + 0.5 old) / 4 + 7, with an old value of 12.
static void test_quantisation(brz_device *device) {
    static int8_t src[MOST_BYTES] = {10}, dst[MOST_BYTES];
    dst[0] = 12;
    const brz_tensor *tensor = BRZ_TENSOR_WITH(BRZ_S8, BRZ_DIMS(1), .scales = BRZ_SCALAR(BRZ_F32),
                                               .zero_points = BRZ_SCALAR(BRZ_S32));
    if (reorder(device,
                BRZ_REORDER(.src = tensor, .dst = tensor, .post_ops = BRZ_POST_OPS(brz_sum(0.5f))),
                src, dst,
                BRZ_ARGS({BRZ_SCALES(BRZ_SRC), &(float){0.5f}},
                         {BRZ_ZERO_POINTS(BRZ_SRC), &(int32_t){2}},
                         {BRZ_SCALES(BRZ_DST), &(float){4}},
                         {BRZ_ZERO_POINTS(BRZ_DST), &(int32_t){7}})))
        EXPECT(dst[0] == 10, "9.5 was stored as %d", dst[0]);
}

static void test_first_tensor_size(brz_device *device) {
    brz_tensor old = *BRZ_TENSOR_WITH(BRZ_F32, BRZ_DIMS(4), .scales = BRZ_TENSOR(BRZ_F32, 3));
    old.size = 264;
    const brz_tensor *const beyond = old.scales;
    EXPECT_OK(brz_query_tensor(device, BRZ_REORDER(.src = &old, .dst = &old), BRZ_DST, &old));
    EXPECT(old.size == 264 && old.scales == beyond, "the query wrote past the tensor's size");
}

// `kept` has a character for each element.
static void expect_dropout(brz_device *device, brz_dtype seed_type, const void *seed,
                           float probability, const char *kept) {
    static float src[COUNT], dst[COUNT];
    for (int i = 0; i < COUNT; i++) src[i] = 1;
    const brz_tensor *tensor = BRZ_TENSOR(BRZ_F32, 32);
    const brz_post_op step = brz_dropout(BRZ_SCALAR(BRZ_F32), BRZ_SCALAR(seed_type), NULL, NULL);
    if (!reorder(device, BRZ_REORDER(.src = tensor, .dst = tensor, .post_ops = BRZ_POST_OPS(step)),
                 src, dst, BRZ_ARGS({BRZ_POST_OP(0), &probability}, {BRZ_DROPOUT_SEED, seed})))
        return;
    for (int i = 0; kept[i]; i++)
        EXPECT(dst[i] == (kept[i] == '1' ? 1 / (1 - probability) : 0), "element %d is %g at p = %g",
               i, dst[i], probability);
}

static void test_dropout(brz_device *device) {
    // As oneDNN 3.13 gives it.
    expect_dropout(device, BRZ_S32, &(int32_t){7}, 0.5f, "11110000111100000000000011110000");
    // Philox's published answer for zeros is 6627e8d5 e169c58d bc57ac4c 9b00dbd8.
    expect_dropout(device, BRZ_S64, &(int64_t){0}, 0.5f, "0111");
    expect_dropout(device, BRZ_S64, &(int64_t){0}, 0.75f, "0100");
    expect_dropout(device, BRZ_S64, &(int64_t){0}, 0, "1111");
    expect_dropout(device, BRZ_S64, &(int64_t){0}, 1, "0000");
}

int main(void) {
    test_each_device(test_conversions);
    test_each_device(test_dropout);
    test_each_device_of("cpu", test_quantisation);
    test_each_device_of("cpu", test_first_tensor_size);
    return test_finish();
}
