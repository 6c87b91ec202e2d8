// The Level Zero interop functions.
#include <brazen/level_zero.h>
#include <oneapi/dnnl/dnnl_ze.h>

#include "memory.h"

static dnnl_status_t handles_of(dnnl_engine_t engine, ze_driver_handle_t *driver,
                                ze_device_handle_t *device, ze_context_handle_t *context) {
    NEED(engine);
    return BRAZEN(brz_level_zero_device_handles(engine->device, driver, device, context));
}

dnnl_status_t dnnl_ze_interop_engine_create(dnnl_engine_t *result, ze_driver_handle_t driver,
                                            ze_device_handle_t handle,
                                            ze_context_handle_t context) {
    NEED(result);
    brz_device *device;
    TRY(BRAZEN(brz_level_zero_device_wrap(driver, handle, context, NULL, &device)));
    return engine_adopt(dnnl_gpu, device, result);
}

dnnl_status_t dnnl_ze_interop_engine_get_cache_blob_id(ze_driver_handle_t driver,
                                                       ze_device_handle_t device, size_t *size,
                                                       uint8_t *blob) {
    NEED(driver && device);
    return give_engine_blob(size, blob);
}

dnnl_status_t dnnl_ze_interop_engine_get_cache_blob(dnnl_engine_t engine, size_t *size,
                                                    uint8_t *blob) {
    TRY(handles_of(engine, NULL, NULL, NULL));
    return give_engine_blob(size, blob);
}

dnnl_status_t dnnl_ze_interop_engine_create_from_cache_blob(dnnl_engine_t *result,
                                                            ze_driver_handle_t driver,
                                                            ze_device_handle_t device,
                                                            ze_context_handle_t context,
                                                            size_t size, const uint8_t *blob) {
    TRY(check_engine_blob(size, blob));
    return dnnl_ze_interop_engine_create(result, driver, device, context);
}

dnnl_status_t dnnl_ze_interop_engine_get_driver(dnnl_engine_t engine, ze_driver_handle_t *driver) {
    NEED(driver);
    return handles_of(engine, driver, NULL, NULL);
}

dnnl_status_t dnnl_ze_interop_engine_get_device(dnnl_engine_t engine, ze_device_handle_t *device) {
    NEED(device);
    return handles_of(engine, NULL, device, NULL);
}

dnnl_status_t dnnl_ze_interop_engine_get_context(dnnl_engine_t engine,
                                                 ze_context_handle_t *context) {
    NEED(context);
    return handles_of(engine, NULL, NULL, context);
}

dnnl_status_t dnnl_ze_interop_stream_create(dnnl_stream_t *result, dnnl_engine_t engine,
                                            ze_command_list_handle_t list, int is_profiled) {
    NEED(result && engine);
    if (is_profiled) return UNIMPLEMENTED("Brazen's streams do not profile");
    brz_stream *stream;
    TRY(BRAZEN(brz_level_zero_stream_wrap(engine->device, list, &stream)));
    return stream_adopt(engine, stream, result);
}

dnnl_status_t dnnl_ze_interop_stream_get_list(dnnl_stream_t stream,
                                              ze_command_list_handle_t *list) {
    NEED(stream);
    return BRAZEN(brz_level_zero_stream_handle(stream->brazen, list));
}

dnnl_status_t dnnl_ze_interop_memory_create(dnnl_memory_t *result, const memory_desc *desc,
                                            dnnl_engine_t engine, int count, void **handles) {
    TRY(handles_of(engine, NULL, NULL, NULL));
    return dnnl_memory_create_v2(result, desc, engine, count, handles);
}

static dnnl_status_t give_event(dnnl_stream_t stream, ze_event_handle_t *result) {
    brz_event **events = realloc(stream->events, (stream->event_count + 1) * sizeof(brz_event *));
    if (!events) return dnnl_out_of_memory;
    stream->events = events;
    TRY(BRAZEN(brz_event_create(stream->engine->device, &events[stream->event_count])));
    brz_event *event = events[stream->event_count++];
    TRY(BRAZEN(brz_event_record(event, stream->brazen)));
    return BRAZEN(brz_level_zero_event_handle(event, result));
}

dnnl_status_t dnnl_ze_interop_primitive_execute(const_dnnl_primitive_t primitive,
                                                dnnl_stream_t stream, int count,
                                                const dnnl_exec_arg_t *args, int dependency_count,
                                                const ze_event_handle_t *dependencies,
                                                ze_event_handle_t *done) {
    NEED(stream && (dependencies || dependency_count <= 0));
    TRY(handles_of(stream->engine, NULL, NULL, NULL));
    for (int i = 0; i < dependency_count; i++) {
        brz_event *event;
        TRY(BRAZEN(brz_level_zero_event_wrap(stream->engine->device, dependencies[i], &event)));
        TRY(stream_follow(stream, event));
    }
    TRY(dnnl_primitive_execute(primitive, stream, count, args));
    return done ? give_event(stream, done) : dnnl_success;
}
