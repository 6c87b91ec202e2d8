// `brazen devices`: finds and opens every device, so that what it lists is known to work.
#include "devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "runtime/gpus.h"
#include "support.h"

typedef struct options {
    bool json, verbose;
    const brz_runtime *runtime; // NULL: all
    const char *type;           // NULL: both
} options;

static const char *value_of(const char *argument, const char *option) {
    return strncmp(argument, option, strlen(option)) == 0 ? argument + strlen(option) : NULL;
}

static brz_status parse_option(const char *argument, options *chosen) {
    const char *runtime = value_of(argument, "--runtime="), *type = value_of(argument, "--type=");
    if (strcmp(argument, "--json") == 0) {
        chosen->json = true;
    } else if (strcmp(argument, "--verbose") == 0) {
        chosen->verbose = true;
    } else if (strcmp(argument, "--legacy-init") == 0) {
        setenv("BRAZEN_LEVEL_ZERO_LEGACY_INIT", "1", 1);
    } else if (runtime) {
        chosen->runtime = brz_runtime_named(runtime, strlen(runtime));
        if (!chosen->runtime) return BRZ_INVALID;
    } else if (type) {
        chosen->type = type;
        if (strcmp(type, "cpu") != 0 && strcmp(type, "gpu") != 0)
            return brz_fail(BRZ_INVALID, "expected cpu or gpu");
    } else {
        return brz_fail(BRZ_INVALID,
                        "expected --json, --verbose, --runtime=R, --type=T or --legacy-init");
    }
    return BRZ_OK;
}

static bool is_same_gpu(const found_device *a, const found_device *b) {
    return a->runtime != b->runtime && a->hw.is_gpu && b->hw.is_gpu &&
           brz_identity_matches(&a->identity, &b->identity);
}

static void add_device(survey *found, const brz_runtime *runtime, int index, const char *type,
                       const char *default_id) {
    found_device device = {.runtime = runtime, .index = index};
    snprintf(device.id, sizeof device.id, runtime->backend->compile ? "%s:%d" : "%s", runtime->name,
             index);
    brz_status status = brz_runtime_describe(runtime, index, &device.hw, &device.identity);
    if (!status && type && strcmp(type, device_type_name(&device.hw)) != 0) return;

    brz_device *opened = NULL;
    if (!status) status = brz_device_open(device.id, &opened);
    if (status) device.error = formatted("%s", brz_last_error());
    device.hw.loads_binaries = opened && opened->hw.loads_binaries;
    brz_device_close(opened);

    device.is_default = strcmp(device.id, default_id) == 0;
    for (int i = found->device_count - 1; i >= 0; i--)
        if (is_same_gpu(&found->devices[i], &device))
            memcpy(device.same_as, found->devices[i].id, sizeof device.same_as);
    found->devices =
        must_have(realloc(found->devices, (size_t)(found->device_count + 1) * sizeof device));
    found->devices[found->device_count++] = device;
}

static void take_survey(const options *chosen, survey *found) {
    brz_device *by_default;
    if (brz_device_open(NULL, &by_default))
        found->default_error = formatted("%s", brz_last_error());

    for (int r = 0; r < BRZ_RUNTIME_COUNT; r++) {
        const brz_runtime *runtime = &brz_runtimes[r];
        if (chosen->runtime && chosen->runtime != runtime) continue;
        found_runtime *entry = &found->runtimes[found->runtime_count++];
        entry->runtime = runtime;
        if (brz_runtime_count(runtime, &entry->count))
            entry->error = formatted("%s", brz_last_error());
        const brz_backend *backend = runtime->backend;
        entry->skipped = backend && backend->skipped ? backend->skipped() : "";
        for (int index = 0; backend && index < entry->count; index++)
            add_device(found, runtime, index, chosen->type, brz_device_id(by_default));
    }
    brz_device_close(by_default);
}

static void free_survey(survey *found) {
    for (int i = 0; i < found->device_count; i++) free(found->devices[i].error);
    for (int i = 0; i < found->runtime_count; i++) free(found->runtimes[i].error);
    free(found->devices);
    free(found->default_error);
}

int command_devices(int argc, char **argv) {
    options chosen = {0};
    for (int i = 0; i < argc; i++) {
        if (!parse_option(argv[i], &chosen)) continue;
        fprintf(stderr, "brazen: '%s': %s\n", argv[i], brz_last_error());
        return EXIT_USAGE;
    }
    survey found = {0};
    take_survey(&chosen, &found);
    (chosen.json ? survey_print_json : survey_print_table)(&found, chosen.verbose);
    free_survey(&found);
    return EXIT_SUCCESS;
}
