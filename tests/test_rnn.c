// What `brazen check` cannot show of recurrent networks: refusals, the workspace's way from one
// pass to the other, and a sequence that is fed in pieces.
#include <pthread.h>
#include <string.h>

#include "api_support.h"
#include "ops/variant.h"

enum { T = 5, N = 3, H = 12, LAYERS = 2, MOST = LAYERS * 2 * H * 4 * H };

static void refused(brz_device *device, brz_status status, const char *words, brz_rnn_desc desc) {
    brz_primitive *primitive = NULL;
    EXPECT_ERROR(brz_rnn_create(device, &desc, &primitive), status, words);
    brz_primitive_destroy(primitive);
}

static void test_refusals(brz_device *device) {
    const brz_tensor *sequence = BRZ_TENSOR(BRZ_F32, 5, 3, 8), *state = BRZ_TENSOR(BRZ_F32, 3, 8);
    const brz_tensor *four = BRZ_TENSOR(BRZ_F32, 8, 4, 8), *three = BRZ_TENSOR(BRZ_F32, 8, 3, 8);
    const brz_tensor *one = BRZ_SCALAR(BRZ_F32);
    const brz_tensor *bytes = BRZ_TENSOR_WITH(BRZ_S8, BRZ_DIMS(8, 4, 8), .scales = one);
    const brz_rnn_desc lstm = *BRZ_RNN(.cell = BRZ_RNN_LSTM, .src = sequence, .dst = sequence,
                                       .weights = four, .state_weights = four);
    const brz_rnn_desc gru = *BRZ_RNN(.cell = BRZ_RNN_LBR_GRU, .src = sequence, .dst = sequence,
                                      .weights = three, .state_weights = three);
    brz_rnn_desc backward = lstm, int8 = lstm, d;
    backward.dst = NULL;
    backward.diff_src = backward.diff_dst = sequence;
    int8.src = BRZ_TENSOR_WITH(BRZ_U8, BRZ_DIMS(5, 3, 8), .scales = one);
    int8.weights = int8.state_weights = bytes;
#define INVALID(base, words, ...) refused(device, BRZ_INVALID, words, (d = (base), __VA_ARGS__, d))
#define UNSUPPORTED(base, words, ...)                                                              \
    refused(device, BRZ_UNSUPPORTED, words, (d = (base), __VA_ARGS__, d))
    INVALID(lstm, "cell is 4", d.cell = 4);
    INVALID(lstm, "direction is 9", d.direction = 9);
    INVALID(lstm, "state_weights is NULL", d.state_weights = NULL);
    INVALID(lstm, "weights is 8x3x8: dim 1 is 3, but must be 4 (the cell's gates)",
            d.weights = three);
    INVALID(lstm, "dim 0 is 4, but must be 5 (the steps", d.dst = BRZ_TENSOR(BRZ_F32, 4, 3, 8));
    INVALID(lstm, "dim 0 is 2, but must be 3 (the batch", d.src_cell = BRZ_TENSOR(BRZ_F32, 2, 8));
    INVALID(lstm, "lacks a leading dim of 2 (the directions", d.direction = BRZ_RNN_BOTH_SUM);
    INVALID(lstm, "dst is 5x3x8: dim 2 is 8, but must be 16", d.direction = BRZ_RNN_BOTH_CONCAT,
            d.weights = d.state_weights = BRZ_TENSOR(BRZ_F32, 2, 8, 4, 8));
    INVALID(lstm, "src is 3x8, of rank 2, but must have 3 dims", d.src = state);
    INVALID(lstm, "a state of 6 channels, but must take the 8",
            d.state_weights = BRZ_TENSOR(BRZ_F32, 6, 4, 8));
    INVALID(lstm, "src has 6 channels, but with 2 layers it must have the state's 8",
            d.src = BRZ_TENSOR(BRZ_F32, 5, 3, 6), d.weights = BRZ_TENSOR(BRZ_F32, 2, 1, 6, 4, 8),
            d.state_weights = BRZ_TENSOR(BRZ_F32, 2, 1, 8, 4, 8));
    INVALID(lstm, "only the vanilla cell", d.activation = BRZ_RELU);
    INVALID(lstm, "it must be BRZ_RELU", d.cell = BRZ_RNN_VANILLA, d.activation = BRZ_MISH);
    INVALID(lstm, "only a GRU has a reset gate", d.reset_first = 1);
    INVALID(lstm, "attention is given, but only a GRU", d.attention = BRZ_TENSOR(BRZ_F32, 5, 3, 1));
    INVALID(lstm, "diff_weights is given, but the forward pass", d.diff_weights = four);
    INVALID(gru, "dst_cell is given, but only an LSTM", d.dst_cell = state);
    INVALID(gru, "dim 0 is 3, but must be 4 (the cell's gates, and one more", d.bias = state);
    INVALID(backward, "dst is given, but the backward pass", d.dst = sequence);
    INVALID(backward, "diff_src is NULL", d.diff_src = NULL);
    INVALID(backward, "diff_peephole is given, but peephole is NULL", d.diff_peephole = state);
    INVALID(backward, "diff_state_weights is 8x3x8", d.diff_state_weights = three);
    INVALID(int8, "dst is s8, so it needs scales", d.dst = BRZ_TENSOR(BRZ_S8, 5, 3, 8));
    UNSUPPORTED(int8, "weights is f32, but must be s8", d.weights = four);
    UNSUPPORTED(int8, "for training", d.has_workspace = 1);
    UNSUPPORTED(int8, "1 for the dim that is summed over",
                d.weights = BRZ_TENSOR_WITH(BRZ_S8, BRZ_DIMS(8, 4, 8), .scales = four));
    UNSUPPORTED(int8, "must be one value",
                d.src = BRZ_TENSOR_WITH(BRZ_U8, BRZ_DIMS(5, 3, 8), .scales = state));
    UNSUPPORTED(lstm, "weights is s8, but must be f32, f16 or bf16", d.weights = bytes);
    UNSUPPORTED(lstm, "dynamic", d.src = BRZ_TENSOR(BRZ_F32, BRZ_DYNAMIC, 3, 8));
}

