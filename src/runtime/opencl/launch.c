// Launching OpenCL kernels.
#include "runtime/opencl/driver.h"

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
        error = (opencl->usm.free ? opencl->usm.set_argument : brz_cl.SetKernelArgSVMPointer)(
            kernel, at, brz_ref_address(ref));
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

static brz_status set_arguments(const brz_device *device, cl_kernel kernel,
                                const brz_launch *launch) {
    cl_uint at = 0;
    if (launch->value_bytes)
        BRZ_TRY(
            brz_opencl_check(brz_cl.SetKernelArg(kernel, at++, launch->value_bytes, launch->values),
                             "pass values to a kernel"));
    for (int i = 0; i < launch->pointer_count; i++, at += 2)
        BRZ_TRY(set_pointer(device, kernel, at, launch->pointers[i]));
    return BRZ_OK;
}

static cl_int enqueue(brz_stream *stream, brz_opencl_kernel *kernel, const brz_launch *launch) {
    const brz_opencl_device *opencl = stream->device->native;
    brz_opencl_stream *native = stream->native;
    const size_t group_size = (size_t)launch->group_size;
    const size_t threads = (size_t)launch->groups * group_size;
    brz_opencl_turn turn;
    brz_opencl_begin_turn(native, &turn);
    cl_event wait[2];
    cl_uint wait_count = 0;
    if (turn.wait_count) wait[wait_count++] = *turn.wait;
    if (kernel->last_run) wait[wait_count++] = kernel->last_run;
    const cl_int error = brz_cl.EnqueueNDRangeKernel(
        native->queue, kernel->handle, 1, NULL, &threads, &group_size, wait_count,
        wait_count ? wait : NULL, opencl->runs_kernels_singly ? &turn.next : turn.done);
    if (!error && opencl->runs_kernels_singly) {
        if (kernel->last_run) brz_cl.ReleaseEvent(kernel->last_run);
        kernel->last_run = turn.next;
        if (turn.done) brz_cl.RetainEvent(turn.next); // the stream keeps it too
        brz_cl.Flush(native->queue);                  // another queue may come to wait for it
    }
    return brz_opencl_end_turn(native, &turn, error);
}

static brz_status launch_locked(brz_stream *stream, brz_opencl_kernel *kernel,
                                const brz_launch *launch) {
    BRZ_TRY(set_arguments(stream->device, kernel->handle, launch));
    cl_int error = enqueue(stream, kernel, launch);
    // NVIDIA's driver rejects a kernel whose arguments have changed between buffers and SVM
    // pointers.
    if (error == CL_INVALID_KERNEL_ARGS) {
        cl_kernel fresh = brz_cl.CreateKernel(kernel->program, kernel->entry, &error);
        BRZ_TRY(brz_opencl_check(error, "find a kernel in its program"));
        brz_cl.ReleaseKernel(kernel->handle);
        kernel->handle = fresh;
        BRZ_TRY(set_arguments(stream->device, fresh, launch));
        error = enqueue(stream, kernel, launch);
    }
    return brz_opencl_check(error, "launch a kernel");
}

brz_status brz_opencl_launch(brz_stream *stream, void *function, const brz_launch *launch) {
    if (!launch->groups) return BRZ_OK;
    brz_opencl_kernel *kernel = function;
    pthread_mutex_lock(&kernel->lock);
    const brz_status status = launch_locked(stream, kernel, launch);
    pthread_mutex_unlock(&kernel->lock);
    return status;
}
