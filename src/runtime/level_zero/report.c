// A Level Zero device's properties, for `brazen devices --verbose`.
#include <stdio.h>

#include "core/text.h"
#include "runtime/level_zero/driver.h"

enum { MAX_PARTS = 8 };

static void report_driver(ze_driver_handle_t driver, const brz_report *report) {
    ze_api_version_t api = ZE_API_VERSION_1_0;
    char text[32];
    brz_ze.DriverGetApiVersion(driver, &api);
    snprintf(text, sizeof text, "Level Zero %u.%u", (unsigned)api >> 16, (unsigned)api & 0xffff);
    brz_report_text(report, "driver", "api_version", text);
}

static void report_device(ze_device_handle_t handle, const brz_report *report) {
    ze_device_properties_t device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    if (brz_ze.DeviceGetProperties(handle, &device)) return;
    brz_report_number(report, "device", "vendor_id", device.vendorId);
    brz_report_number(report, "device", "device_id", device.deviceId);
    brz_report_number(report, "device", "clock_mhz", device.coreClockRate);
    brz_report_number(report, "device", "max_allocation_bytes", device.maxMemAllocSize);
    brz_report_number(report, "device", "slices", device.numSlices);
    brz_report_number(report, "device", "subslices_per_slice", device.numSubslicesPerSlice);
    brz_report_number(report, "device", "eus_per_subslice", device.numEUsPerSubslice);
    brz_report_number(report, "device", "threads_per_eu", device.numThreadsPerEU);
    brz_report_number(report, "device", "simd_width", device.physicalEUSimdWidth);
    brz_report_number(report, "device", "timer_resolution_ns", device.timerResolution);
    brz_report_number(report, "device", "timestamp_bits", device.timestampValidBits);
    brz_report_flag(report, "device", "ecc", device.flags & ZE_DEVICE_PROPERTY_FLAG_ECC);
}

static void report_compute(ze_device_handle_t handle, const brz_report *report) {
    ze_device_compute_properties_t compute = {.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    if (brz_ze.DeviceGetComputeProperties(handle, &compute)) return;
    brz_report_number(report, "compute", "max_group_size_x", compute.maxGroupSizeX);
    brz_report_number(report, "compute", "max_group_size_y", compute.maxGroupSizeY);
    brz_report_number(report, "compute", "max_group_size_z", compute.maxGroupSizeZ);
    brz_report_number(report, "compute", "max_groups_x", compute.maxGroupCountX);
    brz_report_number(report, "compute", "max_groups_y", compute.maxGroupCountY);
    brz_report_number(report, "compute", "max_groups_z", compute.maxGroupCountZ);
}

// The keys of a device's further memories or caches end in their number.
static void report_part(const brz_report *report, const char *section, const char *key,
                        uint32_t part, uint64_t number) {
    char numbered[48];
    snprintf(numbered, sizeof numbered, "%s_%" PRIu32, key, part);
    brz_report_number(report, section, part ? numbered : key, number);
}

static void report_memories(ze_device_handle_t handle, const brz_report *report) {
    ze_device_memory_properties_t memories[MAX_PARTS] = {0};
    uint32_t count = MAX_PARTS;
    for (int i = 0; i < MAX_PARTS; i++)
        memories[i].stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES;
    if (brz_ze.DeviceGetMemoryProperties(handle, &count, memories)) return;
    for (uint32_t i = 0; i < count && i < MAX_PARTS; i++) {
        report_part(report, "memory", "bytes", i, memories[i].totalSize);
        report_part(report, "memory", "clock_mhz", i, memories[i].maxClockRate);
        report_part(report, "memory", "bus_bits", i, memories[i].maxBusWidth);
    }
}

static void report_caches(ze_device_handle_t handle, const brz_report *report) {
    ze_device_cache_properties_t caches[MAX_PARTS] = {0};
    uint32_t count = MAX_PARTS;
    for (int i = 0; i < MAX_PARTS; i++) caches[i].stype = ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES;
    if (brz_ze.DeviceGetCacheProperties(handle, &count, caches)) return;
    for (uint32_t i = 0; i < count && i < MAX_PARTS; i++)
        report_part(report, "cache", "bytes", i, caches[i].cacheSize);
}

static void report_abilities(const brz_report *report, const char *key, uint32_t flags) {
    static const char *const names[] = {"rw", "atomic", "concurrent", "concurrent_atomic"};
    brz_text list = {0};
    for (int bit = 0; bit < BRZ_COUNT(names); bit++)
        if (flags >> bit & 1) brz_text_printf(&list, "%s%s", list.length ? " " : "", names[bit]);
    brz_report_text(report, "memory_access", key, brz_text_string(&list));
    brz_text_free(&list);
}

static void report_access(ze_device_handle_t handle, const brz_report *report) {
    ze_device_memory_access_properties_t access = {
        .stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES};
    if (brz_ze.DeviceGetMemoryAccessProperties(handle, &access)) return;
    report_abilities(report, "host", access.hostAllocCapabilities);
    report_abilities(report, "device", access.deviceAllocCapabilities);
    report_abilities(report, "shared", access.sharedSingleDeviceAllocCapabilities);
    report_abilities(report, "shared_across_devices", access.sharedCrossDeviceAllocCapabilities);
    report_abilities(report, "system", access.sharedSystemAllocCapabilities);
}

static void report_images(ze_device_handle_t handle, const brz_report *report) {
    ze_device_image_properties_t image = {.stype = ZE_STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES};
    if (brz_ze.DeviceGetImageProperties(handle, &image)) return;
    brz_report_number(report, "image", "max_1d", image.maxImageDims1D);
    brz_report_number(report, "image", "max_2d", image.maxImageDims2D);
    brz_report_number(report, "image", "max_3d", image.maxImageDims3D);
    brz_report_number(report, "image", "max_buffer_bytes", image.maxImageBufferSize);
    brz_report_number(report, "image", "max_array_slices", image.maxImageArraySlices);
    brz_report_number(report, "image", "max_samplers", image.maxSamplers);
}

void brz_ze_report(int index, const brz_report *report) {
    const brz_ze_handles handles = brz_ze_device_at(index);
    report_driver(handles.driver, report);
    report_device(handles.device, report);
    report_compute(handles.device, report);
    report_memories(handles.device, report);
    report_access(handles.device, report);
    report_caches(handles.device, report);
    report_images(handles.device, report);
}
