// The parts of HIP and hipRTC that Brazen calls, so that building needs no SDK.
// tests/backends/hip_declarations.c holds them against AMD's headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct ihipStream_t *hip_stream;
typedef struct ihipEvent_t *hip_event;
typedef struct ihipModule_t *hip_module;
typedef struct ihipModuleSymbol_t *hip_function;
typedef struct _hiprtcProgram *hiprtc_program; // NOLINT(bugprone-reserved-identifier)
typedef unsigned hip_result;

// X(AMD's name, value). Ours has the prefix BRZ_.
#define BRZ_HIP_CONSTANTS(X)                                                                       \
    X(hipErrorOutOfMemory, 2)                                                                      \
    X(hipErrorNoDevice, 100)                                                                       \
    X(hipDeviceAttributeEccEnabled, 0)                                                             \
    X(hipDeviceAttributeCanMapHostMemory, 3)                                                       \
    X(hipDeviceAttributeClockRate, 5)                                                              \
    X(hipDeviceAttributeConcurrentManagedAccess, 9)                                                \
    X(hipDeviceAttributeIntegrated, 16)                                                            \
    X(hipDeviceAttributeL2CacheSize, 19)                                                           \
    X(hipDeviceAttributeManagedMemory, 24)                                                         \
    X(hipDeviceAttributeMaxGridDimX, 29)                                                           \
    X(hipDeviceAttributeMaxTexture1DWidth, 39)                                                     \
    X(hipDeviceAttributeMaxTexture2DWidth, 43)                                                     \
    X(hipDeviceAttributeMaxTexture2DHeight, 44)                                                    \
    X(hipDeviceAttributeMaxTexture3DDepth, 51)                                                     \
    X(hipDeviceAttributeMaxThreadsPerBlock, 56)                                                    \
    X(hipDeviceAttributeMaxThreadsPerMultiProcessor, 57)                                           \
    X(hipDeviceAttributeMemoryBusWidth, 59)                                                        \
    X(hipDeviceAttributeMemoryClockRate, 60)                                                       \
    X(hipDeviceAttributeMultiprocessorCount, 63)                                                   \
    X(hipDeviceAttributePageableMemoryAccess, 65)                                                  \
    X(hipDeviceAttributePciBusId, 67)                                                              \
    X(hipDeviceAttributePciDeviceId, 68)                                                           \
    X(hipDeviceAttributePciDomainID, 69)                                                           \
    X(hipDeviceAttributeMaxRegistersPerBlock, 71)                                                  \
    X(hipDeviceAttributeMaxSharedMemoryPerBlock, 74)                                               \
    X(hipDeviceAttributeWarpSize, 87)                                                              \
    X(hipStreamNonBlocking, 1)                                                                     \
    X(hipStreamCaptureStatusNone, 0)                                                               \
    X(hipMemcpyDefault, 4)                                                                         \
    X(hipMemAttachGlobal, 1)

#define BRZ_HIP_AS_CONSTANT(name, value) BRZ_##name = (value),
enum { BRZ_HIP_CONSTANTS(BRZ_HIP_AS_CONSTANT) };

// Only the device's properties hold the architecture's name, and ROCm 6 rearranged them.
enum {
    BRZ_HIP_STREAM_PER_THREAD = 2,
    BRZ_HIP_PROPERTIES_BYTES = 1472,
    BRZ_HIP_5_ARCHITECTURE_AT = 396,  // by hipGetDeviceProperties
    BRZ_HIP_6_ARCHITECTURE_AT = 1160, // by hipGetDevicePropertiesR0600
};

// X(our name, symbol, parameters). Each returns a hip_result, and exists from ROCm 5.2 on.
// clang-format off
#define BRZ_HIP_SYMBOLS(X)                                                                         \
    X(runtime_version, hipRuntimeGetVersion, (int *))                                              \
    X(driver_version, hipDriverGetVersion, (int *))                                                \
    X(device_count, hipGetDeviceCount, (int *))                                                    \
    X(device_name, hipDeviceGetName, (char *, int, int))                                           \
    X(device_memory, hipDeviceTotalMem, (size_t *, int))                                           \
    X(device_attribute, hipDeviceGetAttribute, (int *, unsigned, int))                             \
    X(device_current, hipGetDevice, (int *))                                                       \
    X(device_choose, hipSetDevice, (int))                                                          \
    X(device_synchronize, hipDeviceSynchronize, (void))                                            \
    X(alloc, hipMalloc, (void **, size_t))                                                         \
    X(alloc_host, hipHostMalloc, (void **, size_t, unsigned))                                      \
    X(alloc_managed, hipMallocManaged, (void **, size_t, unsigned))                                \
    X(alloc_in_order, hipMallocAsync, (void **, size_t, hip_stream))                               \
    X(free, hipFree, (void *))                                                                     \
    X(free_host, hipHostFree, (void *))                                                            \
    X(free_in_order, hipFreeAsync, (void *, hip_stream))                                           \
    X(copy, hipMemcpyAsync, (void *, const void *, size_t, unsigned, hip_stream))                  \
    X(stream_create, hipStreamCreateWithFlags, (hip_stream *, unsigned))                           \
    X(stream_synchronize, hipStreamSynchronize, (hip_stream))                                      \
    X(stream_wait, hipStreamWaitEvent, (hip_stream, hip_event, unsigned))                          \
    X(stream_capturing, hipStreamIsCapturing, (hip_stream, unsigned *))                            \
    X(stream_destroy, hipStreamDestroy, (hip_stream))                                              \
    X(event_create, hipEventCreate, (hip_event *))                                                 \
    X(event_record, hipEventRecord, (hip_event, hip_stream))                                       \
    X(event_synchronize, hipEventSynchronize, (hip_event))                                         \
    X(event_elapsed, hipEventElapsedTime, (float *, hip_event, hip_event))                         \
    X(event_destroy, hipEventDestroy, (hip_event))                                                 \
    X(module_load, hipModuleLoadData, (hip_module *, const void *))                                \
    X(module_function, hipModuleGetFunction, (hip_function *, hip_module, const char *))           \
    X(module_unload, hipModuleUnload, (hip_module))                                                \
    X(launch, hipModuleLaunchKernel,                                                               \
      (hip_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,         \
       hip_stream, void **, void **))

#define BRZ_HIPRTC_SYMBOLS(X)                                                                      \
    X(create, hiprtcCreateProgram,                                                                 \
      (hiprtc_program *, const char *, const char *, int, const char **, const char **))           \
    X(compile, hiprtcCompileProgram, (hiprtc_program, int, const char **))                         \
    X(log_size, hiprtcGetProgramLogSize, (hiprtc_program, size_t *))                               \
    X(log, hiprtcGetProgramLog, (hiprtc_program, char *))                                          \
    X(code_size, hiprtcGetCodeSize, (hiprtc_program, size_t *))                                    \
    X(code, hiprtcGetCode, (hiprtc_program, char *))                                               \
    X(destroy, hiprtcDestroyProgram, (hiprtc_program *))
// clang-format on
