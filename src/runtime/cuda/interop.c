#include <brazen/cuda.h>

#include "runtime/cuda/driver.h"

static brz_status index_of(cu_context context, int count, int *index) {
    int wanted = 0, handle;
    BRZ_TRY(brz_cuda_check(brz_cu.context_push(context), "enter the caller's context"));
    BRZ_TRY(brz_cuda_check(brz_cuda_leave(true, brz_cu.context_device(&wanted)),
                           "find the context's device"));
    for (*index = 0; *index < count; ++*index)
        if (!brz_cu.device_get(&handle, *index) && handle == wanted) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "the context's device is none of the %d that CUDA lists", count);
}

brz_status brz_cuda_device_wrap(void *handle, const brz_device_desc *desc, brz_device **device) {
    BRZ_REQUIRE(device);
    *device = NULL;
    int count, index;
    BRZ_TRY(brz_cuda_count(&count));
    cu_context context = handle;
    if (!context) brz_cu.context_current(&context);
    if (!context)
        return brz_fail(BRZ_INVALID, "the context is NULL, and this thread has no current one");
    BRZ_TRY(index_of(context, count, &index));
    return brz_device_adopt(&brz_cuda_backend, desc, index, context, device);
}

brz_status brz_cuda_stream_wrap(brz_device *device, void *handle, brz_stream **stream) {
    return brz_stream_adopt(&brz_cuda_backend, device, handle, stream);
}

brz_status brz_cuda_event_wrap(brz_device *device, void *handle, brz_event **event) {
    return brz_event_adopt(&brz_cuda_backend, device, handle, event);
}

brz_status brz_cuda_device_context(const brz_device *device, void **handle) {
    BRZ_REQUIRE(handle);
    BRZ_TRY(brz_device_expect(&brz_cuda_backend, device));
    *handle = ((const brz_cuda_device *)device->native)->context;
    return BRZ_OK;
}

brz_status brz_cuda_stream_handle(const brz_stream *stream, void **handle) {
    BRZ_REQUIRE(stream);
    BRZ_REQUIRE(handle);
    BRZ_TRY(brz_device_expect(&brz_cuda_backend, stream->device));
    *handle = brz_cuda_handle(stream);
    return BRZ_OK;
}

brz_status brz_cuda_event_handle(const brz_event *event, void **handle) {
    BRZ_REQUIRE(event);
    BRZ_REQUIRE(handle);
    BRZ_TRY(brz_device_expect(&brz_cuda_backend, event->device));
    *handle = event->native;
    return BRZ_OK;
}
