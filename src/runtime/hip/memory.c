// HIP memory, and scratch. A stream keeps one block of stream-ordered memory and lends it again,
// except while it is being captured: the graph then allocates its own.
#include <stdlib.h>

#include "runtime/hip/driver.h"

typedef struct brz_hip_pinned {
    struct brz_hip_pinned *next;
    void *memory;
} pinned_block;

static hip_result alloc_pinned(brz_hip_device *hip, size_t bytes, void **memory) {
    pinned_block *block = malloc(sizeof *block);
    const hip_result result =
        block ? brz_hip.alloc_host(memory, bytes, 0) : BRZ_hipErrorOutOfMemory;
    if (result) {
        free(block);
        return result;
    }
    pthread_mutex_lock(&hip->pinned_lock);
    *block = (pinned_block){hip->pinned, *memory};
    hip->pinned = block;
    pthread_mutex_unlock(&hip->pinned_lock);
    return 0;
}

static bool forget_if_pinned(brz_hip_device *hip, const void *memory) {
    pthread_mutex_lock(&hip->pinned_lock);
    pinned_block **link = &hip->pinned;
    while (*link && (*link)->memory != memory) link = &(*link)->next;
    pinned_block *block = *link;
    const bool found = block;
    if (found) *link = block->next;
    pthread_mutex_unlock(&hip->pinned_lock);
    free(block);
    return found;
}

void brz_hip_forget_pinned(brz_hip_device *hip) {
    for (pinned_block *block = hip->pinned, *next; block; block = next) {
        next = block->next;
        free(block);
    }
}

static brz_status check_allocation(hip_result result, size_t bytes) {
    const brz_status status = brz_hip_check(result, "allocate");
    return status ? brz_fail(status, "%s; %zu bytes were asked for", brz_last_error(), bytes)
                  : BRZ_OK;
}

brz_status brz_hip_alloc(brz_device *device, brz_memory_kind kind, size_t bytes, void **memory) {
    const int previous = brz_hip_enter(device);
    const hip_result result = kind == BRZ_MEMORY_HOST ? alloc_pinned(device->native, bytes, memory)
                              : kind == BRZ_MEMORY_SHARED
                                  ? brz_hip.alloc_managed(memory, bytes, BRZ_hipMemAttachGlobal)
                                  : brz_hip.alloc(memory, bytes);
    return check_allocation(brz_hip_leave(previous, result), bytes);
}

void brz_hip_free(brz_device *device, void *memory) {
    const bool is_pinned = forget_if_pinned(device->native, memory);
    const int previous = brz_hip_enter(device);
    brz_hip_leave(previous, (is_pinned ? brz_hip.free_host : brz_hip.free)(memory));
}

brz_status brz_hip_copy(brz_stream *stream, void *to, const void *from, size_t bytes) {
    const int previous = brz_hip_enter(stream->device);
    const hip_result result =
        brz_hip.copy(to, from, bytes, BRZ_hipMemcpyDefault, brz_hip_handle(stream));
    return brz_hip_check(brz_hip_leave(previous, result), "copy");
}

// The per-thread handle is a different stream in each thread, so nothing orders its users.
static bool may_use_kept(const brz_hip_stream *hip) {
    unsigned capture;
    return (uintptr_t)hip->handle != BRZ_HIP_STREAM_PER_THREAD &&
           !brz_hip.stream_capturing(hip->handle, &capture) &&
           capture == BRZ_hipStreamCaptureStatusNone;
}

static hip_result grow_kept(brz_hip_stream *hip, size_t bytes) {
    if (hip->kept) brz_hip.free_in_order(atomic_exchange(&hip->kept, NULL), hip->handle);
    void *memory = NULL;
    const hip_result result = brz_hip.alloc_in_order(&memory, bytes, hip->handle);
    hip->kept = result ? NULL : memory;
    hip->kept_bytes = result ? 0 : bytes;
    return result;
}

brz_status brz_hip_borrow(brz_stream *stream, size_t bytes, brz_ref *scratch) {
    brz_hip_stream *hip = stream->native;
    const size_t size = bytes ? bytes : 1;
    void *memory = NULL;
    hip_result result = 0;
    const int previous = brz_hip_enter(stream->device);
    if (may_use_kept(hip) && pthread_mutex_trylock(&hip->kept_lock) == 0) {
        if (hip->kept_bytes < size) result = grow_kept(hip, size);
        memory = hip->kept;
        if (result) pthread_mutex_unlock(&hip->kept_lock);
    } else {
        result = brz_hip.alloc_in_order(&memory, size, hip->handle);
    }
    *scratch = brz_ref_to(memory);
    return check_allocation(brz_hip_leave(previous, result), bytes);
}

void brz_hip_give_back(brz_stream *stream, brz_ref scratch) {
    brz_hip_stream *hip = stream->native;
    if (brz_ref_address(scratch) == hip->kept) {
        pthread_mutex_unlock(&hip->kept_lock);
        return;
    }
    const int previous = brz_hip_enter(stream->device);
    brz_hip_leave(previous, brz_hip.free_in_order(brz_ref_address(scratch), hip->handle));
}
