// The HIP test library's devices, memory, streams and events.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hip_library.h"

struct ihipStream_t {
    lazy_queue *queue;
    int device;
};

// A wait refers to the recording before it, so each is a signal of its own, kept until the end.
typedef struct recording {
    struct recording *older;
    lazy_signal signal;
} recording;

struct ihipEvent_t {
    lazy_signal *latest;
};

static recording *recordings;
static _Thread_local int current_device;

__attribute__((destructor)) static void free_recordings(void) {
    for (recording *older; recordings; recordings = older) {
        older = recordings->older;
        free(recordings);
    }
}

// NULL past the last device.
static const char *architecture_of(int device) {
    const char *list = getenv("TEST_HIP_DEVICES"), *at = list ? list : "gfx942";
    for (; at && device > 0; device--) at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL;
    return at && *at ? at : NULL;
}

const char *hipGetErrorName(hip_result result) { return "hipErrorOfTheTestLibrary"; }

hip_result hipRuntimeGetVersion(int *version) { return hipDriverGetVersion(version); }

hip_result hipDriverGetVersion(int *version) {
    *version = 60342134;
    return 0;
}

hip_result hipGetDeviceCount(int *count) {
    for (*count = 0; architecture_of(*count);) ++*count;
    return *count ? 0 : BRZ_hipErrorNoDevice;
}

hip_result hipGetDeviceProperties(void *properties, int device) {
    lazy_die("ROCm 6 was asked for ROCm 5's properties");
}

hip_result hipGetDevicePropertiesR0600(void *properties, int device) {
    const char *name = architecture_of(device);
    memset(properties, 1, BRZ_HIP_PROPERTIES_BYTES);
    snprintf((char *)properties + BRZ_HIP_6_ARCHITECTURE_AT, 256, "%.*s:sramecc+:xnack-",
             (int)strcspn(name, ","), name);
    return 0;
}

hip_result hipDeviceGetName(char *name, int capacity, int device) {
    snprintf(name, (size_t)capacity, "Test GPU %d", device);
    return 0;
}

hip_result hipDeviceTotalMem(size_t *bytes, int device) {
    *bytes = (size_t)4 << 30;
    return 0;
}

hip_result hipDeviceGetAttribute(int *value, unsigned attribute, int device) {
    switch (attribute) {
    case BRZ_hipDeviceAttributeMultiprocessorCount: *value = 8; break;
    case BRZ_hipDeviceAttributeMaxThreadsPerBlock: *value = 1024; break;
    case BRZ_hipDeviceAttributeMaxSharedMemoryPerBlock: *value = 65536; break;
    case BRZ_hipDeviceAttributeWarpSize:
        *value = architecture_of(device)[3] == '9' ? 64 : 32;
        break;
    case BRZ_hipDeviceAttributePciBusId: *value = 3 + device; break;
    default: *value = 0;
    }
    return 0;
}

hip_result hipGetDevice(int *device) {
    *device = current_device;
    return 0;
}

hip_result hipSetDevice(int device) {
    current_device = device;
    return 0;
}

hip_result hipDeviceSynchronize(void) {
    LAZY_LOCKED;
    lazy_drain(NULL);
    return 0;
}

static hip_result allocate(void **memory, size_t bytes, const char *kind) {
    LAZY_LOCKED;
    if (bytes >> 32 || posix_memalign(memory, 256, bytes)) return BRZ_hipErrorOutOfMemory;
    lazy_register(*memory, bytes, kind);
    return 0;
}

static hip_result release(void *memory, const char *kind) {
    LAZY_LOCKED;
    lazy_delete(memory, kind);
    return 0;
}

hip_result hipMalloc(void **memory, size_t bytes) { return allocate(memory, bytes, "memory"); }

hip_result hipMallocManaged(void **memory, size_t bytes, unsigned flags) {
    return allocate(memory, bytes, "memory");
}

hip_result hipHostMalloc(void **memory, size_t bytes, unsigned flags) {
    return allocate(memory, bytes, "host memory");
}

hip_result hipMallocAsync(void **memory, size_t bytes, hip_stream stream) {
    return allocate(memory, bytes, "ordered memory");
}

hip_result hipFree(void *memory) { return release(memory, "memory"); }

hip_result hipHostFree(void *memory) { return release(memory, "host memory"); }

static void run_free(void *data) { lazy_delete(*(void **)data, "ordered memory"); }

hip_result hipFreeAsync(void *memory, hip_stream stream) {
    LAZY_LOCKED;
    lazy_push(
        queue_of(stream),
        &(lazy_command){.run = run_free, .data = lazy_copy_of((void *)&memory, sizeof memory)});
    return 0;
}

lazy_queue *queue_of(hip_stream stream) {
    if (stream->device != current_device) lazy_die("using a stream of another device");
    return stream->queue;
}

hip_result hipMemcpyAsync(void *to, const void *from, size_t bytes, unsigned kind,
                          hip_stream stream) {
    LAZY_LOCKED;
    const lazy_command command = lazy_copy_command(to, from, bytes);
    lazy_push(queue_of(stream), &command);
    return 0;
}

hip_result hipStreamCreateWithFlags(hip_stream *stream, unsigned flags) {
    LAZY_LOCKED;
    *stream = lazy_new(sizeof **stream, "stream");
    **stream = (struct ihipStream_t){lazy_queue_create(true), current_device};
    return 0;
}

hip_result hipStreamSynchronize(hip_stream stream) {
    LAZY_LOCKED;
    lazy_drain(stream->queue);
    return 0;
}

hip_result hipStreamDestroy(hip_stream stream) {
    LAZY_LOCKED;
    lazy_drain(stream->queue);
    lazy_queue_destroy(stream->queue);
    lazy_delete(stream, "stream");
    return 0;
}

hip_result hipStreamIsCapturing(hip_stream stream, unsigned *status) {
    *status = lazy_has_quirk("capturing");
    return 0;
}

hip_result hipStreamWaitEvent(hip_stream stream, hip_event event, unsigned flags) {
    LAZY_LOCKED;
    lazy_push(queue_of(stream), &(lazy_command){.awaits = event->latest});
    return 0;
}

hip_result hipEventCreate(hip_event *event) {
    LAZY_LOCKED;
    *event = lazy_new(sizeof **event, "event");
    return 0;
}

hip_result hipEventRecord(hip_event event, hip_stream stream) {
    LAZY_LOCKED;
    recordings = lazy_copy_of(&(recording){.older = recordings}, sizeof(recording));
    event->latest = &recordings->signal;
    lazy_push(queue_of(stream), &(lazy_command){.sets = event->latest});
    return 0;
}

hip_result hipEventSynchronize(hip_event event) {
    LAZY_LOCKED;
    if (event->latest) lazy_reach(event->latest);
    return 0;
}

hip_result hipEventElapsedTime(float *milliseconds, hip_event start, hip_event end) {
    LAZY_LOCKED;
    if (!start->latest->is_set || !end->latest->is_set) return HIP_INVALID;
    *milliseconds = (float)(end->latest->nanoseconds - start->latest->nanoseconds) * 1e-6f;
    return 0;
}

hip_result hipEventDestroy(hip_event event) { return release(event, "event"); }
