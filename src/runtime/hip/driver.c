// Loading HIP, and what it says about each device.
#include "runtime/hip/driver.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "runtime/dl.h"
#include "runtime/facts.h"

brz_hip_api brz_hip;

#define AS_SYMBOL(field, symbol, parameters) {#symbol, offsetof(brz_hip_api, field), false},
static const brz_symbol symbols[] = {
    {"hipGetErrorName", offsetof(brz_hip_api, error_name), false},
    {"hipGetDeviceProperties", offsetof(brz_hip_api, properties_5), false},
    {"hipGetDevicePropertiesR0600", offsetof(brz_hip_api, properties_6), true},
    BRZ_HIP_SYMBOLS(AS_SYMBOL)};

static brz_outcome loaded;
static int device_count;

brz_status brz_hip_check(hip_result result, const char *doing) {
    if (!result) return BRZ_OK;
    return brz_fail(result == BRZ_hipErrorOutOfMemory ? BRZ_OUT_OF_MEMORY : BRZ_DEVICE_ERROR,
                    "HIP failed to %s: %s (%u)", doing, brz_hip.error_name(result), result);
}

// ROCM_PATH comes first, since it is how users choose among several installations.
brz_status brz_rocm_open(const char *name, int newest, int oldest, void **library) {
    const char *roots[] = {brz_setting("ROCM_PATH"), "", "/opt/rocm"};
    for (int r = 0; r < BRZ_COUNT(roots); r++) {
        for (int major = newest; roots[r] && major >= oldest; major--) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s%slib%s.so.%d", roots[r], *roots[r] ? "/lib/" : "", name,
                     major);
            if (!brz_dl_open((const char *[]){path}, 1, library)) return BRZ_OK;
        }
    }
    return brz_fail(BRZ_UNAVAILABLE,
                    "no lib%s.so under ROCM_PATH, on the loader path or in /opt/rocm; for an AMD "
                    "GPU, install ROCm's HIP runtime",
                    name);
}

static brz_status load(void) {
    void *library;
    BRZ_TRY(brz_rocm_open("amdhip64", 7, 5, &library));
    if (brz_dl_bind(library, symbols, BRZ_COUNT(symbols), &brz_hip))
        return brz_fail(BRZ_UNAVAILABLE, "HIP is too old (%s); install ROCm 5.2 or later",
                        brz_last_error());
    const hip_result result = brz_hip.device_count(&device_count);
    if (result == BRZ_hipErrorNoDevice || (!result && !device_count))
        return brz_fail(BRZ_UNAVAILABLE, "HIP shows no GPU; check the amdgpu driver, access to "
                                         "/dev/kfd and HIP_VISIBLE_DEVICES");
    return brz_hip_check(result, "start") ? BRZ_UNAVAILABLE : BRZ_OK;
}

static void load_once(void) { brz_outcome_keep(&loaded, load()); }

brz_status brz_hip_count(int *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    *count = loaded.status ? 0 : device_count;
    return brz_outcome_replay(&loaded);
}

static int attribute(int index, unsigned which) {
    int value = 0;
    return brz_hip.device_attribute(&value, which, index) ? 0 : value;
}
#define ATTRIBUTE(name) attribute(index, BRZ_hipDeviceAttribute##name)

static void read_version(hip_result (*query)(int *), int version[3]) {
    int packed = 0;
    query(&packed);
    version[0] = packed / 10000000;
    version[1] = packed / 100000 % 100;
    version[2] = packed % 100000;
}

// Without the features after a colon, code runs whether they are on or off.
static brz_status read_architecture(int index, brz_hw *hw) {
    _Alignas(8) char properties[BRZ_HIP_PROPERTIES_BYTES + 1] = {0};
    const bool is_6 = brz_hip.properties_6;
    BRZ_TRY(brz_hip_check((is_6 ? brz_hip.properties_6 : brz_hip.properties_5)(properties, index),
                          "describe a device"));
    const char *name = properties + (is_6 ? BRZ_HIP_6_ARCHITECTURE_AT : BRZ_HIP_5_ARCHITECTURE_AT);
    snprintf(hw->architecture, sizeof hw->architecture, "%.*s", (int)strcspn(name, ":"), name);
    return BRZ_OK;
}

