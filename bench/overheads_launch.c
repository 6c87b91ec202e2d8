// brz_run against a bare cuLaunchKernelEx. So that both launch the very same kernel with the same
// parameters, one run is captured in a graph, and the bare launch is read back from its node.
#include <brazen/cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "overheads.h"
#include "runtime/dl.h"

// The driver's CUDA_KERNEL_NODE_PARAMS_v2, CUlaunchAttribute and CUlaunchConfig.
typedef struct geometry {
    unsigned grid[3], block[3], shared_bytes;
} geometry;
typedef struct kernel_node {
    void *function;
    geometry geometry;
    void **parameters, **extra, *kernel, *context;
} kernel_node;
typedef struct attribute {
    int id;
    _Alignas(8) unsigned value[16];
} attribute;
typedef struct launch_config {
    geometry geometry;
    void *stream;
    attribute *attributes;
    unsigned attribute_count;
} launch_config;
enum { CLUSTER_DIMENSION = 4, NON_BLOCKING = 1, CAPTURE_RELAXED = 2 };

#define SYMBOLS(X)                                                                                 \
    X(retain_context, "cuDevicePrimaryCtxRetain", (void **, int))                                  \
    X(set_context, "cuCtxSetCurrent", (void *))                                                    \
    X(create_stream, "cuStreamCreate", (void **, unsigned))                                        \
    X(begin_capture, "cuStreamBeginCapture_v2", (void *, int))                                     \
    X(end_capture, "cuStreamEndCapture", (void *, void **))                                        \
    X(get_nodes, "cuGraphGetNodes", (void *, void **, size_t *))                                   \
    X(get_kernel, "cuGraphKernelNodeGetParams_v2", (void *, kernel_node *))                        \
    X(get_attribute, "cuGraphKernelNodeGetAttribute", (void *, int, void *))                       \
    X(launch, "cuLaunchKernelEx", (const launch_config *, void *, void **, void **))
#define AS_FIELD(field, symbol, parameters) int(*field) parameters;
#define AS_ENTRY(field, symbol, parameters) {symbol, offsetof(struct driver, field), false},
static struct driver { SYMBOLS(AS_FIELD) } driver;
static const brz_symbol symbols[] = {SYMBOLS(AS_ENTRY)};

static void check(int result, const char *call) {
    if (result) must(brz_fail(BRZ_DEVICE_ERROR, "%s gave CUDA error %d", call, result));
}
#define DRIVER(call) check(driver.call, #call)

enum {
    M = 256,
    K = 64, // too short to be split over two kernels
    N = 256,
    BUFFER_BYTES = M * N * 2,
    BUFFERS = 48, // runs rotate through them, as a model's layers would
    BURST = 128,  // launches in a row: too few to fill the driver's queue
    ROUNDS = 101,
};

typedef struct contest {
    brz_primitive *primitive;
    brz_stream *stream;
    char *memory;
    kernel_node node;
    attribute cluster;
    launch_config config;
} contest;

static void run_brazen(const contest *c, int turn) {
    const size_t bytes = BUFFER_BYTES;
    char *src = c->memory + (size_t)(turn * 3 % BUFFERS) * bytes;
    must(brz_run(c->primitive, c->stream,
                 BRZ_ARGS({BRZ_SRC, src}, {BRZ_WEIGHTS, src + bytes}, {BRZ_DST, src + 2 * bytes})));
}

static void run_bare(const contest *c, int turn) {
    (void)turn;
    DRIVER(launch(&c->config, c->node.function, c->node.parameters, c->node.extra));
}

static void capture(contest *c, void *cu_stream) {
    void *graph, *nodes[2];
    size_t count = BRZ_COUNT(nodes);
    DRIVER(begin_capture(cu_stream, CAPTURE_RELAXED));
    run_brazen(c, 0);
    DRIVER(end_capture(cu_stream, &graph));
    DRIVER(get_nodes(graph, nodes, &count));
    if (count != 1) must(brz_fail(BRZ_UNSUPPORTED, "the matmul is not a single launch"));
    DRIVER(get_kernel(nodes[0], &c->node));
    c->cluster.id = CLUSTER_DIMENSION;
    DRIVER(get_attribute(nodes[0], CLUSTER_DIMENSION, c->cluster.value));
    c->config = (launch_config){c->node.geometry, cu_stream, &c->cluster, c->cluster.value[0] > 1};
}

static double time_burst(void (*run)(const contest *, int), const contest *c) {
    must(brz_stream_synchronize(c->stream));
    const double start = now_us();
    for (int turn = 0; turn < BURST; turn++) run(c, turn);
    return (now_us() - start) / BURST;
}

void report_launch(brz_device *device) {
    void *library, *context, *cu_stream, *memory;
    const int ordinal = (int)strtol(brz_device_id(device) + strlen("cuda:"), NULL, 10);
    must(brz_dl_open((const char *[]){"libcuda.so.1"}, 1, &library));
    must(brz_dl_bind(library, symbols, BRZ_COUNT(symbols), &driver));
    DRIVER(retain_context(&context, ordinal));
    DRIVER(set_context(context));
    DRIVER(create_stream(&cu_stream, NON_BLOCKING));
    must(brz_alloc(device, BRZ_MEMORY_DEVICE, (size_t)BUFFERS * BUFFER_BYTES, &memory));

    contest c = {.primitive = create_matmul(device, BRZ_BF16, M, K, N, (brz_post_ops){0}),
                 .memory = memory};
    must(brz_cuda_stream_wrap(device, cu_stream, &c.stream));
    capture(&c, cu_stream);
    double ours[ROUNDS], bare[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        ours[round] = time_burst(run_brazen, &c);
        bare[round] = time_burst(run_bare, &c);
    }
    const double ours_us = quantile(ours, ROUNDS, 0.5), bare_us = quantile(bare, ROUNDS, 0.5);
    printf("launching %s\n  brz_run: %.2f us; cuLaunchKernelEx: %.2f us; added: %.2f us\n",
           brz_primitive_impl(c.primitive), ours_us, bare_us, ours_us - bare_us);

    must(brz_stream_synchronize(c.stream));
    brz_stream_destroy(c.stream);
    brz_primitive_destroy(c.primitive);
    brz_free(device, memory);
}
