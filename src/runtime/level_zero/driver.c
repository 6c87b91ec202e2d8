// Loading Level Zero, and listing the devices of all its drivers.
#include "runtime/level_zero/driver.h"

#include <string.h>

#include "core/text.h"
#include "gpu/vendors.h"
#include "runtime/dl.h"

enum { MAX_DRIVERS = 16, MAX_DEVICES = 128 };

brz_ze_api brz_ze;

#define AS_SYMBOL(name, optional) {"ze" #name, offsetof(brz_ze_api, name), optional},
static const brz_symbol symbols[] = {AS_SYMBOL(InitDrivers, true) BRZ_ZE_SYMBOLS(AS_SYMBOL)};

static brz_outcome listed;
static brz_ze_handles devices[MAX_DEVICES];
static int device_count;
static brz_text skipped;

#define NAMED(error)                                                                               \
    { ZE_RESULT_ERROR_##error, "ZE_RESULT_ERROR_" #error }
static const struct {
    ze_result_t result;
    const char *name;
} error_names[] = {
    NAMED(DEVICE_LOST),
    NAMED(OUT_OF_HOST_MEMORY),
    NAMED(OUT_OF_DEVICE_MEMORY),
    NAMED(MODULE_BUILD_FAILURE),
    NAMED(INSUFFICIENT_PERMISSIONS),
    NAMED(DEPENDENCY_UNAVAILABLE),
    NAMED(UNINITIALIZED),
    NAMED(UNSUPPORTED_VERSION),
    NAMED(UNSUPPORTED_FEATURE),
    NAMED(UNSUPPORTED_SIZE),
    NAMED(INVALID_ARGUMENT),
    NAMED(INVALID_NULL_HANDLE),
    NAMED(INVALID_ENUMERATION),
    NAMED(INVALID_NATIVE_BINARY),
    NAMED(INVALID_KERNEL_NAME),
    NAMED(INVALID_GROUP_SIZE_DIMENSION),
};

brz_status brz_ze_check(ze_result_t result, const char *doing) {
    if (!result) return BRZ_OK;
    const char *name = "error";
    for (int i = 0; i < BRZ_COUNT(error_names); i++)
        if (error_names[i].result == result) name = error_names[i].name;
    const bool lacks_memory = result == ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY ||
                              result == ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY ||
                              result == ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    return brz_fail(lacks_memory ? BRZ_OUT_OF_MEMORY : BRZ_DEVICE_ERROR,
                    "Level Zero failed to %s: %s (0x%x)", doing, name, (unsigned)result);
}

bool brz_ze_api_reaches(ze_driver_handle_t driver, int minor) {
    ze_api_version_t version;
    return !brz_ze.DriverGetApiVersion(driver, &version) &&
           (uint32_t)version >= (uint32_t)ZE_MAKE_VERSION(1, minor);
}

// A loader may have zeInitDrivers while the driver under it has only zeInit.
static ze_result_t find_drivers(ze_driver_handle_t drivers[MAX_DRIVERS], uint32_t *count) {
    const char *legacy = brz_setting("BRAZEN_LEVEL_ZERO_LEGACY_INIT");
    brz_ze_word gpus = {BRZ_ZE_TYPE_INIT_DRIVERS, NULL, BRZ_ZE_INIT_GPU_DRIVERS};
    *count = 0;
    const bool is_modern = brz_ze.InitDrivers && (!legacy || strcmp(legacy, "0") == 0) &&
                           !brz_ze.InitDrivers(count, NULL, &gpus) && *count;
    if (!is_modern) {
        *count = 0;
        ze_result_t result = brz_ze.Init(ZE_INIT_FLAG_GPU_ONLY);
        if (!result) result = brz_ze.DriverGet(count, NULL);
        if (result || !*count) return result;
    }
    if (*count > MAX_DRIVERS) *count = MAX_DRIVERS;
    return is_modern ? brz_ze.InitDrivers(count, drivers, &gpus) : brz_ze.DriverGet(count, drivers);
}

static brz_status add_device(brz_ze_handles handles) {
    brz_hw hw = {0};
    BRZ_TRY(brz_ze_describe(&handles, &hw, &(brz_identity){0}));
    if (!brz_hw_is_admitted(&hw))
        return brz_fail(BRZ_UNSUPPORTED, "BRAZEN_GPU_VENDORS left the vendor of %s out", hw.name);
    if (device_count == MAX_DEVICES) return brz_fail(BRZ_UNSUPPORTED, "too many devices");
    devices[device_count++] = handles;
    return BRZ_OK;
}

static void add_driver(ze_driver_handle_t driver, unsigned number) {
    ze_device_handle_t found[MAX_DEVICES];
    uint32_t count = 0;
    ze_result_t result = brz_ze.DeviceGet(driver, &count, NULL);
    if (count > MAX_DEVICES) count = MAX_DEVICES;
    if (!result && count) result = brz_ze.DeviceGet(driver, &count, found);
    if (brz_ze_check(result, "list its devices"))
        brz_text_printf(&skipped, "driver %u: %s\n", number, brz_last_error());
    for (unsigned i = 0; !result && i < count; i++)
        if (add_device((brz_ze_handles){driver, found[i], NULL}))
            brz_text_printf(&skipped, "driver %u, device %u: %s\n", number, i, brz_last_error());
}

static brz_status list(void) {
    void *library;
    if (brz_dl_open((const char *[]){"libze_loader.so.1"}, 1, &library) ||
        brz_dl_bind(library, symbols, BRZ_COUNT(symbols), &brz_ze))
        return brz_fail(BRZ_UNAVAILABLE,
                        "no Level Zero loader (%s); for an Intel GPU, install libze1 and "
                        "libze-intel-gpu1",
                        brz_last_error());

    ze_driver_handle_t drivers[MAX_DRIVERS];
    uint32_t count;
    const ze_result_t result = find_drivers(drivers, &count);
    for (unsigned i = 0; !result && i < count; i++) add_driver(drivers[i], i);
    if (device_count) return BRZ_OK;
    const bool is_just_absent =
        result == ZE_RESULT_ERROR_UNINITIALIZED || result == ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    if (!is_just_absent && brz_ze_check(result, "start")) return BRZ_UNAVAILABLE;
    return brz_fail(BRZ_UNAVAILABLE,
                    "no Level Zero driver shows a usable device; for an Intel GPU, "
                    "install libze-intel-gpu1 and check access to /dev/dri");
}

static void list_once(void) { brz_outcome_keep(&listed, list()); }

brz_status brz_ze_count(int *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_once);
    *count = device_count;
    return brz_outcome_replay(&listed);
}

const char *brz_ze_skipped(void) { return brz_text_string(&skipped); }

brz_ze_handles brz_ze_device_at(int index) { return devices[index]; }
