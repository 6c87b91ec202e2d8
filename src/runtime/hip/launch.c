// Loading and launching HIP kernels.
#include <stdlib.h>
#include <string.h>

#include "runtime/hip/driver.h"

typedef struct hip_kernel {
    hip_module module;
    hip_function function;
    _Alignas(16) char image[]; // HIP may go on reading it for as long as the module lives
} hip_kernel;

brz_status brz_hip_load(brz_device *device, const brz_binary_code *code, const char *entry,
                        void **function) {
    hip_kernel *kernel = malloc(sizeof *kernel + code->size);
    if (!kernel) return brz_out_of_memory();
    memcpy(kernel->image, code->bytes, code->size);
    const int previous = brz_hip_enter(device);
    hip_result result = brz_hip.module_load(&kernel->module, kernel->image);
    if (!result) {
        result = brz_hip.module_function(&kernel->function, kernel->module, entry);
        if (result) brz_hip.module_unload(kernel->module);
    }
    if (result) free(kernel);
    *function = result ? NULL : kernel;
    return brz_hip_check(brz_hip_leave(previous, result), "load a kernel");
}

// The kernel may still be queued.
void brz_hip_unload(brz_device *device, void *function) {
    hip_kernel *kernel = function;
    const int previous = brz_hip_enter(device);
    brz_hip.device_synchronize();
    brz_hip_leave(previous, brz_hip.module_unload(kernel->module));
    free(kernel);
}

brz_status brz_hip_launch(brz_stream *stream, void *function, const brz_launch *launch) {
    if (!launch->groups) return BRZ_OK;
    BRZ_TRY(brz_launch_check_addresses(launch));
    // The hardware counts a grid's threads in 32 bits, and HIP may let the count wrap.
    if (launch->groups * launch->group_size > UINT32_MAX)
        return brz_fail(BRZ_UNSUPPORTED,
                        "%" PRId64 " groups of %d threads exceed HIP's 2^32 threads",
                        launch->groups, launch->group_size);

    void *parameters[1 + BRZ_MAX_POINTERS], **next = parameters;
    if (launch->value_bytes) *next++ = (void *)launch->values;
    for (int i = 0; i < launch->pointer_count; i++) *next++ = (void *)&launch->pointers[i].at;
    const int previous = brz_hip_enter(stream->device);
    const hip_result result =
        brz_hip.launch(((const hip_kernel *)function)->function, (unsigned)launch->groups, 1, 1,
                       (unsigned)launch->group_size, 1, 1, (unsigned)launch->shared_bytes,
                       brz_hip_handle(stream), parameters, NULL);
    return brz_hip_check(brz_hip_leave(previous, result), "launch a kernel");
}
