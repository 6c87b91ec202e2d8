// What the files of the OpenCL back end share. It needs OpenCL 1.2, and uses SVM and Intel's
// unified shared memory (USM) where a device has them.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>

#include "runtime/device.h"

// X(name without "cl", optional)
// clang-format off
#define BRZ_OPENCL_SYMBOLS(X)                                                                      \
    X(GetPlatformIDs, false) X(GetPlatformInfo, false) X(GetDeviceIDs, false)                      \
    X(GetDeviceInfo, false) X(GetExtensionFunctionAddressForPlatform, false)                       \
    X(RetainDevice, false) X(ReleaseDevice, false)                                                 \
    X(CreateContext, false) X(GetContextInfo, false) X(RetainContext, false)                       \
    X(ReleaseContext, false)                                                                       \
    X(CreateCommandQueue, false) X(GetCommandQueueInfo, false) X(RetainCommandQueue, false)        \
    X(ReleaseCommandQueue, false) X(Flush, false) X(Finish, false)                                 \
    X(CreateBuffer, false) X(ReleaseMemObject, false) X(EnqueueReadBuffer, false)                  \
    X(EnqueueWriteBuffer, false) X(EnqueueCopyBuffer, false)                                       \
    X(EnqueueMarkerWithWaitList, false) X(WaitForEvents, false) X(GetEventInfo, false)             \
    X(GetEventProfilingInfo, false) X(RetainEvent, false) X(ReleaseEvent, false)                   \
    X(CreateProgramWithSource, false) X(CreateProgramWithBinary, false) X(BuildProgram, false)     \
    X(GetProgramInfo, false) X(GetProgramBuildInfo, false) X(ReleaseProgram, false)                \
    X(CreateKernel, false) X(SetKernelArg, false) X(EnqueueNDRangeKernel, false)                   \
    X(ReleaseKernel, false)                                                                        \
    X(SVMAlloc, true) X(SVMFree, true) X(EnqueueSVMMemcpy, true) X(SetKernelArgSVMPointer, true)
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define BRZ_OPENCL_AS_FIELD(name, optional) __typeof__(cl##name) *name;
typedef struct brz_opencl_api {
    BRZ_OPENCL_SYMBOLS(BRZ_OPENCL_AS_FIELD)
} brz_opencl_api;

extern brz_opencl_api brz_cl; // bound once brz_opencl_load_icd has succeeded
extern const brz_backend brz_opencl_backend;

// cl_intel_unified_shared_memory; all NULL on a device without it.
typedef struct brz_opencl_usm {
    void *(*alloc_host)(cl_context, const cl_ulong *, size_t, cl_uint, cl_int *);
    void *(*alloc_device)(cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *);
    void *(*alloc_shared)(cl_context, cl_device_id, const cl_ulong *, size_t, cl_uint, cl_int *);
    cl_int (*free)(cl_context, void *);
    cl_int (*set_argument)(cl_kernel, cl_uint, const void *);
    cl_int (*copy)(cl_command_queue, cl_bool, void *, const void *, size_t, cl_uint,
                   const cl_event *, cl_event *);
} brz_opencl_usm;

// One brz_alloc. A buffer has no address, so it is given a range that nothing else can occupy.
typedef struct brz_opencl_block {
    uintptr_t start;
    size_t bytes;
    cl_mem buffer; // or else
    void *pointer; // what the driver returned, at or just below `start`
} brz_opencl_block;

typedef struct brz_opencl_device {
    cl_device_id id;
    cl_context context;
    brz_opencl_usm usm;
    cl_device_svm_capabilities svm;
    // PoCL aborts if one kernel runs on two grids at once, so its runs then wait for one another.
    bool runs_kernels_singly;
    atomic_bool is_shared; // the caller knows the context, so may have pointers of its own

    pthread_rwlock_t blocks_lock;
    brz_opencl_block *blocks; // by address
    size_t block_count, block_capacity;
} brz_opencl_device;

typedef struct brz_opencl_stream {
    cl_command_queue queue;
    bool is_out_of_order;
    pthread_mutex_t order_lock;
    cl_event last; // on an out-of-order queue, what the next command waits for

    pthread_mutex_t scratch_lock; // held while it is lent
    cl_mem scratch;
    size_t scratch_bytes;
} brz_opencl_stream;

// A kernel holds its arguments, so setting them and enqueueing must not interleave.
typedef struct brz_opencl_kernel {
    cl_kernel handle;
    cl_program program;
    char entry[64];
    pthread_mutex_t lock;
    cl_event last_run; // if the device runs kernels singly
} brz_opencl_kernel;

typedef struct brz_opencl_handles {
    cl_device_id id;
    cl_context context;
} brz_opencl_handles;

// The last three arguments of a clEnqueue call that keep a stream in order on any queue.
typedef struct brz_opencl_turn {
    cl_uint wait_count;
    const cl_event *wait;
    cl_event *done;
    cl_event next;
} brz_opencl_turn;

// driver.c
brz_status brz_opencl_load_icd(void);
brz_status brz_opencl_count(int *count);
const char *brz_opencl_skipped(void);
cl_device_id brz_opencl_device_at(int index);
brz_status brz_opencl_check(cl_int error, const char *doing);

// describe.c
uint64_t brz_opencl_number(cl_device_id id, cl_device_info query); // 0 if the query fails
void brz_opencl_text(cl_device_id id, cl_device_info query, char *text, size_t capacity);
bool brz_opencl_has(cl_device_id id, const char *extension);
cl_platform_id brz_opencl_platform(cl_device_id id);
void brz_opencl_describe(cl_device_id id, brz_hw *hw, brz_identity *identity);
void brz_opencl_report(int index, const brz_report *report);

// opencl.c
void brz_opencl_begin_turn(brz_opencl_stream *stream, brz_opencl_turn *turn);
cl_int brz_opencl_end_turn(brz_opencl_stream *stream, const brz_opencl_turn *turn, cl_int error);

// memory.c
void brz_opencl_memory_open(brz_opencl_device *opencl, bool trusts_usm);
void brz_opencl_memory_close(brz_opencl_device *opencl);
// The block that holds `address`, which may be its very end; zero if there is none.
brz_opencl_block brz_opencl_find(brz_opencl_device *opencl, uintptr_t address);
brz_status brz_opencl_alloc(brz_device *device, brz_memory_kind kind, size_t bytes, void **memory);
void brz_opencl_free(brz_device *device, void *memory);

// transfer.c
brz_status brz_opencl_copy(brz_stream *stream, void *to, const void *from, size_t bytes);
brz_status brz_opencl_borrow(brz_stream *stream, size_t bytes, brz_ref *scratch);
void brz_opencl_give_back(brz_stream *stream, brz_ref scratch);

// program.c
#define BRZ_OPENCL_OPTIONS "-w" // some compilers print their warnings on standard error
brz_status brz_opencl_compile(brz_device *device, const char *source, brz_binary_code *code);
brz_status brz_opencl_load(brz_device *device, const brz_binary_code *code, const char *entry,
                           void **function);
void brz_opencl_unload(brz_device *device, void *function);

// launch.c
brz_status brz_opencl_launch(brz_stream *stream, void *function, const brz_launch *launch);
