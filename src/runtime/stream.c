// Streams, events and memory: validated here, once, above the back ends.
#include <stdlib.h>

#include "runtime/device.h"

static brz_status check_runs(const brz_device *device) {
    if (device->backend->stream_create) return BRZ_OK;
    return brz_fail(BRZ_UNSUPPORTED, "%s is a recorded device: it compiles, but cannot run",
                    device->id);
}

static brz_status check_same(const brz_device *one, const brz_device *other) {
    if (one == other) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "the two belong to different brz_device objects, %s and %s",
                    one->id, other->id);
}

static brz_status make_stream(brz_stream model, brz_stream **stream) {
    BRZ_TRY(check_runs(model.device));
    brz_stream *made = malloc(sizeof *made);
    if (!made) return brz_out_of_memory();
    *made = model;
    const brz_status status = model.device->backend->stream_create(made);
    if (status) {
        free(made);
        return status;
    }
    brz_device_retain(model.device);
    *stream = made;
    return BRZ_OK;
}

brz_status brz_stream_create(brz_device *device, brz_stream **stream) {
    BRZ_REQUIRE(stream);
    *stream = NULL;
    BRZ_REQUIRE(device);
    return make_stream((brz_stream){.device = device}, stream);
}

brz_status brz_stream_adopt(const brz_backend *backend, brz_device *device, void *handle,
                            brz_stream **stream) {
    if (!stream) return brz_fail(BRZ_INVALID, "the address for the new stream is NULL");
    *stream = NULL;
    BRZ_TRY(brz_device_expect(backend, device));
    return make_stream((brz_stream){device, handle, .is_callers = true}, stream);
}

brz_status brz_stream_synchronize(brz_stream *stream) {
    BRZ_REQUIRE(stream);
    return stream->device->backend->stream_synchronize(stream);
}

brz_status brz_stream_wait_event(brz_stream *stream, brz_event *event) {
    BRZ_REQUIRE(stream);
    BRZ_REQUIRE(event);
    BRZ_TRY(check_same(stream->device, event->device));
    return event->is_recorded ? stream->device->backend->stream_wait_event(stream, event) : BRZ_OK;
}

void brz_stream_destroy(brz_stream *stream) {
    if (!stream) return;
    stream->device->backend->stream_destroy(stream);
    brz_device_close(stream->device);
    free(stream);
}

static brz_status make_event(brz_device *device, void *handle, brz_event **event) {
    BRZ_TRY(check_runs(device));
    brz_event *made = malloc(sizeof *made);
    if (!made) return brz_out_of_memory();
    *made = (brz_event){device, handle, .is_callers = handle};
    atomic_init(&made->is_recorded, made->is_callers);
    const brz_status status = device->backend->event_create(made);
    if (status) {
        free(made);
        return status;
    }
    brz_device_retain(device);
    *event = made;
    return BRZ_OK;
}

brz_status brz_event_create(brz_device *device, brz_event **event) {
    BRZ_REQUIRE(event);
    *event = NULL;
    BRZ_REQUIRE(device);
    return make_event(device, NULL, event);
}

brz_status brz_event_adopt(const brz_backend *backend, brz_device *device, void *handle,
                           brz_event **event) {
    if (!event) return brz_fail(BRZ_INVALID, "the address for the new event is NULL");
    *event = NULL;
    BRZ_TRY(brz_device_expect(backend, device));
    if (!handle) return brz_fail(BRZ_INVALID, "the %s event to wrap is NULL", backend->name);
    return make_event(device, handle, event);
}

brz_status brz_event_record(brz_event *event, brz_stream *stream) {
    BRZ_REQUIRE(event);
    BRZ_REQUIRE(stream);
    BRZ_TRY(check_same(event->device, stream->device));
    BRZ_TRY(event->device->backend->event_record(event, stream));
    event->is_recorded = true;
    return BRZ_OK;
}

brz_status brz_event_synchronize(brz_event *event) {
    BRZ_REQUIRE(event);
    return event->is_recorded ? event->device->backend->event_synchronize(event) : BRZ_OK;
}

brz_status brz_event_elapsed(brz_event *start, brz_event *end, double *seconds) {
    BRZ_REQUIRE(start);
    BRZ_REQUIRE(end);
    BRZ_REQUIRE(seconds);
    BRZ_TRY(check_same(start->device, end->device));
    if (!start->is_recorded || !end->is_recorded)
        return brz_fail(BRZ_INVALID, "the %s event has not been recorded",
                        start->is_recorded ? "end" : "start");
    BRZ_TRY(brz_event_synchronize(end));
    BRZ_TRY(brz_event_synchronize(start));
    return start->device->backend->event_elapsed(start, end, seconds);
}

void brz_event_destroy(brz_event *event) {
    if (!event) return;
    event->device->backend->event_destroy(event);
    brz_device_close(event->device);
    free(event);
}

brz_status brz_alloc(brz_device *device, brz_memory_kind kind, size_t bytes, void **memory) {
    BRZ_REQUIRE(memory);
    *memory = NULL;
    BRZ_REQUIRE(device);
    BRZ_TRY(check_runs(device));
    if ((unsigned)kind > BRZ_MEMORY_SHARED)
        return brz_fail(BRZ_INVALID, "%d is not a brz_memory_kind", (int)kind);
    // Beyond any address space, and low enough that the back ends may round up.
    if (bytes > (uint64_t)1 << 56)
        return brz_fail(BRZ_OUT_OF_MEMORY, "%s cannot allocate %zu bytes", device->id, bytes);
    return bytes ? device->backend->alloc(device, kind, bytes, memory) : BRZ_OK;
}

void brz_free(brz_device *device, void *memory) {
    if (device && memory && device->backend->free) device->backend->free(device, memory);
}

brz_status brz_copy(brz_stream *stream, void *to, const void *from, size_t bytes) {
    BRZ_REQUIRE(stream);
    if (!bytes) return BRZ_OK;
    BRZ_REQUIRE(to);
    BRZ_REQUIRE(from);
    return stream->device->backend->copy(stream, to, from, bytes);
}
