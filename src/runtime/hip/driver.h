// What the files of the HIP back end share.
#pragma once

#include <pthread.h>

#include "runtime/device.h"
#include "runtime/hip/declarations.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define BRZ_HIP_AS_FIELD(field, symbol, parameters) hip_result(*field) parameters;
typedef struct brz_hip_api {
    BRZ_HIP_SYMBOLS(BRZ_HIP_AS_FIELD)
    const char *(*error_name)(hip_result);
    hip_result (*properties_5)(void *, int), (*properties_6)(void *, int);
} brz_hip_api;

extern brz_hip_api brz_hip; // bound once brz_hip_count has succeeded
extern const brz_backend brz_hip_backend;

typedef struct brz_hip_device {
    int index;
    pthread_mutex_t pinned_lock;
    struct brz_hip_pinned *pinned; // host memory, which has a `free` of its own
} brz_hip_device;

typedef struct brz_hip_stream {
    hip_stream handle;
    pthread_mutex_t kept_lock; // held while `kept` is lent
    void *_Atomic kept;
    size_t kept_bytes;
} brz_hip_stream;

static inline hip_stream brz_hip_handle(const brz_stream *stream) {
    return ((const brz_hip_stream *)stream->native)->handle;
}

brz_status brz_hip_check(hip_result result, const char *doing);

// Makes the device current. Gives the one that brz_hip_leave must restore, or -1.
static inline int brz_hip_enter(const brz_device *device) {
    const int wanted = ((const brz_hip_device *)device->native)->index;
    int current = -1;
    brz_hip.device_current(&current);
    return current == wanted || brz_hip.device_choose(wanted) ? -1 : current;
}

static inline hip_result brz_hip_leave(int previous, hip_result result) {
    if (previous >= 0) brz_hip.device_choose(previous);
    return result;
}

// driver.c. The first opens "lib<name>.so" of ROCm, whose newest major version is given.
brz_status brz_rocm_open(const char *name, int newest, int oldest, void **library);
brz_status brz_hip_count(int *count);
brz_status brz_hip_describe(int index, brz_hw *hw, brz_identity *identity);
void brz_hip_report(int index, const brz_report *report);

// memory.c
brz_status brz_hip_alloc(brz_device *device, brz_memory_kind kind, size_t bytes, void **memory);
void brz_hip_free(brz_device *device, void *memory);
void brz_hip_forget_pinned(brz_hip_device *hip);
brz_status brz_hip_copy(brz_stream *stream, void *to, const void *from, size_t bytes);
brz_status brz_hip_borrow(brz_stream *stream, size_t bytes, brz_ref *scratch);
void brz_hip_give_back(brz_stream *stream, brz_ref scratch);

// launch.c
brz_status brz_hip_load(brz_device *device, const brz_binary_code *code, const char *entry,
                        void **function);
void brz_hip_unload(brz_device *device, void *function);
brz_status brz_hip_launch(brz_stream *stream, void *function, const brz_launch *launch);

// hiprtc.c. The first checks that it knows the architecture, and fills device->compiler.
brz_status brz_hiprtc_open(brz_device *device, int index, const void *handles);
brz_status brz_hiprtc_compile(brz_device *device, const char *source, brz_binary_code *code);
