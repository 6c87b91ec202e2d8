#include <brazen/level_zero.h>

#include "runtime/level_zero/driver.h"

enum { MAX_SUB_DEVICES = 16 };

// NOLINTNEXTLINE(misc-no-recursion): sub-devices nest two deep at most
static bool contains(ze_device_handle_t whole, ze_device_handle_t wanted) {
    if (whole == wanted) return true;
    ze_device_handle_t parts[MAX_SUB_DEVICES] = {0};
    brz_ze.DeviceGetSubDevices(whole, &(uint32_t){MAX_SUB_DEVICES}, parts);
    for (int i = 0; i < MAX_SUB_DEVICES && parts[i]; i++)
        if (contains(parts[i], wanted)) return true;
    return false;
}

brz_status brz_level_zero_device_wrap(ze_driver_handle_t driver, ze_device_handle_t handle,
                                      ze_context_handle_t context, const brz_device_desc *desc,
                                      brz_device **device) {
    BRZ_REQUIRE(device);
    *device = NULL;
    BRZ_REQUIRE(driver);
    BRZ_REQUIRE(handle);
    BRZ_REQUIRE(context);
    int count;
    BRZ_TRY(brz_ze_count(&count));
    for (int index = 0; index < count; index++) {
        const brz_ze_handles listed = brz_ze_device_at(index);
        if (listed.driver == driver && contains(listed.device, handle))
            return brz_device_adopt(&brz_level_zero_backend, desc, index,
                                    &(brz_ze_handles){driver, handle, context}, device);
    }
    return brz_fail(BRZ_INVALID, "the Level Zero device is not a usable one of that driver");
}

brz_status brz_level_zero_stream_wrap(brz_device *device, ze_command_list_handle_t list,
                                      brz_stream **stream) {
    BRZ_REQUIRE(stream);
    *stream = NULL;
    BRZ_REQUIRE(list);
    return brz_stream_adopt(&brz_level_zero_backend, device, list, stream);
}

brz_status brz_level_zero_event_wrap(brz_device *device, ze_event_handle_t handle,
                                     brz_event **event) {
    return brz_event_adopt(&brz_level_zero_backend, device, handle, event);
}

brz_status brz_level_zero_device_handles(const brz_device *device, ze_driver_handle_t *driver,
                                         ze_device_handle_t *handle, ze_context_handle_t *context) {
    BRZ_TRY(brz_device_expect(&brz_level_zero_backend, device));
    const brz_ze_handles *handles = &((const brz_ze_device *)device->native)->handles;
    if (driver) *driver = handles->driver;
    if (handle) *handle = handles->device;
    if (context) *context = handles->context;
    return BRZ_OK;
}

brz_status brz_level_zero_stream_handle(const brz_stream *stream, ze_command_list_handle_t *list) {
    BRZ_REQUIRE(stream);
    BRZ_REQUIRE(list);
    BRZ_TRY(brz_device_expect(&brz_level_zero_backend, stream->device));
    *list = ((const brz_ze_stream *)stream->native)->list;
    return BRZ_OK;
}

brz_status brz_level_zero_event_handle(const brz_event *event, ze_event_handle_t *handle) {
    BRZ_REQUIRE(event);
    BRZ_REQUIRE(handle);
    BRZ_TRY(brz_device_expect(&brz_level_zero_backend, event->device));
    if (!event->native) return brz_fail(BRZ_INVALID, "the event has not been recorded");
    *handle = ((const brz_ze_mark *)event->native)->event;
    return BRZ_OK;
}
