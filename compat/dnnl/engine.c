#include "engine.h"

#include <brazen/config.h>
#include <stdio.h>

#include "cache.h"
#include "verbose.h"

static const char engine_blob[] = "Brazen engine";

dnnl_status_t engine_adopt(dnnl_engine_kind_t kind, brz_device *device, dnnl_engine_t *result) {
    dnnl_engine_t engine = malloc(sizeof *engine);
    if (!engine) {
        brz_device_close(device);
        return dnnl_out_of_memory;
    }
    *engine = (struct dnnl_engine){
        .references = 1, .kind = kind, .device = device, .lock = PTHREAD_MUTEX_INITIALIZER};
    const char *id = brz_device_id(device);
    snprintf(engine->implementation, sizeof engine->implementation, "brazen:%.*s",
             (int)strcspn(id, ":"), id);
#if BRZ_WITH_OPENCL
    if (strcmp(engine->implementation, "brazen:opencl") == 0) engine->buffers = &opencl_buffers;
#endif
    const dnnl_status_t status = BRAZEN(brz_stream_create(device, &engine->transfers));
    if (status)
        dnnl_engine_destroy(engine);
    else
        *result = engine;
    return status;
}

size_t dnnl_engine_get_count(dnnl_engine_kind_t kind) {
    size_t count = kind == dnnl_cpu;
    if (kind == dnnl_gpu && brz_gpu_count(&count)) log_error(brz_last_error());
    return count;
}

dnnl_status_t dnnl_engine_create(dnnl_engine_t *result, dnnl_engine_kind_t kind, size_t index) {
    NEED(result);
    const size_t count = dnnl_engine_get_count(kind);
    REQUIRE(index < count, "%s engine %zu was asked for, but their number is %zu",
            dnnl_engine_kind2str(kind), index, count);
    brz_device *device;
    TRY(BRAZEN(kind == dnnl_cpu ? brz_device_open("cpu", &device)
                                : brz_gpu_open(index, NULL, &device)));
    return engine_adopt(kind, device, result);
}

dnnl_status_t dnnl_engine_get_kind(dnnl_engine_t engine, dnnl_engine_kind_t *kind) {
    NEED(engine && kind);
    *kind = engine->kind;
    return dnnl_success;
}

dnnl_engine_t engine_retain(dnnl_engine_t engine) {
    if (engine) engine->references++;
    return engine;
}

dnnl_status_t dnnl_engine_destroy(dnnl_engine_t engine) {
    if (!engine || --engine->references) return dnnl_success;
    cache_forget(engine);
    brz_stream_destroy(engine->transfers);
    brz_device_close(engine->device);
    free(engine);
    return dnnl_success;
}

dnnl_status_t engine_wait(dnnl_engine_t engine) {
    dnnl_status_t status = dnnl_success;
    pthread_mutex_lock(&engine->lock);
    for (dnnl_stream_t stream = engine->streams; stream && !status; stream = stream->next)
        status = dnnl_stream_wait(stream);
    pthread_mutex_unlock(&engine->lock);
    return status;
}

dnnl_status_t stream_adopt(dnnl_engine_t engine, brz_stream *brazen, dnnl_stream_t *result) {
    dnnl_stream_t stream = malloc(sizeof *stream);
    if (!stream) {
        brz_stream_destroy(brazen);
        return dnnl_out_of_memory;
    }
    pthread_mutex_lock(&engine->lock);
    *stream = (struct dnnl_stream){engine_retain(engine), brazen, .next = engine->streams};
    *result = engine->streams = stream;
    pthread_mutex_unlock(&engine->lock);
    return dnnl_success;
}

// Running in order is one of the things that an out-of-order stream may do.
dnnl_status_t dnnl_stream_create(dnnl_stream_t *result, dnnl_engine_t engine, unsigned flags) {
    NEED(result && engine);
    if (flags & ~(unsigned)(dnnl_stream_in_order | dnnl_stream_out_of_order))
        return UNIMPLEMENTED("a stream has no flags but its order, and %#x were given", flags);
    brz_stream *stream;
    TRY(BRAZEN(brz_stream_create(engine->device, &stream)));
    return stream_adopt(engine, stream, result);
}

dnnl_status_t dnnl_stream_get_engine(const_dnnl_stream_t stream, dnnl_engine_t *engine) {
    NEED(stream && engine);
    *engine = stream->engine;
    return dnnl_success;
}

dnnl_status_t dnnl_stream_wait(dnnl_stream_t stream) {
    NEED(stream);
    return BRAZEN(brz_stream_synchronize(stream->brazen));
}

dnnl_status_t stream_follow(dnnl_stream_t stream, brz_event *event) {
    const dnnl_status_t status = BRAZEN(brz_stream_wait_event(stream->brazen, event));
    brz_event_destroy(event);
    return status;
}

dnnl_status_t dnnl_stream_destroy(dnnl_stream_t stream) {
    if (!stream) return dnnl_success;
    dnnl_stream_wait(stream); // engine_wait will no longer see it
    dnnl_engine_t engine = stream->engine;
    pthread_mutex_lock(&engine->lock);
    dnnl_stream_t *link = &engine->streams;
    while (*link != stream) link = &(*link)->next;
    *link = stream->next;
    pthread_mutex_unlock(&engine->lock);
    for (size_t i = 0; i < stream->event_count; i++) brz_event_destroy(stream->events[i]);
    brz_stream_destroy(stream->brazen);
    free(stream->events);
    free(stream);
    return dnnl_engine_destroy(engine);
}

dnnl_status_t give_blob(const void *bytes, size_t count, size_t *size, uint8_t *blob) {
    NEED(size);
    REQUIRE(!blob || *size >= count, "the blob needs %zu bytes, but has %zu", count, *size);
    if (blob)
        memcpy(blob, bytes, count);
    else
        *size = count;
    return dnnl_success;
}

dnnl_status_t give_engine_blob(size_t *size, uint8_t *blob) {
    return give_blob(engine_blob, sizeof engine_blob, size, blob);
}

dnnl_status_t check_engine_blob(size_t size, const uint8_t *blob) {
    REQUIRE(blob && size == sizeof engine_blob && memcmp(blob, engine_blob, size) == 0,
            "the engine's blob was not made by Brazen");
    return dnnl_success;
}
