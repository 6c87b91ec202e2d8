// Loading the CUDA driver, and what it says about each device.
#include "runtime/cuda/driver.h"

#include <stdio.h>
#include <string.h>

#include "runtime/dl.h"
#include "runtime/facts.h"

brz_cuda_api brz_cu;

#define AS_SYMBOL(field, symbol, parameters) {#symbol, offsetof(brz_cuda_api, field), false},
static const brz_symbol symbols[] = {BRZ_CUDA_SYMBOLS(AS_SYMBOL)};

static brz_outcome loaded;
static int device_count, api_version;

brz_status brz_cuda_fail(cu_result result, const char *doing) {
    const char *name = NULL, *meaning = NULL;
    brz_cu.error_name(result, &name);
    brz_cu.error_string(result, &meaning);
    return brz_fail(result == BRZ_CUDA_ERROR_OUT_OF_MEMORY ? BRZ_OUT_OF_MEMORY : BRZ_DEVICE_ERROR,
                    "CUDA failed to %s: %s (%s, %u)", doing, meaning ? meaning : "unknown error",
                    name ? name : "error", result);
}

static brz_status load(void) {
    void *library;
    if (brz_dl_open((const char *[]){"libcuda.so.1"}, 1, &library))
        return brz_fail(BRZ_UNAVAILABLE, "no NVIDIA driver (%s); for an NVIDIA GPU, install it",
                        brz_last_error());
    if (brz_dl_bind(library, symbols, BRZ_COUNT(symbols), &brz_cu))
        return brz_fail(BRZ_UNAVAILABLE,
                        "the NVIDIA driver is too old (%s); install version 525 or later",
                        brz_last_error());

    cu_result result = brz_cu.init(0);
    if (!result) result = brz_cu.driver_version(&api_version);
    if (!result) result = brz_cu.device_count(&device_count);
    if (result == BRZ_CUDA_ERROR_NO_DEVICE || (!result && !device_count))
        return brz_fail(
            BRZ_UNAVAILABLE,
            "the NVIDIA driver shows no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    return brz_cuda_check(result, "start") ? BRZ_UNAVAILABLE : BRZ_OK;
}

static void load_once(void) { brz_outcome_keep(&loaded, load()); }

brz_status brz_cuda_count(int *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    *count = loaded.status ? 0 : device_count;
    return brz_outcome_replay(&loaded);
}

int brz_cuda_attribute(int device, unsigned attribute) {
    int value = 0;
    return brz_cu.device_attribute(&value, attribute, device) ? 0 : value;
}

#define ATTRIBUTE(name) brz_cuda_attribute(device, BRZ_CU_DEVICE_ATTRIBUTE_##name)

brz_status brz_cuda_describe(int index, brz_hw *hw, brz_identity *identity) {
    int device;
    size_t memory;
    BRZ_TRY(brz_cuda_check(brz_cu.device_get(&device, index), "find a device"));
    BRZ_TRY(brz_cuda_check(brz_cu.device_name(hw->name, sizeof hw->name, device), "name a device"));
    BRZ_TRY(brz_cuda_check(brz_cu.device_memory(&memory, device), "size a device's memory"));

    hw->vendor = BRZ_HW_NVIDIA;
    hw->dialect = BRZ_DIALECT_CUDA;
    hw->is_gpu = hw->has_f64 = hw->loads_binaries = true;
    hw->generation = 10 * ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) + ATTRIBUTE(COMPUTE_CAPABILITY_MINOR);
    hw->driver_version[0] = api_version / 1000;
    hw->driver_version[1] = api_version % 1000 / 10;
    hw->units = ATTRIBUTE(MULTIPROCESSOR_COUNT);
    hw->subgroup_sizes = (uint32_t)ATTRIBUTE(WARP_SIZE);
    hw->max_group_size = ATTRIBUTE(MAX_THREADS_PER_BLOCK);
    hw->shared_bytes = ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    hw->parameter_bytes = hw->generation >= 70 && api_version >= 12010 ? 32764 : 4096;
    hw->memory_bytes = (int64_t)memory;
    hw->cache_bytes[1] = ATTRIBUTE(L2_CACHE_SIZE);

    cu_uuid uuid;
    if (!brz_cu.device_uuid(&uuid, device)) memcpy(identity->uuid, uuid.bytes, sizeof uuid.bytes);
    identity->is_integrated = ATTRIBUTE(INTEGRATED);
    brz_identity_set_pci(identity, ATTRIBUTE(PCI_DOMAIN_ID), ATTRIBUTE(PCI_BUS_ID),
                         ATTRIBUTE(PCI_DEVICE_ID));
    return BRZ_OK;
}

