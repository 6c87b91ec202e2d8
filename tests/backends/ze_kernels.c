// The test driver's modules and kernels, on the CPU's OpenCL runtime.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "ze_driver.h"

enum { FORMAT_OPENCL_C = 3, MAX_ARGUMENTS = 2 * LAZY_MAX_USES - 4, MAX_ARGUMENT_BYTES = 2048 };

// Arguments are copied when a launch is appended, and reach OpenCL when it runs.
typedef struct kernel {
    cl_kernel handle;
    size_t group_size, groups;
    uint32_t count;
    size_t sizes[MAX_ARGUMENTS];
    void *words[MAX_ARGUMENTS];
    char first[MAX_ARGUMENT_BYTES]; // the only argument that may be longer than a word
} kernel;

static cpu_runtime runtime;

static void open_cpu(void) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16 && !runtime.device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &runtime.device, NULL);
    if (!runtime.device) lazy_die("there is no CPU OpenCL runtime to forward to");
    runtime.context = clCreateContext(NULL, 1, &runtime.device, NULL, NULL, NULL);
    runtime.queue = clCreateCommandQueueWithProperties(runtime.context, runtime.device, NULL, NULL);
}

const cpu_runtime *cpu(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_cpu);
    return &runtime;
}

static cl_program create_program(const ze_module_desc_t *desc) {
    const uint8_t *input = desc->pInputModule;
    const char *text = (const char *)input;
    if (desc->format == ZE_MODULE_FORMAT_IL_SPIRV)
        return clCreateProgramWithIL(cpu()->context, input, desc->inputSize, NULL);
    if (desc->format == ZE_MODULE_FORMAT_NATIVE && !lazy_has_quirk("bad-binaries"))
        return clCreateProgramWithBinary(cpu()->context, 1, &cpu()->device, &desc->inputSize,
                                         &input, NULL, NULL);
    if ((int)desc->format == FORMAT_OPENCL_C && !lazy_has_quirk("no-source"))
        return clCreateProgramWithSource(cpu()->context, 1, &text, NULL, NULL);
    return NULL;
}

static ze_result_t create_module(ze_context_handle_t context, ze_device_handle_t device,
                                 const ze_module_desc_t *desc, ze_module_handle_t *module,
                                 ze_module_build_log_handle_t *log) {
    enum { LOG_BYTES = 1 << 16 };
    cl_program program = create_program(desc);
    const bool built = program && !clBuildProgram(program, 0, NULL, "-w", NULL, NULL);
    LAZY_LOCKED;
    if (log) *log = lazy_new(LOG_BYTES, "build log");
    if (!program)
        return desc->format == ZE_MODULE_FORMAT_NATIVE ? ZE_RESULT_ERROR_INVALID_NATIVE_BINARY
                                                       : ZE_RESULT_ERROR_INVALID_ENUMERATION;
    if (!built) {
        if (log)
            clGetProgramBuildInfo(program, cpu()->device, CL_PROGRAM_BUILD_LOG, LOG_BYTES, *log,
                                  NULL);
        clReleaseProgram(program);
        return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    }
    cl_program *held = lazy_new(sizeof(cl_program), "module");
    *held = program;
    *module = (ze_module_handle_t)held;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_module(ze_module_handle_t module) {
    LAZY_LOCKED;
    clReleaseProgram(*(cl_program *)module);
    lazy_delete(module, "module");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_binary(ze_module_handle_t module, size_t *size, uint8_t *bytes) {
    cl_program program = *(cl_program *)module;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL);
    if (bytes) clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, (void *)&bytes, NULL);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_log(ze_module_build_log_handle_t log, size_t *size, char *text) {
    *size = strlen((const char *)log) + 1;
    if (text) memcpy(text, log, *size);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_log(ze_module_build_log_handle_t log) {
    LAZY_LOCKED;
    lazy_delete(log, "build log");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t create_kernel(ze_module_handle_t module, const ze_kernel_desc_t *desc,
                                 ze_kernel_handle_t *handle) {
    cl_kernel made = clCreateKernel(*(cl_program *)module, desc->pKernelName, NULL);
    if (!made) return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
    LAZY_LOCKED;
    kernel *self = lazy_new(sizeof *self, "kernel");
    self->handle = made;
    *handle = (ze_kernel_handle_t)self;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_kernel(ze_kernel_handle_t handle) {
    LAZY_LOCKED;
    clReleaseKernel(((kernel *)handle)->handle);
    lazy_delete(handle, "kernel");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t set_group_size(ze_kernel_handle_t handle, uint32_t x, uint32_t y, uint32_t z) {
    ((kernel *)handle)->group_size = x;
    return y == 1 && z == 1 ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
}

static ze_result_t set_argument(ze_kernel_handle_t handle, uint32_t index, size_t size,
                                const void *value) {
    kernel *self = (kernel *)handle;
    if (index >= MAX_ARGUMENTS || size > (index ? sizeof(void *) : sizeof self->first))
        return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
    self->sizes[index] = size;
    self->words[index] = NULL;
    if (value)
        memcpy(size > sizeof(void *) ? (void *)self->first : &self->words[index], value, size);
    if (index >= self->count) self->count = index + 1;
    return ZE_RESULT_SUCCESS;
}

// Level Zero does not say which arguments are pointers: those inside an allocation are.
static void run_kernel(void *data) {
    const kernel *self = data;
    cl_int error = CL_SUCCESS;
    for (uint32_t i = 0; i < self->count && !error; i++) {
        const void *value =
            self->sizes[i] > sizeof(void *) ? (const void *)self->first : &self->words[i];
        error = lazy_kind_at(self->words[i])
                    ? clSetKernelArgSVMPointer(self->handle, i, self->words[i])
                    : clSetKernelArg(self->handle, i, self->sizes[i], value);
    }
    const size_t threads = self->groups * self->group_size;
    if (error ||
        clEnqueueNDRangeKernel(cpu()->queue, self->handle, 1, NULL, &threads, &self->group_size, 0,
                               NULL, NULL) ||
        clFinish(cpu()->queue))
        lazy_die("OpenCL refused a launch");
}

ze_result_t append_launch(ze_command_list_handle_t list, ze_kernel_handle_t handle,
                          const ze_group_count_t *groups, ze_event_handle_t signal,
                          uint32_t wait_count, ze_event_handle_t *waits) {
    kernel *launched = lazy_copy_of(handle, sizeof(kernel));
    launched->groups = groups->groupCountX;
    lazy_command command = {.run = run_kernel, .data = launched, .uses = {handle}};
    for (uint32_t i = 0, used = 1; i < launched->count && used < LAZY_MAX_USES; i++)
        if (launched->words[i]) command.uses[used++] = launched->words[i];
    return append(list, command, signal, wait_count, waits);
}

ze_result_t zeGetModuleProcAddrTable(ze_api_version_t version, ze_module_dditable_t *table) {
    table->pfnCreate = create_module;
    table->pfnDestroy = destroy_module;
    table->pfnGetNativeBinary = get_binary;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetModuleBuildLogProcAddrTable(ze_api_version_t version,
                                             ze_module_build_log_dditable_t *table) {
    table->pfnGetString = get_log;
    table->pfnDestroy = destroy_log;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetKernelProcAddrTable(ze_api_version_t version, ze_kernel_dditable_t *table) {
    table->pfnCreate = create_kernel;
    table->pfnDestroy = destroy_kernel;
    table->pfnSetGroupSize = set_group_size;
    table->pfnSetArgumentValue = set_argument;
    return ZE_RESULT_SUCCESS;
}
