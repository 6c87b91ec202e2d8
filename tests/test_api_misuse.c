// Each misuse of the API has its status and a message that names the cause, and changes nothing.
#include "api_support.h"

#define F32(...) BRZ_TENSOR(BRZ_F32, __VA_ARGS__)
#define F32_WITH(...) BRZ_TENSOR_WITH(BRZ_F32, __VA_ARGS__)
#define SQUARE_MATMUL(...)                                                                         \
    BRZ_MATMUL(.src = F32(4, 4), .weights = F32(4, 4), .dst = F32(4, 4), __VA_ARGS__)
#define COPY_FROM(tensor) BRZ_REORDER(.src = (tensor), .dst = F32(4, 4))
#define COPY_THEN(...)                                                                             \
    BRZ_REORDER(.src = F32(4, 4), .dst = F32(4, 4), .post_ops = BRZ_POST_OPS(__VA_ARGS__))

typedef struct refusal {
    const void *desc;
    brz_status status;
    const char *words;
} refusal;

static void expect_refusals(brz_device *device, const refusal *rows, int count) {
    for (const refusal *row = rows; row < rows + count; row++) {
        brz_primitive *primitive = (brz_primitive *)device; // anything but NULL
        EXPECT_ERROR(brz_create_many(device, 1, &row->desc, &primitive), row->status, row->words);
        EXPECT(primitive == NULL, "a primitive was returned for \"%s\"", row->words);
        brz_tensor tensor = {.size = sizeof tensor};
        EXPECT_ERROR(brz_query_tensor(device, row->desc, BRZ_DST, &tensor), row->status,
                     row->words);
    }
}

static void test_tensors(brz_device *device) {
    const refusal rows[] = {
        {COPY_FROM(NULL), BRZ_INVALID, "src is NULL"},
        {COPY_FROM(BRZ_TENSOR(0, 4, 4)), BRZ_INVALID, "src has dtype 0"},
        {COPY_FROM(BRZ_TENSOR(99, 4, 4)), BRZ_INVALID, "src has dtype 99"},
        {COPY_FROM(BRZ_TENSOR(BRZ_S64, 4, 4)), BRZ_UNSUPPORTED, "src is s64"},
        {COPY_FROM(F32_WITH(.rank = 13)), BRZ_INVALID, "rank 13"},
        {COPY_FROM(F32_WITH(.layout = 7)), BRZ_INVALID, "layout 7"},
        {COPY_FROM(F32(4, -4)), BRZ_INVALID, "negative size, -4"},
        {COPY_FROM(F32(INT64_MAX, INT64_MAX)), BRZ_INVALID, "too large"},
        {COPY_FROM(F32_WITH(BRZ_DIMS(4, 4), BRZ_STRIDES(4, -1))), BRZ_INVALID, "negative stride"},
        {COPY_FROM(F32_WITH(BRZ_DIMS(4, 4), .strides = {1, 4})), BRZ_INVALID, "be BRZ_STRIDED"},
        {COPY_FROM(F32_WITH(BRZ_DIMS(4, 4), .block_count = 1)), BRZ_INVALID, "be BRZ_STRIDED"},
        {COPY_FROM(F32_WITH(BRZ_DIMS(4, 4), BRZ_STRIDES(INT64_MAX, 1))), BRZ_INVALID, "too large"},
        {COPY_FROM(F32_WITH(BRZ_DIMS(4, 4), .alignment = 12)), BRZ_INVALID, "alignment 12"},
        {COPY_FROM(F32_WITH(BRZ_DIMS(4, 4), BRZ_STRIDES(4, 1), .block_count = 7)), BRZ_INVALID,
         "7 blocks"},
        {COPY_FROM(
             F32_WITH(BRZ_DIMS(4, 4), BRZ_STRIDES(4, 1), .block_count = 1, .blocks = {{2, 4}})),
         BRZ_INVALID, "block on dim 2"},
        {COPY_FROM(F32_WITH(BRZ_DIMS(4, 4), BRZ_STRIDES(4, 1), .block_count = 1)), BRZ_INVALID,
         "block of size 0"},
        {COPY_FROM(BRZ_SCALAR(BRZ_F32)), BRZ_INVALID, "src cannot be a host scalar"},
        {BRZ_REORDER(.src = F32(4, 4), .dst = F32_WITH(BRZ_DIMS(4, 4), BRZ_STRIDES(2, 1))),
         BRZ_INVALID, "dst"},
    };
    expect_refusals(device, rows, BRZ_COUNT(rows));

    size_t bytes = 0;
    EXPECT_ERROR(brz_tensor_bytes(BRZ_TENSOR_ANY(BRZ_F32, 4), &bytes), BRZ_INVALID, "BRZ_ANY");
    EXPECT_ERROR(brz_tensor_bytes(F32(BRZ_DYNAMIC), &bytes), BRZ_INVALID, "dynamic");
    EXPECT_ERROR(brz_tensor_bytes(F32(4), NULL), BRZ_INVALID, "bytes is NULL");
}

