// Attention through the public API: what `brazen check` cannot spell, and misuse.
#include <float.h>
#include <math.h>
#include <string.h>

#include "api_support.h"

// For the CPU, where arguments are host memory.
static void run_once(brz_device *device, const brz_attention_desc *desc, brz_args args) {
    brz_primitive *primitive;
    brz_stream *stream;
    if (!EXPECT_OK(brz_attention_create(device, desc, &primitive))) return;
    EXPECT_OK(brz_stream_create(device, &stream));
    EXPECT_OK(brz_run(primitive, stream, args));
    brz_stream_destroy(stream);
    brz_primitive_destroy(primitive);
}

static float *wavy(int64_t count, int salt) {
    float *x = malloc((size_t)count * sizeof *x);
    for (int64_t i = 0; i < count; i++) x[i] = sinf((float)(i * i % 1009) + (float)salt);
    return x;
}

enum { HEADS = 2, LENGTH = 300, SIZE = 24, COUNT = HEADS * LENGTH * SIZE };
enum { QUERY, KEY, VALUE, DIFF_DST, INPUTS };

typedef struct training_step {
    float dst[COUNT], log_sum_exp[HEADS * LENGTH], gradients[DIFF_DST][COUNT];
} training_step;

// Two heads share a key head, with every setting that the gradients depend on.
static void train(brz_device *device, float *const x[INPUTS], training_step *out) {
    const brz_tensor *rows = BRZ_TENSOR(BRZ_F32, 1, HEADS, LENGTH, SIZE),
                     *keys = BRZ_TENSOR(BRZ_F32, 1, 1, LENGTH, SIZE);
    brz_attention_desc *desc =
        BRZ_ATTENTION(.query = rows, .key = keys, .value = keys, .dst = rows,
                      .log_sum_exp = BRZ_TENSOR(BRZ_F32, 1, HEADS, LENGTH),
                      .dropout = BRZ_SCALAR(BRZ_F32), .dropout_seed = BRZ_SCALAR(BRZ_S64),
                      .causal = BRZ_CAUSAL_TOP_LEFT, .window = 200, .soft_cap = 2);
    brz_args args = BRZ_ARGS(
        {BRZ_QUERY, x[QUERY]}, {BRZ_KEY, x[KEY]}, {BRZ_VALUE, x[VALUE]}, {BRZ_DST, out->dst},
        {BRZ_LOG_SUM_EXP, out->log_sum_exp}, {BRZ_ATTENTION_DROPOUT, &(float){0.25f}},
        {BRZ_DROPOUT_SEED, &(int64_t){42}}, {BRZ_DIFF(BRZ_DST), x[DIFF_DST]},
        {BRZ_DIFF(BRZ_QUERY), out->gradients[QUERY]}, {BRZ_DIFF(BRZ_KEY), out->gradients[KEY]},
        {BRZ_DIFF(BRZ_VALUE), out->gradients[VALUE]});
    run_once(device, desc, (brz_args){args.items, args.count - 4, args.item_size});
    desc->diff_dst = desc->diff_query = rows;
    desc->diff_key = desc->diff_value = keys;
    run_once(device, desc, args);
}

// The loss dst . diff_dst changes along a gradient as fast as the gradient says.
static void test_gradients_follow_the_forward_pass(brz_device *device) {
    float *x[INPUTS] = {wavy(COUNT, 1), wavy(COUNT, 2), wavy(COUNT, 3), wavy(COUNT, 4)};
    training_step *steps = calloc(3, sizeof *steps);
    train(device, x, steps);
    for (int input = QUERY; input <= VALUE; input++) {
        const float *gradient = steps[0].gradients[input], h = 0x1p-6f;
        float *const original = x[input], *moved = x[input] = malloc(COUNT * sizeof *moved);
        for (int side = 1; side <= 2; side++) {
            for (int i = 0; i < COUNT; i++)
                moved[i] = original[i] + (side == 1 ? h : -h) * gradient[i];
            train(device, x, &steps[side]);
        }
        double claimed = 0, found = 0;
        for (int i = 0; i < COUNT; i++) {
            claimed += (double)gradient[i] * gradient[i];
            found += ((double)steps[1].dst[i] - steps[2].dst[i]) * x[DIFF_DST][i] / (2 * h);
        }
        EXPECT(claimed > 1 && fabs(found - claimed) < 1e-3 * claimed, "input %d: %g, not %g", input,
               found, claimed);
        free(moved);
        x[input] = original;
    }
    for (int i = 0; i < INPUTS; i++) free(x[i]);
    free(steps);
}