// Small enough that no gate saturates.
static float *small_array(brz_device *device, brz_stream *stream, int salt) {
    float host[MOST];
    void *memory = NULL;
    for (int i = 0; i < MOST; i++) host[i] = test_value(i, salt) / 16;
    EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, sizeof host, &memory));
    EXPECT_OK(brz_copy(stream, memory, host, sizeof host));
    EXPECT_OK(brz_stream_synchronize(stream));
    return memory;
}

typedef struct bench {
    brz_device *device;
    brz_stream *stream;
    float *x, *w, *u, *dy, *out[2][3];
} bench;

static bench open_bench(brz_device *device) {
    bench b = {.device = device};
    EXPECT_OK(brz_stream_create(device, &b.stream));
    float **inputs[] = {&b.x, &b.w, &b.u, &b.dy};
    for (int i = 0; i < BRZ_COUNT(inputs); i++) *inputs[i] = small_array(device, b.stream, i);
    for (int i = 0; i < 6; i++) b.out[i / 3][i % 3] = small_array(device, b.stream, 5);
    return b;
}

// Expects both sets of outputs to be alike, and not as they began.
static void close_bench(bench *b) {
    float *untouched = small_array(b->device, b->stream, 5);
    float *before = test_download(b->stream, untouched, MOST);
    for (int i = 0; i < 3; i++) {
        float *first = test_download(b->stream, b->out[0][i], MOST);
        float *second = test_download(b->stream, b->out[1][i], MOST);
        int differing = 0, written = 0;
        for (int at = 0; at < MOST; at++) {
            differing += !(first[at] - second[at] < 1e-6f && second[at] - first[at] < 1e-6f);
            written += first[at] != before[at];
        }
        EXPECT(!differing && written, "output %d: %d differ, %d written", i, differing, written);
        free(first);
        free(second);
    }
    free(before);
    float *all[] = {untouched, b->x, b->w, b->u, b->dy};
    for (int i = 0; i < BRZ_COUNT(all); i++) brz_free(b->device, all[i]);
    for (int i = 0; i < 6; i++) brz_free(b->device, b->out[i / 3][i % 3]);
    brz_stream_destroy(b->stream);
}

static void run_once(const bench *b, const brz_rnn_desc *desc, brz_args args) {
    brz_primitive *primitive;
    if (!EXPECT_OK(brz_rnn_create(b->device, desc, &primitive))) return;
    EXPECT_OK(brz_run(primitive, b->stream, args));
    EXPECT_OK(brz_stream_synchronize(b->stream));
    brz_primitive_destroy(primitive);
}

// `check` holds the backward pass that repeats the forward one to the reference.
static void expect_workspace_to_serve(brz_device *device, brz_rnn_cell cell, int gates) {
    bench b = open_bench(device);
    const brz_tensor *sequence = BRZ_TENSOR(BRZ_F32, T, N, H);
    const brz_tensor *weights = BRZ_TENSOR(BRZ_F32, LAYERS, 2, H, gates, H);
    brz_rnn_desc *desc =
        BRZ_RNN(.cell = cell, .direction = BRZ_RNN_BOTH_SUM, .src = sequence, .dst = sequence,
                .weights = weights, .state_weights = weights, .has_workspace = 1);
    brz_tensor saved = {.size = sizeof saved};
    size_t bytes = 0;
    void *workspace = NULL;
    EXPECT_OK(brz_query_tensor(device, desc, BRZ_WORKSPACE, &saved));
    EXPECT_OK(brz_tensor_bytes(&saved, &bytes));
    EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, bytes, &workspace));
    run_once(&b, desc,
             BRZ_ARGS({BRZ_SRC, b.x}, {BRZ_WEIGHTS, b.w}, {BRZ_RNN_STATE_WEIGHTS, b.u},
                      {BRZ_DST, b.out[1][0]}, {BRZ_WORKSPACE, workspace}));
    desc->dst = NULL;
    desc->diff_src = desc->diff_dst = sequence;
    desc->diff_weights = desc->diff_state_weights = weights;
    for (uint32_t reads = 0; reads < 2; reads++) {
        float **out = b.out[reads];
        brz_args args = BRZ_ARGS(
            {BRZ_SRC, b.x}, {BRZ_WEIGHTS, b.w}, {BRZ_RNN_STATE_WEIGHTS, b.u},
            {BRZ_DIFF(BRZ_DST), b.dy}, {BRZ_DIFF(BRZ_SRC), out[0]}, {BRZ_DIFF(BRZ_WEIGHTS), out[1]},
            {BRZ_DIFF(BRZ_RNN_STATE_WEIGHTS), out[2]}, {BRZ_WORKSPACE, workspace});
        args.count -= !reads;
        desc->has_workspace = reads;
        run_once(&b, desc, args);
        if (reads) run_once(&b, desc, args); // the workspace outlasts a backward pass
    }
    brz_free(device, workspace);
    close_bench(&b);
}

