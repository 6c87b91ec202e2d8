// OpenCL memory. With USM, every kind is USM. Otherwise device memory is a buffer behind a reserved
// range of addresses, and host and shared memory are fine-grained SVM.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/opencl/driver.h"

// Drivers refuse to align pointers this far, so blocks are made longer instead.
enum { ALIGNMENT = 256 };

static bool bind_usm(cl_platform_id platform, const char *name, void *field) {
    void *address = brz_cl.GetExtensionFunctionAddressForPlatform(platform, name);
    memcpy(field, &address, sizeof address);
    return address;
}

void brz_opencl_memory_open(brz_opencl_device *opencl, bool trusts_usm) {
    pthread_rwlock_init(&opencl->blocks_lock, NULL);
    if (brz_cl.SVMAlloc) opencl->svm = brz_opencl_number(opencl->id, CL_DEVICE_SVM_CAPABILITIES);
    if (!trusts_usm || !brz_opencl_has(opencl->id, "cl_intel_unified_shared_memory")) return;
    cl_platform_id platform = brz_opencl_platform(opencl->id);
    brz_opencl_usm usm;
    if (bind_usm(platform, "clHostMemAllocINTEL", &usm.alloc_host) &&
        bind_usm(platform, "clDeviceMemAllocINTEL", &usm.alloc_device) &&
        bind_usm(platform, "clSharedMemAllocINTEL", &usm.alloc_shared) &&
        bind_usm(platform, "clMemBlockingFreeINTEL", &usm.free) &&
        bind_usm(platform, "clSetKernelArgMemPointerINTEL", &usm.set_argument) &&
        bind_usm(platform, "clEnqueueMemcpyINTEL", &usm.copy))
        opencl->usm = usm;
}

// The range is a byte longer than the buffer, so that its end is never the start of another.
static void release(const brz_opencl_device *opencl, const brz_opencl_block *block) {
    if (block->buffer) {
        brz_cl.ReleaseMemObject(block->buffer);
        munmap(brz_ref_address((brz_ref){.at = block->start}), block->bytes + 1);
    } else if (opencl->usm.free) {
        opencl->usm.free(opencl->context, block->pointer);
    } else {
        brz_cl.SVMFree(opencl->context, block->pointer);
    }
}

void brz_opencl_memory_close(brz_opencl_device *opencl) {
    free(opencl->blocks);
    pthread_rwlock_destroy(&opencl->blocks_lock);
}

// How many blocks start at or below `address`.
static size_t count_up_to(const brz_opencl_device *opencl, uintptr_t address) {
    size_t low = 0, high = opencl->block_count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (opencl->blocks[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

brz_opencl_block brz_opencl_find(brz_opencl_device *opencl, uintptr_t address) {
    pthread_rwlock_rdlock(&opencl->blocks_lock);
    const size_t count = count_up_to(opencl, address);
    const brz_opencl_block block = count ? opencl->blocks[count - 1] : (brz_opencl_block){0};
    pthread_rwlock_unlock(&opencl->blocks_lock);
    return address - block.start <= block.bytes ? block : (brz_opencl_block){0};
}

static bool insert(brz_opencl_device *opencl, const brz_opencl_block *block) {
    if (opencl->block_count == opencl->block_capacity) {
        const size_t capacity = 2 * opencl->block_capacity + 16;
        brz_opencl_block *blocks = realloc(opencl->blocks, capacity * sizeof *blocks);
        if (!blocks) return false;
        opencl->blocks = blocks;
        opencl->block_capacity = capacity;
    }
    const size_t at = count_up_to(opencl, block->start);
    memmove(opencl->blocks + at + 1, opencl->blocks + at,
            (opencl->block_count++ - at) * sizeof *block);
    opencl->blocks[at] = *block;
    return true;
}

static cl_int make_buffer(const brz_opencl_device *opencl, brz_opencl_block *block) {
    cl_int error;
    block->buffer =
        brz_cl.CreateBuffer(opencl->context, CL_MEM_READ_WRITE, block->bytes, NULL, &error);
    if (error) return error;
    void *range =
        mmap(NULL, block->bytes + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    block->start = (uintptr_t)range;
    if (range != MAP_FAILED) return CL_SUCCESS;
    brz_cl.ReleaseMemObject(block->buffer);
    return CL_OUT_OF_HOST_MEMORY;
}

static cl_int make_pointer(const brz_opencl_device *opencl, brz_memory_kind kind,
                           brz_opencl_block *block) {
    const brz_opencl_usm *usm = &opencl->usm;
    const size_t bytes = block->bytes + ALIGNMENT;
    cl_int error = CL_SUCCESS;
    if (!usm->free)
        block->pointer = brz_cl.SVMAlloc(
            opencl->context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, bytes, 0);
    else if (kind == BRZ_MEMORY_HOST)
        block->pointer = usm->alloc_host(opencl->context, NULL, bytes, 0, &error);
    else
        block->pointer = (kind == BRZ_MEMORY_SHARED ? usm->alloc_shared : usm->alloc_device)(
            opencl->context, opencl->id, NULL, bytes, 0, &error);
    block->start = ((uintptr_t)block->pointer + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (block->pointer) return CL_SUCCESS;
    return error && error != CL_OUT_OF_RESOURCES ? error : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

brz_status brz_opencl_alloc(brz_device *device, brz_memory_kind kind, size_t bytes, void **memory) {
    brz_opencl_device *opencl = device->native;
    const bool as_buffer = !opencl->usm.free && kind == BRZ_MEMORY_DEVICE;
    if (!as_buffer && !opencl->usm.free && !(opencl->svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER))
        return brz_fail(BRZ_UNSUPPORTED,
                        "%s has only device memory: it lacks both USM and fine-grained SVM",
                        device->id);
    // Some drivers allocate on first use, which is too late to report.
    if (bytes > (uint64_t)device->hw.memory_bytes)
        return brz_fail(BRZ_OUT_OF_MEMORY, "%zu bytes were asked for, but %s has %" PRId64, bytes,
                        device->id, device->hw.memory_bytes);

    brz_opencl_block block = {.bytes = bytes};
    const brz_status status = brz_opencl_check(
        as_buffer ? make_buffer(opencl, &block) : make_pointer(opencl, kind, &block), "allocate");
    if (status) return brz_fail(status, "%s; %zu bytes were asked for", brz_last_error(), bytes);

    pthread_rwlock_wrlock(&opencl->blocks_lock);
    const bool inserted = insert(opencl, &block);
    pthread_rwlock_unlock(&opencl->blocks_lock);
    if (!inserted) {
        release(opencl, &block);
        return brz_out_of_memory();
    }
    *memory = brz_ref_address((brz_ref){.at = block.start});
    return BRZ_OK;
}

void brz_opencl_free(brz_device *device, void *memory) {
    brz_opencl_device *opencl = device->native;
    brz_opencl_block block = {0};
    pthread_rwlock_wrlock(&opencl->blocks_lock);
    const size_t after = count_up_to(opencl, (uintptr_t)memory);
    if (after && opencl->blocks[after - 1].start == (uintptr_t)memory) {
        block = opencl->blocks[after - 1];
        memmove(opencl->blocks + after - 1, opencl->blocks + after,
                (opencl->block_count-- - after) * sizeof block);
    }
    pthread_rwlock_unlock(&opencl->blocks_lock);
    if (block.start)
        release(opencl, &block);
    else
        brz_warn("brz_free: %p did not come from brz_alloc on %s", memory, device->id);
}