static void test_descriptors(brz_device *device) {
    const refusal rows[] = {
        {NULL, BRZ_INVALID, "descriptor is NULL"},
        {&(brz_matmul_desc){.size = sizeof(brz_matmul_desc)}, BRZ_INVALID, "kind 0"},
        {BRZ_MATMUL(.src = F32(4, 5), .weights = F32(6, 4), .dst = F32(4, 4)), BRZ_INVALID,
         "src is 4x5, weights 6x4 and dst 4x4: K differs"},
        {BRZ_MATMUL(.src = F32(3, 4), .weights = F32(4, 4), .dst = F32(4, 4)), BRZ_INVALID,
         "M differs"},
        {BRZ_MATMUL(.src = F32(4, 4), .weights = F32(4, 3), .dst = F32(4, 4)), BRZ_INVALID,
         "N differs"},
        {BRZ_MATMUL(.src = F32(4), .weights = F32(4, 4), .dst = F32(4)), BRZ_INVALID, "rank of 2"},
        {BRZ_MATMUL(.src = F32(2, 4, 4), .weights = F32(3, 4, 4), .dst = F32(3, 4, 4)), BRZ_INVALID,
         "batch dims"},
        {BRZ_MATMUL(.src = F32(BRZ_DYNAMIC, 4), .weights = F32(4, 4), .dst = F32(4, 4)),
         BRZ_INVALID, "M differs"},
        {BRZ_MATMUL(.src = BRZ_TENSOR_ANY(BRZ_F32, BRZ_DYNAMIC, 4), .weights = F32(4, 4),
                    .dst = F32(BRZ_DYNAMIC, 4)),
         BRZ_INVALID, "cannot be BRZ_ANY"},
        {SQUARE_MATMUL(.bias = F32(3)), BRZ_INVALID, "bias is 3, which does not broadcast"},
        {SQUARE_MATMUL(.math = 9), BRZ_INVALID, "math is 9"},
        {BRZ_ELTWISE(.src = F32(4), .dst = F32(4)), BRZ_INVALID, "algorithm is 0"},
        {BRZ_ELTWISE(.src = F32(4), .dst = F32(5), .algorithm = BRZ_EXP), BRZ_INVALID,
         "must be equal"},
        {BRZ_ELTWISE(.src = F32(BRZ_DYNAMIC), .dst = F32(BRZ_DYNAMIC), .algorithm = BRZ_EXP),
         BRZ_UNSUPPORTED, "dynamic"},
        {BRZ_BINARY(.src = F32(4), .src1 = F32(4), .dst = F32(4), .algorithm = BRZ_EXP),
         BRZ_INVALID, "binary takes"},
        {BRZ_BINARY(.src = F32(4), .src1 = F32(2), .dst = F32(4), .algorithm = BRZ_ADD),
         BRZ_INVALID, "src1 is 2"},
        {BRZ_BINARY(.src = F32(4), .src1 = F32(4), .dst = F32(4), .algorithm = BRZ_SELECT),
         BRZ_INVALID, "condition is NULL"},
        {COPY_FROM(BRZ_TENSOR_ANY(BRZ_F32, 4, 4)), BRZ_INVALID, "brz_query_tensor"},
    };
    expect_refusals(device, rows, BRZ_COUNT(rows));

    brz_primitive *primitive;
    const void *reorder = COPY_FROM(F32(4, 4));
    EXPECT_ERROR(brz_matmul_create(device, reorder, &primitive), BRZ_INVALID, "takes kind 1");
    EXPECT_ERROR(brz_reorder_create(NULL, reorder, &primitive), BRZ_INVALID, "device is NULL");
    EXPECT_ERROR(brz_reorder_create(device, reorder, NULL), BRZ_INVALID, "primitive is NULL");
    brz_primitive_destroy(NULL);
}

