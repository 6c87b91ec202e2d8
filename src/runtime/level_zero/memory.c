// Level Zero memory, copies and scratch.
#include "runtime/level_zero/driver.h"

enum { ALIGNMENT = 256 };

brz_status brz_ze_alloc(brz_device *device, brz_memory_kind kind, size_t bytes, void **memory) {
    const brz_ze_handles *on = &((const brz_ze_device *)device->native)->handles;
    const ze_device_mem_alloc_desc_t local = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    const ze_host_mem_alloc_desc_t host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    ze_result_t result;
    if (kind == BRZ_MEMORY_DEVICE)
        result = brz_ze.MemAllocDevice(on->context, &local, bytes, ALIGNMENT, on->device, memory);
    else if (kind == BRZ_MEMORY_HOST)
        result = brz_ze.MemAllocHost(on->context, &host, bytes, ALIGNMENT, memory);
    else
        result =
            brz_ze.MemAllocShared(on->context, &local, &host, bytes, ALIGNMENT, on->device, memory);
    const brz_status status = brz_ze_check(result, "allocate");
    return status ? brz_fail(status, "%s; %zu bytes were asked for", brz_last_error(), bytes)
                  : BRZ_OK;
}

void brz_ze_free(brz_device *device, void *memory) {
    brz_ze.MemFree(((const brz_ze_device *)device->native)->handles.context, memory);
}

brz_status brz_ze_copy(brz_stream *stream, void *to, const void *from, size_t bytes) {
    brz_ze_stream *native = stream->native;
    pthread_mutex_lock(&native->lock);
    ze_result_t result = brz_ze_keep_order(native);
    if (!result)
        result = brz_ze.CommandListAppendMemoryCopy(native->list, to, from, bytes, NULL, 0, NULL);
    pthread_mutex_unlock(&native->lock);
    return brz_ze_check(result, "copy");
}

static brz_status grow_scratch(brz_stream *stream, size_t bytes) {
    brz_ze_stream *native = stream->native;
    if (native->scratch) BRZ_TRY(brz_ze_step(stream, NULL, native->scratch, NULL));
    native->scratch = NULL;
    native->scratch_bytes = 0;
    BRZ_TRY(brz_ze_alloc(stream->device, BRZ_MEMORY_DEVICE, bytes, &native->scratch));
    native->scratch_bytes = bytes;
    return BRZ_OK;
}

// One block serves the stream, since its work runs in order.
brz_status brz_ze_borrow(brz_stream *stream, size_t bytes, brz_ref *scratch) {
    brz_ze_stream *native = stream->native;
    pthread_mutex_lock(&native->scratch_lock);
    const brz_status status = native->scratch_bytes < bytes ? grow_scratch(stream, bytes) : BRZ_OK;
    *scratch = brz_ref_to(native->scratch);
    if (status) pthread_mutex_unlock(&native->scratch_lock);
    return status;
}

void brz_ze_give_back(brz_stream *stream, brz_ref scratch) {
    (void)scratch;
    pthread_mutex_unlock(&((brz_ze_stream *)stream->native)->scratch_lock);
}
