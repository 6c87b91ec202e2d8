// An OpenCL driver for tests that only describes itself. Each item of TEST_CL_PLATFORMS is a
// platform with one GPU: one of intel_gpus.h, "gfx942", "sm_86", or "broken", which cannot list it.
// An Intel name followed by "-layer" is that GPU through a translation layer.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "intel_gpus.h"

enum { MAX_PLATFORMS = 32 };

// It is both the platform and its device.
typedef struct played {
    const cl_icd_dispatch *dispatch;
    char name[32], uuid[16];
    const intel_gpu *intel;
    int is_layer;
} played;

static played platforms[MAX_PLATFORMS];
static cl_uint platform_count;

typedef struct question {
    size_t capacity;
    void *value;
    size_t *size;
} question;

static cl_int answer(question q, const void *value, size_t size) {
    if (q.size) *q.size = size;
    if (q.value && q.capacity < size) return CL_INVALID_VALUE;
    if (q.value) memcpy(q.value, value, size);
    return CL_SUCCESS;
}

static cl_int text(question q, const char *value) { return answer(q, value, strlen(value) + 1); }
static cl_int narrow(question q, cl_uint value) { return answer(q, &value, sizeof value); }
static cl_int wide(question q, cl_ulong value) { return answer(q, &value, sizeof value); }

static cl_int platform_info(cl_platform_id id, cl_platform_info query, size_t capacity, void *value,
                            size_t *size) {
    const question q = {capacity, value, size};
    if (query == CL_PLATFORM_EXTENSIONS) return text(q, "cl_khr_icd");
    return text(q, query == CL_PLATFORM_VERSION ? "OpenCL 3.0" : ((played *)id)->name);
}

static cl_int list_devices(cl_platform_id id, cl_device_type type, cl_uint capacity,
                           cl_device_id *devices, cl_uint *count) {
    if (strcmp(((played *)id)->name, "broken") == 0) return CL_OUT_OF_RESOURCES;
    if (!(type & CL_DEVICE_TYPE_GPU)) return CL_DEVICE_NOT_FOUND;
    if (devices) devices[0] = (cl_device_id)id;
    if (count) *count = 1;
    return CL_SUCCESS;
}

static cl_int intel_info(const intel_gpu *gpu, cl_device_info query, question q) {
    switch (query) {
    case CL_DEVICE_VENDOR_ID: return narrow(q, 0x8086);
    case CL_DRIVER_VERSION: return text(q, gpu->major ? "24.35.30872.22" : "internal build");
    case CL_DEVICE_MAX_COMPUTE_UNITS: return narrow(q, gpu->eus);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return narrow(q, gpu->is_integrated);
    case CL_DEVICE_DOUBLE_FP_CONFIG: return wide(q, gpu->has_f64 ? CL_FP_FMA : 0);
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: return wide(q, INTEL_CACHE_BYTES);
    case 0x4108: return answer(q, (size_t[]){16, 32}, 2 * sizeof(size_t));
    case 0x4231:
    case 0x4232: return wide(q, INTEL_FULL_ATOMICS);
    case 0x4233: return wide(q, INTEL_GLOBAL_ATOMICS);
    case 0x4250: return gpu->major ? narrow(q, intel_ip_version(gpu)) : CL_INVALID_VALUE;
    case 0x4256: return wide(q, gpu->reports_dpas ? 3 : 1);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int other_info(const played *self, cl_device_info query, question q) {
    const int is_amd = self->name[0] == 'g';
    switch (query) {
    case CL_DEVICE_VENDOR_ID: return narrow(q, is_amd ? 0x1002 : 0x10de);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return narrow(q, 82);
    case 0x4000: return narrow(q, 8);
    case 0x4001: return narrow(q, 6);
    case 0x4037: return answer(q, (cl_uchar[24]){[0] = 1, [21] = 3}, 24);
    case 0x4038: return text(q, "AMD Instinct");
    case 0x4043: return narrow(q, 64);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int device_info(cl_device_id id, cl_device_info query, size_t capacity, void *value,
                          size_t *size) {
    const played *self = (played *)id;
    const question q = {capacity, value, size};
    switch (query) {
    case CL_DEVICE_PLATFORM: return wide(q, (uintptr_t)id);
    case CL_DEVICE_TYPE: return wide(q, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_NAME: return text(q, self->name);
    case CL_DEVICE_VERSION: return text(q, "OpenCL 3.0");
    case CL_DEVICE_EXTENSIONS: return text(q, "cl_khr_device_uuid");
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE: return narrow(q, CL_TRUE);
    case CL_DEVICE_LOCAL_MEM_SIZE: return wide(q, self->is_layer ? 32768 : 65536);
    case 0x106a: return answer(q, self->uuid, sizeof self->uuid);
    default: return self->intel ? intel_info(self->intel, query, q) : other_info(self, query, q);
    }
}

static cl_int keep_device(cl_device_id id) { return CL_SUCCESS; }

static cl_context refuse_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *context, cl_int *error) {
    *error = CL_DEVICE_NOT_AVAILABLE;
    return NULL;
}

static const cl_icd_dispatch dispatch = {.clGetPlatformInfo = platform_info,
                                         .clGetDeviceIDs = list_devices,
                                         .clGetDeviceInfo = device_info,
                                         .clRetainDevice = keep_device,
                                         .clReleaseDevice = keep_device,
                                         .clCreateContext = refuse_context};

static void read_platforms(void) {
    for (const char *at = getenv("TEST_CL_PLATFORMS"); at && *at; at += *at != 0) {
        played *added = &platforms[platform_count++];
        const size_t length = strcspn(at, ",");
        added->dispatch = &dispatch;
        snprintf(added->name, sizeof added->name, "%.*s", (int)length, at);
        const char *layer = strstr(added->name, "-layer");
        added->is_layer = layer != NULL;
        snprintf(added->uuid, sizeof added->uuid, "%.*s",
                 (int)(layer ? (size_t)(layer - added->name) : length), at);
        for (int i = 0; i < INTEL_GPU_COUNT; i++)
            if (strcmp(intel_gpus[i].name, added->uuid) == 0) added->intel = &intel_gpus[i];
        at += length;
    }
}

static cl_int list_platforms(cl_uint capacity, cl_platform_id *ids, cl_uint *count) {
    if (!platform_count) read_platforms();
    for (cl_uint i = 0; ids && i < capacity && i < platform_count; i++)
        ids[i] = (cl_platform_id)&platforms[i];
    if (count) *count = platform_count;
    return platform_count ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0) return __extension__(void *) list_platforms;
    return strcmp(name, "clGetPlatformInfo") == 0 ? __extension__(void *) platform_info : NULL;
}
