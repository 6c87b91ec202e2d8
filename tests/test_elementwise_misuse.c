// Wrong descriptors for eltwise backward, PReLU, sum, concat and shuffle name their fault.
#include <string.h>

#include "harness.h"

static void refused(brz_device *device, const char *words, const void *desc) {
    brz_primitive *primitive = NULL;
    const brz_status status = brz_create_many(device, 1, &desc, &primitive);
    EXPECT(status == BRZ_INVALID && strstr(brz_last_error(), words), "wanted \"%s\", not %s: %s",
           words, brz_status_name(status), brz_last_error());
}

static void test_refusals(brz_device *device) {
    const brz_tensor *a = BRZ_TENSOR(BRZ_F32, 4, 6), *b = BRZ_TENSOR(BRZ_F32, 4, 5);
#define BACKWARD(...) BRZ_ELTWISE(.diff_dst = a, .diff_src = a, __VA_ARGS__)
    refused(device, "has both", BACKWARD(.src = a, .dst = a, .algorithm = BRZ_TANH));
    refused(device, "needs src, not dst", BACKWARD(.dst = a, .algorithm = BRZ_MISH));
    refused(device, "alpha is -1", BACKWARD(.dst = a, .algorithm = BRZ_RELU, .alpha = -1));
    refused(device, "no backward pass", BACKWARD(.src = a, .algorithm = BRZ_ROUND));
    refused(device, "dims must be equal", BACKWARD(.src = b, .algorithm = BRZ_EXP));
    refused(device, "takes none",
            BACKWARD(.src = a, .algorithm = BRZ_EXP, .post_ops = BRZ_POST_OPS(brz_relu())));
    refused(device, "not a brz_algorithm",
            BRZ_REORDER(.src = a, .dst = a, .post_ops = BRZ_POST_OPS({.algorithm = 193})));
    refused(device, "does not broadcast", BRZ_PRELU(.src = a, .weights = b, .dst = a));
    refused(device, "diff_weights is 4x5",
            BRZ_PRELU(.src = a, .weights = a, .diff_dst = a, .diff_src = a, .diff_weights = b));
    refused(device, "1 to 64 inputs", BRZ_SUM(.dst = a));
    refused(device, "srcs is NULL", BRZ_SUM(.dst = a, .src_count = 2));
    refused(device, "src 1 is 4x5", BRZ_SUM(BRZ_SRCS(a, b), .dst = a));
    refused(device, "add up to 11", BRZ_CONCAT(BRZ_SRCS(a, b), .dst = a, .axis = 1));
    refused(device, "only in dim 0", BRZ_CONCAT(BRZ_SRCS(a, b), .dst = a));
    refused(device, "axis is -3", BRZ_SHUFFLE(.src = a, .dst = a, .axis = -3));
    refused(device, "group_size is 4", BRZ_SHUFFLE(.src = a, .dst = a, .axis = 1, .group_size = 4));
}

int main(void) {
    test_each_device_of("cpu", test_refusals);
    return test_finish();
}
