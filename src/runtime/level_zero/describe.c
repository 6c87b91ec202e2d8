// A Level Zero device's hardware record. A driver passes over the chained structures that it does
// not know, which leaves them zero.
#include <stdio.h>
#include <string.h>

#include "runtime/facts.h"
#include "runtime/level_zero/driver.h"

enum { MAX_PARTS = 8 };

static brz_status read_device(ze_device_handle_t handle, brz_hw *hw, brz_identity *identity) {
    brz_ze_word ip = {.stype = BRZ_ZE_TYPE_IP_VERSION};
    brz_ze_word eus = {.stype = ZE_STRUCTURE_TYPE_EU_COUNT_EXT, .next = &ip};
    ze_device_properties_t device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, .pNext = &eus};
    BRZ_TRY(brz_ze_check(brz_ze.DeviceGetProperties(handle, &device), "describe a device"));
    snprintf(hw->name, sizeof hw->name, "%.*s", (int)sizeof hw->name - 1, device.name);
    if (device.type != ZE_DEVICE_TYPE_GPU && device.type != ZE_DEVICE_TYPE_CPU)
        return brz_fail(BRZ_UNSUPPORTED, "%s is neither a GPU nor a CPU", hw->name);

    hw->is_gpu = device.type == ZE_DEVICE_TYPE_GPU;
    hw->vendor = hw->is_gpu ? brz_vendor_of_pci_id(device.vendorId) : BRZ_HW_OTHER;
    hw->ip_version = ip.value;
    const uint32_t most_eus =
        device.numSlices * device.numSubslicesPerSlice * device.numEUsPerSubslice;
    hw->units = (int)(eus.value ? eus.value : most_eus);
    identity->is_integrated = device.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED;
    memcpy(identity->uuid, device.uuid.id, sizeof identity->uuid);

    ze_pci_ext_properties_t pci = {.stype = ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES};
    if (brz_ze.DevicePciGetPropertiesExt && !brz_ze.DevicePciGetPropertiesExt(handle, &pci))
        brz_identity_set_pci(identity, pci.address.domain, pci.address.bus, pci.address.device);
    return BRZ_OK;
}

static brz_status read_compute(ze_device_handle_t handle, brz_hw *hw) {
    ze_device_compute_properties_t compute = {.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    BRZ_TRY(brz_ze_check(brz_ze.DeviceGetComputeProperties(handle, &compute), "describe a device"));
    hw->max_group_size = (int)compute.maxTotalGroupSize;
    hw->shared_bytes = (int)compute.maxSharedLocalMemory;
    for (uint32_t i = 0; i < compute.numSubGroupSizes && i < ZE_SUBGROUPSIZE_COUNT; i++)
        hw->subgroup_sizes |= compute.subGroupSizes[i];

    ze_float_atomic_ext_properties_t atomics = {.stype =
                                                    ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES};
    ze_device_module_properties_t module = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES,
                                            .pNext = &atomics};
    BRZ_TRY(brz_ze_check(brz_ze.DeviceGetModuleProperties(handle, &module), "describe a device"));
    hw->parameter_bytes = (int)module.maxArgumentsSize;
    hw->has_f64 = module.flags & ZE_DEVICE_MODULE_FLAG_FP64;
    hw->atomic_add_types = brz_native_adds(atomics.fp16Flags, atomics.fp32Flags, atomics.fp64Flags);

    // In a call of its own, since the validation layer refuses a vendor's structure.
    brz_ze_word products = {.stype = BRZ_ZE_TYPE_INTEL_DOT_PRODUCTS};
    module.pNext = &products;
    if (hw->vendor == BRZ_HW_INTEL && !brz_ze.DeviceGetModuleProperties(handle, &module) &&
        (products.value & BRZ_ZE_INTEL_DPAS))
        hw->matrix_types = BRZ_TYPE_BIT(BRZ_F16);
    return BRZ_OK;
}

static void read_memories(ze_device_handle_t handle, brz_hw *hw) {
    ze_device_memory_properties_t memories[MAX_PARTS] = {0};
    ze_device_cache_properties_t caches[MAX_PARTS] = {0};
    for (int i = 0; i < MAX_PARTS; i++) {
        memories[i].stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES;
        caches[i].stype = ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES;
    }
    brz_ze.DeviceGetMemoryProperties(handle, &(uint32_t){MAX_PARTS}, memories);
    brz_ze.DeviceGetCacheProperties(handle, &(uint32_t){MAX_PARTS}, caches);
    for (int i = 0; i < MAX_PARTS; i++) {
        hw->memory_bytes += (int64_t)memories[i].totalSize;
        hw->cache_bytes[1] = brz_greater(hw->cache_bytes[1], (int64_t)caches[i].cacheSize);
    }
}

brz_status brz_ze_describe(const brz_ze_handles *handles, brz_hw *hw, brz_identity *identity) {
    BRZ_TRY(read_device(handles->device, hw, identity));
    BRZ_TRY(read_compute(handles->device, hw));
    read_memories(handles->device, hw);
    hw->dialect = BRZ_DIALECT_OPENCL;
    hw->loads_binaries = true;

    ze_driver_properties_t driver = {.stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
    brz_ze.DriverGetProperties(handles->driver, &driver);
    hw->driver_version[0] = (int)(driver.driverVersion >> 24);
    hw->driver_version[1] = (int)(driver.driverVersion >> 16 & 0xff);
    hw->driver_version[2] = (int)(driver.driverVersion & 0xffff);
    return BRZ_OK;
}
