// The test driver's drivers and devices.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "intel_gpus.h"
#include "ze_driver.h"

enum { MAX_DRIVERS = 8, MAX_DEVICES = 32, IP_VERSION_TYPE = 0x1000f, DOT_PRODUCTS_TYPE = 0x30013 };

typedef struct device {
    char name[16];
    const intel_gpu *gpu;
} device;

typedef struct driver {
    device devices[MAX_DEVICES];
    uint32_t count;
} driver;

typedef struct extension {
    uint32_t stype;
    struct extension *next;
    uint32_t words[3];
} extension;

static driver drivers[MAX_DRIVERS];
static uint32_t driver_count;

static ze_result_t init(ze_init_flags_t flags) {
#ifdef FAILS_TO_START
    return ZE_RESULT_ERROR_UNINITIALIZED;
#endif
    if (driver_count) return ZE_RESULT_SUCCESS;
    const char *list = getenv("TEST_ZE_DRIVERS");
    for (const char *at = list ? list : "dg2"; *at; at += *at != 0) {
        driver *owner = &drivers[driver_count];
        device *added = &owner->devices[owner->count++];
        const size_t length = strcspn(at, "+,");
        snprintf(added->name, sizeof added->name, "%.*s", (int)length, at);
        added->gpu = &intel_gpus[0];
        for (int i = 0; i < INTEL_GPU_COUNT; i++)
            if (strcmp(intel_gpus[i].name, added->name) == 0) added->gpu = &intel_gpus[i];
        at += length;
        driver_count += *at != '+';
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_drivers(uint32_t *count, ze_driver_handle_t *handles) {
    if (!*count || *count > driver_count) *count = driver_count;
    for (uint32_t i = 0; handles && i < *count; i++) handles[i] = (ze_driver_handle_t)&drivers[i];
    return ZE_RESULT_SUCCESS;
}

static ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *handles, const void *desc) {
    if (lazy_has_quirk("no-new-init")) lazy_die("zeInitDrivers was called");
    const ze_result_t result = init(0);
    return result ? result : get_drivers(count, handles);
}

static ze_result_t get_api_version(ze_driver_handle_t handle, ze_api_version_t *version) {
    *version = (ze_api_version_t)ZE_MAKE_VERSION(1, (lazy_has_quirk("old-api") ? 3 : 12));
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_driver_properties(ze_driver_handle_t handle, ze_driver_properties_t *p) {
    p->driverVersion = 1 << 24 | 6 << 16 | 33578;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_extensions(ze_driver_handle_t handle, uint32_t *count,
                                  ze_driver_extension_properties_t *p) {
    *count = 0;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_devices(ze_driver_handle_t handle, uint32_t *count,
                               ze_device_handle_t *handles) {
    driver *self = (driver *)handle;
    if (strcmp(self->devices[0].name, "broken") == 0)
        return ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS;
    if (!*count || *count > self->count) *count = self->count;
    for (uint32_t i = 0; handles && i < *count; i++)
        handles[i] = (ze_device_handle_t)&self->devices[i];
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_sub_devices(ze_device_handle_t handle, uint32_t *count,
                                   ze_device_handle_t *handles) {
    *count = 0;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_properties(ze_device_handle_t handle, ze_device_properties_t *p) {
    const device *self = (device *)handle;
    const intel_gpu *gpu = self->gpu;
    if (strcmp(self->name, "lost") == 0) return ZE_RESULT_ERROR_DEVICE_LOST;
    const bool by_frequency = p->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    *p = (ze_device_properties_t){
        .stype = p->stype,
        .pNext = p->pNext,
        .type = strcmp(self->name, "npu") == 0 ? ZE_DEVICE_TYPE_VPU : ZE_DEVICE_TYPE_GPU,
        .vendorId = 0x8086,
        .deviceId = gpu->pci_id,
        .flags = gpu->is_integrated ? ZE_DEVICE_PROPERTY_FLAG_INTEGRATED : 0,
        .numSlices = 1,
        .numSubslicesPerSlice = 128, // more than are fused on
        .numEUsPerSubslice = 16,
        .timerResolution = by_frequency ? TICKS_PER_SECOND : 1000000000 / TICKS_PER_SECOND,
        .timestampValidBits = TIMESTAMP_BITS};
    snprintf(p->name, sizeof p->name, "Test \"%s\"", self->name);
    memcpy(p->uuid.id, self->name, sizeof self->name);
    for (extension *e = p->pNext; e; e = e->next) {
        if (e->stype == IP_VERSION_TYPE) e->words[0] = intel_ip_version(gpu);
        if (e->stype == ZE_STRUCTURE_TYPE_EU_COUNT_EXT) e->words[0] = gpu->eus;
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_compute(ze_device_handle_t handle, ze_device_compute_properties_t *p) {
    p->maxTotalGroupSize = p->maxGroupSizeX = 1024;
    p->maxSharedLocalMemory = 65536;
    p->numSubGroupSizes = 2;
    p->subGroupSizes[0] = 16;
    p->subGroupSizes[1] = 32;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_module(ze_device_handle_t handle, ze_device_module_properties_t *p) {
    const intel_gpu *gpu = ((device *)handle)->gpu;
    p->flags = gpu->has_f64 ? ZE_DEVICE_MODULE_FLAG_FP64 : 0;
    p->maxArgumentsSize = 2048;
    for (extension *e = p->pNext; e; e = e->next) {
        if (e->stype == DOT_PRODUCTS_TYPE) e->words[0] = gpu->reports_dpas ? 3 : 1;
        if (e->stype != ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES) continue;
        e->words[0] = INTEL_GLOBAL_ATOMICS;
        e->words[1] = e->words[2] = INTEL_FULL_ATOMICS;
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_memories(ze_device_handle_t handle, uint32_t *count,
                                ze_device_memory_properties_t *p) {
    *count = 2;
    if (p) p[0].totalSize = p[1].totalSize = (uint64_t)2 << 30;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_access(ze_device_handle_t handle, ze_device_memory_access_properties_t *p) {
    p->hostAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    p->deviceAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_caches(ze_device_handle_t handle, uint32_t *count,
                              ze_device_cache_properties_t *p) {
    *count = 1;
    if (p) p->cacheSize = INTEL_CACHE_BYTES;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_images(ze_device_handle_t handle, ze_device_image_properties_t *p) {
    p->maxImageDims2D = 16384;
    return ZE_RESULT_SUCCESS;
}

// The first group only copies.
static ze_result_t get_queues(ze_device_handle_t handle, uint32_t *count,
                              ze_command_queue_group_properties_t *p) {
    *count = 2;
    if (p) p[0].flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
    if (p) p[1].flags = p[0].flags | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
    return ZE_RESULT_SUCCESS;
}

// From API 1.10 the table has zeInitDrivers second, which older headers do not show.
ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t version, ze_global_dditable_t *table) {
    table->pfnInit = init;
    __typeof__(init_drivers) *const newer = init_drivers;
    if ((uint32_t)version >= ZE_MAKE_VERSION(1, 10) && !lazy_has_quirk("old-api"))
        memcpy((char *)table + sizeof newer, (const void *)&newer, sizeof newer);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDriverProcAddrTable(ze_api_version_t version, ze_driver_dditable_t *table) {
    table->pfnGet = get_drivers;
    table->pfnGetApiVersion = get_api_version;
    table->pfnGetProperties = get_driver_properties;
    table->pfnGetExtensionProperties = get_extensions;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t version, ze_device_dditable_t *table) {
    table->pfnGet = get_devices;
    table->pfnGetSubDevices = get_sub_devices;
    table->pfnGetProperties = get_properties;
    table->pfnGetComputeProperties = get_compute;
    table->pfnGetModuleProperties = get_module;
    table->pfnGetMemoryProperties = get_memories;
    table->pfnGetMemoryAccessProperties = get_access;
    table->pfnGetCacheProperties = get_caches;
    table->pfnGetImageProperties = get_images;
    table->pfnGetCommandQueueGroupProperties = get_queues;
    return ZE_RESULT_SUCCESS;
}
