// A device's hardware record, as named properties.
#include <stdio.h>

#include "core/dtype.h"
#include "core/text.h"
#include "devices.h"

static const char section[] = "hardware";

static void report_list(const brz_report *report, const char *key, brz_text *list) {
    brz_report_text(report, section, key, brz_text_string(list));
    brz_text_free(list);
}

static void report_types(const brz_report *report, const char *key, uint32_t types,
                         const char *f32_name) {
    brz_text list = {0};
    for (int dtype = BRZ_F32; dtype < BRZ_DTYPE_END; dtype++)
        if (types & BRZ_TYPE_BIT(dtype))
            brz_text_printf(&list, "%s%s", list.length ? " " : "",
                            dtype == BRZ_F32 ? f32_name : brz_dtype_name((brz_dtype)dtype));
    report_list(report, key, &list);
}

static void report_gpu(const found_device *device, const brz_report *report) {
    const brz_hw *hw = &device->hw;
    brz_text text = {0};
    brz_report_number(report, section, "generation", (uint64_t)hw->generation);
    brz_report_number(report, section, "stepping", (uint64_t)hw->stepping);
    brz_report_number(report, section, "ip_version", hw->ip_version);
    brz_report_flag(report, section, "integrated", device->identity.is_integrated);
    brz_report_text(report, section, "pci", device->identity.pci);
    for (int i = 0; i < BRZ_COUNT(device->identity.uuid); i++)
        brz_text_printf(&text, "%02x", device->identity.uuid[i]);
    report_list(report, "uuid", &text);
    for (uint32_t size = 1; size; size <<= 1)
        if (hw->subgroup_sizes & size)
            brz_text_printf(&text, "%s%" PRIu32, text.length ? " " : "", size);
    report_list(report, "subgroup_sizes", &text);
    report_types(report, "matrix_types", hw->matrix_types, "tf32");
    report_types(report, "atomic_add_types", hw->atomic_add_types, "f32");
}

void device_properties(const found_device *device, const brz_report *report) {
    static const char *const vendors[] = {"other", "NVIDIA", "Intel", "AMD"};
    const brz_hw *hw = &device->hw;
    brz_report_text(report, section, "vendor", vendors[hw->vendor]);
    if (hw->is_gpu) report_gpu(device, report);
    if (hw->dialect != BRZ_DIALECT_NONE) {
        brz_text version = {0};
        brz_text_printf(&version, "%d.%d.%d", hw->driver_version[0], hw->driver_version[1],
                        hw->driver_version[2]);
        report_list(report, "driver_version", &version);
        brz_report_flag(report, section, "native_binaries", hw->loads_binaries);
        brz_report_number(report, section, "max_group_size", (uint64_t)hw->max_group_size);
        brz_report_number(report, section, "shared_bytes", (uint64_t)hw->shared_bytes);
        brz_report_number(report, section, "parameter_bytes", (uint64_t)hw->parameter_bytes);
    }
    brz_report_flag(report, section, "f64", hw->has_f64);
    static const char *const caches[] = {"l1_bytes", "l2_bytes", "l3_bytes"};
    for (int level = 0; level < BRZ_COUNT(caches); level++)
        brz_report_number(report, section, caches[level], (uint64_t)hw->cache_bytes[level]);

    const brz_backend *backend = device->runtime->backend;
    if (backend->report) backend->report(device->index, report);
}
