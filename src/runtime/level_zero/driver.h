// What the files of the Level Zero back end share. It builds with the headers of API 1.4.
#pragma once

#include <level_zero/ze_api.h>
#include <pthread.h>

#include "runtime/device.h"

// X(name without "ze", optional)
// clang-format off
#define BRZ_ZE_SYMBOLS(X)                                                                          \
    X(Init, false) X(DriverGet, false) X(DriverGetApiVersion, false) X(DriverGetProperties, false) \
    X(DeviceGet, false) X(DeviceGetSubDevices, false) X(DeviceGetProperties, false)                \
    X(DeviceGetComputeProperties, false) X(DeviceGetModuleProperties, false)                       \
    X(DeviceGetMemoryProperties, false) X(DeviceGetMemoryAccessProperties, false)                  \
    X(DeviceGetCacheProperties, false) X(DeviceGetImageProperties, false)                          \
    X(DeviceGetCommandQueueGroupProperties, false) X(DevicePciGetPropertiesExt, true)              \
    X(ContextCreate, false) X(ContextDestroy, false)                                               \
    X(MemAllocDevice, false) X(MemAllocHost, false) X(MemAllocShared, false) X(MemFree, false)     \
    X(CommandListCreateImmediate, false) X(CommandListDestroy, false)                              \
    X(CommandListAppendBarrier, false) X(CommandListAppendMemoryCopy, false)                       \
    X(CommandListAppendWriteGlobalTimestamp, false) X(CommandListAppendLaunchKernel, false)        \
    X(EventPoolCreate, false) X(EventPoolDestroy, false) X(EventCreate, false)                     \
    X(EventDestroy, false) X(EventHostSynchronize, false) X(EventQueryStatus, false)               \
    X(EventHostReset, false)                                                                       \
    X(ModuleCreate, false) X(ModuleDestroy, false) X(ModuleGetNativeBinary, false)                 \
    X(ModuleBuildLogGetString, false) X(ModuleBuildLogDestroy, false)                              \
    X(KernelCreate, false) X(KernelDestroy, false) X(KernelSetGroupSize, false)                    \
    X(KernelSetArgumentValue, false)
// clang-format on

// The shape of each extension's structure that has one word.
typedef struct brz_ze_word {
    uint32_t stype;
    void *next;
    uint32_t value;
} brz_ze_word;

// From later headers, and from Intel's driver.
enum {
    BRZ_ZE_TYPE_IP_VERSION = 0x1000f,
    BRZ_ZE_TYPE_INIT_DRIVERS = 0x20021,
    BRZ_ZE_TYPE_INTEL_DOT_PRODUCTS = 0x30013,
    BRZ_ZE_INIT_GPU_DRIVERS = 1,
    BRZ_ZE_INTEL_DPAS = 2,
    BRZ_ZE_QUEUE_IN_ORDER = 2, // from API 1.7
    BRZ_ZE_FORMAT_OPENCL_C = 3,
};

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define BRZ_ZE_AS_FIELD(name, optional) __typeof__(ze##name) *name;
typedef struct brz_ze_api {
    BRZ_ZE_SYMBOLS(BRZ_ZE_AS_FIELD)
    ze_result_t (*InitDrivers)(uint32_t *, ze_driver_handle_t *, brz_ze_word *); // may be NULL
} brz_ze_api;

extern brz_ze_api brz_ze; // bound once brz_ze_count has succeeded
extern const brz_backend brz_level_zero_backend;

typedef struct brz_ze_handles {
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    ze_context_handle_t context;
} brz_ze_handles;

// One signalling of an event. An event may not be reset while a list still refers to it, so each
// recording takes a fresh mark, which is reused once all its holders have let go.
typedef struct brz_ze_mark {
    ze_event_handle_t event;
    uint64_t *timestamp; // NULL if the event is the caller's
    atomic_int holders;
    struct brz_ze_mark *next_free;
} brz_ze_mark;

typedef struct brz_ze_stream {
    ze_command_list_handle_t list;
    bool needs_barriers;  // the list is not in order by itself
    pthread_mutex_t lock; // over the list, which takes one thread at a time, and the steps
    struct brz_ze_step *first_step, *last_step;
    brz_ze_mark *reserve; // lets it wait when no step can be added

    pthread_mutex_t scratch_lock; // held while it is lent
    void *scratch;
    size_t scratch_bytes;
    brz_stream *next;
} brz_ze_stream;

typedef struct brz_ze_device {
    brz_ze_handles handles;
    bool owns_context, has_in_order_lists;
    uint32_t pci_id, compute_ordinal, timestamp_bits;
    double tick_seconds;

    pthread_mutex_t marks_lock;
    struct brz_ze_mark_block *mark_blocks;
    brz_ze_mark *free_marks;

    pthread_mutex_t streams_lock;
    brz_stream *streams;
} brz_ze_device;

// driver.c
brz_status brz_ze_count(int *count);
const char *brz_ze_skipped(void);
brz_ze_handles brz_ze_device_at(int index); // without a context
brz_status brz_ze_check(ze_result_t result, const char *doing);
bool brz_ze_api_reaches(ze_driver_handle_t driver, int minor);

// describe.c and report.c
brz_status brz_ze_describe(const brz_ze_handles *handles, brz_hw *hw, brz_identity *identity);
void brz_ze_report(int index, const brz_report *report);

// marks.c. A mark comes with one holder.
brz_status brz_ze_mark_take(brz_ze_device *ze, brz_ze_mark **mark);
void brz_ze_mark_drop(brz_ze_device *ze, brz_ze_mark *mark);
void brz_ze_marks_destroy(brz_ze_device *ze);

// stream.c
brz_status brz_ze_stream_create(brz_stream *stream);
brz_status brz_ze_stream_synchronize(brz_stream *stream);
void brz_ze_stream_destroy(brz_stream *stream);
void brz_ze_synchronize_all(brz_ze_device *ze);
// With the stream's lock held, before each command: keeps it from overtaking earlier ones.
ze_result_t brz_ze_keep_order(const brz_ze_stream *stream);
// Marks this point of the stream, after waiting for `awaited` if that is not NULL. `garbage` is
// freed once the point has passed. `mark`, if not NULL, receives a hold on the new mark.
brz_status brz_ze_step(brz_stream *stream, brz_ze_mark *awaited, void *garbage, brz_ze_mark **mark);

// memory.c
brz_status brz_ze_alloc(brz_device *device, brz_memory_kind kind, size_t bytes, void **memory);
void brz_ze_free(brz_device *device, void *memory);
brz_status brz_ze_copy(brz_stream *stream, void *to, const void *from, size_t bytes);
brz_status brz_ze_borrow(brz_stream *stream, size_t bytes, brz_ref *scratch);
void brz_ze_give_back(brz_stream *stream, brz_ref scratch);

// module.c
brz_status brz_ze_compile(brz_device *device, const char *source, brz_binary_code *code);
brz_status brz_ze_load(brz_device *device, const brz_binary_code *code, const char *entry,
                       void **function);
void brz_ze_unload(brz_device *device, void *function);
brz_status brz_ze_launch(brz_stream *stream, void *function, const brz_launch *launch);
