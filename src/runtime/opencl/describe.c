// What an OpenCL driver says about a device.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/facts.h"
#include "runtime/opencl/driver.h"

// Queries of extensions, which older headers lack.
enum {
    QUERY_UUID = 0x106a,
    QUERY_PCI_BUS_INFO = 0x410f,
    QUERY_F32_ATOMICS = 0x4231,
    QUERY_F64_ATOMICS = 0x4232,
    QUERY_F16_ATOMICS = 0x4233,
    QUERY_NVIDIA_MAJOR = 0x4000,
    QUERY_NVIDIA_MINOR = 0x4001,
    QUERY_AMD_TOPOLOGY = 0x4037,
    QUERY_AMD_BOARD_NAME = 0x4038,
    QUERY_AMD_WAVE_SIZE = 0x4043,
    QUERY_INTEL_SUBGROUP_SIZES = 0x4108,
    QUERY_INTEL_HOST_ACCESS = 0x4190,
    QUERY_INTEL_DEVICE_ACCESS = 0x4191,
    QUERY_INTEL_SHARED_ACCESS = 0x4192,
    QUERY_INTEL_SYSTEM_ACCESS = 0x4194,
    QUERY_INTEL_IP_VERSION = 0x4250,
    QUERY_INTEL_FEATURES = 0x4256,
    INTEL_FEATURE_DPAS = 2,
};

// Answers are 4 or 8 bytes wide, and some drivers insist on being given the exact size.
uint64_t brz_opencl_number(cl_device_id id, cl_device_info query) {
    size_t bytes = 0;
    uint32_t narrow = 0;
    uint64_t wide = 0;
    if (brz_cl.GetDeviceInfo(id, query, 0, NULL, &bytes)) return 0;
    if (bytes == sizeof narrow) brz_cl.GetDeviceInfo(id, query, bytes, &narrow, NULL);
    if (bytes == sizeof wide) brz_cl.GetDeviceInfo(id, query, bytes, &wide, NULL);
    return wide | narrow;
}

static char *whole_text(cl_device_id id, cl_device_info query) {
    size_t bytes = 0;
    if (brz_cl.GetDeviceInfo(id, query, 0, NULL, &bytes)) return NULL;
    char *text = calloc(bytes + 1, 1);
    if (text) brz_cl.GetDeviceInfo(id, query, bytes, text, NULL);
    return text;
}

void brz_opencl_text(cl_device_id id, cl_device_info query, char *text, size_t capacity) {
    char *whole = whole_text(id, query);
    snprintf(text, capacity, "%s", whole ? whole : "");
    for (size_t length = strlen(text); length && text[length - 1] == ' ';) text[--length] = 0;
    free(whole);
}

bool brz_opencl_has(cl_device_id id, const char *extension) {
    char *list = whole_text(id, CL_DEVICE_EXTENSIONS), *rest;
    bool found = false;
    for (char *word = list ? strtok_r(list, " ", &rest) : NULL; word && !found;
         word = strtok_r(NULL, " ", &rest))
        found = strcmp(word, extension) == 0;
    free(list);
    return found;
}

cl_platform_id brz_opencl_platform(cl_device_id id) {
    cl_platform_id platform = NULL;
    brz_cl.GetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    return platform;
}

static void describe_intel(cl_device_id id, brz_hw *hw) {
    size_t sizes[8] = {0};
    if (!brz_cl.GetDeviceInfo(id, QUERY_INTEL_SUBGROUP_SIZES, sizeof sizes, sizes, NULL))
        for (int i = 0; i < BRZ_COUNT(sizes); i++) hw->subgroup_sizes |= (uint32_t)sizes[i];
    hw->ip_version = (uint32_t)brz_opencl_number(id, QUERY_INTEL_IP_VERSION);
    if (brz_opencl_number(id, QUERY_INTEL_FEATURES) & INTEL_FEATURE_DPAS)
        hw->matrix_types = BRZ_TYPE_BIT(BRZ_F16);
}