static void test_workspace(brz_device *device) {
    expect_workspace_to_serve(device, BRZ_RNN_VANILLA, 1);
    expect_workspace_to_serve(device, BRZ_RNN_LSTM, 4);
    expect_workspace_to_serve(device, BRZ_RNN_GRU, 3);
    expect_workspace_to_serve(device, BRZ_RNN_LBR_GRU, 3);
}

typedef struct feeding {
    const bench *bench;
    brz_primitive *primitive;
    int side, steps;
} feeding;

static void *feed(void *context) {
    const feeding *f = context;
    const bench *b = f->bench;
    float *const *out = b->out[f->side];
    for (int64_t at = 0; at < (int64_t)T * N * H; at += (int64_t)f->steps * N * H)
        EXPECT_OK(brz_run(f->primitive, b->stream,
                          BRZ_ARGS({BRZ_SRC, b->x + at}, {BRZ_WEIGHTS, b->w},
                                   {BRZ_RNN_STATE_WEIGHTS, b->u}, {BRZ_DST, out[0] + at},
                                   {BRZ_RNN_SRC_STATE, out[1]}, {BRZ_RNN_DST_STATE, out[1]},
                                   {BRZ_RNN_SRC_CELL, out[2]}, {BRZ_RNN_DST_CELL, out[2]})));
    EXPECT_OK(brz_stream_synchronize(b->stream));
    return NULL;
}

// With no leading dims, its states in place, and on another thread than the one that made it.
static void test_streaming(brz_device *device) {
    bench b = open_bench(device);
    for (int side = 0; side < 2; side++) {
        feeding f = {&b, NULL, side, side ? 1 : T};
        const brz_tensor *sequence = BRZ_TENSOR(BRZ_F32, f.steps, N, H);
        const brz_tensor *state = BRZ_TENSOR(BRZ_F32, N, H);
        const brz_tensor *weights = BRZ_TENSOR(BRZ_F32, H, 4, H);
        EXPECT_OK(
            brz_rnn_create(device,
                           BRZ_RNN(.cell = BRZ_RNN_LSTM, .src = sequence, .dst = sequence,
                                   .weights = weights, .state_weights = weights, .src_state = state,
                                   .dst_state = state, .src_cell = state, .dst_cell = state),
                           &f.primitive));
        pthread_t thread;
        if (EXPECT(!pthread_create(&thread, NULL, feed, &f), "no thread"))
            pthread_join(thread, NULL);
        brz_primitive_destroy(f.primitive);
    }
    close_bench(&b);
}

static void test_plan_size(brz_device *device) {
    int tasks[2] = {0};
    for (int i = 0; i < 2; i++) {
        const brz_tensor *sequence = BRZ_TENSOR(BRZ_F32, i ? 100000 : 10, 2, 64);
        const brz_tensor *weights = BRZ_TENSOR_ANY(BRZ_F32, 64, 4, 64);
        brz_primitive *primitive;
        if (!EXPECT_OK(
                brz_rnn_create(device,
                               BRZ_RNN(.cell = BRZ_RNN_LSTM, .src = sequence, .dst = sequence,
                                       .weights = weights, .state_weights = weights),
                               &primitive)))
            return;
        tasks[i] = primitive->first->plan.task_count;
        brz_primitive_destroy(primitive);
    }
    EXPECT(tasks[0] == tasks[1], "10 steps take %d tasks, and 100000 take %d", tasks[0], tasks[1]);
}

int main(void) {
    test_each_device_of("cpu", test_refusals);
    test_each_device_of("cpu", test_plan_size);
    test_each_device_of("cpu", test_workspace);
    test_each_device_of("cuda", test_workspace);
    test_each_device_of("cpu", test_streaming);
    test_each_device_of("cuda", test_streaming);
    return test_finish();
}
