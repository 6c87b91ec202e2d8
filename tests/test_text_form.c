// A primitive's printed line reads back as a primitive that prints the same line. These descriptors
// are ones that only the API can spell.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"
#include "harness.h"
#include "ops/primitive.h"

static bool print(brz_device *device, const void *desc, brz_text *line) {
    brz_primitive *primitive;
    if (!EXPECT_OK(brz_primitive_create(device, desc, &primitive))) return false;
    brz_primitive_print(primitive, line);
    brz_primitive_destroy(primitive);
    return true;
}

static problem *read_line(const char *line) {
    case_reader reader = {0};
    case_list cases = {0};
    char *words = strdup(line);
    for (char *rest = words; rest;)
        EXPECT_OK(case_reader_take(&reader, strsep(&rest, " "), &cases));
    problem *p =
        EXPECT(cases.count == 1, "%s is not one case", line) ? case_describe(cases.at, NULL) : NULL;
    free(words);
    case_reader_reset(&reader);
    cases_free(&cases);
    return p;
}

static void round_trip(brz_device *device, const char *name, const void *desc) {
    test_context(name);
    brz_text first = {0}, second = {0};
    problem *p = print(device, desc, &first) ? read_line(first.chars) : NULL;
    if (p && EXPECT(p->verdict == VERDICT_PASSED, "%s: %s", first.chars, p->reason) &&
        print(device, p->desc, &second))
        EXPECT(strcmp(first.chars, second.chars) == 0, "\n%s became\n%s", first.chars,
               second.chars);
    free(p);
    brz_text_free(&first);
    brz_text_free(&second);
}

static void test_matmul(brz_device *device) {
    round_trip(device, "missing leading dims",
               BRZ_MATMUL(.src = BRZ_TENSOR(BRZ_F16, 3, 5, 8), .weights = BRZ_TENSOR(BRZ_F16, 8, 6),
                          .bias = BRZ_TENSOR(BRZ_F32, 6), .dst = BRZ_TENSOR(BRZ_F32, 3, 5, 6),
                          .post_ops = BRZ_POST_OPS(brz_mul(BRZ_SCALAR(BRZ_F32)),
                                                   brz_add(BRZ_TENSOR(BRZ_S8, 5, 1)))));
    round_trip(device, "packed weights and a strided bias",
               BRZ_MATMUL(.src = BRZ_TENSOR(BRZ_F32, 5, 100),
                          .weights = BRZ_TENSOR_ANY(BRZ_BF16, 100, 300),
                          .bias = BRZ_TENSOR_WITH(BRZ_F32, BRZ_DIMS(300), BRZ_STRIDES(2)),
                          .dst = BRZ_TENSOR_ANY(BRZ_F32, 5, 300), .math = BRZ_MATH_BF16));
    round_trip(device, "dynamic rows and batch, shared weights",
               BRZ_MATMUL(.src = BRZ_TENSOR(BRZ_F32, BRZ_DYNAMIC, BRZ_DYNAMIC, 8),
                          .weights = BRZ_TENSOR(BRZ_F32, 8, 6),
                          .dst = BRZ_TENSOR(BRZ_F32, BRZ_DYNAMIC, BRZ_DYNAMIC, 6),
                          .post_ops = BRZ_POST_OPS(brz_add(BRZ_TENSOR(BRZ_F32, BRZ_DYNAMIC, 6)))));
    round_trip(device, "empty",
               BRZ_MATMUL(.src = BRZ_TENSOR(BRZ_F32, 0, 0), .weights = BRZ_TENSOR(BRZ_F32, 0, 6),
                          .dst = BRZ_TENSOR(BRZ_F32, 0, 6)));
}

