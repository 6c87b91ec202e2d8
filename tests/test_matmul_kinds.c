// What `brazen check` cannot ask of quantised, grouped, gated and sparse products: known answers,
// wrong descriptors, and indices that are out of order or range.
#include <math.h>
#include <string.h>

#include "api_support.h"

#define F32(...) BRZ_TENSOR(BRZ_F32, __VA_ARGS__)
#define S32(...) BRZ_TENSOR(BRZ_S32, __VA_ARGS__)
#define SCALED(type, factors, ...) BRZ_TENSOR_WITH(type, BRZ_DIMS(__VA_ARGS__), .scales = (factors))

typedef struct buffer {
    brz_slot slot;
    void *host;
    size_t bytes;
} buffer;
#define BUFFER(slot, array)                                                                        \
    { slot, array, sizeof(array) }

// Runs on copies of the buffers, and copies them all back.
static brz_status run(brz_device *device, const void *desc, const buffer *buffers, int count) {
    brz_primitive *primitive;
    brz_stream *stream;
    brz_arg items[8];
    void *memory[8] = {0};
    BRZ_TRY(brz_create_many(device, 1, &desc, &primitive));
    EXPECT_OK(brz_stream_create(device, &stream));
    for (int i = 0; i < count; i++) {
        EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, buffers[i].bytes, &memory[i]));
        EXPECT_OK(brz_copy(stream, memory[i], buffers[i].host, buffers[i].bytes));
        items[i] = (brz_arg){buffers[i].slot, memory[i]};
    }
    const brz_status status =
        brz_run(primitive, stream, (brz_args){items, (uint32_t)count, sizeof *items});
    for (int i = 0; i < count; i++)
        EXPECT_OK(brz_copy(stream, buffers[i].host, memory[i], buffers[i].bytes));
    EXPECT_OK(brz_stream_synchronize(stream));
    for (int i = 0; i < count; i++) brz_free(device, memory[i]);
    brz_stream_destroy(stream);
    brz_primitive_destroy(primitive);
    return status;
}
#define RUN(desc, ...)                                                                             \
    run(device, desc, (buffer[]){__VA_ARGS__}, BRZ_COUNT_OF_(buffer, __VA_ARGS__))

static void expect_floats(const float *got, const float *wanted, int count) {
    for (int i = 0; i < count; i++)
        EXPECT(got[i] == wanted[i], "element %d is %g, not %g", i, got[i], wanted[i]);
}

static void test_known_answers(brz_device *device) {
    uint8_t src[] = {255, 255}, nibbles[] = {0x75};
    int8_t weights[] = {127, 127};
    int32_t sum[1] = {0}, three[] = {3};
    EXPECT_OK(RUN(BRZ_MATMUL(.src = BRZ_TENSOR(BRZ_U8, 1, 2), .weights = BRZ_TENSOR(BRZ_S8, 2, 1),
                             .dst = S32(1, 1)),
                  BUFFER(BRZ_SRC, src), BUFFER(BRZ_WEIGHTS, weights), BUFFER(BRZ_DST, sum)));
    EXPECT(sum[0] == 64770, "the sum is %d", sum[0]);

    float batch[] = {1, 2, 3, 4}, half[] = {0.5f}, dst[] = {-1, -1};
    const brz_matmul_desc *shared =
        BRZ_MATMUL(.src = F32(2, 1, 2), .dst = F32(2, 1, 1),
                   .weights = BRZ_TENSOR_WITH(BRZ_U4, BRZ_DIMS(2, 1), .scales = F32(1),
                                              .zero_points = S32(1)));
    EXPECT(RUN(shared, BUFFER(BRZ_SRC, batch), BUFFER(BRZ_WEIGHTS, nibbles), BUFFER(BRZ_DST, dst),
               BUFFER(BRZ_ZERO_POINTS(BRZ_WEIGHTS), three)) == BRZ_INVALID &&
               strstr(brz_last_error(), "scales is missing"),
           "a run without its scales gave: %s", brz_last_error());
    expect_floats(dst, (float[]){-1, -1}, 2);
    EXPECT_OK(RUN(shared, BUFFER(BRZ_SRC, batch), BUFFER(BRZ_WEIGHTS, nibbles),
                  BUFFER(BRZ_DST, dst), BUFFER(BRZ_ZERO_POINTS(BRZ_WEIGHTS), three),
                  BUFFER(BRZ_SCALES(BRZ_WEIGHTS), half)));
    expect_floats(dst, (float[]){5, 11}, 2);
}