#define NUMBER(section, key, name)                                                                 \
    { section, key, BRZ_CU_DEVICE_ATTRIBUTE_##name, false }
#define FLAG(section, key, name)                                                                   \
    { section, key, BRZ_CU_DEVICE_ATTRIBUTE_##name, true }
static const struct {
    const char *section, *key;
    unsigned attribute;
    bool is_flag;
} properties[] = {
    NUMBER("device", "clock_khz", CLOCK_RATE),
    NUMBER("device", "copy_engines", ASYNC_ENGINE_COUNT),
    FLAG("device", "ecc", ECC_ENABLED),
    NUMBER("compute", "max_groups", MAX_GRID_DIM_X),
    NUMBER("compute", "threads_per_unit", MAX_THREADS_PER_MULTIPROCESSOR),
    NUMBER("compute", "registers_per_unit", MAX_REGISTERS_PER_MULTIPROCESSOR),
    NUMBER("compute", "shared_bytes_per_unit", MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
    FLAG("compute", "clusters", CLUSTER_LAUNCH),
    NUMBER("memory", "clock_khz", MEMORY_CLOCK_RATE),
    NUMBER("memory", "bus_bits", GLOBAL_MEMORY_BUS_WIDTH),
    NUMBER("memory", "constant_bytes", TOTAL_CONSTANT_MEMORY),
    FLAG("memory", "pools", MEMORY_POOLS_SUPPORTED),
    FLAG("memory_access", "unified_addressing", UNIFIED_ADDRESSING),
    FLAG("memory_access", "host", CAN_MAP_HOST_MEMORY),
    FLAG("memory_access", "shared", MANAGED_MEMORY),
    FLAG("memory_access", "shared_concurrent", CONCURRENT_MANAGED_ACCESS),
    FLAG("memory_access", "system", PAGEABLE_MEMORY_ACCESS),
    NUMBER("cache", "l2_bytes", L2_CACHE_SIZE),
    NUMBER("cache", "persisting_l2_bytes", MAX_PERSISTING_L2_CACHE_SIZE),
    NUMBER("image", "max_1d", MAXIMUM_TEXTURE1D_WIDTH),
    NUMBER("image", "max_2d_width", MAXIMUM_TEXTURE2D_WIDTH),
    NUMBER("image", "max_2d_height", MAXIMUM_TEXTURE2D_HEIGHT),
    NUMBER("image", "max_3d_depth", MAXIMUM_TEXTURE3D_DEPTH),
};

void brz_cuda_report(int index, const brz_report *report) {
    int device;
    if (brz_cu.device_get(&device, index)) return;
    char version[32];
    snprintf(version, sizeof version, "CUDA %d.%d", api_version / 1000, api_version % 1000 / 10);
    brz_report_text(report, "driver", "api_version", version);
    for (int i = 0; i < BRZ_COUNT(properties); i++) {
        const int value = brz_cuda_attribute(device, properties[i].attribute);
        if (properties[i].is_flag)
            brz_report_flag(report, properties[i].section, properties[i].key, value);
        else
            brz_report_number(report, properties[i].section, properties[i].key, (unsigned)value);
    }
}
