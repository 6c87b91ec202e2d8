// From a device's name to the device.
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "runtime/dl.h"
#include "runtime/runtimes.h"

static brz_status open_at(const brz_runtime *runtime, long index, const brz_device_desc *desc,
                          brz_device **device) {
    int count;
    if (brz_runtime_count(runtime, &count))
        return brz_fail(BRZ_UNAVAILABLE, "%s:%ld was asked for, but there are 0 %s devices: %s",
                        runtime->name, index, runtime->name, brz_last_error());
    if (index >= count)
        return brz_fail(BRZ_UNAVAILABLE, "%s:%ld was asked for, but there %s %d %s device%s",
                        runtime->name, index, count == 1 ? "is" : "are", count, runtime->name,
                        count == 1 ? "" : "s");
    return brz_device_adopt(runtime->backend, desc, (int)index, NULL, device);
}

// Opens the runtime's first working GPU that is integrated, or is not, as asked.
static bool open_gpu_of(const brz_runtime *runtime, bool integrated, const brz_device_desc *desc,
                        brz_device **device, brz_text *reasons) {
    int count;
    if (brz_runtime_count(runtime, &count) && !integrated)
        brz_text_printf(reasons, "\n  %s: %s", runtime->name, brz_last_error());
    for (int index = 0; index < count; index++) {
        brz_hw hw;
        brz_identity identity;
        brz_status status = brz_runtime_describe(runtime, index, &hw, &identity);
        if (!status && (!hw.is_gpu || identity.is_integrated != integrated)) continue;
        if (status && integrated) continue; // reported on the first pass
        if (!status) status = brz_device_adopt(runtime->backend, desc, index, NULL, device);
        if (!status) return true;
        brz_warn("passing over %s:%d: %s", runtime->name, index, brz_last_error());
        brz_text_printf(reasons, "\n  %s:%d: %s", runtime->name, index, brz_last_error());
    }
    return false;
}

// Discrete before integrated, and then in the order of the runtimes, so that later ones need not
// even be loaded.
static brz_status open_best_gpu(const brz_device_desc *desc, brz_device **device) {
    brz_text reasons = {0};
    bool found = false;
    for (int integrated = 0; integrated < 2 && !found; integrated++)
        for (int i = 0; i < BRZ_RUNTIME_COUNT && !found; i++)
            found = open_gpu_of(&brz_runtimes[i], integrated, desc, device, &reasons);
    if (!found) brz_set_error("no usable GPU was found%s", brz_text_string(&reasons));
    brz_text_free(&reasons);
    return found ? BRZ_OK : BRZ_UNAVAILABLE;
}

static brz_status open_named(const char *name, const brz_device_desc *desc, brz_device **device) {
    if (strcmp(name, "gpu") == 0) return open_best_gpu(desc, device);

    const size_t length = strcspn(name, ":");
    const brz_runtime *runtime = brz_runtime_named(name, length);
    if (!runtime)
        return brz_fail(BRZ_INVALID,
                        "unknown device \"%s\": expected cpu, gpu, or one of cuda, hip, level_zero "
                        "and opencl with an optional index, as in cuda:1",
                        name);
    if (!name[length]) return open_at(runtime, 0, desc, device);

    const char *digits = name + length + 1;
    if (!*digits || digits[strspn(digits, "0123456789")])
        return brz_fail(BRZ_INVALID, "device \"%s\": expected an index from 0 after the colon",
                        name);
    return open_at(runtime, strtol(digits, NULL, 10), desc, device);
}

brz_status brz_device_select(const brz_device_desc *desc, brz_device **device) {
    if (desc->name) return open_named(desc->name, desc, device);

    const char *name = brz_setting("BRAZEN_DEVICE");
    if (name) {
        const brz_status status = open_named(name, desc, device);
        return status ? brz_fail(status, "BRAZEN_DEVICE: %s", brz_last_error()) : BRZ_OK;
    }
    return open_best_gpu(desc, device) ? open_named("cpu", desc, device) : BRZ_OK;
}
