#include <brazen/opencl.h>

#include "runtime/opencl/driver.h"

static bool context_has(cl_context context, cl_device_id id) {
    cl_device_id ids[64] = {0};
    brz_cl.GetContextInfo(context, CL_CONTEXT_DEVICES, sizeof ids, ids, NULL);
    for (int i = 0; i < BRZ_COUNT(ids); i++)
        if (ids[i] == id) return true;
    return false;
}

static cl_device_id parent_of(cl_device_id id) {
    cl_device_id parent = NULL;
    brz_cl.GetDeviceInfo(id, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL);
    return parent;
}

brz_status brz_opencl_device_wrap(cl_device_id id, cl_context context, const brz_device_desc *desc,
                                  brz_device **device) {
    BRZ_REQUIRE(device);
    *device = NULL;
    BRZ_REQUIRE(id);
    BRZ_REQUIRE(context);
    int count;
    BRZ_TRY(brz_opencl_count(&count));

    // A sub-device takes the index of the device that it is part of.
    bool is_in_context = false;
    cl_device_id root = id;
    for (cl_device_id part = id; part; part = parent_of(part)) {
        is_in_context |= context_has(context, part);
        root = part;
    }
    if (!is_in_context) return brz_fail(BRZ_INVALID, "the OpenCL device is not in the context");
    for (int index = 0; index < count; index++)
        if (brz_opencl_device_at(index) == root)
            return brz_device_adopt(&brz_opencl_backend, desc, index,
                                    &(brz_opencl_handles){id, context}, device);
    return brz_fail(BRZ_UNSUPPORTED, "the OpenCL device is not among the usable ones: %s",
                    brz_opencl_skipped());
}

brz_status brz_opencl_stream_wrap(brz_device *device, cl_command_queue queue, brz_stream **stream) {
    BRZ_REQUIRE(stream);
    *stream = NULL;
    BRZ_REQUIRE(queue);
    BRZ_TRY(brz_device_expect(&brz_opencl_backend, device));
    const brz_opencl_device *opencl = device->native;
    brz_opencl_handles theirs = {0};
    brz_cl.GetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &theirs.context, NULL);
    brz_cl.GetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &theirs.id, NULL);
    if (theirs.context != opencl->context || theirs.id != opencl->id)
        return brz_fail(BRZ_INVALID, "the queue belongs to another %s than %s does",
                        theirs.context != opencl->context ? "context" : "device", device->id);
    return brz_stream_adopt(&brz_opencl_backend, device, queue, stream);
}

brz_status brz_opencl_event_wrap(brz_device *device, cl_event handle, brz_event **event) {
    BRZ_REQUIRE(event);
    *event = NULL;
    BRZ_REQUIRE(handle);
    BRZ_TRY(brz_device_expect(&brz_opencl_backend, device));
    cl_context context = NULL;
    brz_cl.GetEventInfo(handle, CL_EVENT_CONTEXT, sizeof(cl_context), &context, NULL);
    if (context != ((const brz_opencl_device *)device->native)->context)
        return brz_fail(BRZ_INVALID, "the event belongs to another context than %s does",
                        device->id);
    return brz_event_adopt(&brz_opencl_backend, device, handle, event);
}

brz_status brz_opencl_device_handles(const brz_device *device, cl_device_id *id,
                                     cl_context *context) {
    BRZ_TRY(brz_device_expect(&brz_opencl_backend, device));
    brz_opencl_device *opencl = device->native;
    opencl->is_shared = true;
    if (id) *id = opencl->id;
    if (context) *context = opencl->context;
    return BRZ_OK;
}

brz_status brz_opencl_stream_handle(const brz_stream *stream, cl_command_queue *queue) {
    BRZ_REQUIRE(stream);
    BRZ_REQUIRE(queue);
    BRZ_TRY(brz_opencl_device_handles(stream->device, NULL, NULL));
    *queue = ((const brz_opencl_stream *)stream->native)->queue;
    return BRZ_OK;
}

brz_status brz_opencl_event_handle(const brz_event *event, cl_event *handle) {
    BRZ_REQUIRE(event);
    BRZ_REQUIRE(handle);
    BRZ_TRY(brz_device_expect(&brz_opencl_backend, event->device));
    *handle = event->native;
    return *handle ? BRZ_OK : brz_fail(BRZ_INVALID, "the event has not been recorded");
}

brz_status brz_opencl_memory_buffer(const brz_device *device, const void *memory,
                                    brz_buffer *buffer) {
    BRZ_REQUIRE(buffer);
    BRZ_TRY(brz_device_expect(&brz_opencl_backend, device));
    const brz_opencl_block block = brz_opencl_find(device->native, (uintptr_t)memory);
    if (!block.start)
        return brz_fail(BRZ_INVALID, "%p did not come from brz_alloc on %s", memory, device->id);
    *buffer = (brz_buffer){block.buffer, block.buffer ? (uintptr_t)memory - block.start : 0};
    return BRZ_OK;
}
