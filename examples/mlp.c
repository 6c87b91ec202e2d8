// A transformer's MLP, y = x + gelu(x W1 + b1) W2 + b2, on the best device: first as two matmuls
// with their post-ops fused, then with the post-ops as passes of their own. Both are checked and
// timed.
//
// Usage: mlp [TOKENS]. BRAZEN_DEVICE picks another device.
#include <brazen/brazen.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 768, HIDDEN = 3072, MAX_TOKENS = 1 << 16, CHECKED_TOKENS = 8, ROUNDS = 11 };

static brz_device *device;
static brz_stream *stream;

static void must(brz_status status) {
    if (!status) return;
    fprintf(stderr, "mlp: %s: %s\n", brz_status_name(status), brz_last_error());
    exit(1);
}

// A matrix on the device, and its values on the host as row-major f32.
typedef struct matrix {
    brz_tensor tensor;
    void *data;
    float *values;
} matrix;

static void *allocate(const brz_tensor *tensor) {
    size_t bytes;
    void *memory;
    must(brz_tensor_bytes(tensor, &bytes));
    must(brz_alloc(device, BRZ_MEMORY_DEVICE, bytes, &memory));
    return memory;
}

// Moves values to or from the device. A reorder converts their type and layout.
static void transfer(const matrix *m, bool to_device) {
    const brz_tensor *plain = BRZ_TENSOR(BRZ_F32, m->tensor.dims[0], m->tensor.dims[1]);
    const size_t bytes = (size_t)(plain->dims[0] * plain->dims[1]) * sizeof(float);
    void *staged = allocate(plain);
    brz_primitive *reorder;
    if (to_device) {
        must(brz_reorder_create(device, BRZ_REORDER(.src = plain, .dst = &m->tensor), &reorder));
        must(brz_copy(stream, staged, m->values, bytes));
        must(brz_run(reorder, stream, BRZ_ARGS({BRZ_SRC, staged}, {BRZ_DST, m->data})));
    } else {
        must(brz_reorder_create(device, BRZ_REORDER(.src = &m->tensor, .dst = plain), &reorder));
        must(brz_run(reorder, stream, BRZ_ARGS({BRZ_SRC, m->data}, {BRZ_DST, staged})));
        must(brz_copy(stream, m->values, staged, bytes));
    }
    must(brz_stream_synchronize(stream));
    brz_primitive_destroy(reorder);
    brz_free(device, staged);
}

// Values within `limit`, a power of two, that bf16 holds exactly.
static matrix random_matrix(const brz_tensor *tensor, float limit) {
    static uint32_t state = 1;
    const size_t count = (size_t)(tensor->dims[0] * tensor->dims[1]);
    const matrix m = {*tensor, allocate(tensor), calloc(count, sizeof(float))};
    if (!m.values) {
        fprintf(stderr, "mlp: out of host memory\n");
        exit(1);
    }
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        m.values[i] = ((float)(state >> 24) - 128) / 128 * limit;
    }
    transfer(&m, true);
    return m;
}

typedef struct mlp {
    matrix x, w1, b1, hidden, w2, b2, y;
    brz_primitive *up_gelu, *down_add; // fused
    brz_primitive *up, *gelu, *down, *add;
} mlp;

// Weights are BRZ_ANY, so that the matmul chooses their layout.
static matrix random_weights(const brz_primitive *matmul, float limit) {
    brz_tensor packed = {.size = sizeof packed};
    must(brz_primitive_tensor(matmul, BRZ_WEIGHTS, &packed));
    return random_matrix(&packed, limit);
}

