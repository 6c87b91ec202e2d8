// Convolution, deconvolution and inner product through the API: refusals, layouts, and
// answers known beforehand.
#include <string.h>

#include "harness.h"

#define F32(...) BRZ_TENSOR(BRZ_F32, __VA_ARGS__)
#define CONV(...) BRZ_CONVOLUTION(.src = F32(2, 4, 8, 8), __VA_ARGS__)

static void test_refusals(brz_device *device) {
    const brz_tensor *src = F32(2, 4, 8, 8), *weights = F32(6, 4, 3, 3), *dst = F32(2, 6, 6, 6);
    const struct {
        const void *desc;
        const char *words;
    } rows[] = {
        {CONV(.weights = weights, .dst = F32(2, 6, 6, 7)), "dim 3 of dst is 7, but must be 6"},
        {CONV(.weights = weights, .dst = F32(3, 6, 6, 6)), "dim 0 of dst is 3, but must be 2"},
        {CONV(.weights = weights, .dst = F32(2, 6, 6)), "dst has 3 dims, but must have 4"},
        {CONV(.weights = F32(5, 4, 3, 3), .dst = dst), "dim 0 of weights is 5, but must be 6"},
        {CONV(.weights = F32(6, 2, 3, 3), .dst = dst), "dim 1 of weights is 2, but must be 4"},
        {CONV(.weights = F32(6, 4, 3), .dst = dst), "weights has 3 dims, but must have 4"},
        {CONV(.weights = F32(6, 4, 0, 3), .dst = dst), "dim 2 of weights is 0"},
        {CONV(.weights = F32(6, 4, 9, 3), .dst = dst), "dim 2 of src is 8 with its padding"},
        {CONV(.weights = F32(0, 6, 4, 3, 3), .dst = dst), "it counts groups"},
        {CONV(.weights = F32(2, 6, 2, 3, 3), .dst = dst), "dim 1 of weights is 6, but must be 3"},
        {CONV(.weights = F32(2, 3, 2, 3, 3), .dst = dst, .groups = 1),
         "dim 0 of weights is 2, but must be 1"},
        {CONV(.weights = weights, .dst = dst, .groups = 2), "dim 1 of weights is 4, but must be 2"},
        {CONV(.weights = weights, .dst = dst, .groups = 3), "a multiple of the 3 groups"},
        {CONV(.weights = weights, .dst = dst, .bias = F32(4)), "dim 0 of bias is 4, but must be 6"},
        {CONV(.weights = weights, .dst = dst, .bias = F32(1, 6)), "bias has 2 dims"},
        {CONV(.weights = weights, .dst = dst, .window.kernel = {3, 2}),
         "window.kernel[1] is 2, but must be 0 or 3"},
        {CONV(.weights = weights, .dst = dst, .window.strides = {-1}), "window.strides[0] is -1"},
        {CONV(.weights = weights, .dst = dst, .window.pad_after = {0, 0, 1}),
         "window.pad_after[2] is 1, but must be 0"},
        {CONV(.weights = weights, .dst = dst, .math = 9), "math is 9"},
        {CONV(.dst = dst), "weights is NULL"},
        {CONV(.weights = weights, .dst = dst, .diff_bias = F32(6)), "diff_dst is NULL"},
        {CONV(.diff_dst = dst), "neither diff_src nor diff_weights"},
        {CONV(.diff_dst = dst, .diff_src = src, .diff_weights = weights), "both diff_src and"},
        {CONV(.diff_dst = dst, .diff_src = src, .weights = weights), "src is given with diff_src"},
        {CONV(.diff_dst = dst, .diff_weights = weights, .post_ops = BRZ_POST_OPS(brz_relu())),
         "a backward pass takes none"},
        {BRZ_CONVOLUTION(.diff_dst = dst, .diff_src = src, .weights = weights, .diff_bias = F32(6)),
         "goes with diff_weights"},
        {BRZ_CONVOLUTION(.src = F32(2, 4), .weights = F32(6, 4), .dst = F32(2, 6)),
         "src has 2 dims, but must have 3 to 5"},
        {BRZ_DECONVOLUTION(.src = src, .weights = weights, .dst = dst),
         "dim 2 of dst is 6, but must be 10"},
        {BRZ_DECONVOLUTION(.src = src, .weights = weights, .dst = F32(2, 6, 18, 19),
                           .window.strides = {2, 2}),
         "dim 3 of dst is 19, but must be 17, or more by less than the stride"},
        {BRZ_INNER_PRODUCT(.src = src, .weights = weights, .dst = F32(2, 6)),
         "dim 2 of weights is 3, but must be 8"},
        {BRZ_INNER_PRODUCT(.src = src, .weights = F32(6, 256), .dst = F32(2, 6)),
         "weights has 2 dims, but must have 4"},
        {BRZ_INNER_PRODUCT(.src = F32(2, 4), .weights = F32(4, 6), .dst = F32(2, 6)),
         "dim 0 of weights is 4, but must be 6"},
        {BRZ_INNER_PRODUCT(.src = src, .weights = src, .dst = dst), "dst has 4 dims"},
    };
    brz_primitive *primitive;
    for (int i = 0; i < BRZ_COUNT(rows); i++)
        EXPECT_ERROR(brz_create_many(device, 1, &rows[i].desc, &primitive), BRZ_INVALID,
                     rows[i].words);

    const brz_tensor *blocked =
        BRZ_TENSOR_WITH(BRZ_F32, BRZ_DIMS(6, 2, 3, 3), BRZ_STRIDES(72, 36, 12, 4), .block_count = 1,
                        .blocks = {{0, 4}});
    EXPECT_ERROR(brz_convolution_create(device, CONV(.weights = blocked, .dst = dst, .groups = 2),
                                        &primitive),
                 BRZ_UNSUPPORTED, "straddle the groups");
    EXPECT_ERROR(brz_convolution_create(
                     device,
                     CONV(.diff_dst = BRZ_TENSOR(BRZ_S8, 2, 6, 6, 6), .diff_weights = weights),
                     &primitive),
                 BRZ_UNSUPPORTED, "diff_dst is s8");
}

