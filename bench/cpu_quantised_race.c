// Races the CPU's quantised matmuls, and prints a JSON object for each row: int8 against oneDNN,
// and weights alone against a loop that only reads as many bytes.
//
// The two sides take turns, each on the next of several copies of the packed weights, which
// together exceed the last cache. Both run on one thread, whose least CPU time counts.
#include <math.h>
#include <omp.h>
#include <oneapi/dnnl/dnnl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/dtype.h"
#include "runtime/device.h"

enum { ROUNDS = 25, GROUP = 128, MOST_COPIES = 8 };

typedef struct row {
    brz_dtype src, weights;
    int64_t m, k, n;
} row;

static const row rows[] = {
    {BRZ_U8, BRZ_S8, 1024, 1024, 1024}, {BRZ_U8, BRZ_S8, 384, 1024, 4096},
    {BRZ_S8, BRZ_S8, 384, 1024, 4096},  {BRZ_U8, BRZ_S8, 1, 4096, 4096},
    {BRZ_BF16, BRZ_S8, 1, 4096, 14336}, {BRZ_BF16, BRZ_S4, 1, 4096, 14336},
    {BRZ_BF16, BRZ_U4, 1, 4096, 14336},
};

static brz_device *device;
static brz_stream *stream;
static dnnl_engine_t engine;
static dnnl_stream_t peer_stream;

static void must(brz_status status) {
    if (!status) return;
    fprintf(stderr, "cpu_quantised_race: %s\n", brz_last_error());
    exit(EXIT_FAILURE);
}

static void peer_must(dnnl_status_t status) {
    if (status) must(brz_fail(BRZ_DEVICE_ERROR, "oneDNN failed with status %d", status));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// Bytes from 48 to 63: ordinary numbers in every type, too small for oneDNN to saturate on.
static void *allocate(size_t bytes) {
    void *memory;
    must(brz_alloc(device, BRZ_MEMORY_DEVICE, bytes, &memory));
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)memory)[i] = 48 | (uint32_t)i * 2654435761u >> 28;
    return memory;
}

static dnnl_memory_desc_t matrix(int64_t height, int64_t width, dnnl_data_type_t type,
                                 dnnl_format_tag_t tag) {
    dnnl_memory_desc_t desc;
    peer_must(dnnl_memory_desc_create_with_tag(&desc, 2, (dnnl_dims_t){height, width}, type, tag));
    return desc;
}

static dnnl_memory_t wrap(const_dnnl_memory_desc_t desc, void *data) {
    dnnl_memory_t memory;
    peer_must(dnnl_memory_create(&memory, desc, engine, data));
    return memory;
}

typedef struct peer {
    dnnl_primitive_t matmul;
    dnnl_memory_t src, dst, weights[MOST_COPIES];
} peer;

static peer make_peer(const row *r, void *src, void *plain, void *dst) {
    dnnl_memory_desc_t a = matrix(r->m, r->k, r->src == BRZ_U8 ? dnnl_u8 : dnnl_s8, dnnl_ab);
    dnnl_memory_desc_t b = matrix(r->k, r->n, dnnl_s8, dnnl_ab);
    dnnl_memory_desc_t c = matrix(r->m, r->n, dnnl_f32, dnnl_ab);
    dnnl_primitive_desc_t desc, reorder_desc;
    peer_must(dnnl_matmul_primitive_desc_create(
        &desc, engine, a, matrix(r->k, r->n, dnnl_s8, dnnl_format_tag_any), NULL, c, NULL));
    const_dnnl_memory_desc_t packed = dnnl_primitive_desc_query_md(desc, dnnl_query_weights_md, 0);
    peer p = {.src = wrap(a, src), .dst = wrap(c, dst)};
    dnnl_primitive_t reorder;
    peer_must(dnnl_primitive_create(&p.matmul, desc));
    peer_must(dnnl_reorder_primitive_desc_create(&reorder_desc, b, engine, packed, engine, NULL));
    peer_must(dnnl_primitive_create(&reorder, reorder_desc));
    for (int i = 0; i < MOST_COPIES; i++) {
        p.weights[i] = wrap(packed, allocate(dnnl_memory_desc_get_size(packed)));
        const dnnl_exec_arg_t args[] = {{DNNL_ARG_FROM, wrap(b, plain)},
                                        {DNNL_ARG_TO, p.weights[i]}};
        peer_must(dnnl_primitive_execute(reorder, peer_stream, 2, args));
    }
    return p;
}

