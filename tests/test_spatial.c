// Pooling, resampling and LRN through the API: refusals, layouts, and answers known beforehand.
#include <math.h>

#include "harness.h"

#define F32(...) BRZ_TENSOR(BRZ_F32, __VA_ARGS__)
#define HALVING .window = {.kernel = {2, 2}, .strides = {2, 2}}
#define POOL_8_TO_4(...) BRZ_POOLING(.src = F32(1, 2, 8, 8), .dst = F32(1, 2, 4, 4), __VA_ARGS__)

static void test_refusals(brz_device *device) {
    const brz_tensor *large = F32(1, 2, 8, 8), *small = F32(1, 2, 4, 4);
    const struct {
        const void *desc;
        const char *words;
    } rows[] = {
        {BRZ_POOLING(.src = large, .dst = F32(1, 2, 4, 5), HALVING),
         "dim 3 of dst is 5, but must be 4"},
        {BRZ_POOLING(.src = large, .dst = F32(1, 3, 4, 4), HALVING),
         "dim 1 of dst is 3, but must be 2"},
        {BRZ_POOLING(.src = large, .dst = F32(1, 2, 4), HALVING),
         "dst has 3 dims, but must have 4"},
        {BRZ_POOLING(.src = F32(1, 2), .dst = F32(1, 2)), "src has 2 dims, but must have 3 to 5"},
        {POOL_8_TO_4(.window = {.kernel = {2}}), "window.kernel[1] is 0"},
        {POOL_8_TO_4(.window = {.kernel = {2, 2, 2}}), "window.kernel[2] is 2, but must be 0"},
        {POOL_8_TO_4(.window = {.kernel = {2, 2}, .pad_before = {-1}}), "pad_before[0] is -1"},
        {POOL_8_TO_4(.window = {.kernel = {9, 5}}), "dim 2 of src is 8 with its padding"},
        {POOL_8_TO_4(HALVING, .algorithm = 3), "algorithm is 3"},
        {POOL_8_TO_4(HALVING, .workspace = small), "workspace is f32"},
        {POOL_8_TO_4(HALVING, .workspace = BRZ_TENSOR(BRZ_U8, 1, 2, 8, 8)),
         "dim 2 of workspace is 8"},
        {POOL_8_TO_4(HALVING, .workspace = small, .algorithm = BRZ_POOL_AVERAGE),
         "only BRZ_POOL_MAX"},
        {BRZ_POOLING(.diff_src = large, .diff_dst = small, HALVING), "workspace is NULL"},
        {BRZ_RESAMPLING(.src = large, .dst = small, .diff_src = large), "diff_dst is NULL"},
        {BRZ_RESAMPLING(.src = large, .diff_src = large, .diff_dst = small), "src is given"},
        {BRZ_RESAMPLING(.diff_src = large, .diff_dst = small, .post_ops = BRZ_POST_OPS(brz_relu())),
         "a backward pass takes none"},
        {BRZ_RESAMPLING(.src = F32(1, 2, 0), .dst = F32(1, 2, 3)),
         "dim 2 of dst is 3, but must be 0"},
        {BRZ_LRN(.src = large, .dst = large), "local_size is 0"},
        {BRZ_LRN(.src = large, .dst = small, .local_size = 5), "dim 2 of dst is 4, but must be 8"},
        {BRZ_LRN(.diff_src = large, .diff_dst = large, .local_size = 5), "src is NULL"},
    };
    for (int i = 0; i < BRZ_COUNT(rows); i++) {
        brz_primitive *primitive;
        EXPECT_ERROR(brz_create_many(device, 1, &rows[i].desc, &primitive), BRZ_INVALID,
                     rows[i].words);
    }
}