// The largest of (28, -6) is 1.75 x 2^4, and f4's is 1.5 x 2^2: the scale is 4, and 7 saturates.
static void test_computed_scales(brz_device *device) {
    float one[] = {1}, weights[] = {28, -6};
    uint8_t dst[1] = {0}, scale[1] = {0};
    EXPECT_OK(
        RUN(BRZ_MATMUL(.src = F32(1, 1), .weights = F32(1, 2), .dst_scaling = BRZ_SCALES_COMPUTED,
                       .dst = SCALED(BRZ_F4_E2M1, BRZ_TENSOR(BRZ_E8M0, 1, 1), 1, 2)),
            BUFFER(BRZ_SRC, one), BUFFER(BRZ_WEIGHTS, weights), BUFFER(BRZ_DST, dst),
            BUFFER(BRZ_SCALES(BRZ_DST), scale)));
    EXPECT(scale[0] == 127 + 2 && dst[0] == 0xb7, "the scale is %d, and dst %#x", scale[0], dst[0]);
}

// A value a quarter of the way from one bf16 to the next rounds up a quarter of the time.
static void test_rounding_is_unbiased(brz_device *device) {
    enum { COUNT = 1 << 16, ONE = 0x3f80 };
    static float weights[COUNT];
    static uint16_t dst[COUNT];
    float src[] = {1 + 0x1p-9f};
    int32_t seed[] = {7};
    for (int i = 0; i < COUNT; i++) weights[i] = 1;
    EXPECT_OK(RUN(BRZ_MATMUL(.src = F32(1, 1), .weights = F32(1, COUNT),
                             .dst = BRZ_TENSOR(BRZ_BF16, 1, COUNT), .rounding_seed = S32(1)),
                  BUFFER(BRZ_SRC, src), BUFFER(BRZ_WEIGHTS, weights), BUFFER(BRZ_DST, dst),
                  BUFFER(BRZ_ROUNDING_SEED, seed)));
    int up = 0, down = 0;
    for (int i = 0; i < COUNT; i++) up += dst[i] == ONE + 1, down += dst[i] == ONE;
    EXPECT(up + down == COUNT && fabs((double)up / COUNT - 0.25) < 0.015, "%d up, %d down", up,
           down);
}

static void test_wild_ends(brz_device *device) {
    static const struct {
        int32_t ends[3];
        float over_m[4], over_k[3];
    } rows[] = {
        {{3, 1, 4}, {10, 20, 30, 120}, {140, 0, 160}},
        {{INT32_MIN, 2, INT32_MAX}, {20, 40, 90, 120}, {0, 50, 250}},
        {{1, 2, -5}, {10, 40, -1, -1}, {10, 40, 0}},
    };
    for (int turn = 0; turn < 2 * BRZ_COUNT(rows); turn++) {
        const int i = turn / 2;
        const brz_math math = turn % 2 ? BRZ_MATH_TF32 : BRZ_MATH_STRICT; // for the tensor cores
        float src[] = {1, 2, 3, 4}, weights[] = {10, 20, 30, 40}, dst[] = {-1, -1, -1, -1};
        int32_t ends[3];
        memcpy(ends, rows[i].ends, sizeof ends);
        const buffer buffers[] = {BUFFER(BRZ_SRC, src), BUFFER(BRZ_WEIGHTS, weights),
                                  BUFFER(BRZ_GROUP_ENDS, ends), BUFFER(BRZ_DST, dst)};
        EXPECT_OK(run(device,
                      BRZ_GROUPED_MATMUL(.src = F32(4, 1), .weights = F32(3, 1, 1),
                                         .dst = F32(4, 1), .ends = S32(3), .math = math),
                      buffers, 4));
        expect_floats(dst, rows[i].over_m, 4);
        EXPECT_OK(run(device,
                      BRZ_GROUPED_MATMUL(.src = F32(1, 4), .weights = F32(4, 1),
                                         .dst = F32(3, 1, 1), .ends = S32(3)),
                      buffers, 4));
        expect_floats(dst, rows[i].over_k, 3);
    }
}