static void test_post_ops(brz_device *device) {
    const brz_post_op many[BRZ_MAX_POST_OPS + 1] = {{0}};
    const refusal rows[] = {
        {COPY_THEN(brz_relu(), brz_eltwise(40, 0, 0)), BRZ_INVALID, "post-op 1 has algorithm 40"},
        {COPY_THEN(brz_add(NULL)), BRZ_INVALID, "post-op 0's operand is NULL"},
        {COPY_THEN(brz_binary(BRZ_TANH, F32(4))), BRZ_INVALID, "takes no operand"},
        {COPY_THEN(brz_add(F32(2, 4))), BRZ_INVALID, "does not broadcast"},
        {COPY_THEN(brz_add(F32(1, 4, 4))), BRZ_INVALID, "does not broadcast"},
        {COPY_THEN(brz_select(NULL, F32(4))), BRZ_INVALID, "condition is NULL"},
        {COPY_THEN(brz_store(F32(1, 4))), BRZ_INVALID, "must have the dims of"},
        {COPY_THEN(brz_store(BRZ_SCALAR(BRZ_F32))), BRZ_INVALID, "cannot be a host scalar"},
        {COPY_THEN(brz_sum_as(1, 0, BRZ_S8)), BRZ_INVALID, "not as wide"},
        {SQUARE_MATMUL(.post_ops = {many, BRZ_COUNT(many), sizeof *many}), BRZ_INVALID,
         "33 post-ops"},
        {SQUARE_MATMUL(.post_ops = {NULL, 1, sizeof *many}), BRZ_INVALID, "steps are NULL"},
    };
    expect_refusals(device, rows, BRZ_COUNT(rows));
}

static void misuse_arguments(const brz_primitive *copy, brz_stream *stream, const float *src,
                             float *dst) {
    const struct {
        brz_args args;
        const char *words;
    } rows[] = {
        {BRZ_ARGS({BRZ_DST, dst}), "src is missing"},
        {BRZ_ARGS({BRZ_SRC, NULL}, {BRZ_DST, dst}), "src is missing"},
        {BRZ_ARGS({BRZ_SRC, src}, {BRZ_DST, dst}, {BRZ_SRC, src}), "src is given twice"},
        {BRZ_ARGS({BRZ_SRC, src}, {BRZ_DST, dst}, {BRZ_BIAS, src}), "no argument in slot 0x3"},
        {BRZ_ARGS({BRZ_SRC, src}, {BRZ_DST, dst}, {BRZ_POST_OP(0), src}), "no argument in slot"},
        {BRZ_ARGS({BRZ_SRC, (const char *)src + 2}, {BRZ_DST, dst}),
         "src is not aligned to its 4-byte"},
        {BRZ_ARGS({BRZ_SRC, src}, {BRZ_DST, dst}, {BRZ_SCRATCH, src + 4}),
         "scratch is not aligned"},
        {{NULL, 2, sizeof(brz_arg)}, "items are NULL"},
        {{&(brz_arg){BRZ_SRC, src}, 1, 0}, "has size 0"},
    };
    for (int i = 0; i < BRZ_COUNT(rows); i++)
        EXPECT_ERROR(brz_run(copy, stream, rows[i].args), BRZ_INVALID, rows[i].words);
    const brz_args good = BRZ_ARGS({BRZ_SRC, src}, {BRZ_DST, dst});
    EXPECT_ERROR(brz_run(NULL, stream, good), BRZ_INVALID, "primitive is NULL");
    EXPECT_ERROR(brz_run(copy, NULL, good), BRZ_INVALID, "stream is NULL");

    brz_device *other;
    brz_stream *foreign;
    if (!EXPECT_OK(brz_device_open("cpu", &other))) return;
    EXPECT_OK(brz_stream_create(other, &foreign));
    EXPECT_ERROR(brz_run(copy, foreign, good), BRZ_INVALID, "another brz_device");
    brz_stream_destroy(foreign);
    brz_device_close(other);
}