// One thread finds all three gradients at once; five find diff_query apart from the others.
static void test_threads_change_no_bit(void) {
    float *x[INPUTS] = {wavy(COUNT, 1), wavy(COUNT, 2), wavy(COUNT, 3), wavy(COUNT, 4)};
    training_step *steps = calloc(2, sizeof *steps);
    for (int i = 0; i < 2; i++) {
        brz_device *device;
        const brz_device_desc *desc =
            BRZ_DEVICE(.name = "cpu", .threads = i ? 5 : 1, .parallel_for = test_run_backwards);
        if (!EXPECT_OK(brz_device_create(desc, &device))) break;
        train(device, x, &steps[i]);
        brz_device_close(device);
    }
    EXPECT(!memcmp((const char *)steps, (const char *)(steps + 1), sizeof *steps),
           "the results differ");
    for (int i = 0; i < INPUTS; i++) free(x[i]);
    free(steps);
}

// Frameworks mask with the lowest float. A row of those is uniform, since they swallow the scores.
static void test_lowest_mask(brz_device *device) {
    const float query[] = {1, 1}, key[] = {1, 2, 3}, value[] = {3, 6, 12};
    const float mask[] = {-FLT_MAX, 0, -FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX};
    const brz_tensor *rows = BRZ_TENSOR(BRZ_F32, 1, 1, 2, 1),
                     *keys = BRZ_TENSOR(BRZ_F32, 1, 1, 3, 1);
    float dst[2] = {0};
    run_once(device,
             BRZ_ATTENTION(.query = rows, .key = keys, .value = keys, .dst = rows,
                           .mask = BRZ_TENSOR(BRZ_F32, 2, 3)),
             BRZ_ARGS({BRZ_QUERY, query}, {BRZ_KEY, key}, {BRZ_VALUE, value},
                      {BRZ_ATTENTION_MASK, mask}, {BRZ_DST, dst}));
    EXPECT(dst[0] == 6 && fabsf(dst[1] - 7) < 1e-6f, "dst is %g, %g", dst[0], dst[1]);
}

// Zero queries weigh their window evenly, so each result is the mean of its keys' numbers.
static void test_128k_tokens(brz_device *device) {
    enum { TOKENS = 1 << 17, WINDOW = 33 };
    const brz_tensor *tokens = BRZ_TENSOR(BRZ_F32, 1, 1, TOKENS, 1);
    float *zeros = calloc(3, TOKENS * sizeof *zeros), *value = zeros + TOKENS,
          *dst = value + TOKENS;
    for (int i = 0; i < TOKENS; i++) value[i] = (float)i;
    run_once(device,
             BRZ_ATTENTION(.query = tokens, .key = tokens, .value = tokens, .dst = tokens,
                           .causal = BRZ_CAUSAL_BOTTOM_RIGHT, .window = WINDOW),
             BRZ_ARGS({BRZ_QUERY, zeros}, {BRZ_KEY, zeros}, {BRZ_VALUE, value}, {BRZ_DST, dst}));
    int wrong = 0;
    for (int i = 0; i < TOKENS; i++)
        wrong += !(fabs(dst[i] - (i + fmax(i - WINDOW + 1, 0)) / 2) <= 1e-6 * i);
    EXPECT(!wrong, "%d results are wrong", wrong);
    free(zeros);
}

static size_t scratch_for(brz_device *device, int64_t length, bool backward) {
    const brz_tensor *x = BRZ_TENSOR(BRZ_BF16, 1, 8, length, 128), *diff = backward ? x : NULL;
    brz_primitive *primitive;
    size_t bytes = 0;
    if (!EXPECT_OK(brz_attention_create(
            device,
            BRZ_ATTENTION(.query = x, .key = x, .value = x, .dst = x,
                          .log_sum_exp = BRZ_TENSOR(BRZ_F32, 1, 8, length), .diff_dst = diff,
                          .diff_query = diff, .diff_key = diff, .diff_value = diff),
            &primitive)))
        return 0;
    EXPECT_OK(brz_scratch_size(primitive, BRZ_NO_ARGS, &bytes));
    brz_primitive_destroy(primitive);
    return bytes;
}

static void test_scratch_is_linear(brz_device *device) {
    for (int backward = 0; backward < 2; backward++) {
        const size_t some = scratch_for(device, 1 << 14, backward),
                     more = scratch_for(device, 1 << 17, backward);
        EXPECT(more <= 8 * some, "8 times the length takes %zu bytes after %zu", more, some);
    }
}

