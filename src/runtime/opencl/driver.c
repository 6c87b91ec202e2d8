// Loading OpenCL, and listing the devices of all its platforms.
#include "runtime/opencl/driver.h"

#include <string.h>

#include "core/text.h"
#include "gpu/vendors.h"
#include "runtime/dl.h"

enum { MAX_PLATFORMS = 32, MAX_DEVICES = 128, PLATFORM_NOT_FOUND = -1001 };

brz_opencl_api brz_cl;

#define AS_SYMBOL(name, optional) {"cl" #name, offsetof(brz_opencl_api, name), optional},
static const brz_symbol symbols[] = {BRZ_OPENCL_SYMBOLS(AS_SYMBOL)};

static brz_outcome loaded, listed;
static struct {
    cl_device_id id;
    int rank;
} devices[MAX_DEVICES];
static int device_count;
static brz_text skipped;

#define NAMED(error)                                                                               \
    { error, #error }
static const struct {
    cl_int error;
    const char *name;
} error_names[] = {
    NAMED(CL_DEVICE_NOT_AVAILABLE),
    NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    NAMED(CL_OUT_OF_RESOURCES),
    NAMED(CL_OUT_OF_HOST_MEMORY),
    NAMED(CL_PROFILING_INFO_NOT_AVAILABLE),
    NAMED(CL_MEM_COPY_OVERLAP),
    NAMED(CL_BUILD_PROGRAM_FAILURE),
    NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    NAMED(CL_INVALID_VALUE),
    NAMED(CL_INVALID_DEVICE),
    NAMED(CL_INVALID_CONTEXT),
    NAMED(CL_INVALID_COMMAND_QUEUE),
    NAMED(CL_INVALID_MEM_OBJECT),
    NAMED(CL_INVALID_BINARY),
    NAMED(CL_INVALID_KERNEL_NAME),
    NAMED(CL_INVALID_ARG_INDEX),
    NAMED(CL_INVALID_ARG_VALUE),
    NAMED(CL_INVALID_ARG_SIZE),
    NAMED(CL_INVALID_KERNEL_ARGS),
    NAMED(CL_INVALID_WORK_GROUP_SIZE),
    NAMED(CL_INVALID_EVENT),
    NAMED(CL_INVALID_OPERATION),
    NAMED(CL_INVALID_BUFFER_SIZE),
};

brz_status brz_opencl_check(cl_int error, const char *doing) {
    if (!error) return BRZ_OK;
    const char *name = "error";
    for (int i = 0; i < BRZ_COUNT(error_names); i++)
        if (error_names[i].error == error) name = error_names[i].name;
    const bool lacks_memory = error == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                              error == CL_OUT_OF_HOST_MEMORY || error == CL_INVALID_BUFFER_SIZE;
    return brz_fail(lacks_memory ? BRZ_OUT_OF_MEMORY : BRZ_DEVICE_ERROR,
                    "OpenCL failed to %s: %s (%d)", doing, name, error);
}

static brz_status load(void) {
    void *library;
    if (brz_dl_open((const char *[]){"libOpenCL.so.1"}, 1, &library) ||
        brz_dl_bind(library, symbols, BRZ_COUNT(symbols), &brz_cl))
        return brz_fail(BRZ_UNAVAILABLE,
                        "no OpenCL 1.2 loader (%s); install ocl-icd-libopencl1 and a driver",
                        brz_last_error());
    return BRZ_OK;
}

static void load_once(void) { brz_outcome_keep(&loaded, load()); }

brz_status brz_opencl_load_icd(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return brz_outcome_replay(&loaded);
}

static const char *objection_to(cl_device_id id, const brz_hw *hw) {
    char version[16];
    brz_opencl_text(id, CL_DEVICE_VERSION, version, sizeof version);
    if (strncmp(version, "OpenCL 1.0", 10) == 0 || strncmp(version, "OpenCL 1.1", 10) == 0)
        return "it predates OpenCL 1.2";
    if (!brz_opencl_number(id, CL_DEVICE_AVAILABLE)) return "it is not available";
    if (!brz_opencl_number(id, CL_DEVICE_COMPILER_AVAILABLE)) return "it has no compiler";
    if (!brz_hw_is_admitted(hw)) return "BRAZEN_GPU_VENDORS left its vendor out of this build";
    return NULL;
}

// Discrete GPUs, integrated ones, then the rest. Within each, a vendor's own driver comes before a
// layer over another API, which gives itself away by the least local memory that OpenCL allows.
static void add_device(cl_device_id id) {
    brz_hw hw = {0};
    brz_identity identity = {0};
    brz_opencl_describe(id, &hw, &identity);
    const char *objection = device_count < MAX_DEVICES ? objection_to(id, &hw) : "too many devices";
    if (objection) {
        brz_text_printf(&skipped, "%s: %s\n", hw.name, objection);
        return;
    }
    const int rank = 2 * (hw.is_gpu ? identity.is_integrated : 2) + (hw.shared_bytes <= 32768);
    int at = device_count++;
    for (; at > 0 && devices[at - 1].rank > rank; at--) devices[at] = devices[at - 1];
    devices[at].id = id;
    devices[at].rank = rank;
}

static void add_platform(cl_platform_id platform) {
    cl_device_id ids[MAX_DEVICES];
    cl_uint count = 0;
    const cl_int error =
        brz_cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count);
    if (error) {
        char name[256] = "";
        brz_cl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
        brz_opencl_check(error, "list its devices");
        brz_text_printf(&skipped, "%s: %s\n", *name ? name : "a platform",
                        error == CL_DEVICE_NOT_FOUND ? "it has no device" : brz_last_error());
        return;
    }
    for (cl_uint i = 0; i < count && i < MAX_DEVICES; i++) add_device(ids[i]);
}

static brz_status list(void) {
    BRZ_TRY(brz_opencl_load_icd());
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    const cl_int error = brz_cl.GetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    if (error != PLATFORM_NOT_FOUND && brz_opencl_check(error, "list its platforms"))
        return BRZ_UNAVAILABLE;
    for (cl_uint i = 0; !error && i < count && i < MAX_PLATFORMS; i++) add_platform(platforms[i]);
    if (device_count) return BRZ_OK;
    return brz_fail(BRZ_UNAVAILABLE,
                    "no OpenCL driver shows a usable device; install the GPU's (intel-opencl-icd, "
                    "rocm-opencl-icd, nvidia-opencl-icd), or pocl-opencl-icd for the CPU");
}

static void list_once(void) { brz_outcome_keep(&listed, list()); }

brz_status brz_opencl_count(int *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_once);
    *count = device_count;
    return brz_outcome_replay(&listed);
}

const char *brz_opencl_skipped(void) { return brz_text_string(&skipped); }

cl_device_id brz_opencl_device_at(int index) { return devices[index].id; }
