// What has no f64 says so, and narrowing from f64 rounds once. cases/wide/f64.txt checks results.
#include "harness.h"
#include "runtime/device.h"

static void refused(brz_device *device, const char *words, const void *desc) {
    brz_primitive *primitive = NULL;
    EXPECT_ERROR(brz_create_many(device, 1, &desc, &primitive), BRZ_UNSUPPORTED, words);
}

static void test_refusals(brz_device *device) {
    const brz_tensor *wide = BRZ_TENSOR(BRZ_F64, 4, 4), *plain = BRZ_TENSOR(BRZ_F32, 4, 4);
    refused(
        device, "src is f64, which reduction does not take",
        BRZ_REDUCTION(.src = wide, .dst = BRZ_TENSOR(BRZ_F32, 4, 1), .algorithm = BRZ_REDUCE_SUM));
    refused(device, "post-op 0's operand is f64, which binary does not take",
            BRZ_BINARY(.src = plain, .src1 = plain, .dst = plain, .algorithm = BRZ_ADD,
                       .post_ops = BRZ_POST_OPS({.algorithm = BRZ_MUL, .operand = wide})));
    refused(device, "cannot have a 4-bit output",
            BRZ_REORDER(.src = wide, .dst = BRZ_TENSOR(BRZ_S4, 4, 4)));
    refused(device, "cannot have dropout",
            BRZ_REORDER(.src = wide, .dst = wide,
                        .post_ops = BRZ_POST_OPS(
                            brz_dropout(BRZ_SCALAR(BRZ_F32), BRZ_SCALAR(BRZ_S64), NULL, NULL))));
    refused(device, "cannot have quantised inputs",
            BRZ_MATMUL(.src = wide, .dst = wide,
                       .weights =
                           BRZ_TENSOR_WITH(BRZ_S8, BRZ_DIMS(4, 4), .scales = BRZ_SCALAR(BRZ_F32))));
    device->hw.has_f64 = false;
    refused(device, "lacks", BRZ_REORDER(.src = wide, .dst = plain));
    device->hw.has_f64 = true;
}

// Each value lies so near a tie that f32 would make it one.
static void test_rounds_once(brz_device *device) {
    const double near_ties[] = {1 + 0x1p-8 + 0x1p-40, -1 - 0x3p-8 + 0x1p-40, 2.5 + 0x1p-40};
    const brz_tensor *halves = BRZ_TENSOR(BRZ_BF16, 3);
    uint16_t bf16[3] = {0};
    int8_t s8[3] = {0};
    brz_stream *stream = NULL;
    brz_primitive *narrow = NULL;
    if (EXPECT_OK(brz_stream_create(device, &stream)) &&
        EXPECT_OK(brz_reorder_create(
            device,
            BRZ_REORDER(.src = BRZ_TENSOR(BRZ_F64, 3), .dst = BRZ_TENSOR(BRZ_S8, 3),
                        .post_ops = BRZ_POST_OPS({.algorithm = BRZ_STORE, .operand = halves})),
            &narrow)) &&
        EXPECT_OK(brz_run(narrow, stream,
                          BRZ_ARGS({BRZ_SRC, near_ties}, {BRZ_DST, s8}, {BRZ_POST_OP(0), bf16})))) {
        EXPECT(bf16[0] == 0x3f81 && bf16[1] == 0xbf81, "bf16 has %x and %x", bf16[0], bf16[1]);
        EXPECT(s8[2] == 3, "just over 2.5 became %d", s8[2]);
    }
    brz_primitive_destroy(narrow);
    brz_stream_destroy(stream);
}

int main(void) {
    test_each_device_of("cpu", test_refusals);
    test_each_device_of("cpu", test_rounds_once);
    return test_finish();
}
