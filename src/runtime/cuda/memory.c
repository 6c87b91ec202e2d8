// CUDA memory, and scratch.
//
// Scratch comes from a stream-ordered pool that never shrinks. Each call to the pool costs about
// as much as a launch, so a stream keeps one modest block and lends it again. It does not while it
// is being captured: the pool's calls then become nodes, and the graph owns its scratch.
#include "runtime/cuda/driver.h"

enum { MAX_KEPT_BYTES = 128 << 20, KEPT_GRANULE = 2 << 20 };

brz_status brz_cuda_pool_create(brz_device *device) {
    brz_cuda_device *cuda = device->native;
    if (!brz_cuda_attribute(cuda->handle, BRZ_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED))
        return BRZ_OK;
    const cu_pool_properties properties = {.allocation_type = BRZ_CU_MEM_ALLOCATION_TYPE_PINNED,
                                           .location_type = BRZ_CU_MEM_LOCATION_TYPE_DEVICE,
                                           .location_id = cuda->handle};
    uint64_t keep_bytes = UINT64_MAX;
    const bool pushed = brz_cuda_enter(device);
    cu_result result = brz_cu.pool_create(&cuda->pool, &properties);
    if (!result)
        result = brz_cu.pool_set(cuda->pool, BRZ_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_bytes);
    return brz_cuda_check(brz_cuda_leave(pushed, result), "create a memory pool");
}

static brz_status check_allocation(cu_result result, size_t bytes) {
    const brz_status status = brz_cuda_check(result, "allocate");
    return status ? brz_fail(status, "%s; %zu bytes were asked for", brz_last_error(), bytes)
                  : BRZ_OK;
}

brz_status brz_cuda_alloc(brz_device *device, brz_memory_kind kind, size_t bytes, void **memory) {
    cu_address address = 0;
    const bool pushed = brz_cuda_enter(device);
    const cu_result result = kind == BRZ_MEMORY_HOST ? brz_cu.alloc_host(memory, bytes)
                             : kind == BRZ_MEMORY_SHARED
                                 ? brz_cu.alloc_managed(&address, bytes, BRZ_CU_MEM_ATTACH_GLOBAL)
                                 : brz_cu.alloc(&address, bytes);
    if (kind != BRZ_MEMORY_HOST) *memory = brz_ref_address((brz_ref){.at = address});
    return check_allocation(brz_cuda_leave(pushed, result), bytes);
}

void brz_cuda_free(brz_device *device, void *memory) {
    const cu_address address = (uintptr_t)memory;
    unsigned type = 0, is_managed = 0;
    const bool pushed = brz_cuda_enter(device);
    brz_cu.pointer_attribute(&type, BRZ_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    if (type == BRZ_CU_MEMORYTYPE_HOST)
        brz_cu.pointer_attribute(&is_managed, BRZ_CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
    const bool is_pinned = type == BRZ_CU_MEMORYTYPE_HOST && !is_managed;
    brz_cuda_leave(pushed, is_pinned ? brz_cu.free_host(memory) : brz_cu.free(address));
}

brz_status brz_cuda_copy(brz_stream *stream, void *to, const void *from, size_t bytes) {
    const bool pushed = brz_cuda_enter(stream->device);
    const cu_result result =
        brz_cu.copy((uintptr_t)to, (uintptr_t)from, bytes, brz_cuda_handle(stream));
    return brz_cuda_check(brz_cuda_leave(pushed, result), "copy");
}

static cu_result take(const brz_stream *stream, size_t bytes, cu_address *address) {
    cu_pool pool = ((const brz_cuda_device *)stream->device->native)->pool;
    return pool ? brz_cu.pool_alloc(address, bytes, pool, brz_cuda_handle(stream))
                : brz_cu.alloc(address, bytes);
}

void brz_cuda_drop_scratch(const brz_stream *stream, cu_address address) {
    if (((const brz_cuda_device *)stream->device->native)->pool) {
        brz_cu.pool_free(address, brz_cuda_handle(stream));
    } else {
        brz_cu.stream_synchronize(brz_cuda_handle(stream));
        brz_cu.free(address);
    }
}

// The per-thread handle is a different stream in each thread, so nothing orders its users.
static bool may_use_kept(const brz_cuda_stream *cuda, size_t bytes) {
    unsigned capture;
    return bytes <= MAX_KEPT_BYTES && (uintptr_t)cuda->handle != BRZ_CU_STREAM_PER_THREAD &&
           !brz_cu.stream_capturing(cuda->handle, &capture) &&
           capture == BRZ_CU_STREAM_CAPTURE_STATUS_NONE;
}

static cu_result grow_kept(const brz_stream *stream, size_t bytes) {
    brz_cuda_stream *cuda = stream->native;
    if (cuda->kept) brz_cuda_drop_scratch(stream, atomic_exchange(&cuda->kept, 0));
    cu_address address = 0;
    bytes = (size_t)brz_round_up((int64_t)bytes, KEPT_GRANULE);
    const cu_result result = take(stream, bytes, &address);
    cuda->kept = result ? 0 : address;
    cuda->kept_bytes = result ? 0 : bytes;
    return result;
}

brz_status brz_cuda_borrow(brz_stream *stream, size_t bytes, brz_ref *scratch) {
    brz_cuda_stream *cuda = stream->native;
    const size_t size = bytes ? bytes : 1;
    cu_address address = 0;
    cu_result result = 0;
    const bool pushed = brz_cuda_enter(stream->device);
    if (may_use_kept(cuda, size) && pthread_mutex_trylock(&cuda->kept_lock) == 0) {
        if (cuda->kept_bytes < size) result = grow_kept(stream, size);
        address = cuda->kept;
        if (result) pthread_mutex_unlock(&cuda->kept_lock);
    } else {
        result = take(stream, size, &address);
    }
    *scratch = (brz_ref){.at = address};
    return check_allocation(brz_cuda_leave(pushed, result), bytes);
}

void brz_cuda_give_back(brz_stream *stream, brz_ref scratch) {
    brz_cuda_stream *cuda = stream->native;
    if (scratch.at == cuda->kept) {
        pthread_mutex_unlock(&cuda->kept_lock);
        return;
    }
    const bool pushed = brz_cuda_enter(stream->device);
    brz_cuda_drop_scratch(stream, scratch.at);
    brz_cuda_leave(pushed, 0);
}
