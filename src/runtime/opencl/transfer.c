// OpenCL copies, and scratch.
#include <string.h>

#include "runtime/opencl/driver.h"

static brz_status locate(brz_opencl_device *opencl, const void *address, size_t bytes,
                         brz_ref *ref) {
    const brz_opencl_block block = brz_opencl_find(opencl, (uintptr_t)address);
    *ref = (brz_ref){block.buffer, (uintptr_t)address - block.start};
    if (!block.start || bytes <= block.bytes - ref->at) return BRZ_OK;
    return brz_fail(BRZ_INVALID,
                    "a copy of %zu bytes from offset %" PRIu64 " overruns an allocation of %zu",
                    bytes, ref->at, block.bytes);
}

brz_status brz_opencl_copy(brz_stream *stream, void *to, const void *from, size_t bytes) {
    brz_opencl_device *opencl = stream->device->native;
    brz_opencl_stream *native = stream->native;
    cl_command_queue queue = native->queue;
    brz_ref target, source;
    BRZ_TRY(locate(opencl, to, bytes, &target));
    BRZ_TRY(locate(opencl, from, bytes, &source));
    if (!target.buffer && !source.buffer && !opencl->usm.copy && !opencl->svm) {
        BRZ_TRY(brz_stream_synchronize(stream));
        memmove(to, from, bytes);
        return BRZ_OK;
    }

    brz_opencl_turn turn;
    brz_opencl_begin_turn(native, &turn);
    cl_int error;
    if (target.buffer && source.buffer)
        error = brz_cl.EnqueueCopyBuffer(queue, source.buffer, target.buffer, source.at, target.at,
                                         bytes, turn.wait_count, turn.wait, turn.done);
    else if (target.buffer)
        error = brz_cl.EnqueueWriteBuffer(queue, target.buffer, CL_FALSE, target.at, bytes, from,
                                          turn.wait_count, turn.wait, turn.done);
    else if (source.buffer)
        error = brz_cl.EnqueueReadBuffer(queue, source.buffer, CL_FALSE, source.at, bytes, to,
                                         turn.wait_count, turn.wait, turn.done);
    else
        error = (opencl->usm.copy ? opencl->usm.copy : brz_cl.EnqueueSVMMemcpy)(
            queue, CL_FALSE, to, from, bytes, turn.wait_count, turn.wait, turn.done);
    return brz_opencl_check(brz_opencl_end_turn(native, &turn, error), "copy");
}

// One buffer serves the stream, since its work runs in order. OpenCL keeps a released buffer until
// the commands that use it have finished.
brz_status brz_opencl_borrow(brz_stream *stream, size_t bytes, brz_ref *scratch) {
    const brz_opencl_device *opencl = stream->device->native;
    brz_opencl_stream *native = stream->native;
    pthread_mutex_lock(&native->scratch_lock);
    if (native->scratch_bytes < bytes) {
        cl_int error;
        cl_mem larger =
            brz_cl.CreateBuffer(opencl->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
        if (error) {
            pthread_mutex_unlock(&native->scratch_lock);
            return brz_opencl_check(error, "allocate scratch");
        }
        if (native->scratch) brz_cl.ReleaseMemObject(native->scratch);
        native->scratch = larger;
        native->scratch_bytes = bytes;
    }
    *scratch = (brz_ref){.buffer = native->scratch};
    return BRZ_OK;
}

void brz_opencl_give_back(brz_stream *stream, brz_ref scratch) {
    (void)scratch;
    pthread_mutex_unlock(&((brz_opencl_stream *)stream->native)->scratch_lock);
}
