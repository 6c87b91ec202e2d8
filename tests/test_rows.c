// Softmax and layer norm through the public API: what `brazen check` cannot spell, and misuse.
#include <math.h>

#include "api_support.h"

enum { ROWS = 5, COLS = 24, COUNT = ROWS * COLS };
#define MATRIX BRZ_TENSOR(BRZ_F32, ROWS, COLS)

// As a transformer block calls it: the residual stream and the activations are both overwritten.
static void test_residual_in_place(brz_device *device) {
    brz_stream *stream;
    brz_primitive *norm;
    if (!EXPECT_OK(brz_layer_norm_create(
            device,
            BRZ_LAYER_NORM(.src = MATRIX, .src1 = MATRIX, .dst = MATRIX, .dst1 = MATRIX,
                           .variance = BRZ_TENSOR(BRZ_F32, ROWS, 1), .rms = 1, .epsilon = 0.5f),
            &norm)))
        return;
    EXPECT_OK(brz_stream_create(device, &stream));
    float *arrays[] = {test_array(device, stream, COUNT, 1), test_array(device, stream, COUNT, 2),
                       test_array(device, stream, ROWS, 3)};
    EXPECT_OK(brz_run(norm, stream,
                      BRZ_ARGS({BRZ_SRC, arrays[0]}, {BRZ_DST, arrays[0]}, {BRZ_SRC1, arrays[1]},
                               {BRZ_DST1, arrays[1]}, {BRZ_VARIANCE, arrays[2]})));
    float *y = test_download(stream, arrays[0], COUNT),
          *sum = test_download(stream, arrays[1], COUNT);
    float *variance = test_download(stream, arrays[2], ROWS);
    for (int row = 0; row < ROWS; row++) {
        double squares = 0;
        for (int i = row * COLS; i < (row + 1) * COLS; i++) {
            EXPECT(sum[i] == test_value(i, 1) + test_value(i, 2), "sum %d is %g", i, sum[i]);
            squares += (double)sum[i] * sum[i] / COLS;
        }
        EXPECT(fabs(variance[row] - squares) < 1e-5 * squares, "variance %d is %g", row,
               variance[row]);
        for (int i = row * COLS; i < (row + 1) * COLS; i++)
            EXPECT(fabs(y[i] - sum[i] / sqrt(squares + 0.5)) < 1e-5, "dst %d is %g", i, y[i]);
    }
    free(y), free(sum), free(variance);
    for (int i = 0; i < BRZ_COUNT(arrays); i++) brz_free(device, arrays[i]);
    brz_primitive_destroy(norm);
    brz_stream_destroy(stream);
}

static void test_negative_axis(brz_device *device) {
    brz_stream *stream;
    brz_primitive *softmax;
    if (!EXPECT_OK(brz_softmax_create(device, BRZ_SOFTMAX(.src = MATRIX, .dst = MATRIX, .axis = -1),
                                      &softmax)))
        return;
    EXPECT_OK(brz_stream_create(device, &stream));
    float *x = test_array(device, stream, COUNT, 1);
    EXPECT_OK(brz_run(softmax, stream, BRZ_ARGS({BRZ_SRC, x}, {BRZ_DST, x})));
    float *y = test_download(stream, x, COUNT);
    for (int row = 0; row < ROWS; row++) {
        double sum = 0;
        for (int col = 0; col < COLS; col++) sum += y[row * COLS + col];
        EXPECT(fabs(sum - 1) < 1e-5, "row %d sums to %g", row, sum);
    }
    free(y);
    brz_free(device, x);
    brz_primitive_destroy(softmax);
    brz_stream_destroy(stream);
}

#define SOFTMAX_FAILS(words, ...)                                                                  \
    EXPECT_ERROR(brz_softmax_create(device, BRZ_SOFTMAX(__VA_ARGS__), &made), BRZ_INVALID, words)
#define NORM_FAILS(words, ...)                                                                     \
    EXPECT_ERROR(brz_layer_norm_create(device, BRZ_LAYER_NORM(.src = MATRIX, __VA_ARGS__), &made), \
                 BRZ_INVALID, words)

static void test_misuse(brz_device *device) {
    brz_primitive *made;
    const brz_tensor *per_row = BRZ_TENSOR(BRZ_F32, ROWS), *per_column = BRZ_TENSOR(BRZ_F32, COLS);
    SOFTMAX_FAILS("axis is 2, but dst has 2 dims", .src = MATRIX, .dst = MATRIX, .axis = 2);
    SOFTMAX_FAILS("axis is -3", .src = MATRIX, .dst = MATRIX, .axis = -3);
    SOFTMAX_FAILS("algorithm is 3", .src = MATRIX, .dst = MATRIX, .algorithm = 3);
    SOFTMAX_FAILS("src is 24 and dst 5x24", .src = per_column, .dst = MATRIX);
    SOFTMAX_FAILS("reads dst instead", .src = MATRIX, .diff_dst = MATRIX, .diff_src = MATRIX);
    SOFTMAX_FAILS("diff_dst is NULL", .src = MATRIX, .dst = MATRIX, .diff_src = MATRIX);
    SOFTMAX_FAILS("takes none", .dst = MATRIX, .diff_dst = MATRIX, .diff_src = MATRIX,
                  .post_ops = BRZ_POST_OPS(brz_relu()));

    NORM_FAILS("scale is 5, but must have only the last dim", .dst = MATRIX, .scale = per_row);
    NORM_FAILS("mean is 24, but must have all but the last", .dst = MATRIX, .mean = per_column);
    NORM_FAILS("statistics are f32", .dst = MATRIX, .mean = BRZ_TENSOR(BRZ_BF16, ROWS));
    NORM_FAILS("RMS norm has none", .dst = MATRIX, .mean = per_row, .rms = 1);
    NORM_FAILS("variance", .dst = MATRIX, .mean = per_row, .given_statistics = 1);
    NORM_FAILS("given_statistics 2", .dst = MATRIX, .given_statistics = 2);
    NORM_FAILS("src1 is NULL", .dst = MATRIX, .dst1 = MATRIX);
    NORM_FAILS("epsilon is -1", .dst = MATRIX, .epsilon = -1);
    NORM_FAILS("diff_scale is given", .dst = MATRIX, .diff_scale = per_column);
    NORM_FAILS("mean", .diff_dst = MATRIX, .diff_src = MATRIX, .variance = per_row);
}

int main(void) {
    test_each_device(test_residual_in_place);
    test_each_device_of("cpu", test_negative_axis);
    test_each_device_of("cpu", test_misuse);
    return test_finish();
}
