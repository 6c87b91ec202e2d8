#include <brazen/hip.h>

#include "runtime/hip/driver.h"

brz_status brz_hip_stream_wrap(brz_device *device, void *handle, brz_stream **stream) {
    return brz_stream_adopt(&brz_hip_backend, device, handle, stream);
}

brz_status brz_hip_event_wrap(brz_device *device, void *handle, brz_event **event) {
    return brz_event_adopt(&brz_hip_backend, device, handle, event);
}

brz_status brz_hip_device_index(const brz_device *device, int *index) {
    BRZ_REQUIRE(index);
    BRZ_TRY(brz_device_expect(&brz_hip_backend, device));
    *index = ((const brz_hip_device *)device->native)->index;
    return BRZ_OK;
}

brz_status brz_hip_stream_handle(const brz_stream *stream, void **handle) {
    BRZ_REQUIRE(stream);
    BRZ_REQUIRE(handle);
    BRZ_TRY(brz_device_expect(&brz_hip_backend, stream->device));
    *handle = brz_hip_handle(stream);
    return BRZ_OK;
}

brz_status brz_hip_event_handle(const brz_event *event, void **handle) {
    BRZ_REQUIRE(event);
    BRZ_REQUIRE(handle);
    BRZ_TRY(brz_device_expect(&brz_hip_backend, event->device));
    *handle = event->native;
    return BRZ_OK;
}
