// What a caller can do with primitives, on every device. Sizes repeat, so that few kernels compile.
#include <pthread.h>
#include <string.h>

#include "api_support.h"

#define F32(...) BRZ_TENSOR(BRZ_F32, __VA_ARGS__)

enum { M = 24, K = 32, N = 40, MOST_ROWS = 64, THREADS = 8 };

typedef struct fixture {
    brz_device *device;
    brz_stream *stream;
    float *src, *weights, *dst;
} fixture;

static brz_status create_scaled_matmul(brz_device *device, int64_t m, const brz_tensor *weights,
                                       brz_primitive **primitive) {
    return brz_matmul_create(device,
                             BRZ_MATMUL(.src = F32(m, K), .weights = weights, .dst = F32(m, N),
                                        .post_ops = BRZ_POST_OPS(brz_mul(BRZ_SCALAR(BRZ_F32)))),
                             primitive);
}

static brz_status run_rows(const fixture *f, const brz_primitive *matmul, const brz_tensor *src,
                           const brz_tensor *dst, float scale) {
    return brz_run(matmul, f->stream,
                   BRZ_ARGS({BRZ_SRC, f->src}, {BRZ_WEIGHTS, f->weights}, {BRZ_DST, f->dst},
                            {BRZ_POST_OP(0), &scale}, {BRZ_SHAPE(BRZ_SRC), src},
                            {BRZ_SHAPE(BRZ_DST), dst}));
}

// The scalar is read by the time brz_run returns, and anew by each run.
static void test_host_scalar(const fixture *f) {
    brz_primitive *matmul;
    if (!EXPECT_OK(create_scaled_matmul(f->device, M, F32(K, N), &matmul))) return;
    for (int run = 0; run < 2; run++) {
        float scale = (float)(2 + run);
        EXPECT_OK(brz_run(matmul, f->stream,
                          BRZ_ARGS({BRZ_SRC, f->src}, {BRZ_WEIGHTS, f->weights}, {BRZ_DST, f->dst},
                                   {BRZ_POST_OP(0), &scale})));
        *(volatile float *)&scale = -1;
        expect_product(f->stream, f->dst, M, K, N, (float)(2 + run));
    }
    brz_primitive_destroy(matmul);
}

static void test_dynamic_rows(const fixture *f) {
    brz_primitive *matmul;
    if (!EXPECT_OK(create_scaled_matmul(f->device, BRZ_DYNAMIC, F32(K, N), &matmul))) return;
    // More sizes than a primitive keeps plans for, twice over.
    for (int run = 0; run < 2 * (MOST_ROWS + 1); run++) {
        const int m = run % (MOST_ROWS + 1);
        EXPECT_OK(run_rows(f, matmul, F32(m, K), F32(m, N), (float)run));
        expect_product(f->stream, f->dst, m, K, N, (float)run);
    }
    EXPECT_ERROR(run_rows(f, matmul, NULL, F32(3, N), 1), BRZ_INVALID, "needs its BRZ_SHAPE");
    EXPECT_ERROR(run_rows(f, matmul, F32(3, K), F32(4, N), 1), BRZ_INVALID, "M differs");
    EXPECT_ERROR(run_rows(f, matmul, F32(3, K + 1), F32(3, N), 1), BRZ_INVALID, "fixed dim");
    EXPECT_ERROR(run_rows(f, matmul, BRZ_TENSOR(BRZ_F16, 3, K), F32(3, N), 1), BRZ_INVALID,
                 "dtype");
    EXPECT_ERROR(run_rows(f, matmul, F32(BRZ_DYNAMIC, K), F32(3, N), 1), BRZ_INVALID, "not fixed");
    size_t bytes;
    EXPECT_ERROR(brz_scratch_size(matmul, BRZ_NO_ARGS, &bytes), BRZ_INVALID, "needs its BRZ_SHAPE");
    brz_primitive_destroy(matmul);
}

static brz_tensor weights_layout(brz_device *device, int64_t batch, int64_t m) {
    brz_tensor layout = {.size = sizeof layout};
    EXPECT_OK(brz_query_tensor(device,
                               BRZ_MATMUL(.src = F32(batch, m, K),
                                          .weights = BRZ_TENSOR_ANY(BRZ_F32, K, N),
                                          .dst = F32(batch, m, N)),
                               BRZ_WEIGHTS, &layout));
    return layout;
}

