// The life of a device.
#include "runtime/device.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/float_mode.h"
#include "gpu/vendors.h"
#include "jit/cache.h"
#include "runtime/dl.h"
#include "runtime/runtimes.h"

enum { FIRST_DESC_SIZE = 48, MAX_THREADS = 4096 };

static brz_status import_desc(const brz_device_desc *theirs, brz_device_desc *desc,
                              brz_tuning *tuning) {
    *desc = (brz_device_desc){0};
    if (theirs)
        BRZ_TRY(brz_import("brz_device_desc", desc, sizeof *desc, theirs, theirs->size,
                           FIRST_DESC_SIZE));
    desc->size = sizeof *desc;
    if (desc->unused)
        return brz_fail(BRZ_INVALID, "brz_device_desc.unused is %" PRIu32 ", and must be 0",
                        desc->unused);
    if (desc->threads > MAX_THREADS)
        return brz_fail(BRZ_INVALID, "%" PRIu32 " threads were asked for; the limit is %d",
                        desc->threads, MAX_THREADS);
    return brz_tuning_parse(desc->tuning ? desc->tuning : brz_setting("BRAZEN_TUNING"), tuning);
}

static brz_status new_device(const brz_backend *backend, const brz_device_desc *desc,
                             const brz_tuning *tuning, brz_device **device) {
    *device = calloc(1, sizeof **device);
    if (!*device) return brz_out_of_memory();
    atomic_init(&(*device)->references, 1);
    (*device)->backend = backend;
    (*device)->tuning = *tuning;
    (*device)->parallel_for = desc->parallel_for;
    (*device)->parallel_for_context = desc->parallel_for_context;
    (*device)->threads = desc->threads ? (int)desc->threads : omp_get_max_threads();
    return BRZ_OK;
}

// A query that fails leaves zero, which planners would divide by.
static brz_status check_record(const brz_device *device) {
    const brz_hw *hw = &device->hw;
    const char *lacking = hw->units < 1             ? "units"
                          : hw->max_group_size < 1  ? "largest work-group"
                          : hw->shared_bytes < 1    ? "shared memory"
                          : hw->parameter_bytes < 1 ? "room for parameters"
                          : hw->memory_bytes < 1    ? "memory"
                                                    : NULL;
    if (!lacking) return BRZ_OK;
    return brz_fail(BRZ_DEVICE_ERROR, "the driver of %s does not report its %s", device->id,
                    lacking);
}

static brz_status start(brz_device *device, const brz_device_desc *desc, int index,
                        const void *handles) {
    BRZ_TRY(device->backend->open(device, index, handles));
    brz_hw_complete(&device->hw);
    if (device->hw.dialect == BRZ_DIALECT_NONE) return BRZ_OK;

    BRZ_TRY(check_record(device));
    if (desc->reserved_units >= (uint32_t)device->hw.units)
        return brz_fail(BRZ_INVALID, "reserved_units is %" PRIu32 ", but %s has only %d units",
                        desc->reserved_units, device->id, device->hw.units);
    device->hw.units -= (int)desc->reserved_units;
    device->hw.reserves_units = desc->reserved_units > 0;
    return brz_kernel_cache_create(device);
}

static brz_status publish(brz_device *made, brz_status status, brz_device **device) {
    if (status) brz_device_close(made);
    *device = status ? NULL : made;
    return status;
}

brz_status brz_device_adopt(const brz_backend *backend, const brz_device_desc *theirs, int index,
                            const void *handles, brz_device **device) {
    if (!device) return brz_fail(BRZ_INVALID, "the address for the new device is NULL");
    *device = NULL;
    brz_device_desc desc;
    brz_tuning tuning;
    brz_device *made;
    BRZ_TRY(import_desc(theirs, &desc, &tuning));
    BRZ_TRY(new_device(backend, &desc, &tuning, &made));
    snprintf(made->id, sizeof made->id, backend->compile ? "%s:%d" : "%s", backend->name, index);
    const femode_t callers = brz_float_mode_enter();
    const brz_status status = start(made, &desc, index, handles);
    brz_float_mode_leave(callers);
    return publish(made, status, device);
}

brz_status brz_device_open_target(const char *target, const char *tuning_text,
                                  brz_device **device) {
    *device = NULL;
    brz_device_desc desc;
    brz_tuning tuning;
    brz_hw hw;
    BRZ_TRY(import_desc(BRZ_DEVICE(.tuning = tuning_text), &desc, &tuning));
    BRZ_TRY(brz_hw_recorded(target, &hw));
    const brz_backend *backend = brz_offline_backend(hw.dialect);
    if (!backend) return brz_fail(BRZ_UNAVAILABLE, "this build has no compiler for %s", target);

    brz_device *made;
    BRZ_TRY(new_device(backend, &desc, &tuning, &made));
    made->hw = hw;
    snprintf(made->id, sizeof made->id, "%s", target);
    return publish(made, start(made, &desc, 0, NULL), device);
}

brz_status brz_device_create(const brz_device_desc *theirs, brz_device **device) {
    if (!device) return brz_fail(BRZ_INVALID, "the address for the new device is NULL");
    *device = NULL;
    if (!theirs) return brz_fail(BRZ_INVALID, "the device's descriptor is NULL");
    brz_device_desc desc;
    brz_tuning tuning;
    BRZ_TRY(import_desc(theirs, &desc, &tuning));
    // Drivers start their threads now, and those inherit the mode.
    const femode_t callers = brz_float_mode_enter();
    const brz_status status = brz_device_select(&desc, device);
    brz_float_mode_leave(callers);
    return status;
}

brz_status brz_device_open(const char *name, brz_device **device) {
    return brz_device_create(BRZ_DEVICE(.name = name), device);
}

brz_status brz_device_expect(const brz_backend *backend, const brz_device *device) {
    if (!device) return brz_fail(BRZ_INVALID, "expected an object of %s, not NULL", backend->name);
    if (device->backend != backend)
        return brz_fail(BRZ_INVALID, "expected an object of %s, not of %s", backend->name,
                        device->id);
    return BRZ_OK;
}

void brz_device_retain(brz_device *device) {
    atomic_fetch_add_explicit(&device->references, 1, memory_order_relaxed);
}

void brz_device_close(brz_device *device) {
    if (!device || atomic_fetch_sub_explicit(&device->references, 1, memory_order_acq_rel) > 1)
        return;
    brz_kernel_cache_destroy(device);
    if (device->backend->close) device->backend->close(device);
    free(device);
}

const char *brz_device_id(const brz_device *device) { return device ? device->id : ""; }

const char *brz_device_name(const brz_device *device) { return device ? device->hw.name : ""; }
