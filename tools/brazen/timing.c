#include "timing.h"

#include <math.h>
#include <stdlib.h>

#include "cpu/reference/elements.h"
#include "data.h"
#include "support.h"

enum { LEAST_SAMPLES = 5, MOST_SAMPLES = 1001, MOST_RUNS_PER_SAMPLE = 512, ALIGNMENT = 256 };
static const double SAMPLE_SECONDS = 1e-3; // long enough to hide the cost of the events
static const int64_t ASSUMED_CACHE = 64 << 20, MOST_ROTATED_BYTES = 1 << 30;

// `copies` of each operand lie `pitches` apart in one allocation.
typedef struct rig {
    brz_device *device;
    const problem *problem;
    const brz_primitive *primitive;
    brz_stream *stream;
    brz_event *start, *end;
    int64_t copies, turn;
    char *memory[MAX_OPERANDS];
    size_t shifts[MAX_OPERANDS], pitches[MAX_OPERANDS];
    union {
        float f32;
        int64_t s64;
    } host_scalars[MAX_OPERANDS];
} rig;

static brz_status size_operands(rig *r, int64_t misalign, double *traffic) {
    const problem *p = r->problem;
    int64_t set_bytes = 0;
    for (int i = 0; i < p->operand_count; i++) {
        const operand *o = &p->operands[i];
        if (o->actual.layout == BRZ_HOST_SCALAR) continue;
        const int width = ref_bytes(o->actual.dtype);
        const int passes = o->slot == BRZ_DST && problem_reads_dst(p) ? 2 : 1;
        *traffic += (double)element_count(&o->actual) * ref_bits(o->actual.dtype) / 8 * passes;
        if (is_in_place(p, o)) continue;
        size_t bytes;
        BRZ_TRY(brz_tensor_bytes(&o->actual, &bytes));
        r->shifts[i] = (size_t)(misalign * width);
        r->pitches[i] = (size_t)brz_round_up((int64_t)(r->shifts[i] + bytes), ALIGNMENT);
        set_bytes += (int64_t)r->pitches[i];
    }
    const int64_t *caches = r->device->hw.cache_bytes;
    const int64_t cache = brz_greater(caches[1], caches[2]);
    const int64_t rotated = brz_lesser(3 * (cache ? cache : ASSUMED_CACHE), MOST_ROTATED_BYTES);
    r->copies = set_bytes ? brz_ceil_div(rotated, set_bytes) : 1;
    return BRZ_OK;
}

// Uploads one copy, and doubles it on the device.
static brz_status place_operand(rig *r, int i) {
    const operand *o = &r->problem->operands[i];
    if (o->actual.layout == BRZ_HOST_SCALAR)
        fill_operand(r->problem, o, DATA_TIMING, 0, &r->host_scalars[i]);
    const size_t pitch = r->pitches[i], total = pitch * (size_t)r->copies;
    if (total == 0) return BRZ_OK;
    void *memory;
    BRZ_TRY(brz_alloc(r->device, o->memory, total, &memory));
    r->memory[i] = memory;
    char *host = calloc(pitch, 1);
    if (!host) return brz_out_of_memory();
    fill_operand(r->problem, o, DATA_TIMING, 0, host + r->shifts[i]);
    brz_status status = brz_copy(r->stream, memory, host, pitch);
    for (size_t done = pitch; done < total && !status; done *= 2)
        status = brz_copy(r->stream, r->memory[i] + done, memory,
                          done < total - done ? done : total - done);
    const brz_status waited = brz_stream_synchronize(r->stream);
    free(host);
    return status ? status : waited;
}

static brz_status run_once(rig *r) {
    const problem *p = r->problem;
    const size_t copy = (size_t)(r->turn++ % r->copies);
    void *pointers[MAX_OPERANDS];
    for (int i = 0; i < p->operand_count; i++) {
        pointers[i] = r->memory[i] ? r->memory[i] + copy * r->pitches[i] + r->shifts[i] : NULL;
        if (p->operands[i].actual.layout == BRZ_HOST_SCALAR) pointers[i] = &r->host_scalars[i];
    }
    brz_arg items[MAX_ARGS];
    return brz_run(r->primitive, r->stream, problem_args(p, pointers, items));
}

static brz_status take_sample(rig *r, int runs, double *seconds_each) {
    // A GPU that is already busy does not count the first launch's latency.
    if (r->device->hw.is_gpu) BRZ_TRY(run_once(r));
    BRZ_TRY(brz_event_record(r->start, r->stream));
    for (int i = 0; i < runs; i++) BRZ_TRY(run_once(r));
    BRZ_TRY(brz_event_record(r->end, r->stream));
    BRZ_TRY(brz_event_elapsed(r->start, r->end, seconds_each));
    *seconds_each /= runs;
    return BRZ_OK;
}

static int compare_times(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static brz_status measure(rig *r, double seconds, timing *result) {
    double samples[MOST_SAMPLES], estimate;
    BRZ_TRY(take_sample(r, 1, &estimate)); // this one may compile, or allocate scratch
    BRZ_TRY(take_sample(r, 1, &estimate));
    const int runs = (int)fmin(ceil(SAMPLE_SECONDS / fmax(estimate, 1e-9)), MOST_RUNS_PER_SAMPLE);
    const double deadline = seconds_now() + seconds;
    int count = 0;
    while (count < LEAST_SAMPLES || (count < MOST_SAMPLES && seconds_now() < deadline))
        BRZ_TRY(take_sample(r, runs, &samples[count++]));
    qsort(samples, (size_t)count, sizeof *samples, compare_times);
    result->median = (samples[(count - 1) / 2] + samples[count / 2]) / 2;
    result->least = samples[0];
    result->runs = (int64_t)count * runs;
    return BRZ_OK;
}

brz_status time_primitive(brz_device *device, const problem *p, const brz_primitive *primitive,
                          int64_t misalign, double seconds, timing *result) {
    rig r = {.device = device, .problem = p, .primitive = primitive};
    *result = (timing){0};
    brz_status status = brz_stream_create(device, &r.stream);
    if (status) return status;
    status = brz_event_create(device, &r.start);
    if (!status) status = brz_event_create(device, &r.end);
    if (!status) status = size_operands(&r, misalign, &result->bytes);
    for (int i = 0; i < p->operand_count && !status; i++) status = place_operand(&r, i);
    if (!status) status = measure(&r, seconds, result);

    const brz_status waited = brz_stream_synchronize(r.stream);
    for (int i = 0; i < p->operand_count; i++) brz_free(device, r.memory[i]);
    brz_event_destroy(r.start);
    brz_event_destroy(r.end);
    brz_stream_destroy(r.stream);
    return status ? status : waited;
}