static void test_maps(brz_device *device) {
    const brz_tensor *scalar = BRZ_TENSOR_WITH(BRZ_F32, .rank = 0),
                     *plane = BRZ_TENSOR(BRZ_F32, 4, 6);
    const brz_tensor *gapped = BRZ_TENSOR_WITH(BRZ_F16, BRZ_DIMS(4, 6), BRZ_STRIDES(1, 7));
    const brz_tensor *blocked = BRZ_TENSOR_WITH(BRZ_F32, BRZ_DIMS(4, 6), BRZ_STRIDES(20, 8),
                                                .block_count = 1, .blocks = {{1, 4}});
    round_trip(device, "rank 0", BRZ_ELTWISE(.src = scalar, .dst = scalar, .algorithm = BRZ_EXP));
    round_trip(
        device, "awkward floats",
        BRZ_ELTWISE(.src = plane, .dst = gapped, .algorithm = BRZ_LINEAR, .alpha = 1e-42f,
                    .beta = -3e38f,
                    .post_ops = BRZ_POST_OPS(brz_clip(-INFINITY, 1e20f), brz_linear(0.1f, -0.0f),
                                             brz_sum_as(1e10f, -7, BRZ_BF16))));
    round_trip(device, "round in f16",
               BRZ_ELTWISE(.src = gapped, .dst = gapped, .algorithm = BRZ_ROUND));
    round_trip(device, "blocks with outer strides", BRZ_REORDER(.src = gapped, .dst = blocked));
    round_trip(device, "every operand's layout",
               BRZ_REORDER(.src = plane, .dst = plane,
                           .post_ops = BRZ_POST_OPS(
                               brz_select(gapped, blocked), brz_prelu(gapped), brz_store(blocked),
                               brz_select(BRZ_SCALAR(BRZ_U8), BRZ_SCALAR(BRZ_F16)),
                               brz_prelu(BRZ_SCALAR(BRZ_F32)))));
    round_trip(device, "both inputs broadcast, with a sum",
               BRZ_BINARY(.src = BRZ_TENSOR(BRZ_F32, 6), .src1 = scalar, .condition = gapped,
                          .dst = plane, .algorithm = BRZ_SELECT,
                          .post_ops = BRZ_POST_OPS(brz_sum(1))));
    round_trip(
        device, "an input on the host",
        BRZ_BINARY(.src = BRZ_SCALAR(BRZ_F32), .src1 = plane, .dst = plane, .algorithm = BRZ_DIV));
}

static void test_attributes(brz_device *device) {
    const brz_tensor *scales = BRZ_TENSOR_WITH(BRZ_F16, BRZ_DIMS(3, 2), BRZ_STRIDES(1, 5));
    round_trip(device, "groups, and scales of a lower rank",
               BRZ_REORDER(.src = BRZ_TENSOR_WITH(BRZ_U4, BRZ_DIMS(2, 6, 8), .scales = scales,
                                                  .zero_points = BRZ_SCALAR(BRZ_S32)),
                           .dst = BRZ_TENSOR_WITH(BRZ_S8, BRZ_DIMS(2, 6, 8),
                                                  .scales = BRZ_TENSOR(BRZ_F32, 8)),
                           .post_ops = BRZ_POST_OPS(brz_relu())));
    round_trip(
        device, "dropout within a chain",
        BRZ_REORDER(.src = BRZ_TENSOR(BRZ_F32, 6, 8), .dst = BRZ_TENSOR(BRZ_F32, 6, 8),
                    .post_ops = BRZ_POST_OPS(
                        brz_relu(),
                        brz_dropout(BRZ_SCALAR(BRZ_F32), BRZ_SCALAR(BRZ_S64), NULL,
                                    BRZ_TENSOR_WITH(BRZ_U8, BRZ_DIMS(6, 8), BRZ_STRIDES(9, 1))))));
}

static void test_elementwise(brz_device *device) {
    const brz_tensor *plane = BRZ_TENSOR(BRZ_F32, 4, 6);
    const brz_tensor *gapped = BRZ_TENSOR_WITH(BRZ_F16, BRZ_DIMS(4, 6), BRZ_STRIDES(1, 7));
    const brz_tensor *scaled =
        BRZ_TENSOR_WITH(BRZ_S8, BRZ_DIMS(4, 2), .scales = BRZ_SCALAR(BRZ_F32));
    round_trip(
        device, "eltwise backward",
        BRZ_ELTWISE(.dst = plane, .diff_dst = plane, .diff_src = gapped, .algorithm = BRZ_TANH));
    round_trip(device, "PReLU with a slope on the host",
               BRZ_PRELU(.src = plane, .weights = BRZ_SCALAR(BRZ_F32), .dst = gapped));
    round_trip(device, "PReLU backward",
               BRZ_PRELU(.src = gapped, .weights = BRZ_TENSOR(BRZ_F16, 6), .diff_dst = plane,
                         .diff_src = gapped, .diff_weights = BRZ_TENSOR(BRZ_F32, 6)));
    round_trip(device, "sum",
               BRZ_SUM(BRZ_SRCS(plane, gapped), .factors = (float[]){0.1f, -3}, .dst = gapped));
    round_trip(device, "concat",
               BRZ_CONCAT(BRZ_SRCS(gapped, scaled), .axis = -1, .dst = BRZ_TENSOR(BRZ_F32, 4, 8)));
    round_trip(device, "shuffle",
               BRZ_SHUFFLE(.src = plane, .dst = gapped, .axis = -1, .group_size = 3));
    round_trip(device, "zeropad", BRZ_ZEROPAD(.dst = gapped));
}

