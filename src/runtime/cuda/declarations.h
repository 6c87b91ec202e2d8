// The parts of the CUDA driver API and NVRTC that Brazen calls, so that building needs no SDK.
// tests/backends/cuda_declarations.c holds them against NVIDIA's headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct CUctx_st *cu_context;
typedef struct CUstream_st *cu_stream;
typedef struct CUevent_st *cu_event;
typedef struct CUmod_st *cu_module;
typedef struct CUfunc_st *cu_function;
typedef struct CUmemPoolHandle_st *cu_pool;
typedef struct _nvrtcProgram *nvrtc_program; // NOLINT(bugprone-reserved-identifier)
typedef unsigned long long cu_address;
typedef unsigned cu_result;

// X(NVIDIA's name, value). Ours has the prefix BRZ_.
#define BRZ_CUDA_CONSTANTS(X)                                                                      \
    X(CUDA_ERROR_INVALID_VALUE, 1)                                                                 \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CUDA_ERROR_NO_DEVICE, 100)                                                                   \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                                                \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                                                       \
    X(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 9)                                                \
    X(CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10)                                                           \
    X(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13)                                                          \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                \
    X(CU_DEVICE_ATTRIBUTE_INTEGRATED, 18)                                                          \
    X(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 19)                                                 \
    X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH, 21)                                             \
    X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, 22)                                             \
    X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT, 23)                                            \
    X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH, 26)                                             \
    X(CU_DEVICE_ATTRIBUTE_ECC_ENABLED, 32)                                                         \
    X(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 33)                                                          \
    X(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 34)                                                       \
    X(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36)                                                   \
    X(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37)                                             \
    X(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38)                                                       \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39)                                      \
    X(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, 40)                                                  \
    X(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 41)                                                  \
    X(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 50)                                                       \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                            \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81)                                \
    X(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 82)                                    \
    X(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 83)                                                      \
    X(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 88)                                              \
    X(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 89)                                           \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)                                   \
    X(CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE, 108)                                       \
    X(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 115)                                             \
    X(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 120)                                                     \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                                                      \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                                          \
    X(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4)                                                    \
    X(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)                                    \
    X(CU_STREAM_NON_BLOCKING, 1)                                                                   \
    X(CU_STREAM_CAPTURE_STATUS_NONE, 0)                                                            \
    X(CU_MEM_ATTACH_GLOBAL, 1)                                                                     \
    X(CU_MEM_ALLOCATION_TYPE_PINNED, 1)                                                            \
    X(CU_MEM_LOCATION_TYPE_DEVICE, 1)                                                              \
    X(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 4)                                                        \
    X(CU_MEMORYTYPE_HOST, 1)                                                                       \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                                         \
    X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                                                          \
    X(CU_TENSOR_MAP_DATA_TYPE_UINT8, 0)                                                            \
    X(CU_TENSOR_MAP_DATA_TYPE_INT32, 3)                                                            \
    X(CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 6)                                                          \
    X(CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 7)                                                          \
    X(CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 8)                                                          \
    X(CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 9)                                                         \
    X(CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, 11)                                                        \
    X(CU_TENSOR_MAP_INTERLEAVE_NONE, 0)                                                            \
    X(CU_TENSOR_MAP_SWIZZLE_32B, 1)                                                                \
    X(CU_TENSOR_MAP_SWIZZLE_64B, 2)                                                                \
    X(CU_TENSOR_MAP_SWIZZLE_128B, 3)                                                               \
    X(CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2)                                                       \
    X(CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, 0)

#define BRZ_CUDA_AS_CONSTANT(name, value) BRZ_##name = (value),
enum { BRZ_CUDA_CONSTANTS(BRZ_CUDA_AS_CONSTANT) };

enum { BRZ_CU_STREAM_PER_THREAD = 2 }; // a stream handle

typedef struct cu_uuid {
    uint8_t bytes[16];
} cu_uuid;

typedef struct cu_tensor_map {
    _Alignas(128) uint64_t opaque[16];
} cu_tensor_map;

typedef struct cu_launch_attribute {
    unsigned id;
    _Alignas(8) unsigned value[16];
} cu_launch_attribute;

typedef struct cu_launch_config {
    unsigned grid[3], block[3], shared_bytes;
    cu_stream stream;
    cu_launch_attribute *attributes;
    unsigned attribute_count;
} cu_launch_config;

typedef struct cu_pool_properties {
    unsigned allocation_type, handle_types, location_type;
    int location_id;
    uint64_t zeros[9];
} cu_pool_properties;

