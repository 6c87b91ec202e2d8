// The CUDA back end: contexts, streams and events.
#include <stdlib.h>

#include "runtime/cuda/driver.h"

// `handles` is the caller's context.
static brz_status cuda_open(brz_device *device, int index, const void *handles) {
    BRZ_TRY(brz_cuda_describe(index, &device->hw, &(brz_identity){0}));
    BRZ_TRY(brz_nvrtc_open(device, index, handles));
    brz_cuda_device *cuda = device->native = calloc(1, sizeof *cuda);
    if (!cuda) return brz_out_of_memory();
    BRZ_TRY(brz_cuda_check(brz_cu.device_get(&cuda->handle, index), "find a device"));
    cuda->context = (cu_context)handles;
    if (!handles) {
        BRZ_TRY(brz_cuda_check(brz_cu.primary_retain(&cuda->context, cuda->handle),
                               "create a context"));
        cuda->holds_primary = true;
    }
    return brz_cuda_pool_create(device);
}

static void cuda_close(brz_device *device) {
    brz_cuda_device *cuda = device->native;
    if (!cuda) return;
    if (cuda->pool) {
        const bool pushed = brz_cuda_enter(device);
        brz_cuda_leave(pushed, brz_cu.pool_destroy(cuda->pool));
    }
    if (cuda->holds_primary) brz_cu.primary_release(cuda->handle);
    free(cuda);
}

static brz_status cuda_stream_create(brz_stream *stream) {
    brz_cuda_stream *cuda = calloc(1, sizeof *cuda);
    if (!cuda) return brz_out_of_memory();
    cuda->handle = stream->native;
    if (!stream->is_callers) {
        const bool pushed = brz_cuda_enter(stream->device);
        const cu_result result =
            brz_cuda_leave(pushed, brz_cu.stream_create(&cuda->handle, BRZ_CU_STREAM_NON_BLOCKING));
        if (result) {
            free(cuda);
            return brz_cuda_fail(result, "create a stream");
        }
    }
    pthread_mutex_init(&cuda->kept_lock, NULL);
    stream->native = cuda;
    return BRZ_OK;
}

static brz_status cuda_stream_synchronize(brz_stream *stream) {
    const bool pushed = brz_cuda_enter(stream->device);
    const cu_result result = brz_cu.stream_synchronize(brz_cuda_handle(stream));
    return brz_cuda_check(brz_cuda_leave(pushed, result), "finish a stream's work");
}

static brz_status cuda_stream_wait_event(brz_stream *stream, brz_event *event) {
    const bool pushed = brz_cuda_enter(stream->device);
    const cu_result result = brz_cu.stream_wait(brz_cuda_handle(stream), event->native, 0);
    return brz_cuda_check(brz_cuda_leave(pushed, result), "make a stream wait");
}

static void cuda_stream_destroy(brz_stream *stream) {
    brz_cuda_stream *cuda = stream->native;
    const bool pushed = brz_cuda_enter(stream->device);
    if (cuda->kept) brz_cuda_drop_scratch(stream, cuda->kept);
    if (!stream->is_callers) brz_cu.stream_destroy(cuda->handle);
    brz_cuda_leave(pushed, 0);
    pthread_mutex_destroy(&cuda->kept_lock);
    free(cuda);
}

static brz_status cuda_event_create(brz_event *event) {
    if (event->is_callers) return BRZ_OK;
    cu_event handle = NULL;
    const bool pushed = brz_cuda_enter(event->device);
    const cu_result result = brz_cu.event_create(&handle, 0);
    event->native = handle;
    return brz_cuda_check(brz_cuda_leave(pushed, result), "create an event");
}

static brz_status cuda_event_record(brz_event *event, brz_stream *stream) {
    const bool pushed = brz_cuda_enter(event->device);
    const cu_result result = brz_cu.event_record(event->native, brz_cuda_handle(stream));
    return brz_cuda_check(brz_cuda_leave(pushed, result), "record an event");
}

static brz_status cuda_event_synchronize(brz_event *event) {
    const bool pushed = brz_cuda_enter(event->device);
    const cu_result result = brz_cu.event_synchronize(event->native);
    return brz_cuda_check(brz_cuda_leave(pushed, result), "reach an event");
}

static brz_status cuda_event_elapsed(brz_event *start, brz_event *end, double *seconds) {
    float milliseconds = 0;
    const bool pushed = brz_cuda_enter(start->device);
    const cu_result result = brz_cu.event_elapsed(&milliseconds, start->native, end->native);
    *seconds = milliseconds * 1e-3;
    return brz_cuda_check(brz_cuda_leave(pushed, result), "time two events");
}

static void cuda_event_destroy(brz_event *event) {
    if (event->is_callers) return;
    const bool pushed = brz_cuda_enter(event->device);
    brz_cuda_leave(pushed, brz_cu.event_destroy(event->native));
}

const brz_backend brz_cuda_backend = {
    .name = "cuda",
    .count = brz_cuda_count,
    .describe = brz_cuda_describe,
    .report = brz_cuda_report,
    .open = cuda_open,
    .close = cuda_close,
    .alloc = brz_cuda_alloc,
    .free = brz_cuda_free,
    .copy = brz_cuda_copy,
    .borrow = brz_cuda_borrow,
    .give_back = brz_cuda_give_back,
    .stream_create = cuda_stream_create,
    .stream_synchronize = cuda_stream_synchronize,
    .stream_wait_event = cuda_stream_wait_event,
    .stream_destroy = cuda_stream_destroy,
    .event_create = cuda_event_create,
    .event_record = cuda_event_record,
    .event_synchronize = cuda_event_synchronize,
    .event_elapsed = cuda_event_elapsed,
    .event_destroy = cuda_event_destroy,
    .compile = brz_nvrtc_compile,
    .load = brz_cuda_load,
    .unload = brz_cuda_unload,
    .launch = brz_cuda_launch,
};
