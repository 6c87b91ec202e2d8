// Compiling, loading and launching OpenCL kernels.
#include <stdlib.h>
#include <string.h>

#include "runtime/facts.h"
#include "runtime/opencl/driver.h"

enum { MAX_CONTEXT_DEVICES = 64 };

// A kernel holds its arguments, so setting them and enqueueing must not interleave.
typedef struct opencl_kernel {
    cl_kernel handle;
    pthread_mutex_t lock;
} opencl_kernel;

// Releases the program if it fails.
static brz_status build(const brz_opencl_device *opencl, cl_program program) {
    const cl_int error = brz_cl.BuildProgram(program, 1, &opencl->id, BRZ_OPENCL_OPTIONS, NULL, NULL);
    brz_status status = brz_opencl_check(error, "build a program");
    if (!status) return BRZ_OK;
    size_t bytes = 0;
    brz_cl.GetProgramBuildInfo(program, opencl->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log) brz_cl.GetProgramBuildInfo(program, opencl->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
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
    if (error) free(binaries[ours]);
    else *code = (brz_binary_code){.bytes = binaries[ours], .size = sizes[ours]};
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
    brz_cl.ReleaseProgram(program);
    BRZ_TRY(brz_opencl_check(error, "find a kernel in its program"));

    opencl_kernel *kernel = *function = malloc(sizeof *kernel);
    if (!kernel) {
        brz_cl.ReleaseKernel(handle);
        return brz_out_of_memory();
    }
    kernel->handle = handle;
    pthread_mutex_init(&kernel->lock, NULL);
    return BRZ_OK;
}

void brz_opencl_unload(brz_device *device, void *function) {
    (void)device;
    opencl_kernel *kernel = function;
    brz_cl.ReleaseKernel(kernel->handle);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel);
}

// Sets the two parameters from `at`: a buffer or pointer, and an offset.
static brz_status set_pointer(const brz_device *device, cl_kernel kernel, cl_uint at, brz_ref ref) {
    brz_opencl_device *opencl = device->native;
    brz_opencl_block block = {0};
    if (!ref.buffer && ref.at) block = brz_opencl_find(opencl, ref.at);
    if (block.buffer) ref = (brz_ref){block.buffer, ref.at - block.start};

    cl_int error;
    if (ref.buffer || !ref.at) {
        error = brz_cl.SetKernelArg(kernel, at, sizeof(cl_mem), &ref.buffer);
    } else if (block.start || (opencl->is_shared && (opencl->usm.free || opencl->svm))) {
        error = (opencl->usm.free ? opencl->usm.set_argument
                                  : brz_cl.SetKernelArgSVMPointer)(kernel, at, brz_ref_address(ref));
        ref.at = 0;
    } else {
        return brz_fail(BRZ_INVALID,
                        "the address 0x%" PRIx64 " is not memory of %s: use brz_alloc, or pass a "
                        "cl_mem with BRZ_IN_BUFFER",
                        ref.at, device->id);
    }
    if (!error) error = brz_cl.SetKernelArg(kernel, at + 1, sizeof ref.at, &ref.at);
    return brz_opencl_check(error, "pass memory to a kernel");
}

static brz_status enqueue(brz_stream *stream, cl_kernel kernel, const brz_launch *launch) {
    cl_uint at = 0;
    if (launch->value_bytes)
        BRZ_TRY(brz_opencl_check(
            brz_cl.SetKernelArg(kernel, at++, launch->value_bytes, launch->values),
            "pass values to a kernel"));
    for (int i = 0; i < launch->pointer_count; i++, at += 2)
        BRZ_TRY(set_pointer(stream->device, kernel, at, launch->pointers[i]));

    brz_opencl_stream *native = stream->native;
    const size_t group_size = (size_t)launch->group_size;
    const size_t threads = (size_t)launch->groups * group_size;
    brz_opencl_turn turn;
    brz_opencl_begin_turn(native, &turn);
    const cl_int error =
        brz_cl.EnqueueNDRangeKernel(native->queue, kernel, 1, NULL, &threads, &group_size,
                                    turn.wait_count, turn.wait, turn.done);
    return brz_opencl_check(brz_opencl_end_turn(native, &turn, error), "launch a kernel");
}

brz_status brz_opencl_launch(brz_stream *stream, void *function, const brz_launch *launch) {
    if (!launch->groups) return BRZ_OK;
    opencl_kernel *kernel = function;
    pthread_mutex_lock(&kernel->lock);
    const brz_status status = enqueue(stream, kernel->handle, launch);
    pthread_mutex_unlock(&kernel->lock);
    return status;
}
