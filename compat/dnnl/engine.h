// Engines and their streams.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base.h"

// OpenCL's memory objects, which are a handle's meaning there unless the caller asks for pointers.
typedef struct buffer_calls {
    dnnl_status_t (*create)(dnnl_engine_t engine, size_t bytes, void **buffer);
    dnnl_status_t (*retain)(void *buffer);
    void (*release)(void *buffer);
    dnnl_status_t (*transfer)(dnnl_engine_t engine, void *buffer, void *host, size_t bytes,
                              bool to_host);
} buffer_calls;
extern const buffer_calls opencl_buffers;

struct dnnl_engine {
    atomic_int references;
    dnnl_engine_kind_t kind;
    brz_device *device;
    brz_stream *transfers;       // for mapping memory
    const buffer_calls *buffers; // NULL outside OpenCL
    char implementation[48];     // what primitives call themselves
    pthread_mutex_t lock;        // over the list of streams
    dnnl_stream_t streams;
};

struct dnnl_stream {
    dnnl_engine_t engine;
    brz_stream *brazen;
    dnnl_stream_t next;
    // Level Zero events that were handed out. They stay the library's, and so live with the stream.
    brz_event **events;
    size_t event_count;
};

// These take over the Brazen object, even when they fail.
dnnl_status_t engine_adopt(dnnl_engine_kind_t kind, brz_device *device, dnnl_engine_t *result);
dnnl_status_t stream_adopt(dnnl_engine_t engine, brz_stream *stream, dnnl_stream_t *result);
dnnl_status_t stream_follow(dnnl_stream_t stream, brz_event *event); // later work waits for it

dnnl_engine_t engine_retain(dnnl_engine_t engine);
dnnl_status_t engine_wait(dnnl_engine_t engine); // for all its streams

// The two-step protocol of blobs: without `blob` it gives the size, and then fills that many bytes.
dnnl_status_t give_blob(const void *bytes, size_t count, size_t *size, uint8_t *blob);
// An engine needs nothing from a blob, so one word serves as every device's blob and as its id.
dnnl_status_t give_engine_blob(size_t *size, uint8_t *blob);
dnnl_status_t check_engine_blob(size_t size, const uint8_t *blob);