#define FAILS(status, words, ...)                                                                  \
    do {                                                                                           \
        brz_attention_desc d = *valid;                                                             \
        EXPECT_ERROR((__VA_ARGS__, brz_attention_create(device, &d, &made)), status, words);       \
    } while (0)
#define INVALID(words, ...) FAILS(BRZ_INVALID, words, __VA_ARGS__)
#define HALVES(...) BRZ_TENSOR(BRZ_F16, __VA_ARGS__)

static void test_misuse(brz_device *device) {
    brz_primitive *made;
    brz_attention_desc *valid =
        BRZ_ATTENTION(.query = HALVES(2, 6, 5, 8), .key = HALVES(2, 3, 7, 8),
                      .value = HALVES(2, 3, 7, 4), .dst = HALVES(2, 6, 5, 4));
    INVALID("query is NULL", d.query = NULL);
    INVALID("query is 6x5x8, but must be [batch, heads, queries, size]", d.query = HALVES(6, 5, 8));
    INVALID("key is 2x3x8x7, but must be [batch, key heads, keys, size], here 2x?x?x8",
            d.key = HALVES(2, 3, 8, 7));
    INVALID("value is 2x3x6x4", d.value = HALVES(2, 3, 6, 4));
    INVALID("dst is 2x6x5x8", d.dst = d.query);
    INVALID("4 heads, which do not divide query's 6", d.key = HALVES(2, 4, 7, 8),
            d.value = HALVES(2, 4, 7, 4));
    INVALID("size is 0", d.query = HALVES(2, 6, 5, 0), d.key = HALVES(2, 3, 7, 0));
    INVALID("mask is 7x5, which does not broadcast", d.mask = HALVES(7, 5));
    INVALID("mask is s32", d.mask = BRZ_TENSOR(BRZ_S32, 5, 7));
    INVALID("log_sum_exp is f16; it must be f32", d.log_sum_exp = HALVES(2, 6, 5));
    INVALID("key_lengths is s64; it must be s32", d.key_lengths = BRZ_TENSOR(BRZ_S64, 2));
    INVALID("query_lengths is 3, but must be [batch]", d.query_lengths = BRZ_TENSOR(BRZ_S32, 3));
    INVALID("key_lengths cannot be a host scalar", d.key_lengths = BRZ_SCALAR(BRZ_S32));
    INVALID("page_table is 3x4", d.page_table = BRZ_TENSOR(BRZ_S32, 3, 4));
    INVALID("causal is 3", d.causal = 3);
    INVALID("window is -1", d.window = -1);
    INVALID("soft_cap is -2", d.soft_cap = -2);
    INVALID("scale is inf", d.scale = &(float){INFINITY});
    INVALID("dropout is NULL", d.dropout_seed = BRZ_SCALAR(BRZ_S64));
    INVALID("dropout's seed is NULL", d.dropout = BRZ_SCALAR(BRZ_F32));
    INVALID("diff_dst is NULL", d.diff_key = d.key);
    FAILS(BRZ_UNSUPPORTED, "over 2^28 keys", d.page_table = BRZ_TENSOR(BRZ_S32, 2, 1 << 27));
    FAILS(BRZ_UNSUPPORTED, "f64", d.query = BRZ_TENSOR(BRZ_F64, 2, 6, 5, 8));

    valid->diff_dst = valid->dst, valid->diff_query = valid->query;
    valid->diff_key = valid->key, valid->diff_value = valid->value;
    valid->log_sum_exp = BRZ_TENSOR(BRZ_F32, 2, 6, 5);
    INVALID("log_sum_exp is NULL", d.log_sum_exp = NULL);
    INVALID("diff_key is 2x3x7x4, but must be as key is", d.diff_key = d.value);
    INVALID("takes none", d.post_ops = BRZ_POST_OPS(brz_relu()));
    FAILS(BRZ_UNSUPPORTED, "page_table is given", d.page_table = BRZ_TENSOR(BRZ_S32, 2, 4));
    FAILS(BRZ_UNSUPPORTED, "key has scales",
          d.key = BRZ_TENSOR_WITH(BRZ_S8, BRZ_DIMS(2, 3, 7, 8), .scales = BRZ_SCALAR(BRZ_F32)));
}

int main(void) {
    test_each_device_of("cpu", test_gradients_follow_the_forward_pass);
    test_threads_change_no_bit();
    test_each_device_of("cpu", test_lowest_mask);
    test_each_device_of("cpu", test_128k_tokens);
    test_each_device_of("cpu", test_scratch_is_linear);
    test_each_device_of("cuda", test_scratch_is_linear);
    test_each_device_of("cpu", test_misuse);
    return test_finish();
}
