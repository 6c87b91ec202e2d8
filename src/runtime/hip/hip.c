// The HIP back end: devices, streams and events.
#include <stdlib.h>

#include "runtime/hip/driver.h"

static brz_status hip_open(brz_device *device, int index, const void *handles) {
    BRZ_TRY(brz_hip_describe(index, &device->hw, &(brz_identity){0}));
    BRZ_TRY(brz_hiprtc_open(device, index, handles));
    brz_hip_device *hip = device->native = calloc(1, sizeof *hip);
    if (!hip) return brz_out_of_memory();
    hip->index = index;
    pthread_mutex_init(&hip->pinned_lock, NULL);
    return BRZ_OK;
}

static void hip_close(brz_device *device) {
    brz_hip_device *hip = device->native;
    if (!hip) return;
    brz_hip_forget_pinned(hip);
    pthread_mutex_destroy(&hip->pinned_lock);
    free(hip);
}

static brz_status hip_stream_create(brz_stream *stream) {
    brz_hip_stream *hip = calloc(1, sizeof *hip);
    if (!hip) return brz_out_of_memory();
    hip->handle = stream->native;
    if (!stream->is_callers) {
        const int previous = brz_hip_enter(stream->device);
        const hip_result result =
            brz_hip_leave(previous, brz_hip.stream_create(&hip->handle, BRZ_hipStreamNonBlocking));
        if (result) {
            free(hip);
            return brz_hip_check(result, "create a stream");
        }
    }
    pthread_mutex_init(&hip->kept_lock, NULL);
    stream->native = hip;
    return BRZ_OK;
}

static brz_status hip_stream_synchronize(brz_stream *stream) {
    const int previous = brz_hip_enter(stream->device);
    const hip_result result = brz_hip.stream_synchronize(brz_hip_handle(stream));
    return brz_hip_check(brz_hip_leave(previous, result), "finish a stream's work");
}

static brz_status hip_stream_wait_event(brz_stream *stream, brz_event *event) {
    const int previous = brz_hip_enter(stream->device);
    const hip_result result = brz_hip.stream_wait(brz_hip_handle(stream), event->native, 0);
    return brz_hip_check(brz_hip_leave(previous, result), "make a stream wait");
}

static void hip_stream_destroy(brz_stream *stream) {
    brz_hip_stream *hip = stream->native;
    const int previous = brz_hip_enter(stream->device);
    if (hip->kept) brz_hip.free_in_order(hip->kept, hip->handle);
    if (!stream->is_callers) brz_hip.stream_destroy(hip->handle);
    brz_hip_leave(previous, 0);
    pthread_mutex_destroy(&hip->kept_lock);
    free(hip);
}

static brz_status hip_event_create(brz_event *event) {
    if (event->is_callers) return BRZ_OK;
    hip_event handle = NULL;
    const int previous = brz_hip_enter(event->device);
    const hip_result result = brz_hip.event_create(&handle);
    event->native = handle;
    return brz_hip_check(brz_hip_leave(previous, result), "create an event");
}

static brz_status hip_event_record(brz_event *event, brz_stream *stream) {
    const int previous = brz_hip_enter(event->device);
    const hip_result result = brz_hip.event_record(event->native, brz_hip_handle(stream));
    return brz_hip_check(brz_hip_leave(previous, result), "record an event");
}

static brz_status hip_event_synchronize(brz_event *event) {
    return brz_hip_check(brz_hip.event_synchronize(event->native), "reach an event");
}

static brz_status hip_event_elapsed(brz_event *start, brz_event *end, double *seconds) {
    float milliseconds = 0;
    const hip_result result = brz_hip.event_elapsed(&milliseconds, start->native, end->native);
    *seconds = milliseconds * 1e-3;
    return brz_hip_check(result, "time two events");
}

static void hip_event_destroy(brz_event *event) {
    if (!event->is_callers) brz_hip.event_destroy(event->native);
}

const brz_backend brz_hip_backend = {
    .name = "hip",
    .count = brz_hip_count,
    .describe = brz_hip_describe,
    .report = brz_hip_report,
    .open = hip_open,
    .close = hip_close,
    .alloc = brz_hip_alloc,
    .free = brz_hip_free,
    .copy = brz_hip_copy,
    .borrow = brz_hip_borrow,
    .give_back = brz_hip_give_back,
    .stream_create = hip_stream_create,
    .stream_synchronize = hip_stream_synchronize,
    .stream_wait_event = hip_stream_wait_event,
    .stream_destroy = hip_stream_destroy,
    .event_create = hip_event_create,
    .event_record = hip_event_record,
    .event_synchronize = hip_event_synchronize,
    .event_elapsed = hip_event_elapsed,
    .event_destroy = hip_event_destroy,
    .compile = brz_hiprtc_compile,
    .load = brz_hip_load,
    .unload = brz_hip_unload,
    .launch = brz_hip_launch,
};