static mlp mlp_create(brz_dtype type, int64_t tokens) {
    const brz_tensor *narrow = BRZ_TENSOR(type, tokens, WIDTH);
    const brz_tensor *wide = BRZ_TENSOR(type, tokens, HIDDEN);
    brz_matmul_desc *up = BRZ_MATMUL(.src = narrow, .weights = BRZ_TENSOR_ANY(type, WIDTH, HIDDEN),
                                     .bias = BRZ_TENSOR(BRZ_F32, 1, HIDDEN), .dst = wide,
                                     .post_ops = BRZ_POST_OPS(brz_gelu_erf()));
    brz_matmul_desc *down = BRZ_MATMUL(.src = wide, .weights = BRZ_TENSOR_ANY(type, HIDDEN, WIDTH),
                                       .bias = BRZ_TENSOR(BRZ_F32, 1, WIDTH), .dst = narrow,
                                       .post_ops = BRZ_POST_OPS(brz_add(narrow)));
    mlp m;
    must(brz_matmul_create(device, up, &m.up_gelu));
    must(brz_matmul_create(device, down, &m.down_add));
    m.x = random_matrix(narrow, 2);
    m.w1 = random_weights(m.up_gelu, 1.0f / 16);
    m.b1 = random_matrix(up->bias, 1);
    m.hidden = random_matrix(wide, 1);
    m.w2 = random_weights(m.down_add, 1.0f / 32);
    m.b2 = random_matrix(down->bias, 1);
    m.y = random_matrix(narrow, 1);

    up->weights = &m.w1.tensor;
    down->weights = &m.w2.tensor;
    up->post_ops.count = down->post_ops.count = 0;
    must(brz_matmul_create(device, up, &m.up));
    must(brz_matmul_create(device, down, &m.down));
    must(brz_eltwise_create(
        device, BRZ_ELTWISE(.algorithm = BRZ_GELU_ERF, .src = wide, .dst = wide), &m.gelu));
    must(brz_binary_create(
        device, BRZ_BINARY(.algorithm = BRZ_ADD, .src = narrow, .src1 = narrow, .dst = narrow),
        &m.add));
    return m;
}

static void mlp_destroy(mlp *m) {
    brz_primitive *primitives[] = {m->up_gelu, m->down_add, m->up, m->gelu, m->down, m->add, NULL};
    for (brz_primitive **p = primitives; *p; p++) brz_primitive_destroy(*p);
    matrix *matrices[] = {&m->x, &m->w1, &m->b1, &m->hidden, &m->w2, &m->b2, &m->y, NULL};
    for (matrix **each = matrices; *each; each++) {
        brz_free(device, (*each)->data);
        free((*each)->values);
    }
}

static void run_fused(const mlp *m) {
    must(brz_run(m->up_gelu, stream,
                 BRZ_ARGS({BRZ_SRC, m->x.data}, {BRZ_WEIGHTS, m->w1.data}, {BRZ_BIAS, m->b1.data},
                          {BRZ_DST, m->hidden.data})));
    must(brz_run(m->down_add, stream,
                 BRZ_ARGS({BRZ_SRC, m->hidden.data}, {BRZ_WEIGHTS, m->w2.data},
                          {BRZ_BIAS, m->b2.data}, {BRZ_POST_OP(0), m->x.data},
                          {BRZ_DST, m->y.data})));
}

static void run_unfused(const mlp *m) {
    must(brz_run(m->up, stream,
                 BRZ_ARGS({BRZ_SRC, m->x.data}, {BRZ_WEIGHTS, m->w1.data}, {BRZ_BIAS, m->b1.data},
                          {BRZ_DST, m->hidden.data})));
    must(brz_run(m->gelu, stream, BRZ_ARGS({BRZ_SRC, m->hidden.data}, {BRZ_DST, m->hidden.data})));
    must(brz_run(m->down, stream,
                 BRZ_ARGS({BRZ_SRC, m->hidden.data}, {BRZ_WEIGHTS, m->w2.data},
                          {BRZ_BIAS, m->b2.data}, {BRZ_DST, m->y.data})));
    must(brz_run(m->add, stream,
                 BRZ_ARGS({BRZ_SRC, m->y.data}, {BRZ_SRC1, m->x.data}, {BRZ_DST, m->y.data})));
}

static double affine(const double *row, const matrix *weights, const matrix *bias, int64_t col) {
    double sum = bias->values[col];
    for (int64_t k = 0; k < weights->tensor.dims[0]; k++)
        sum += row[k] * weights->values[k * weights->tensor.dims[1] + col];
    return sum;
}

