// Compiling and loading OpenCL kernels.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/facts.h"
#include "runtime/opencl/driver.h"

enum { MAX_CONTEXT_DEVICES = 64 };

// Releases the program if it fails.
static brz_status build(const brz_opencl_device *opencl, cl_program program) {
    const cl_int error =
        brz_cl.BuildProgram(program, 1, &opencl->id, BRZ_OPENCL_OPTIONS, NULL, NULL);
    brz_status status = brz_opencl_check(error, "build a program");
    if (!status) return BRZ_OK;
    size_t bytes = 0;
    brz_cl.GetProgramBuildInfo(program, opencl->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log)
        brz_cl.GetProgramBuildInfo(program, opencl->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    if (log && *log) status = brz_fail_compile("the OpenCL compiler", log);
    free(log);
    brz_cl.ReleaseProgram(program);
    return status;
}

static brz_status from_source(const brz_opencl_device *opencl, const char *source,
                              cl_program *program) {
    cl_int error;
    *program = brz_cl.CreateProgramWithSource(opencl->context, 1, &source, NULL, &error);
    BRZ_TRY(brz_opencl_check(error, "take a program's source"));
    return build(opencl, *program);
}

static brz_status from_binary(const brz_opencl_device *opencl, const brz_binary_code *code,
                              cl_program *program) {
    cl_int error;
    const unsigned char *bytes = code->bytes;
    *program = brz_cl.CreateProgramWithBinary(opencl->context, 1, &opencl->id, &code->size, &bytes,
                                              NULL, &error);
    BRZ_TRY(brz_opencl_check(error, "load a binary"));
    return build(opencl, *program);
}

// A program has a place for each device of its context. Only the one it was built for is filled.
static brz_status read_binary(cl_program program, brz_binary_code *code) {
    size_t sizes[MAX_CONTEXT_DEVICES] = {0}, list_bytes = 0;
    unsigned char *binaries[MAX_CONTEXT_DEVICES] = {0};
    BRZ_TRY(brz_opencl_check(
        brz_cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &list_bytes),
        "size a binary"));
    int ours = 0;
    while (ours < MAX_CONTEXT_DEVICES && !sizes[ours]) ours++;
    if (ours == MAX_CONTEXT_DEVICES) return brz_fail(BRZ_DEVICE_ERROR, "OpenCL made no binary");

    binaries[ours] = malloc(sizes[ours]);
    if (!binaries[ours]) return brz_out_of_memory();
    const cl_int error =
        brz_cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, list_bytes, binaries, NULL);
    if (error)
        free(binaries[ours]);
    else
        *code = (brz_binary_code){.bytes = binaries[ours], .size = sizes[ours]};
    return brz_opencl_check(error, "read a binary");
}

brz_status brz_opencl_compile(brz_device *device, const char *source, brz_binary_code *code) {
    if (!device->hw.loads_binaries) return brz_code_from_source(source, code);
    cl_program program;
    BRZ_TRY(from_source(device->native, source, &program));
    const brz_status status = read_binary(program, code);
    brz_cl.ReleaseProgram(program);
    return status;
}

brz_status brz_opencl_load(brz_device *device, const brz_binary_code *code, const char *entry,
                           void **function) {
    cl_program program;
    BRZ_TRY(device->hw.loads_binaries ? from_binary(device->native, code, &program)
                                      : from_source(device->native, code->bytes, &program));
    cl_int error;
    cl_kernel handle = brz_cl.CreateKernel(program, entry, &error);
    brz_cl.ReleaseProgram(program); // the kernel keeps it
    BRZ_TRY(brz_opencl_check(error, "find a kernel in its program"));

    brz_opencl_kernel *kernel = *function = malloc(sizeof *kernel);
    if (!kernel) {
        brz_cl.ReleaseKernel(handle);
        return brz_out_of_memory();
    }
    *kernel = (brz_opencl_kernel){.handle = handle, .program = program};
    snprintf(kernel->entry, sizeof kernel->entry, "%s", entry);
    pthread_mutex_init(&kernel->lock, NULL);
    return BRZ_OK;
}

void brz_opencl_unload(brz_device *device, void *function) {
    (void)device;
    brz_opencl_kernel *kernel = function;
    if (kernel->last_run) brz_cl.ReleaseEvent(kernel->last_run);
    brz_cl.ReleaseKernel(kernel->handle);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel);
}