brz_status brz_hip_describe(int index, brz_hw *hw, brz_identity *identity) {
    size_t memory;
    BRZ_TRY(read_architecture(index, hw));
    BRZ_TRY(brz_hip_check(brz_hip.device_name(hw->name, sizeof hw->name, index), "name a device"));
    BRZ_TRY(brz_hip_check(brz_hip.device_memory(&memory, index), "size a device's memory"));
    read_version(brz_hip.driver_version, hw->driver_version);

    hw->vendor = BRZ_HW_AMD;
    hw->dialect = BRZ_DIALECT_HIP;
    hw->is_gpu = hw->has_f64 = hw->loads_binaries = true;
    hw->units = ATTRIBUTE(MultiprocessorCount);
    hw->subgroup_sizes = (uint32_t)ATTRIBUTE(WarpSize);
    hw->max_group_size = ATTRIBUTE(MaxThreadsPerBlock);
    hw->shared_bytes = ATTRIBUTE(MaxSharedMemoryPerBlock);
    hw->parameter_bytes = 4096;
    hw->memory_bytes = (int64_t)memory;
    hw->cache_bytes[1] = ATTRIBUTE(L2CacheSize);
    identity->is_integrated = ATTRIBUTE(Integrated);
    brz_identity_set_pci(identity, ATTRIBUTE(PciDomainID), ATTRIBUTE(PciBusId),
                         ATTRIBUTE(PciDeviceId));
    return BRZ_OK;
}

#define NUMBER(section, key, name)                                                                 \
    { section, key, BRZ_PROPERTY_NUMBER, BRZ_hipDeviceAttribute##name }
#define FLAG(section, key, name)                                                                   \
    { section, key, BRZ_PROPERTY_FLAG, BRZ_hipDeviceAttribute##name }
static const struct {
    const char *section, *key;
    brz_property_kind kind;
    unsigned attribute;
} properties[] = {
    NUMBER("device", "clock_khz", ClockRate),
    FLAG("device", "ecc", EccEnabled),
    NUMBER("compute", "max_groups", MaxGridDimX),
    NUMBER("compute", "threads_per_unit", MaxThreadsPerMultiProcessor),
    NUMBER("compute", "registers_per_group", MaxRegistersPerBlock),
    NUMBER("memory", "clock_khz", MemoryClockRate),
    NUMBER("memory", "bus_bits", MemoryBusWidth),
    FLAG("memory_access", "host", CanMapHostMemory),
    FLAG("memory_access", "shared", ManagedMemory),
    FLAG("memory_access", "shared_concurrent", ConcurrentManagedAccess),
    FLAG("memory_access", "system", PageableMemoryAccess),
    NUMBER("cache", "l2_bytes", L2CacheSize),
    NUMBER("image", "max_1d", MaxTexture1DWidth),
    NUMBER("image", "max_2d_width", MaxTexture2DWidth),
    NUMBER("image", "max_2d_height", MaxTexture2DHeight),
    NUMBER("image", "max_3d_depth", MaxTexture3DDepth),
};

void brz_hip_report(int index, const brz_report *report) {
    int version[3];
    char text[48];
    read_version(brz_hip.runtime_version, version);
    snprintf(text, sizeof text, "HIP %d.%d.%d", version[0], version[1], version[2]);
    brz_report_text(report, "driver", "api_version", text);
    for (int i = 0; i < BRZ_COUNT(properties); i++)
        report->add(&(brz_property){properties[i].section, properties[i].key, properties[i].kind,
                                    NULL, (unsigned)attribute(index, properties[i].attribute)},
                    report->context);
}