static void test_layouts(brz_device *device) {
    const brz_tensor *blocked =
        BRZ_TENSOR_WITH(BRZ_F32, BRZ_DIMS(1, 16, 8, 8), BRZ_STRIDES(1024, 512, 64, 8),
                        .block_count = 1, .blocks = {{1, 8}});
    const brz_tensor *any = BRZ_TENSOR_ANY(BRZ_F32, 1, 16, 4, 4);
    brz_tensor dst = {.size = sizeof dst};
    EXPECT_OK(
        brz_query_tensor(device, BRZ_POOLING(.src = blocked, .dst = any, HALVING), BRZ_DST, &dst));
    EXPECT(dst.block_count == 1 && dst.strides[1] == 128, "dst does not follow src's blocks");
    EXPECT_OK(brz_query_tensor(device, BRZ_RESAMPLING(.src = any, .dst = any), BRZ_DST, &dst));
    EXPECT(dst.strides[1] == 1 && dst.strides[3] == 16, "the free choice is not channels-last");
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

// A tie, NaN, and only -infinity; the workspace then routes a gradient to the same places.
static void test_winners(brz_device *device) {
    const float src[] = {1, 7, 7, 9, NAN, NAN, -INFINITY, -INFINITY, -INFINITY};
    const float diff_dst[] = {1, 2, 3}, routed[] = {0, 1, 0, 0, 2, 0, 3, 0, 0};
    const brz_tensor *inputs = F32(1, 1, 9), *outputs = F32(1, 1, 3);
    const brz_tensor *taps = BRZ_TENSOR(BRZ_U8, 1, 1, 3);
    const brz_window window = {.kernel = {3}, .strides = {3}};
    float dst[3] = {0}, diff_src[9] = {0};
    uint8_t winners[3] = {0};
    run(device, BRZ_POOLING(.src = inputs, .dst = outputs, .workspace = taps, .window = window),
        BRZ_ARGS({BRZ_SRC, src}, {BRZ_DST, dst}, {BRZ_WORKSPACE, winners}));
    EXPECT(dst[0] == 7 && isnan(dst[1]) && dst[2] == -INFINITY, "%g %g %g", dst[0], dst[1], dst[2]);
    run(device,
        BRZ_POOLING(.diff_src = inputs, .diff_dst = outputs, .workspace = taps, .window = window),
        BRZ_ARGS({BRZ_DIFF(BRZ_SRC), diff_src}, {BRZ_DIFF(BRZ_DST), diff_dst},
                 {BRZ_WORKSPACE, winners}));
    for (int i = 0; i < 9; i++) EXPECT(diff_src[i] == routed[i], "%g at %d", diff_src[i], i);
}

// Each element is in four windows of four taps, whatever the layout.
static void test_counted_padding(brz_device *device) {
    float ones[2 * 5 * 5], diff_src[2 * 4 * 4] = {0};
    for (int i = 0; i < BRZ_COUNT(ones); i++) ones[i] = 1;
    run(device,
        BRZ_POOLING(.diff_src =
                        BRZ_TENSOR_WITH(BRZ_F32, BRZ_DIMS(1, 2, 4, 4), BRZ_STRIDES(32, 1, 8, 2)),
                    .diff_dst = BRZ_TENSOR_ANY(BRZ_F32, 1, 2, 5, 5),
                    .algorithm = BRZ_POOL_AVERAGE_PADDED,
                    .window = {.kernel = {2, 2}, .pad_before = {1, 1}, .pad_after = {1, 1}}),
        BRZ_ARGS({BRZ_DIFF(BRZ_SRC), diff_src}, {BRZ_DIFF(BRZ_DST), ones}));
    for (int i = 0; i < BRZ_COUNT(diff_src); i++)
        EXPECT(diff_src[i] == 1, "%g at %d", diff_src[i], i);
}

int main(void) {
    brz_device *device;
    if (!EXPECT_OK(brz_device_open("cpu", &device))) return test_finish();
    test_refusals(device);
    test_layouts(device);
    test_winners(device);
    test_counted_padding(device);
    brz_device_close(device);
    return test_finish();
}