// AMD's driver gives the architecture as the name.
static void describe_amd(cl_device_id id, brz_hw *hw, brz_identity *identity) {
    char board[sizeof hw->name];
    brz_opencl_text(id, QUERY_AMD_BOARD_NAME, board, sizeof board);
    if (strncmp(hw->name, "gfx", 3) == 0)
        snprintf(hw->architecture, sizeof hw->architecture, "%.*s", (int)strcspn(hw->name, ":"),
                 hw->name);
    if (*board) memcpy(hw->name, board, sizeof board);
    hw->subgroup_sizes = (uint32_t)brz_opencl_number(id, QUERY_AMD_WAVE_SIZE);

    struct {
        uint32_t type;
        uint8_t unused[17], bus, device, function;
    } topology;
    if (!brz_cl.GetDeviceInfo(id, QUERY_AMD_TOPOLOGY, sizeof topology, &topology, NULL))
        brz_identity_set_pci(identity, 0, topology.bus, topology.device);
}

static void identify(cl_device_id id, brz_identity *identity) {
    identity->is_integrated = brz_opencl_number(id, CL_DEVICE_HOST_UNIFIED_MEMORY);
    if (brz_opencl_has(id, "cl_khr_device_uuid"))
        brz_cl.GetDeviceInfo(id, QUERY_UUID, sizeof identity->uuid, identity->uuid, NULL);
    cl_uint pci[4];
    if (brz_opencl_has(id, "cl_khr_pci_bus_info") &&
        !brz_cl.GetDeviceInfo(id, QUERY_PCI_BUS_INFO, sizeof pci, pci, NULL))
        brz_identity_set_pci(identity, pci[0], pci[1], pci[2]);
}

static int clamped(cl_device_id id, cl_device_info query) {
    const uint64_t number = brz_opencl_number(id, query);
    return number < INT32_MAX ? (int)number : INT32_MAX;
}