// Two entries share a place, and two lie outside the matrix [[0, 3], [4, 0]].
static void test_wild_indices(brz_device *device) {
    for (uint32_t sparsity = BRZ_CSR_SRC; sparsity <= BRZ_COO_WEIGHTS; sparsity++) {
        const bool is_coo = sparsity % 2 == 0, in_src = sparsity <= BRZ_COO_SRC;
        float values[] = {1, 2, 9, 4, 9}, identity[] = {1, 0, 0, 1}, dst[4] = {0};
        int32_t columns[] = {1, 1, INT32_MAX, 0, -1}, starts[5] = {-7, 3, INT32_MAX};
        int32_t rows[] = {0, 0, 0, 1, INT32_MAX};
        EXPECT_OK(RUN(BRZ_SPARSE_MATMUL(.src = in_src ? F32(5) : F32(2, 2),
                                        .weights = in_src ? F32(2, 2) : F32(5), .dst = F32(2, 2),
                                        .rows = S32(is_coo ? 5 : 3), .columns = S32(5),
                                        .sparsity = sparsity),
                      BUFFER(in_src ? BRZ_SRC : BRZ_WEIGHTS, values),
                      BUFFER(in_src ? BRZ_WEIGHTS : BRZ_SRC, identity),
                      {BRZ_SPARSE_ROWS, is_coo ? rows : starts, sizeof rows},
                      BUFFER(BRZ_SPARSE_COLUMNS, columns), BUFFER(BRZ_DST, dst)));
        expect_floats(dst, (float[]){0, 3, 4, 0}, 4);
    }
}

static void refused(brz_device *device, brz_status wanted, const char *words, const void *desc) {
    brz_primitive *primitive = NULL;
    const brz_status status = brz_create_many(device, 1, &desc, &primitive);
    EXPECT(status == wanted && strstr(brz_last_error(), words), "wanted \"%s\", not %s: %s", words,
           brz_status_name(status), brz_last_error());
}

static void test_refusals(brz_device *device) {
    const brz_tensor *a = F32(4, 4), *e8m0 = BRZ_TENSOR(BRZ_E8M0, 2, 2), *experts = F32(2, 4, 4);
#define INVALID(words, desc) refused(device, BRZ_INVALID, words, desc)
#define UNSUPPORTED(words, desc) refused(device, BRZ_UNSUPPORTED, words, desc)
#define PLAIN(...) BRZ_MATMUL(.src = a, .weights = a, __VA_ARGS__)
    INVALID("not a brz_scaling", PLAIN(.dst = a, .dst_scaling = 2));
    INVALID("dst needs scales", PLAIN(.dst = a, .dst_scaling = 1));
    UNSUPPORTED("floats of 8 or 4", PLAIN(.dst = SCALED(BRZ_S8, e8m0, 4, 4), .dst_scaling = 1));
    UNSUPPORTED("last dim only", PLAIN(.dst = SCALED(BRZ_F8_E4M3, e8m0, 4, 4), .dst_scaling = 1));
    INVALID("must be one s32", PLAIN(.dst = a, .rounding_seed = S32(4)));
    UNSUPPORTED("round at random", PLAIN(.dst = a, .rounding_seed = S32(1)));
#define GROUPED(...) BRZ_GROUPED_MATMUL(.src = a, .weights = experts, .dst = a, __VA_ARGS__)
    INVALID("ends is NULL", GROUPED(.bias = NULL));
    INVALID("one dim of s32", GROUPED(.ends = F32(2)));
    INVALID("one for each group", GROUPED(.ends = S32(3)));
    INVALID("[G, N]", GROUPED(.ends = S32(2), .bias = F32(4)));
    INVALID("[G, 1, N]", GROUPED(.ends = S32(2), .post_ops = BRZ_POST_OPS(brz_mul(experts))));
    INVALID("ranks must be", BRZ_GROUPED_MATMUL(.src = a, .weights = a, .dst = a, .ends = S32(2)));
#define GATED(...) BRZ_GATED_MLP(.src = a, .gate = a, .up = a, .dst = a, __VA_ARGS__)
    INVALID("activation is 0", GATED(.down = a));
    INVALID("H differs", GATED(.down = F32(3, 4), .activation = BRZ_SWISH));
    INVALID("H differs in gate, up and dst",
            BRZ_GATED_MLP(.src = a, .gate = a, .up = a, .dst = F32(4, 3), .activation = BRZ_RELU));
#define SPARSE(...)                                                                                \
    BRZ_SPARSE_MATMUL(.src = F32(3), .weights = a, .dst = a, .columns = S32(3), __VA_ARGS__)
    INVALID("not a brz_sparsity", SPARSE(.rows = S32(5)));
    INVALID("a start for each row", SPARSE(.rows = S32(4), .sparsity = BRZ_CSR_SRC));
    INVALID("one index for each value", SPARSE(.rows = S32(5), .sparsity = BRZ_COO_SRC));
}

int main(void) {
    test_each_device_of("cpu", test_refusals);
    test_each_device_of("cpu", test_known_answers);
    test_each_device_of("cpu", test_computed_scales);
    test_each_device_of("cpu", test_rounding_is_unbiased);
    test_each_device(test_wild_ends);
    test_each_device(test_wild_indices);
    return test_finish();
}