// The largest error of one run, relative to 1 + |y|, on tokens from the first to the last.
static double error_of(void (*run)(const mlp *), const mlp *m) {
    const int64_t tokens = m->y.tensor.dims[0];
    for (int64_t i = 0; i < tokens * WIDTH; i++) m->y.values[i] = NAN;
    transfer(&m->y, true);
    run(m);
    transfer(&m->y, false);

    double worst = 0, x[WIDTH], hidden[HIDDEN];
    for (int sample = 0; sample < CHECKED_TOKENS; sample++) {
        const int64_t first = (tokens - 1) * sample / (CHECKED_TOKENS - 1) * WIDTH;
        for (int i = 0; i < WIDTH; i++) x[i] = m->x.values[first + i];
        for (int j = 0; j < HIDDEN; j++) {
            const double h = affine(x, &m->w1, &m->b1, j);
            hidden[j] = h / 2 * (1 + erf(h / sqrt(2)));
        }
        for (int i = 0; i < WIDTH; i++) {
            const double want = x[i] + affine(hidden, &m->w2, &m->b2, i);
            const double error = fabs(m->y.values[first + i] - want) / (1 + fabs(want));
            worst = isnan(error) ? INFINITY : fmax(worst, error);
        }
    }
    return worst;
}

static double microseconds_of(void (*run)(const mlp *), const mlp *m, int repeats) {
    brz_event *start, *end;
    must(brz_event_create(device, &start));
    must(brz_event_create(device, &end));
    must(brz_event_record(start, stream));
    for (int i = 0; i < repeats; i++) run(m);
    must(brz_event_record(end, stream));
    double seconds;
    must(brz_event_elapsed(start, end, &seconds));
    brz_event_destroy(start);
    brz_event_destroy(end);
    return seconds * 1e6 / repeats;
}

int main(int argc, char **argv) {
    char *rest = "";
    int64_t tokens = argc > 1 ? strtol(argv[1], &rest, 10) : 1;
    if (argc > 2 || *rest || tokens < 1 || tokens > MAX_TOKENS) {
        fprintf(stderr, "usage: mlp [TOKENS], with TOKENS from 1 to %d\n", MAX_TOKENS);
        return 2;
    }
    must(brz_device_open(NULL, &device));
    must(brz_stream_create(device, &stream));
    const bool on_cpu = strncmp(brz_device_id(device), "cpu", 3) == 0;
    if (argc == 1) tokens = on_cpu ? 512 : 4096;
    printf("%s (%s): %lld tokens, %d -> %d -> %d, %s\n", brz_device_name(device),
           brz_device_id(device), (long long)tokens, WIDTH, HIDDEN, WIDTH, on_cpu ? "f32" : "bf16");

    mlp m = mlp_create(on_cpu ? BRZ_F32 : BRZ_BF16, tokens);
    printf("  up:   %s\n  down: %s\n", brz_primitive_impl(m.up_gelu),
           brz_primitive_impl(m.down_add));
    const double error = fmax(error_of(run_fused, &m), error_of(run_unfused, &m));
    const bool correct = error <= (on_cpu ? 1e-4 : 2e-2);
    printf("  %s: the largest error against f64 is %.1e\n", correct ? "correct" : "WRONG", error);

    // The best of rounds in turn, each of about 10 ms.
    const int repeats = (int)ceil(1e4 / fmax(microseconds_of(run_fused, &m, 1), 10));
    double fused = INFINITY, unfused = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        fused = fmin(fused, microseconds_of(run_fused, &m, repeats));
        unfused = fmin(unfused, microseconds_of(run_unfused, &m, repeats));
    }
    printf("  fused:   %9.1f us  (%.0f GFLOP/s)\n  unfused: %9.1f us  (%.2f times as long)\n",
           fused, 4e-3 * (double)tokens * WIDTH * HIDDEN / fused, unfused, unfused / fused);

    mlp_destroy(&m);
    brz_stream_destroy(stream);
    brz_device_close(device);
    return !correct;
}