static void test_runs(brz_device *device) {
    brz_stream *stream;
    brz_primitive *copy;
    if (!EXPECT_OK(brz_reorder_create(device, COPY_FROM(F32(4, 4)), &copy))) return;
    EXPECT_OK(brz_stream_create(device, &stream));
    float *src = test_array(device, stream, 32, SRC_SALT),
          *dst = test_array(device, stream, 16, DST_SALT);
    misuse_arguments(copy, stream, src, dst);

    float *after = test_download(stream, dst, 16);
    for (int i = 0; i < 16; i++)
        EXPECT(after[i] == test_value(i, DST_SALT), "a refused run wrote dst");
    free(after);
    brz_free(device, src);
    brz_free(device, dst);
    brz_primitive_destroy(copy);
    brz_stream_destroy(stream);
}

#define SCALED_BY(tensor) F32_WITH(BRZ_DIMS(4, 4), .scales = (tensor))
#define ONE(type) BRZ_SCALAR(BRZ_##type)

static void test_types(brz_device *device) {
    const refusal rows[] = {
        {COPY_FROM(SCALED_BY(F32(3))), BRZ_INVALID, "src's scales are 3, but each dim must divide"},
        {COPY_FROM(SCALED_BY(F32(1, 4, 4))), BRZ_INVALID, "src's scales are 1x4x4"},
        {COPY_FROM(SCALED_BY(F32(0))), BRZ_INVALID, "src's scales are 0"},
        {COPY_FROM(SCALED_BY(F32(BRZ_DYNAMIC))), BRZ_INVALID, "src's scales are ?"},
        {COPY_FROM(SCALED_BY(SCALED_BY(F32(4)))), BRZ_UNSUPPORTED, "src's scales has scales"},
        {COPY_THEN(brz_add(SCALED_BY(F32(4)))), BRZ_UNSUPPORTED, "operand has scales"},
        {BRZ_MATMUL(.src = F32(4, 4), .weights = SCALED_BY(F32(3, 4)), .dst = F32(4, 4)),
         BRZ_INVALID, "weights's scales are 3x4, but each dim must divide"},
        {COPY_THEN(brz_store(BRZ_TENSOR(BRZ_U4, 4, 4))), BRZ_UNSUPPORTED, "only a reorder writes"},
        {COPY_FROM(BRZ_TENSOR(BRZ_S64, 4, 4)), BRZ_UNSUPPORTED, "src is s64"},
        {COPY_THEN(brz_dropout(F32(4), ONE(S64), NULL, NULL)), BRZ_INVALID, "one value of f32"},
        {COPY_THEN(brz_dropout(ONE(F32), NULL, NULL, NULL)), BRZ_INVALID, "seed is NULL"},
        {COPY_THEN(brz_dropout(ONE(F32), ONE(S32), ONE(S64), NULL)), BRZ_INVALID, "s64 beside"},
        {COPY_THEN(brz_dropout(ONE(F32), ONE(S64), NULL, F32(4, 4))), BRZ_INVALID, "must be u8"},
        {COPY_THEN(brz_dropout(ONE(F32), ONE(S64), NULL, NULL),
                   brz_dropout(ONE(F32), ONE(S64), NULL, NULL)),
         BRZ_INVALID, "second dropout"},
    };
    expect_refusals(device, rows, BRZ_COUNT(rows));
}

int main(void) {
    test_each_device_of("cpu", test_tensors);
    test_each_device_of("cpu", test_descriptors);
    test_each_device_of("cpu", test_post_ops);
    test_each_device_of("cpu", test_types);
    test_each_device(test_runs);
    return test_finish();
}
