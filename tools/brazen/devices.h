// `brazen devices`: the survey of the machine, and its two printed forms.
#pragma once

#include "runtime/runtimes.h"

typedef struct found_device {
    const brz_runtime *runtime;
    int index;
    char id[32];
    brz_hw hw;
    brz_identity identity;
    bool is_default;
    char same_as[32]; // the same GPU, through an earlier runtime
    char *error;      // why it cannot be used
} found_device;

typedef struct found_runtime {
    const brz_runtime *runtime;
    int count;
    char *error;         // why it has no devices
    const char *skipped; // a line for each driver that was left out
} found_runtime;

typedef struct survey {
    found_device *devices;
    int device_count, runtime_count;
    found_runtime runtimes[BRZ_RUNTIME_COUNT];
    char *default_error;
} survey;

static inline const char *device_type_name(const brz_hw *hw) { return hw->is_gpu ? "gpu" : "cpu"; }

// The hardware record as the section "hardware", then all that the driver says.
void device_properties(const found_device *device, const brz_report *report);

void survey_print_table(const survey *found, bool verbose);
void survey_print_json(const survey *found, bool verbose);