static brz_tensor free_choice(brz_device *device, int64_t batch, int64_t size, brz_slot slot) {
    brz_tensor chosen = {.size = sizeof chosen};
    EXPECT_OK(brz_query_tensor(
        device,
        BRZ_CONVOLUTION(.src = BRZ_TENSOR_ANY(BRZ_F16, batch, 16, size, size),
                        .weights = BRZ_TENSOR_ANY(BRZ_F16, 96, 16, 3, 3),
                        .dst = BRZ_TENSOR_ANY(BRZ_F16, batch, 96, size - 2, size - 2)),
        slot, &chosen));
    return chosen;
}

static void test_layouts(brz_device *device) {
    EXPECT(free_choice(device, 2, 8, BRZ_SRC).strides[1] == 1, "src is not channels-last");
    EXPECT(free_choice(device, 2, 8, BRZ_DST).strides[1] == 1, "dst is not channels-last");
    const brz_tensor small = free_choice(device, 1, 3, BRZ_WEIGHTS);
    const brz_tensor large = free_choice(device, 64, 99, BRZ_WEIGHTS);
    EXPECT(!memcmp(small.strides, large.strides, sizeof small.strides) &&
               small.block_count == large.block_count,
           "the weights' layout depends on the images");
}

static void run(brz_device *device, const void *desc, brz_args args) {
    brz_stream *stream;
    brz_primitive *primitive;
    if (!EXPECT_OK(brz_create_many(device, 1, &desc, &primitive))) return;
    EXPECT_OK(brz_stream_create(device, &stream));
    EXPECT_OK(brz_run(primitive, stream, args));
    brz_stream_destroy(stream);
    brz_primitive_destroy(primitive);
}

// Each input stamps the kernel two places further on. The last output is padding, so only the bias.
static void test_output_padding(brz_device *device) {
    const float src[] = {1, 10}, weights[] = {1, 2, 3}, bias = 100;
    const float expected[] = {101, 102, 113, 120, 130, 100};
    float dst[6] = {0};
    run(device,
        BRZ_DECONVOLUTION(.src = F32(1, 1, 2), .weights = F32(1, 1, 3), .bias = F32(1),
                          .dst = F32(1, 1, 6), .window.strides = {2}),
        BRZ_ARGS({BRZ_SRC, src}, {BRZ_WEIGHTS, weights}, {BRZ_BIAS, &bias}, {BRZ_DST, dst}));
    for (int i = 0; i < BRZ_COUNT(dst); i++) EXPECT(dst[i] == expected[i], "%g at %d", dst[i], i);
}

// The sums are odd and beyond 2^24, which f32 cannot hold. Each edge has one tap in the padding.
static void test_exact_sums(brz_device *device) {
    enum { CHANNELS = 1001, WIDTH = 3, COUNT = CHANNELS * WIDTH };
    static uint8_t src[COUNT];
    static int8_t weights[COUNT];
    memset(src, 255, sizeof src);
    memset(weights, 127, sizeof weights);
    for (int32_t zero_point = 0; zero_point <= 2; zero_point += 2) {
        const brz_tensor *points = zero_point ? BRZ_SCALAR(BRZ_S32) : NULL;
        int32_t dst[WIDTH] = {0};
        brz_args args = BRZ_ARGS({BRZ_SRC, src}, {BRZ_WEIGHTS, weights}, {BRZ_DST, dst},
                                 {BRZ_ZERO_POINTS(BRZ_SRC), &zero_point});
        args.count -= !points;
        run(device,
            BRZ_CONVOLUTION(.src = BRZ_TENSOR_WITH(BRZ_U8, BRZ_DIMS(1, CHANNELS, WIDTH),
                                                   .zero_points = points),
                            .weights = BRZ_TENSOR(BRZ_S8, 1, CHANNELS, WIDTH),
                            .dst = BRZ_TENSOR(BRZ_S32, 1, 1, WIDTH),
                            .window = {.pad_before = {1}, .pad_after = {1}}),
            args);
        const int32_t tap = CHANNELS * (255 - zero_point) * 127;
        EXPECT(dst[0] == 2 * tap && dst[1] == 3 * tap && dst[2] == 2 * tap,
               "%d, %d and %d, where a tap adds %d", dst[0], dst[1], dst[2], tap);
    }
}

int main(void) {
    brz_device *device;
    if (!EXPECT_OK(brz_device_open("cpu", &device))) return test_finish();
    test_refusals(device);
    test_layouts(device);
    test_output_padding(device);
    test_exact_sums(device);
    brz_device_close(device);
    return test_finish();
}
