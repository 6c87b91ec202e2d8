// The `brazen` command, for scripts/test-matrix-units.sh.
//
// A CPU OpenCL runtime plays the recorded device TEST_CHIP, with the matrix instructions of
// matrix_units.cl. TEST_QUIRKS may be `corrupt`, to get them wrong, or `trusted`, to save the
// self-check's compiles. With --target, matrix kernels' binaries are left in the folder
// TEST_BINARIES.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/matrix/unit.h"
#include "gpu/vendors.h"

extern const brz_source brz_source_matrix_units_cl;

static const brz_backend *real;

static bool has_quirk(const char *name) {
    const char *quirks = getenv("TEST_QUIRKS");
    return quirks && strstr(quirks, name);
}

static const char *matrix_files_of(const char *source) {
    return strstr(source, "#line 1 \"matrix_panels.cl\"");
}

// The emulation goes between the prelude and the kernel's own files.
static brz_status compile_emulated(brz_device *device, const char *source, brz_binary_code *code) {
    const char *files = matrix_files_of(source);
    if (!files) return real->compile(device, source, code);
    brz_text whole = {0};
    brz_text_printf(&whole, "%.*s#define CORRUPTS %d\n%s\n%s", (int)(files - source), source,
                    has_quirk("corrupt"), brz_source_matrix_units_cl.text, files);
    const brz_status status = real->compile(device, brz_text_string(&whole), code);
    brz_text_free(&whole);
    return status;
}

static brz_status compile_and_keep(brz_device *device, const char *source, brz_binary_code *code) {
    static atomic_int count;
    BRZ_TRY(real->compile(device, source, code));
    // On HIP such a kernel gives way to the next, as it would on the hardware.
    const bool gives_way = device->hw.dialect == BRZ_DIALECT_HIP &&
                           (code->resources.spill_bytes || code->resources.stack_bytes);
    if (!matrix_files_of(source) || gives_way) return BRZ_OK;
    char path[4096];
    snprintf(path, sizeof path, "%s/%d.bin", getenv("TEST_BINARIES"), count++);
    FILE *file = fopen(path, "wb");
    const bool is_written = file && fwrite(code->bytes, code->size, 1, file) == 1;
    if (!file || fclose(file) || !is_written) return brz_fail(BRZ_INVALID, "cannot write %s", path);
    return BRZ_OK;
}

static void intercept(brz_device *device,
                      brz_status (*compile)(brz_device *, const char *, brz_binary_code *)) {
    static brz_backend intercepting;
    real = device->backend;
    intercepting = *real;
    intercepting.compile = compile;
    device->backend = &intercepting;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
__typeof__(brz_device_create) __real_brz_device_create, __wrap_brz_device_create;
__typeof__(brz_device_open_target) __real_brz_device_open_target, __wrap_brz_device_open_target;
__typeof__(brz_hw_matrix_unit) __real_brz_hw_matrix_unit, __wrap_brz_hw_matrix_unit;

brz_status __wrap_brz_device_create(const brz_device_desc *desc, brz_device **device) {
    const char *chip = getenv("TEST_CHIP");
    brz_hw hw;
    BRZ_TRY(brz_hw_recorded(chip ? chip : "", &hw));
    BRZ_TRY(__real_brz_device_create(desc, device));
    brz_hw_complete(&hw);
    hw.dialect = BRZ_DIALECT_OPENCL;
    hw.loads_binaries = (*device)->hw.loads_binaries;
    (*device)->hw = hw;
    intercept(*device, compile_emulated);
    return BRZ_OK;
}

brz_status __wrap_brz_device_open_target(const char *target, const char *tuning,
                                         brz_device **device) {
    BRZ_TRY(__real_brz_device_open_target(target, tuning, device));
    if (getenv("TEST_BINARIES")) intercept(*device, compile_and_keep);
    return BRZ_OK;
}

const brz_matrix_unit *__wrap_brz_hw_matrix_unit(const brz_hw *hw) {
    static _Thread_local brz_matrix_unit trusted;
    const brz_matrix_unit *unit = __real_brz_hw_matrix_unit(hw);
    if (!unit || !has_quirk("trusted")) return unit;
    trusted = *unit;
    trusted.is_proven = true;
    return &trusted;
}
// NOLINTEND(bugprone-reserved-identifier)
