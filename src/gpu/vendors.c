// The list of vendors.
#include "gpu/vendors.h"

#include <brazen/config.h>
#include <string.h>

#include "core/text.h"

// clang-format off
BRZ_GPU_NVIDIA_ONLY(extern const brz_vendor brz_nvidia_vendor;)
BRZ_GPU_INTEL_ONLY(extern const brz_vendor brz_intel_vendor;)
BRZ_GPU_AMD_ONLY(extern const brz_vendor brz_amd_vendor;)

static const brz_vendor *const vendors[] = {
    BRZ_GPU_NVIDIA_ONLY(&brz_nvidia_vendor,)
    BRZ_GPU_INTEL_ONLY(&brz_intel_vendor,)
    BRZ_GPU_AMD_ONLY(&brz_amd_vendor,)
    NULL,
};
// clang-format on

static const brz_vendor *vendor_of(const brz_hw *hw) {
    for (const brz_vendor *const *vendor = vendors; *vendor; vendor++)
        if (hw->is_gpu && (*vendor)->id == hw->vendor) return *vendor;
    return NULL;
}

void brz_hw_complete(brz_hw *hw) {
    const brz_vendor *vendor = vendor_of(hw);
    if (vendor) vendor->complete(hw);
}

const struct brz_matrix_unit *brz_hw_matrix_unit(const brz_hw *hw) {
    const brz_vendor *vendor = vendor_of(hw);
    return vendor && hw->matrix_types ? vendor->matrix_unit(hw) : NULL;
}

bool brz_hw_is_admitted(const brz_hw *hw) {
    return !hw->is_gpu || vendor_of(hw) || BRZ_GPU_GENERIC;
}

brz_status brz_hw_recorded(const char *name, brz_hw *hw) {
    brz_text known = {0};
    for (const brz_vendor *const *vendor = vendors; *vendor; vendor++) {
        for (int i = 0; i < (*vendor)->target_count; i++) {
            const brz_target *target = &(*vendor)->targets[i];
            if (strcmp(target->name, name) == 0) {
                brz_text_free(&known);
                *hw = target->hw;
                return BRZ_OK;
            }
            brz_text_printf(&known, "%s%s", known.length ? ", " : "", target->name);
        }
    }
    brz_set_error("unknown target \"%s\": this build knows %s", name,
                  known.length ? brz_text_string(&known) : "none");
    brz_text_free(&known);
    return BRZ_INVALID;
}
