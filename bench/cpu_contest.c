// Both sides run in this process, on the same OpenMP threads and random data. They take turns in
// shuffled order, each run on the next of several sets of buffers, which together exceed the last
// cache. Times are medians, and count only if the two results agree.
#include "cpu_contest.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/dtype.h"
#include "json.h"
#include "runtime/device.h"

enum { BRAZEN, PEER, SIDES, MAX_SETS = 256, MIN_ROUNDS = 5, MAX_ROUNDS = 2001 };

typedef struct race {
    brz_device *device;
    brz_stream *stream;
    brz_primitive *primitive;
    peer *peer;
    const race_row *row;
    int set_count;
    void *sets[MAX_SETS][SIDES][RACE_TENSORS];
} race;

void must(brz_status status) {
    if (!status) return;
    fprintf(stderr, "cpu_race: %s\n", brz_last_error());
    exit(EXIT_FAILURE);
}

static uint32_t random_bits(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static size_t bytes_of(const brz_tensor *tensor) {
    size_t bytes = 0;
    if (tensor->size) must(brz_tensor_bytes(tensor, &bytes));
    return bytes;
}

// A copy of `contents`, or zeros.
static void *allocate(const race *r, size_t bytes, const void *contents) {
    void *memory;
    must(brz_alloc(r->device, BRZ_MEMORY_DEVICE, bytes, &memory));
    if (bytes && contents) memcpy(memory, contents, bytes);
    if (bytes && !contents) memset(memory, 0, bytes);
    return memory;
}

static void *allocate_random(const race *r, const brz_tensor *tensor, float limit) {
    const size_t bytes = bytes_of(tensor), size = tensor->dtype == BRZ_BF16 ? 2 : 4;
    char *memory = allocate(r, bytes, NULL);
    for (size_t at = 0; at < bytes; at += size) {
        const float value = limit * ((float)random_bits() * 0x1p-31f - 1);
        memcpy(memory + at, (const char *)&value + sizeof value - size, size);
    }
    return memory;
}

static void create_primitive(race *r, const race_row *row, brz_tensor t[RACE_TENSORS]) {
    const int64_t *d = row->dims;
    if (!row->weights) {
        must(brz_create_many(r->device, 1, &row->desc, &r->primitive));
        for (int i = 0; i < RACE_TENSORS; i++) {
            t[i].size = sizeof t[i];
            if (brz_primitive_tensor(r->primitive, row->slots[i], &t[i])) t[i].size = 0;
        }
        return;
    }
    t[RACE_SRC] = *BRZ_TENSOR(row->dtype, d[0], d[1]);
    t[RACE_DST] = *BRZ_TENSOR(row->dtype, d[0], d[2]);
    t[RACE_WEIGHTS] = *BRZ_TENSOR_WITH(row->dtype, BRZ_DIMS(d[1], d[2]), BRZ_STRIDES(1, d[1]));
    if (strcmp(row->weights, "ab") == 0) t[RACE_WEIGHTS] = *BRZ_TENSOR(row->dtype, d[1], d[2]);
    if (strcmp(row->weights, "any") == 0) t[RACE_WEIGHTS].layout = BRZ_ANY;
    if (row->fused) t[RACE_BIAS] = *BRZ_TENSOR(BRZ_F32, 1, d[2]);
    brz_matmul_desc *desc =
        BRZ_MATMUL(.src = &t[RACE_SRC], .weights = &t[RACE_WEIGHTS], .dst = &t[RACE_DST],
                   .bias = row->fused ? &t[RACE_BIAS] : NULL,
                   .post_ops = BRZ_POST_OPS(brz_gelu_erf()));
    desc->post_ops.count = row->fused;
    must(brz_matmul_create(r->device, desc, &r->primitive));
    must(brz_primitive_tensor(r->primitive, BRZ_WEIGHTS, &t[RACE_WEIGHTS]));
}

static brz_tensor row_major(brz_tensor tensor) {
    tensor.layout = BRZ_DENSE;
    tensor.block_count = 0;
    memset(tensor.strides, 0, sizeof tensor.strides);
    return tensor;
}

static void reorder(const race *r, const brz_tensor *src, void *from, const brz_tensor *dst,
                    void *to) {
    brz_primitive *primitive;
    must(brz_reorder_create(r->device, BRZ_REORDER(.src = src, .dst = dst), &primitive));
    must(brz_run(primitive, r->stream, BRZ_ARGS({BRZ_SRC, from}, {BRZ_DST, to})));
    brz_primitive_destroy(primitive);
}

// The same random weights, in each side's layout.
static void fill_weights(race *r, const brz_tensor *packed, float limit) {
    const brz_tensor plain = row_major(*packed);
    void *values = allocate_random(r, &plain, limit);
    reorder(r, &plain, values, packed, r->sets[0][BRAZEN][RACE_WEIGHTS]);
    peer_reorder(r->peer, values, r->sets[0][PEER][RACE_WEIGHTS]);
    brz_free(r->device, values);
}

static void create_sets(race *r, const brz_tensor tensors[RACE_TENSORS]) {
    size_t bytes[SIDES][RACE_TENSORS];
    int64_t total = 0;
    // Small factors keep a long sum, and its rounding error, near those of other results.
    const float limit = r->row->packed < RACE_TENSORS ? 1.0f / 16 : 1;
    for (int t = 0; t < RACE_TENSORS; t++) {
        bytes[BRAZEN][t] = bytes[PEER][t] = bytes_of(&tensors[t]);
        total += (int64_t)bytes[BRAZEN][t];
        const bool is_packed = t == r->row->packed;
        if (is_packed) bytes[PEER][t] = peer_packed_bytes(r->peer);
        r->sets[0][BRAZEN][t] = allocate_random(r, &tensors[t], t == RACE_WEIGHTS ? limit : 1);
        r->sets[0][PEER][t] =
            allocate(r, bytes[PEER][t], is_packed || t == RACE_DST ? NULL : r->sets[0][BRAZEN][t]);
    }
    if (r->row->packed == RACE_WEIGHTS) fill_weights(r, &tensors[RACE_WEIGHTS], limit);

    const int64_t *caches = r->device->hw.cache_bytes;
    r->set_count = (int)brz_lesser(MAX_SETS, 2 + 2 * brz_greater(caches[1], caches[2]) / total);
    for (int set = 1; set < r->set_count; set++)
        for (int side = 0; side < SIDES; side++)
            for (int t = 0; t < RACE_TENSORS; t++)
                r->sets[set][side][t] = allocate(r, bytes[side][t], r->sets[0][side][t]);
}

static double time_one_run(const race *r, int side, int round) {
    void *const *tensors = r->sets[round % r->set_count][side];
    brz_arg args[RACE_TENSORS];
    uint32_t count = 0;
    for (int t = 0; t < RACE_TENSORS; t++)
        if (tensors[t]) args[count++] = (brz_arg){r->row->slots[t], tensors[t]};

    const double start = now();
    if (side == PEER)
        peer_run(r->peer, tensors);
    else
        must(brz_run(r->primitive, r->stream, (brz_args){args, count, sizeof *args}));
    return now() - start;
}

static void compare(const brz_tensor *dst, const char *ours, const char *theirs) {
    const size_t bytes = bytes_of(dst), size = (size_t)brz_dtype_bytes(dst->dtype);
    const float tolerance = dst->dtype == BRZ_BF16 ? 1e-2f : 1e-4f;
    for (size_t at = 0; at < bytes; at += size) {
        const float x = brz_dtype_read(dst->dtype, ours + at),
                    y = brz_dtype_read(dst->dtype, theirs + at);
        if (fabsf(x - y) <= tolerance * (1 + fabsf(y))) continue;
        must(brz_fail(BRZ_INVALID, "element %zu is %g, but the peer has %g", at / size, x, y));
    }
}

static void compare_results(const race *r, const brz_tensor *dst) {
    void *ours = r->sets[0][BRAZEN][RACE_DST], *theirs = r->sets[0][PEER][RACE_DST];
    if (r->row->packed != RACE_DST) {
        compare(dst, ours, theirs);
        return;
    }
    const brz_tensor plain = row_major(*dst);
    void *copies[SIDES] = {allocate(r, bytes_of(&plain), NULL),
                           allocate(r, bytes_of(&plain), NULL)};
    reorder(r, dst, ours, &plain, copies[BRAZEN]);
    peer_reorder(r->peer, theirs, copies[PEER]);
    compare(&plain, copies[BRAZEN], copies[PEER]);
    for (int side = 0; side < SIDES; side++) brz_free(r->device, copies[side]);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_row(const race_row *row, const char *impl, const double median[SIDES],
                      const double least[SIDES]) {
    const long long a = row->dims[0], b = row->dims[1], c = row->dims[2];
    if (row->text) {
        printf("{\"group\": \"cpu %s\", \"problem\": ",
               row->kind == BRZ_KIND_CONVOLUTION ? "convolution" : "memory-bound");
        json_print_string(row->text, strlen(row->text));
    } else {
        printf("{\"group\": \"cpu matmul\", \"problem\": \"--matmul --dt=%s --wtag=%s "
               "%s%lldx%lld:%lldx%lld\"",
               brz_dtype_name(row->dtype), row->weights,
               row->fused ? "--bia-dt=f32 --attr-post-ops=gelu_erf " : "", a, b, b, c);
    }
    char name[32];
    peer_name(name, sizeof name);
    printf(", \"impl\": \"%s\", \"peer\": \"%s\", \"peer_us\": %.2f, \"brazen_us\": %.2f", impl,
           name, 1e6 * median[PEER], 1e6 * median[BRAZEN]);
    printf(", \"peer_least_us\": %.2f, \"brazen_least_us\": %.2f}\n", 1e6 * least[PEER],
           1e6 * least[BRAZEN]);
    fflush(stdout);
}

void contest(const race_row *row, double seconds) {
    race r = {.peer = peer_create(row), .row = row};
    brz_tensor tensors[RACE_TENSORS] = {0};
    must(brz_device_open("cpu", &r.device));
    must(brz_stream_create(r.device, &r.stream));
    create_primitive(&r, row, tensors);
    create_sets(&r, tensors);
    for (int side = 0; side < SIDES; side++) time_one_run(&r, side, 0);
    compare_results(&r, &tensors[RACE_DST]);

    double times[SIDES][MAX_ROUNDS], median[SIDES];
    int rounds = 0;
    for (const double end = now() + seconds;
         rounds < MIN_ROUNDS || (rounds < MAX_ROUNDS && now() < end); rounds++) {
        const int first = (int)(random_bits() >> 31);
        times[first][rounds] = time_one_run(&r, first, rounds + 1);
        times[!first][rounds] = time_one_run(&r, !first, rounds + 1);
    }
    for (int side = 0; side < SIDES; side++) {
        qsort(times[side], (size_t)rounds, sizeof(double), ascending);
        median[side] = times[side][rounds / 2];
        for (int set = 0; set < r.set_count; set++)
            for (int t = 0; t < RACE_TENSORS; t++) brz_free(r.device, r.sets[set][side][t]);
    }
    print_row(row, brz_primitive_impl(r.primitive), median,
              (double[]){times[BRAZEN][0], times[PEER][0]});
    peer_destroy(r.peer);
    brz_primitive_destroy(r.primitive);
    brz_stream_destroy(r.stream);
    brz_device_close(r.device);
}
