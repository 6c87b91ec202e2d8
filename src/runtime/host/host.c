// The host back end. Work is done by the time a call returns, so nothing ever waits.
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime/device.h"
#include "runtime/host/processor.h"

enum { ALIGNMENT = 256 };

typedef struct scratch_block {
    size_t bytes;
    _Alignas(ALIGNMENT) char data[];
} scratch_block;

// A borrower takes the spare block away, so threads that share a stream never share scratch.
typedef struct host_stream {
    _Atomic(scratch_block *) spare;
} host_stream;

typedef struct host_event {
    _Atomic int64_t nanoseconds;
} host_event;

static brz_status host_count(int *count) {
    *count = 1;
    return BRZ_OK;
}

static brz_status host_describe(int index, brz_hw *hw, brz_identity *identity) {
    (void)index, (void)identity;
    hw->units = omp_get_max_threads();
    return brz_processor_describe(hw);
}

static brz_status host_open(brz_device *device, int index, const void *handles) {
    (void)index, (void)handles;
    device->hw.units = device->threads;
    return brz_processor_describe(&device->hw);
}

static brz_status host_alloc(brz_device *device, brz_memory_kind kind, size_t bytes,
                             void **memory) {
    (void)device, (void)kind;
    if (posix_memalign(memory, ALIGNMENT, bytes) == 0) return BRZ_OK;
    return brz_fail(BRZ_OUT_OF_MEMORY, "cpu cannot allocate %zu bytes", bytes);
}

static void host_free(brz_device *device, void *memory) {
    (void)device;
    free(memory);
}

static brz_status host_copy(brz_stream *stream, void *to, const void *from, size_t bytes) {
    (void)stream;
    memmove(to, from, bytes);
    return BRZ_OK;
}

static brz_status host_borrow(brz_stream *stream, size_t bytes, brz_ref *scratch) {
    host_stream *host = stream->native;
    scratch_block *block = atomic_exchange(&host->spare, NULL);
    if (!block || block->bytes < bytes) {
        free(block);
        void *memory;
        BRZ_TRY(host_alloc(stream->device, BRZ_MEMORY_HOST, sizeof *block + bytes, &memory));
        block = memory;
        block->bytes = bytes;
    }
    *scratch = brz_ref_to(block->data);
    return BRZ_OK;
}

static void host_give_back(brz_stream *stream, brz_ref scratch) {
    host_stream *host = stream->native;
    scratch.at -= offsetof(scratch_block, data);
    free(atomic_exchange(&host->spare, (scratch_block *)brz_ref_address(scratch)));
}

static brz_status host_stream_create(brz_stream *stream) {
    stream->native = calloc(1, sizeof(host_stream));
    return stream->native ? BRZ_OK : brz_out_of_memory();
}

static brz_status host_stream_synchronize(brz_stream *stream) {
    (void)stream;
    return BRZ_OK;
}

static brz_status host_stream_wait_event(brz_stream *stream, brz_event *event) {
    (void)stream, (void)event;
    return BRZ_OK;
}

static void host_stream_destroy(brz_stream *stream) {
    host_stream *host = stream->native;
    free(atomic_load(&host->spare));
    free(host);
}

static brz_status host_event_create(brz_event *event) {
    event->native = calloc(1, sizeof(host_event));
    return event->native ? BRZ_OK : brz_out_of_memory();
}

static brz_status host_event_record(brz_event *event, brz_stream *stream) {
    (void)stream;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    ((host_event *)event->native)->nanoseconds = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    return BRZ_OK;
}

static brz_status host_event_synchronize(brz_event *event) {
    (void)event;
    return BRZ_OK;
}

static brz_status host_event_elapsed(brz_event *start, brz_event *end, double *seconds) {
    host_event *first = start->native, *last = end->native;
    *seconds = (double)(last->nanoseconds - first->nanoseconds) * 1e-9;
    return BRZ_OK;
}

static void host_event_destroy(brz_event *event) { free(event->native); }

const brz_backend brz_host_backend = {
    .name = "cpu",
    .count = host_count,
    .describe = host_describe,
    .open = host_open,
    .alloc = host_alloc,
    .free = host_free,
    .copy = host_copy,
    .borrow = host_borrow,
    .give_back = host_give_back,
    .stream_create = host_stream_create,
    .stream_synchronize = host_stream_synchronize,
    .stream_wait_event = host_stream_wait_event,
    .stream_destroy = host_stream_destroy,
    .event_create = host_event_create,
    .event_record = host_event_record,
    .event_synchronize = host_event_synchronize,
    .event_elapsed = host_event_elapsed,
    .event_destroy = host_event_destroy,
};