void brz_opencl_describe(cl_device_id id, brz_hw *hw, brz_identity *identity) {
    char version[64];
    brz_opencl_text(id, CL_DRIVER_VERSION, version, sizeof version);
    brz_parse_version(version, hw->driver_version);
    brz_opencl_text(id, CL_DEVICE_NAME, hw->name, sizeof hw->name);
    identify(id, identity);

    // A simulator claims to be of every type.
    const cl_device_type type = brz_opencl_number(id, CL_DEVICE_TYPE);
    hw->is_gpu = (type & CL_DEVICE_TYPE_GPU) && !(type & CL_DEVICE_TYPE_CPU);
    hw->dialect = BRZ_DIALECT_OPENCL;
    hw->loads_binaries = true;
    hw->units = clamped(id, CL_DEVICE_MAX_COMPUTE_UNITS);
    hw->max_group_size = clamped(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    hw->shared_bytes = clamped(id, CL_DEVICE_LOCAL_MEM_SIZE);
    hw->parameter_bytes = clamped(id, CL_DEVICE_MAX_PARAMETER_SIZE);
    hw->memory_bytes = (int64_t)brz_opencl_number(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    hw->cache_bytes[1] = (int64_t)brz_opencl_number(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    hw->has_f64 = brz_opencl_number(id, CL_DEVICE_DOUBLE_FP_CONFIG);
    if (!hw->is_gpu) return;

    hw->atomic_add_types = brz_native_adds(brz_opencl_number(id, QUERY_F16_ATOMICS),
                                           brz_opencl_number(id, QUERY_F32_ATOMICS),
                                           brz_opencl_number(id, QUERY_F64_ATOMICS));
    hw->vendor = brz_vendor_of_pci_id((uint32_t)brz_opencl_number(id, CL_DEVICE_VENDOR_ID));
    if (hw->vendor == BRZ_HW_INTEL) describe_intel(id, hw);
    if (hw->vendor == BRZ_HW_AMD) describe_amd(id, hw, identity);
    if (hw->vendor == BRZ_HW_NVIDIA)
        hw->generation = 10 * clamped(id, QUERY_NVIDIA_MAJOR) + clamped(id, QUERY_NVIDIA_MINOR);
}

static const struct {
    const char *section, *key;
    brz_property_kind kind;
    cl_device_info query;
} properties[] = {
    {"driver", "version", BRZ_PROPERTY_TEXT, CL_DRIVER_VERSION},
    {"driver", "api_version", BRZ_PROPERTY_TEXT, CL_DEVICE_VERSION},
    {"driver", "language", BRZ_PROPERTY_TEXT, CL_DEVICE_OPENCL_C_VERSION},
    {"device", "vendor", BRZ_PROPERTY_TEXT, CL_DEVICE_VENDOR},
    {"device", "vendor_id", BRZ_PROPERTY_NUMBER, CL_DEVICE_VENDOR_ID},
    {"device", "clock_mhz", BRZ_PROPERTY_NUMBER, CL_DEVICE_MAX_CLOCK_FREQUENCY},
    {"device", "timer_resolution_ns", BRZ_PROPERTY_NUMBER, CL_DEVICE_PROFILING_TIMER_RESOLUTION},
    {"device", "ecc", BRZ_PROPERTY_FLAG, CL_DEVICE_ERROR_CORRECTION_SUPPORT},
    {"compute", "address_bits", BRZ_PROPERTY_NUMBER, CL_DEVICE_ADDRESS_BITS},
    {"compute", "float_vector_width", BRZ_PROPERTY_NUMBER, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT},
    {"compute", "max_subgroups", BRZ_PROPERTY_NUMBER, CL_DEVICE_MAX_NUM_SUB_GROUPS},
    {"compute", "extensions", BRZ_PROPERTY_TEXT, CL_DEVICE_EXTENSIONS},
    {"memory", "max_allocation_bytes", BRZ_PROPERTY_NUMBER, CL_DEVICE_MAX_MEM_ALLOC_SIZE},
    {"memory", "constant_bytes", BRZ_PROPERTY_NUMBER, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE},
    {"memory", "alignment_bits", BRZ_PROPERTY_NUMBER, CL_DEVICE_MEM_BASE_ADDR_ALIGN},
    {"memory_access", "svm", BRZ_PROPERTY_FLAG, CL_DEVICE_SVM_CAPABILITIES},
    {"memory_access", "usm_device", BRZ_PROPERTY_FLAG, QUERY_INTEL_DEVICE_ACCESS},
    {"memory_access", "usm_host", BRZ_PROPERTY_FLAG, QUERY_INTEL_HOST_ACCESS},
    {"memory_access", "usm_shared", BRZ_PROPERTY_FLAG, QUERY_INTEL_SHARED_ACCESS},
    {"memory_access", "usm_system", BRZ_PROPERTY_FLAG, QUERY_INTEL_SYSTEM_ACCESS},
    {"cache", "bytes", BRZ_PROPERTY_NUMBER, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE},
    {"cache", "line_bytes", BRZ_PROPERTY_NUMBER, CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE},
    {"image", "supported", BRZ_PROPERTY_FLAG, CL_DEVICE_IMAGE_SUPPORT},
    {"image", "max_2d_width", BRZ_PROPERTY_NUMBER, CL_DEVICE_IMAGE2D_MAX_WIDTH},
    {"image", "max_2d_height", BRZ_PROPERTY_NUMBER, CL_DEVICE_IMAGE2D_MAX_HEIGHT},
    {"image", "max_3d_depth", BRZ_PROPERTY_NUMBER, CL_DEVICE_IMAGE3D_MAX_DEPTH},
    {"image", "max_samplers", BRZ_PROPERTY_NUMBER, CL_DEVICE_MAX_SAMPLERS},
};

void brz_opencl_report(int index, const brz_report *report) {
    cl_device_id id = brz_opencl_device_at(index);
    char platform[256] = "";
    brz_cl.GetPlatformInfo(brz_opencl_platform(id), CL_PLATFORM_NAME, sizeof platform - 1, platform,
                           NULL);
    brz_report_text(report, "driver", "platform", platform);
    for (int i = 0; i < BRZ_COUNT(properties); i++) {
        const bool is_text = properties[i].kind == BRZ_PROPERTY_TEXT;
        char *text = is_text ? whole_text(id, properties[i].query) : NULL;
        const brz_property property = {properties[i].section, properties[i].key, properties[i].kind,
                                       text ? text : "",
                                       is_text ? 0 : brz_opencl_number(id, properties[i].query)};
        report->add(&property, report->context);
        free(text);
    }
}