static bool same_layout(const brz_tensor *a, const brz_tensor *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

// Weights are packed once, for prefill and decode alike.
static void test_any_layout(const fixture *f) {
    const brz_tensor layout = weights_layout(f->device, 1, 1),
                     large = weights_layout(f->device, 8, 4096);
    EXPECT(layout.layout == BRZ_STRIDED && same_layout(&layout, &large), "the layout depends on M");

    fixture packed = *f;
    size_t bytes;
    void *memory;
    brz_primitive *pack, *matmul;
    if (!EXPECT_OK(brz_tensor_bytes(&layout, &bytes)) ||
        !EXPECT_OK(
            brz_reorder_create(f->device, BRZ_REORDER(.src = F32(K, N), .dst = &layout), &pack)))
        return;
    EXPECT_OK(brz_alloc(f->device, BRZ_MEMORY_DEVICE, bytes, &memory));
    packed.weights = memory;
    EXPECT_OK(brz_run(pack, f->stream, BRZ_ARGS({BRZ_SRC, f->weights}, {BRZ_DST, memory})));
    brz_primitive_destroy(pack); // its run is in the stream, and is unaffected

    EXPECT_OK(create_scaled_matmul(f->device, M, BRZ_TENSOR_ANY(BRZ_F32, K, N), &matmul));
    brz_tensor taken = {.size = sizeof taken};
    EXPECT_OK(brz_primitive_tensor(matmul, BRZ_WEIGHTS, &taken));
    EXPECT(same_layout(&layout, &taken), "the primitive takes another layout than the query gave");
    EXPECT_ERROR(brz_primitive_tensor(matmul, BRZ_BIAS, &taken), BRZ_INVALID, "no tensor in slot");
    EXPECT_OK(run_rows(&packed, matmul, NULL, NULL, 5));
    expect_product(f->stream, f->dst, M, K, N, 5);
    brz_primitive_destroy(matmul);
    brz_free(f->device, memory);
}

// A long sum with few outputs is split on a GPU, and plain weights are packed on the CPU.
static void test_scratch(const fixture *f) {
    enum { ROWS = 16, DEPTH = 16384, COLUMNS = 8 };
    brz_primitive *matmul;
    size_t bytes = 0;
    if (!EXPECT_OK(
            brz_matmul_create(f->device,
                              BRZ_MATMUL(.src = F32(ROWS, DEPTH), .weights = F32(DEPTH, COLUMNS),
                                         .dst = F32(ROWS, COLUMNS)),
                              &matmul)))
        return;
    EXPECT_OK(brz_scratch_size(matmul, BRZ_NO_ARGS, &bytes));
    const int64_t words = (int64_t)bytes / 4 + 1;
    float *src = test_array(f->device, f->stream, (int64_t)ROWS * DEPTH, SRC_SALT);
    float *weights = test_array(f->device, f->stream, (int64_t)DEPTH * COLUMNS, WEIGHTS_SALT);
    float *scratch = test_array(f->device, f->stream, words, 0);
    EXPECT_OK(brz_run(matmul, f->stream,
                      BRZ_ARGS({BRZ_SRC, src}, {BRZ_WEIGHTS, weights}, {BRZ_DST, f->dst},
                               {BRZ_SCRATCH, scratch})));
    expect_product(f->stream, f->dst, ROWS, DEPTH, COLUMNS, 1);

    float *after = test_download(f->stream, scratch, words);
    int64_t changed = 0;
    for (int64_t i = 0; i < words; i++) changed += after[i] != test_value(i, 0);
    EXPECT((changed > 0) == (bytes > 0), "%" PRId64 " words of %zu bytes of scratch were used",
           changed, bytes);
    free(after);
    brz_free(f->device, src);
    brz_free(f->device, weights);
    brz_free(f->device, scratch);
    brz_primitive_destroy(matmul);
}

static void test_create_many(const fixture *f) {
    const void *descs[] = {
        BRZ_MATMUL(.src = F32(M, K), .weights = F32(K, N), .dst = F32(M, N)),
        BRZ_ELTWISE(.src = F32(M, N), .dst = F32(M, N), .algorithm = BRZ_LINEAR, .alpha = 3),
        BRZ_BINARY(.src = F32(M, N), .src1 = F32(M, N), .dst = F32(M, N), .algorithm = BRZ_ADD),
        BRZ_REORDER(.src = F32(M, N), .dst = F32(N, M)),
    };
    brz_primitive *made[BRZ_COUNT(descs)];
    EXPECT_OK(brz_create_many(f->device, 0, NULL, NULL));
    EXPECT_ERROR(brz_create_many(f->device, 4, descs, made), BRZ_INVALID,
                 "descriptor 3: src is 24x40");
    for (int i = 0; i < 4; i++) EXPECT(made[i] == NULL, "primitive %d outlived a failure", i);

    if (!EXPECT_OK(brz_create_many(f->device, 3, descs, made))) return;
    EXPECT_OK(brz_run(made[0], f->stream,
                      BRZ_ARGS({BRZ_SRC, f->src}, {BRZ_WEIGHTS, f->weights}, {BRZ_DST, f->dst})));
    EXPECT_OK(brz_run(made[1], f->stream, BRZ_ARGS({BRZ_SRC, f->dst}, {BRZ_DST, f->dst})));
    EXPECT_OK(brz_run(made[2], f->stream,
                      BRZ_ARGS({BRZ_SRC, f->dst}, {BRZ_SRC1, f->dst}, {BRZ_DST, f->dst})));
    expect_product(f->stream, f->dst, M, K, N, 6);
    for (int i = 0; i < 3; i++) brz_primitive_destroy(made[i]);
}

typedef struct worker {
    fixture fixture;
    const brz_primitive *shared;
    int number;
    pthread_t thread;
} worker;

// Alternates between the dynamic primitive that all threads share and one of its own.
static void *work(void *context) {
    worker *w = context;
    fixture *f = &w->fixture;
    if (!EXPECT_OK(brz_stream_create(f->device, &f->stream))) return NULL;
    f->dst = test_array(f->device, f->stream, (int64_t)MOST_ROWS * N, DST_SALT);
    for (int run = 0; run < 40; run++) {
        const int m = 1 + (w->number * 11 + run * 5) % MOST_ROWS;
        const float scale = (float)(100 * w->number + run);
        brz_primitive *own = NULL;
        if (run % 2) EXPECT_OK(create_scaled_matmul(f->device, m, F32(K, N), &own));
        EXPECT_OK(run_rows(f, own ? own : w->shared, F32(m, K), F32(m, N), scale));
        brz_primitive_destroy(own);
        expect_product(f->stream, f->dst, m, K, N, scale);
    }
    brz_free(f->device, f->dst);
    brz_stream_destroy(f->stream);
    return NULL;
}

static void test_threads(const fixture *f) {
    brz_primitive *shared;
    if (!EXPECT_OK(create_scaled_matmul(f->device, BRZ_DYNAMIC, F32(K, N), &shared))) return;
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.fixture = *f, .shared = shared, .number = i};
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i])) abort();
    }
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    brz_primitive_destroy(shared);
}

static void test_device(brz_device *device) {
    fixture f = {.device = device};
    if (!EXPECT_OK(brz_stream_create(device, &f.stream))) return;
    f.src = test_array(device, f.stream, (int64_t)MOST_ROWS * K, SRC_SALT);
    f.weights = test_array(device, f.stream, (int64_t)K * N, WEIGHTS_SALT);
    f.dst = test_array(device, f.stream, (int64_t)MOST_ROWS * N, DST_SALT);
    test_threads(&f); // first, so that they race to compile
    test_host_scalar(&f);
    test_dynamic_rows(&f);
    test_any_layout(&f);
    test_scratch(&f);
    test_create_many(&f);
    brz_free(device, f.src);
    brz_free(device, f.weights);
    brz_free(device, f.dst);
    brz_stream_destroy(f.stream);
}

int main(void) {
    test_each_device(test_device);
    return test_finish();
}