static void run_peer(const peer *p, int copy) {
    const dnnl_exec_arg_t args[] = {
        {DNNL_ARG_SRC, p->src}, {DNNL_ARG_WEIGHTS, p->weights[copy]}, {DNNL_ARG_DST, p->dst}};
    peer_must(dnnl_primitive_execute(p->matmul, peer_stream, 3, args));
    peer_must(dnnl_stream_wait(peer_stream));
}

// One word of each cache line.
static void read_all(const uint64_t *words, size_t bytes) {
    uint64_t sum = 0;
    for (size_t i = 0; i < bytes / 8; i += 8) sum += words[i];
    __asm__ volatile("" : : "r"(sum)); // or the loop would be dropped
}

static void race(const row *r) {
    const bool is_int8 = r->src != BRZ_BF16;
    const brz_tensor *plain = BRZ_TENSOR(r->weights, r->k, r->n);
    brz_tensor *weights = BRZ_TENSOR_ANY(r->weights, r->k, r->n), packed = {.size = sizeof packed};
    const brz_tensor *scales = BRZ_TENSOR(BRZ_F16, r->k / GROUP, r->n);
    const brz_tensor *zero_points = BRZ_TENSOR(BRZ_U4, r->k / GROUP, r->n);
    weights->scales = is_int8 ? NULL : scales;
    weights->zero_points = r->weights == BRZ_U4 ? zero_points : NULL;
    brz_primitive *matmul, *pack;
    must(brz_matmul_create(device,
                           BRZ_MATMUL(.src = BRZ_TENSOR(r->src, r->m, r->k), .weights = weights,
                                      .dst = BRZ_TENSOR(BRZ_F32, r->m, r->n)),
                           &matmul));
    must(brz_primitive_tensor(matmul, BRZ_WEIGHTS, &packed));
    must(brz_reorder_create(device, BRZ_REORDER(.src = plain, .dst = &packed), &pack));

    size_t bytes;
    must(brz_tensor_bytes(&packed, &bytes));
    const size_t dst_bytes = (size_t)(r->m * r->n) * sizeof(float);
    void *src = allocate((size_t)(2 * r->m * r->k)), *given = allocate(bytes), *copies[MOST_COPIES];
    void *factors = allocate(bytes / 16), *dst = allocate(dst_bytes), *theirs = allocate(dst_bytes);
    for (int i = 0; i < MOST_COPIES; i++) copies[i] = allocate(bytes);
    for (int i = 0; i < MOST_COPIES && is_int8; i++)
        must(brz_run(pack, stream, BRZ_ARGS({BRZ_SRC, given}, {BRZ_DST, copies[i]})));
    const peer p = is_int8 ? make_peer(r, src, given, theirs) : (peer){0};

    double ours = INFINITY, peers = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        const int copy = round % MOST_COPIES;
        brz_args args =
            BRZ_ARGS({BRZ_SRC, src}, {BRZ_WEIGHTS, copies[copy]}, {BRZ_DST, dst},
                     {BRZ_SCALES(BRZ_WEIGHTS), factors}, {BRZ_ZERO_POINTS(BRZ_WEIGHTS), factors});
        args.count -= !weights->scales + !weights->zero_points;
        const double start = now();
        must(brz_run(matmul, stream, args));
        const double middle = now();
        if (is_int8)
            run_peer(&p, copy);
        else
            read_all(copies[(copy + MOST_COPIES / 2) % MOST_COPIES], bytes);
        peers = fmin(peers, now() - middle);
        ours = fmin(ours, middle - start);
    }
    if (is_int8 && memcmp(dst, theirs, dst_bytes) != 0)
        must(brz_fail(BRZ_INVALID, "the two results differ"));
    printf("{\"problem\": \"--dt=%s:%s:f32 %" PRId64 "x%" PRId64 ":%" PRId64 "x%" PRId64
           "\", \"impl\": \"%s\", \"peer\": \"%s\", \"time_us\": %.1f, \"ratio\": %.2f}\n",
           brz_dtype_name(r->src), brz_dtype_name(r->weights), r->m, r->k, r->k, r->n,
           brz_primitive_impl(matmul), is_int8 ? "oneDNN" : "read", 1e6 * ours, peers / ours);
    for (int i = 0; i < MOST_COPIES; i++) brz_free(device, copies[i]);
    brz_free(device, given);
}

int main(void) {
    omp_set_num_threads(1);
    must(brz_device_open("cpu", &device));
    must(brz_stream_create(device, &stream));
    peer_must(dnnl_engine_create(&engine, dnnl_cpu, 0));
    peer_must(dnnl_stream_create(&peer_stream, engine, dnnl_stream_default_flags));
    for (int i = 0; i < BRZ_COUNT(rows); i++) race(&rows[i]);
    return 0;
}
