// Devices, streams, events and memory.
#ifndef BRAZEN_DEVICE_H
#define BRAZEN_DEVICE_H

#include <brazen/status.h>

typedef struct brz_device brz_device;
typedef struct brz_stream brz_stream;
typedef struct brz_event brz_event;

// Calls task(i, task_context) for each i in [0, count), in any order and on any threads, and
// returns when all have. Tasks never wait for one another.
typedef void (*brz_task_fn)(int index, void *task_context);
typedef void (*brz_parallel_for_fn)(int count, brz_task_fn task, void *task_context, void *context);

typedef struct brz_device_desc {
    uint32_t size;
    uint32_t reserved_units; // GPU multiprocessors to leave free, for overlapping communication
    const char *name;        // as for brz_device_open
    const char *tuning;      // diagnostic overrides (docs/cli.md); NULL: BRAZEN_TUNING
    brz_parallel_for_fn parallel_for; // the CPU engine's threads; NULL: OpenMP
    void *parallel_for_context;
    uint32_t threads; // how many the CPU engine uses; 0: OpenMP's default
    uint32_t unused;
} brz_device_desc;
#define BRZ_DEVICE(...) (&(brz_device_desc){.size = sizeof(brz_device_desc), __VA_ARGS__})

// `name` is "cpu", "gpu", or a runtime with an optional index: "cuda:1", "opencl". NULL takes
// BRAZEN_DEVICE or, without it, the best GPU, else the CPU.
BRZ_API brz_status brz_device_open(const char *name, brz_device **device);
BRZ_API brz_status brz_device_create(const brz_device_desc *desc, brz_device **device);

// The GPUs of all runtimes, each once, from the best. Where BRAZEN_DEVICE names a runtime, or one
// of its devices, the list is those devices instead; where it is "cpu", the list is empty.
BRZ_API brz_status brz_gpu_count(size_t *count);
// `desc` may be NULL, and its name is ignored.
BRZ_API brz_status brz_gpu_open(size_t index, const brz_device_desc *desc, brz_device **device);

// The device lives on until its streams, events and primitives are destroyed too.
BRZ_API void brz_device_close(brz_device *device);

BRZ_API const char *brz_device_id(const brz_device *device);   // "cuda:0"
BRZ_API const char *brz_device_name(const brz_device *device); // "NVIDIA H100 80GB HBM3"

// A stream runs its work in order. On the CPU, work is done by the time the call returns.
BRZ_API brz_status brz_stream_create(brz_device *device, brz_stream **stream);
BRZ_API brz_status brz_stream_synchronize(brz_stream *stream);
BRZ_API void brz_stream_destroy(brz_stream *stream);

// An event marks a point in a stream. Recording it again moves it.
BRZ_API brz_status brz_event_create(brz_device *device, brz_event **event);
BRZ_API brz_status brz_event_record(brz_event *event, brz_stream *stream);
BRZ_API brz_status brz_event_synchronize(brz_event *event);
BRZ_API brz_status brz_stream_wait_event(brz_stream *stream, brz_event *event);
// Waits for `end`, then gives the device's time between the two events.
BRZ_API brz_status brz_event_elapsed(brz_event *start, brz_event *end, double *seconds);
BRZ_API void brz_event_destroy(brz_event *event);

typedef enum brz_memory_kind {
    BRZ_MEMORY_DEVICE = 0, // the host reaches it only through brz_copy
    BRZ_MEMORY_HOST = 1,   // pinned host memory that the device can reach
    BRZ_MEMORY_SHARED = 2, // migrates between the two
} brz_memory_kind;

// The address is aligned to 256 bytes, and may be offset like any pointer. Zero bytes give NULL.
BRZ_API brz_status brz_alloc(brz_device *device, brz_memory_kind kind, size_t bytes, void **memory);
// Work that uses the memory must have finished.
BRZ_API void brz_free(brz_device *device, void *memory);
// Copies in stream order; each side is host or device memory. Keep both alive until it is done.
BRZ_API brz_status brz_copy(brz_stream *stream, void *to, const void *from, size_t bytes);

#endif