static void test_convolutions(brz_device *device) {
    const brz_tensor *image = BRZ_TENSOR(BRZ_F16, 2, 4, 9, 8), *bias = BRZ_TENSOR(BRZ_F32, 6);
    round_trip(
        device, "groups without a dim, negative pads and inputs to spare",
        BRZ_CONVOLUTION(.src = image, .groups = 2, .bias = bias,
                        .weights = BRZ_TENSOR_WITH(BRZ_S8, BRZ_DIMS(6, 2, 3, 2),
                                                   .scales = BRZ_TENSOR(BRZ_F32, 6, 1, 1, 1)),
                        .dst = BRZ_TENSOR_ANY(BRZ_F32, 2, 6, 3, 6),
                        .window = {.strides = {2},
                                   .dilations = {1, 3},
                                   .pad_before = {-1},
                                   .pad_after = {0, 1}}));
    round_trip(device, "output padding, and the weights as frameworks store them",
               BRZ_DECONVOLUTION(.src = image, .diff_dst = BRZ_TENSOR(BRZ_F16, 2, 6, 19, 8),
                                 .diff_weights = BRZ_TENSOR_WITH(BRZ_F32, BRZ_DIMS(2, 3, 2, 2, 1),
                                                                 BRZ_STRIDES(12, 2, 6, 1, 1)),
                                 .diff_bias = bias, .window.strides = {2}));
    round_trip(device, "packed weights of an inner product",
               BRZ_INNER_PRODUCT(.diff_src = image,
                                 .weights = BRZ_TENSOR_ANY(BRZ_BF16, 70, 4, 9, 8),
                                 .diff_dst = BRZ_TENSOR(BRZ_F32, 2, 70)));
}

static void test_attention(brz_device *device) {
    const brz_tensor *rows =
        BRZ_TENSOR_WITH(BRZ_F16, BRZ_DIMS(2, 4, 3, 8), BRZ_STRIDES(300, 8, 96, 1));
    const brz_tensor *pool =
        BRZ_TENSOR_WITH(BRZ_S8, BRZ_DIMS(9, 2, 5, 8), BRZ_STRIDES(160, 8, 16, 1),
                        .scales = BRZ_TENSOR(BRZ_F32, 2, 5, 1));
    const brz_tensor *keys = BRZ_TENSOR(BRZ_F16, 2, 2, 5, 8);
    round_trip(
        device, "attention over part of a page table",
        BRZ_ATTENTION(.query = rows, .key = pool, .value = pool, .dst = rows,
                      .mask = BRZ_TENSOR_WITH(BRZ_U8, BRZ_DIMS(3, 15), BRZ_STRIDES(64, 1)),
                      .page_table = BRZ_TENSOR_WITH(BRZ_S32, BRZ_DIMS(2, 3), BRZ_STRIDES(10, 1)),
                      .key_lengths = BRZ_TENSOR_WITH(BRZ_S32, BRZ_DIMS(2), BRZ_STRIDES(4)),
                      .scale = &(float){0}, .causal = BRZ_CAUSAL_TOP_LEFT, .window = 4,
                      .soft_cap = 0.1f));
    round_trip(device, "attention backward",
               BRZ_ATTENTION(.query = rows, .key = keys, .value = keys, .dst = rows,
                             .log_sum_exp = BRZ_TENSOR_WITH(BRZ_F32, BRZ_DIMS(2, 4, 3),
                                                            BRZ_STRIDES(128, 32, 1)),
                             .dropout = BRZ_SCALAR(BRZ_F32), .dropout_seed = BRZ_SCALAR(BRZ_S64),
                             .diff_dst = BRZ_TENSOR_ANY(BRZ_F32, 2, 4, 3, 8), .diff_query = rows,
                             .diff_key = keys, .diff_value = keys));
}

int main(void) {
    test_each_device_of("cpu", test_attention);
    test_each_device_of("cpu", test_convolutions);
    test_each_device_of("cpu", test_elementwise);
    test_each_device_of("cpu", test_attributes);
    test_each_device_of("cpu", test_matmul);
    test_each_device_of("cpu", test_maps);
    return test_finish();
}
