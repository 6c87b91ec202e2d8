// What each vendor knows about its own hardware.
#pragma once

#include "core/hw.h"

// A recorded device: what its runtime would read from the driver.
typedef struct brz_target {
    const char *name;
    brz_hw hw;
} brz_target;

typedef struct brz_vendor {
    brz_hw_vendor id;
    void (*complete)(brz_hw *hw); // derives architecture, family, matrix types and the like
    const brz_target *targets;
    int target_count;
    const struct brz_matrix_unit *(*matrix_unit)(const brz_hw *hw); // which may give NULL
} brz_vendor;

// Adds the vendor's knowledge to a GPU's record, once. Unknown hardware keeps the generic one.
void brz_hw_complete(brz_hw *hw);
// What gpu/matrix/ multiplies with on this device, or NULL.
const struct brz_matrix_unit *brz_hw_matrix_unit(const brz_hw *hw);
// Still to be completed. An unknown name fails with a list of the known ones.
brz_status brz_hw_recorded(const char *name, brz_hw *hw);
// Whether BRAZEN_GPU_VENDORS admits this device to the build.
bool brz_hw_is_admitted(const brz_hw *hw);
