// Compiling, loading and launching Level Zero kernels. Intel's driver takes OpenCL C in a format
// outside the specification; where that is refused, ocloc first turns it into SPIR-V.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/facts.h"
#include "runtime/level_zero/driver.h"
#include "runtime/ocloc/ocloc.h"

// A kernel holds its arguments, so setting them and appending must not interleave.
typedef struct level_zero_kernel {
    ze_module_handle_t module;
    ze_kernel_handle_t handle;
    pthread_mutex_t lock;
} level_zero_kernel;

static brz_status fail_with_log(ze_result_t result, ze_module_build_log_handle_t handle) {
    size_t bytes = 0;
    if (handle) brz_ze.ModuleBuildLogGetString(handle, &bytes, NULL);
    char *log = calloc(bytes + 1, 1);
    if (log && bytes) brz_ze.ModuleBuildLogGetString(handle, &bytes, log);
    const brz_status status = log && *log ? brz_fail_compile("the Level Zero compiler", log)
                                          : brz_ze_check(result, "build a module");
    free(log);
    return status;
}

static brz_status create_module(const brz_ze_device *ze, int format, const void *input,
                                size_t bytes, ze_module_handle_t *module) {
    const ze_module_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                                   .format = (ze_module_format_t)format,
                                   .inputSize = bytes,
                                   .pInputModule = input,
                                   .pBuildFlags = ""};
    ze_module_build_log_handle_t log = NULL;
    const ze_result_t result =
        brz_ze.ModuleCreate(ze->handles.context, ze->handles.device, &desc, module, &log);
    const brz_status status = result ? fail_with_log(result, log) : BRZ_OK;
    if (log) brz_ze.ModuleBuildLogDestroy(log);
    return status;
}

// The target only selects extensions, so an ocloc that predates the GPU can use the oldest Xe.
static brz_status to_spirv(const brz_ze_device *ze, const char *source, brz_binary_code *spirv) {
    char target[16];
    snprintf(target, sizeof target, "0x%04" PRIx32, ze->pci_id);
    if (!brz_ocloc_compile(target, true, source, spirv)) return BRZ_OK;
    return brz_ocloc_compile("tgllp", true, source, spirv);
}

static brz_status from_source(const brz_ze_device *ze, const char *source,
                              ze_module_handle_t *module) {
    if (!create_module(ze, BRZ_ZE_FORMAT_OPENCL_C, source, strlen(source) + 1, module))
        return BRZ_OK;
    char refusal[BRZ_MESSAGE_BYTES];
    snprintf(refusal, sizeof refusal, "%s", brz_last_error());

    brz_binary_code spirv;
    brz_status status = to_spirv(ze, source, &spirv);
    if (status == BRZ_UNAVAILABLE)
        return brz_fail(BRZ_DEVICE_ERROR,
                        "the driver did not take OpenCL C (%.700s), and there is %s", refusal,
                        brz_last_error());
    BRZ_TRY(status);
    status = create_module(ze, ZE_MODULE_FORMAT_IL_SPIRV, spirv.bytes, spirv.size, module);
    free(spirv.bytes);
    return status;
}

static brz_status read_binary(ze_module_handle_t module, brz_binary_code *code) {
    size_t size = 0;
    BRZ_TRY(brz_ze_check(brz_ze.ModuleGetNativeBinary(module, &size, NULL), "size a binary"));
    if (!size) return brz_fail(BRZ_DEVICE_ERROR, "Level Zero made no binary");
    uint8_t *bytes = malloc(size);
    if (!bytes) return brz_out_of_memory();
    const ze_result_t result = brz_ze.ModuleGetNativeBinary(module, &size, bytes);
    if (result)
        free(bytes);
    else
        *code = (brz_binary_code){.bytes = bytes, .size = size};
    return brz_ze_check(result, "read a binary");
}

brz_status brz_ze_compile(brz_device *device, const char *source, brz_binary_code *code) {
    if (!device->hw.loads_binaries) return brz_code_from_source(source, code);
    ze_module_handle_t module;
    BRZ_TRY(from_source(device->native, source, &module));
    const brz_status status = read_binary(module, code);
    brz_ze.ModuleDestroy(module);
    return status;
}

brz_status brz_ze_load(brz_device *device, const brz_binary_code *code, const char *entry,
                       void **function) {
    ze_module_handle_t module;
    BRZ_TRY(device->hw.loads_binaries ? create_module(device->native, ZE_MODULE_FORMAT_NATIVE,
                                                      code->bytes, code->size, &module)
                                      : from_source(device->native, code->bytes, &module));
    const ze_kernel_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = entry};
    level_zero_kernel *kernel = malloc(sizeof *kernel);
    const ze_result_t result = kernel ? brz_ze.KernelCreate(module, &desc, &kernel->handle)
                                      : ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    if (result) {
        free(kernel);
        brz_ze.ModuleDestroy(module);
        return brz_ze_check(result, "find a kernel in its module");
    }
    kernel->module = module;
    pthread_mutex_init(&kernel->lock, NULL);
    *function = kernel;
    return BRZ_OK;
}

// The kernel may still be queued.
void brz_ze_unload(brz_device *device, void *function) {
    level_zero_kernel *kernel = function;
    brz_ze_synchronize_all(device->native);
    brz_ze.KernelDestroy(kernel->handle);
    brz_ze.ModuleDestroy(kernel->module);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel);
}

static ze_result_t set_arguments(ze_kernel_handle_t kernel, const brz_launch *launch) {
    const uint64_t no_offset = 0;
    uint32_t at = 0;
    ze_result_t result = brz_ze.KernelSetGroupSize(kernel, (uint32_t)launch->group_size, 1, 1);
    if (!result && launch->value_bytes)
        result = brz_ze.KernelSetArgumentValue(kernel, at++, launch->value_bytes, launch->values);
    for (int i = 0; i < launch->pointer_count && !result; i++) {
        const void *pointer = brz_ref_address(launch->pointers[i]);
        result = brz_ze.KernelSetArgumentValue(kernel, at++, sizeof pointer,
                                               pointer ? (const void *)&pointer : NULL);
        if (!result)
            result = brz_ze.KernelSetArgumentValue(kernel, at++, sizeof no_offset, &no_offset);
    }
    return result;
}

brz_status brz_ze_launch(brz_stream *stream, void *function, const brz_launch *launch) {
    if (!launch->groups) return BRZ_OK;
    BRZ_TRY(brz_launch_check_addresses(launch));
    level_zero_kernel *kernel = function;
    brz_ze_stream *native = stream->native;
    const ze_group_count_t groups = {(uint32_t)launch->groups, 1, 1};

    pthread_mutex_lock(&kernel->lock);
    pthread_mutex_lock(&native->lock);
    ze_result_t result = set_arguments(kernel->handle, launch);
    if (!result) result = brz_ze_keep_order(native);
    if (!result)
        result = brz_ze.CommandListAppendLaunchKernel(native->list, kernel->handle, &groups, NULL,
                                                      0, NULL);
    pthread_mutex_unlock(&native->lock);
    pthread_mutex_unlock(&kernel->lock);
    return brz_ze_check(result, "launch a kernel");
}
