// The test driver's contexts, memory, command lists and events.
#include "ze_driver.h"

enum { IN_ORDER = 2, COMPUTE_ORDINAL = 1, CL_ALIGNMENT = 128 };

static ze_result_t create_context(ze_driver_handle_t driver, const ze_context_desc_t *desc,
                                  ze_context_handle_t *context) {
    LAZY_LOCKED;
    *context = lazy_new(1, "context");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_context(ze_context_handle_t context) {
    LAZY_LOCKED;
    lazy_delete(context, "context");
    return ZE_RESULT_SUCCESS;
}

// OpenCL aligns less than is asked, so the word before each block keeps the true start.
static ze_result_t allocate(size_t bytes, size_t alignment, void **memory) {
    LAZY_LOCKED;
    if (!bytes || bytes >> 32) return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    if (alignment < CL_ALIGNMENT) alignment = CL_ALIGNMENT;
    char *start = clSVMAlloc(cpu()->context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER,
                             bytes + alignment, CL_ALIGNMENT);
    if (!start) return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    *memory = start + alignment - (uintptr_t)start % alignment;
    ((void **)*memory)[-1] = start;
    lazy_register(*memory, bytes, "memory");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t alloc_device(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc,
                                size_t bytes, size_t alignment, ze_device_handle_t device,
                                void **memory) {
    return allocate(bytes, alignment, memory);
}

static ze_result_t alloc_host(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *desc,
                              size_t bytes, size_t alignment, void **memory) {
    return allocate(bytes, alignment, memory);
}

static ze_result_t alloc_shared(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc,
                                const ze_host_mem_alloc_desc_t *host, size_t bytes,
                                size_t alignment, ze_device_handle_t device, void **memory) {
    return allocate(bytes, alignment, memory);
}

static ze_result_t free_memory(ze_context_handle_t context, void *memory) {
    LAZY_LOCKED;
    lazy_unregister(memory, "memory");
    clSVMFree(cpu()->context, ((void **)memory)[-1]);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t create_list(ze_context_handle_t context, ze_device_handle_t device,
                               const ze_command_queue_desc_t *desc,
                               ze_command_list_handle_t *list) {
    LAZY_LOCKED;
    if (desc->ordinal != COMPUTE_ORDINAL) lazy_die("a list on a queue that cannot compute");
    if (lazy_has_quirk("old-api") && (desc->flags & IN_ORDER))
        lazy_die("an in-order list on a driver that would ignore the flag");
    *list = (ze_command_list_handle_t)lazy_queue_create(desc->flags & IN_ORDER);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_list(ze_command_list_handle_t list) {
    LAZY_LOCKED;
    lazy_queue_destroy((lazy_queue *)list);
    return ZE_RESULT_SUCCESS;
}

ze_result_t append(ze_command_list_handle_t list, lazy_command command, ze_event_handle_t signal,
                   uint32_t wait_count, ze_event_handle_t *waits) {
    LAZY_LOCKED;
    if (wait_count > 1) lazy_die("this driver takes one event to wait for");
    command.awaits = wait_count ? (lazy_signal *)waits[0] : NULL;
    command.sets = (lazy_signal *)signal;
    lazy_push((lazy_queue *)list, &command);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t append_barrier(ze_command_list_handle_t list, ze_event_handle_t signal,
                                  uint32_t wait_count, ze_event_handle_t *waits) {
    return append(list, (lazy_command){.is_barrier = true}, signal, wait_count, waits);
}

static ze_result_t append_copy(ze_command_list_handle_t list, void *to, const void *from,
                               size_t bytes, ze_event_handle_t signal, uint32_t wait_count,
                               ze_event_handle_t *waits) {
    return append(list, lazy_copy_command(to, from, bytes), signal, wait_count, waits);
}

// The bits above the valid ones change every time.
static void write_timestamp(void *data) {
    static uint64_t junk;
    const uint64_t ticks = (uint64_t)((double)lazy_now() * (TICKS_PER_SECOND * 1e-9));
    **(uint64_t **)data = ticks + (++junk << TIMESTAMP_BITS);
}

static ze_result_t append_timestamp(ze_command_list_handle_t list, uint64_t *to,
                                    ze_event_handle_t signal, uint32_t wait_count,
                                    ze_event_handle_t *waits) {
    const lazy_command command = {
        .run = write_timestamp, .data = lazy_copy_of((void *)&to, sizeof to), .uses = {to}};
    return append(list, command, signal, wait_count, waits);
}

static ze_result_t create_pool(ze_context_handle_t context, const ze_event_pool_desc_t *desc,
                               uint32_t device_count, ze_device_handle_t *devices,
                               ze_event_pool_handle_t *pool) {
    LAZY_LOCKED;
    if (!(desc->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE))
        lazy_die("events that the host cannot see");
    *pool = lazy_new(1, "event pool");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_pool(ze_event_pool_handle_t pool) {
    LAZY_LOCKED;
    lazy_delete(pool, "event pool");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t create_event(ze_event_pool_handle_t pool, const ze_event_desc_t *desc,
                                ze_event_handle_t *event) {
    LAZY_LOCKED;
    *event = lazy_new(sizeof(lazy_signal), "event");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_event(ze_event_handle_t event) {
    LAZY_LOCKED;
    lazy_delete(event, "event");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t query_event(ze_event_handle_t event) {
    LAZY_LOCKED;
    return ((lazy_signal *)event)->is_set ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

static ze_result_t await_event(ze_event_handle_t event, uint64_t timeout) {
    LAZY_LOCKED;
    lazy_reach((lazy_signal *)event);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t reset_event(ze_event_handle_t event) {
    LAZY_LOCKED;
    if (lazy_is_in_use(event, 1)) lazy_die("resetting an event that a queued command uses");
    *(lazy_signal *)event = (lazy_signal){0};
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetContextProcAddrTable(ze_api_version_t version, ze_context_dditable_t *table) {
    table->pfnCreate = create_context;
    table->pfnDestroy = destroy_context;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetMemProcAddrTable(ze_api_version_t version, ze_mem_dditable_t *table) {
    table->pfnAllocDevice = alloc_device;
    table->pfnAllocHost = alloc_host;
    table->pfnAllocShared = alloc_shared;
    table->pfnFree = free_memory;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetCommandListProcAddrTable(ze_api_version_t version,
                                          ze_command_list_dditable_t *table) {
    table->pfnCreateImmediate = create_list;
    table->pfnDestroy = destroy_list;
    table->pfnAppendBarrier = append_barrier;
    table->pfnAppendMemoryCopy = append_copy;
    table->pfnAppendWriteGlobalTimestamp = append_timestamp;
    table->pfnAppendLaunchKernel = append_launch;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetEventPoolProcAddrTable(ze_api_version_t version, ze_event_pool_dditable_t *table) {
    table->pfnCreate = create_pool;
    table->pfnDestroy = destroy_pool;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetEventProcAddrTable(ze_api_version_t version, ze_event_dditable_t *table) {
    table->pfnCreate = create_event;
    table->pfnDestroy = destroy_event;
    table->pfnQueryStatus = query_event;
    table->pfnHostSynchronize = await_event;
    table->pfnHostReset = reset_event;
    return ZE_RESULT_SUCCESS;
}
