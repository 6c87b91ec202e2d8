// What the files of the CUDA back end share.
#pragma once

#include <pthread.h>

#include "runtime/cuda/declarations.h"
#include "runtime/device.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define BRZ_CUDA_AS_FIELD(field, symbol, parameters) cu_result(*field) parameters;
typedef struct brz_cuda_api {
    BRZ_CUDA_SYMBOLS(BRZ_CUDA_AS_FIELD)
} brz_cuda_api;

extern brz_cuda_api brz_cu; // bound once brz_cuda_count has succeeded
extern const brz_backend brz_cuda_backend;

typedef struct brz_cuda_device {
    int handle;
    cu_context context;
    bool holds_primary;
    cu_pool pool; // lends scratch; NULL where the device has no pools
} brz_cuda_device;

typedef struct brz_cuda_stream {
    cu_stream handle;
    pthread_mutex_t kept_lock; // held while `kept` is lent
    _Atomic cu_address kept;
    size_t kept_bytes;
} brz_cuda_stream;

static inline cu_stream brz_cuda_handle(const brz_stream *stream) {
    return ((const brz_cuda_stream *)stream->native)->handle;
}

brz_status brz_cuda_fail(cu_result result, const char *doing);
static inline brz_status brz_cuda_check(cu_result result, const char *doing) {
    return result ? brz_cuda_fail(result, doing) : BRZ_OK;
}

// Makes the device's context current if it is not, and says whether brz_cuda_leave must undo that.
static inline bool brz_cuda_enter(const brz_device *device) {
    cu_context wanted = ((const brz_cuda_device *)device->native)->context, current = NULL;
    brz_cu.context_current(&current);
    return current != wanted && brz_cu.context_push(wanted) == 0;
}

static inline cu_result brz_cuda_leave(bool pushed, cu_result result) {
    cu_context popped;
    if (pushed) brz_cu.context_pop(&popped);
    return result;
}

// driver.c
brz_status brz_cuda_count(int *count);
brz_status brz_cuda_describe(int index, brz_hw *hw, brz_identity *identity);
void brz_cuda_report(int index, const brz_report *report);
int brz_cuda_attribute(int device, unsigned attribute); // 0 if the driver does not know it

// memory.c
brz_status brz_cuda_pool_create(brz_device *device);
brz_status brz_cuda_alloc(brz_device *device, brz_memory_kind kind, size_t bytes, void **memory);
void brz_cuda_free(brz_device *device, void *memory);
brz_status brz_cuda_copy(brz_stream *stream, void *to, const void *from, size_t bytes);
brz_status brz_cuda_borrow(brz_stream *stream, size_t bytes, brz_ref *scratch);
void brz_cuda_give_back(brz_stream *stream, brz_ref scratch);
void brz_cuda_drop_scratch(const brz_stream *stream, cu_address address); // inside the context

// launch.c
brz_status brz_cuda_load(brz_device *device, const brz_binary_code *code, const char *entry,
                         void **function);
void brz_cuda_unload(brz_device *device, void *function);
brz_status brz_cuda_launch(brz_stream *stream, void *function, const brz_launch *launch);

// nvrtc.c. The first fills device->compiler, and clears hw.loads_binaries for too new a GPU.
brz_status brz_nvrtc_open(brz_device *device, int index, const void *handles);
brz_status brz_nvrtc_compile(brz_device *device, const char *source, brz_binary_code *code);