// X(our name, symbol, parameters). Each returns a cu_result, and exists from CUDA 12.0 on.
// clang-format off
#define BRZ_CUDA_SYMBOLS(X)                                                                        \
    X(init, cuInit, (unsigned))                                                                    \
    X(driver_version, cuDriverGetVersion, (int *))                                                 \
    X(error_name, cuGetErrorName, (cu_result, const char **))                                      \
    X(error_string, cuGetErrorString, (cu_result, const char **))                                  \
    X(device_count, cuDeviceGetCount, (int *))                                                     \
    X(device_get, cuDeviceGet, (int *, int))                                                       \
    X(device_name, cuDeviceGetName, (char *, int, int))                                            \
    X(device_uuid, cuDeviceGetUuid_v2, (cu_uuid *, int))                                           \
    X(device_memory, cuDeviceTotalMem_v2, (size_t *, int))                                         \
    X(device_attribute, cuDeviceGetAttribute, (int *, unsigned, int))                              \
    X(primary_retain, cuDevicePrimaryCtxRetain, (cu_context *, int))                               \
    X(primary_release, cuDevicePrimaryCtxRelease_v2, (int))                                        \
    X(context_current, cuCtxGetCurrent, (cu_context *))                                            \
    X(context_push, cuCtxPushCurrent_v2, (cu_context))                                             \
    X(context_pop, cuCtxPopCurrent_v2, (cu_context *))                                             \
    X(context_device, cuCtxGetDevice, (int *))                                                     \
    X(context_synchronize, cuCtxSynchronize, (void))                                               \
    X(alloc, cuMemAlloc_v2, (cu_address *, size_t))                                                \
    X(alloc_host, cuMemAllocHost_v2, (void **, size_t))                                            \
    X(alloc_managed, cuMemAllocManaged, (cu_address *, size_t, unsigned))                          \
    X(free, cuMemFree_v2, (cu_address))                                                            \
    X(free_host, cuMemFreeHost, (void *))                                                          \
    X(pointer_attribute, cuPointerGetAttribute, (void *, unsigned, cu_address))                    \
    X(copy, cuMemcpyAsync, (cu_address, cu_address, size_t, cu_stream))                            \
    X(pool_create, cuMemPoolCreate, (cu_pool *, const cu_pool_properties *))                       \
    X(pool_set, cuMemPoolSetAttribute, (cu_pool, unsigned, void *))                                \
    X(pool_destroy, cuMemPoolDestroy, (cu_pool))                                                   \
    X(pool_alloc, cuMemAllocFromPoolAsync, (cu_address *, size_t, cu_pool, cu_stream))             \
    X(pool_free, cuMemFreeAsync, (cu_address, cu_stream))                                          \
    X(stream_create, cuStreamCreate, (cu_stream *, unsigned))                                      \
    X(stream_synchronize, cuStreamSynchronize, (cu_stream))                                        \
    X(stream_wait, cuStreamWaitEvent, (cu_stream, cu_event, unsigned))                             \
    X(stream_capturing, cuStreamIsCapturing, (cu_stream, unsigned *))                              \
    X(stream_destroy, cuStreamDestroy_v2, (cu_stream))                                             \
    X(event_create, cuEventCreate, (cu_event *, unsigned))                                         \
    X(event_record, cuEventRecord, (cu_event, cu_stream))                                          \
    X(event_synchronize, cuEventSynchronize, (cu_event))                                           \
    X(event_elapsed, cuEventElapsedTime, (float *, cu_event, cu_event))                            \
    X(event_destroy, cuEventDestroy_v2, (cu_event))                                                \
    X(module_load, cuModuleLoadData, (cu_module *, const void *))                                  \
    X(module_function, cuModuleGetFunction, (cu_function *, cu_module, const char *))              \
    X(module_unload, cuModuleUnload, (cu_module))                                                  \
    X(function_get, cuFuncGetAttribute, (int *, unsigned, cu_function))                            \
    X(function_set, cuFuncSetAttribute, (cu_function, unsigned, int))                              \
    X(launch, cuLaunchKernelEx, (const cu_launch_config *, cu_function, void **, void **))         \
    X(encode_tiled, cuTensorMapEncodeTiled,                                                        \
      (cu_tensor_map *, unsigned, uint32_t, void *, const uint64_t *, const uint64_t *,            \
       const uint32_t *, const uint32_t *, unsigned, unsigned, unsigned, unsigned)) \
    X(encode_im2col, cuTensorMapEncodeIm2col, \
      (cu_tensor_map *, unsigned, uint32_t, void *, const uint64_t *, const uint64_t *, \
       const int *, const int *, uint32_t, uint32_t, const uint32_t *, unsigned, unsigned, unsigned, unsigned))

#define BRZ_NVRTC_SYMBOLS(X)                                                                       \
    X(version, nvrtcVersion, (int *, int *))                                                       \
    X(architecture_count, nvrtcGetNumSupportedArchs, (int *))                                      \
    X(architectures, nvrtcGetSupportedArchs, (int *))                                              \
    X(create, nvrtcCreateProgram,                                                                  \
      (nvrtc_program *, const char *, const char *, int, const char *const *, const char *const *)) \
    X(compile, nvrtcCompileProgram, (nvrtc_program, int, const char *const *))                     \
    X(log_size, nvrtcGetProgramLogSize, (nvrtc_program, size_t *))                                 \
    X(log, nvrtcGetProgramLog, (nvrtc_program, char *))                                            \
    X(cubin_size, nvrtcGetCUBINSize, (nvrtc_program, size_t *))                                    \
    X(cubin, nvrtcGetCUBIN, (nvrtc_program, char *))                                               \
    X(ptx_size, nvrtcGetPTXSize, (nvrtc_program, size_t *))                                        \
    X(ptx, nvrtcGetPTX, (nvrtc_program, char *))                                                   \
    X(destroy, nvrtcDestroyProgram, (nvrtc_program *))
// clang-format on
