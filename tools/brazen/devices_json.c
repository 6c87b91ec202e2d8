// The survey of devices, as one JSON object.
#include <stdio.h>
#include <string.h>

#include "devices.h"
#include "json.h"

// NULL is null.
static void print_field(const char *before, const char *key, const char *text) {
    printf("%s\"%s\": ", before, key);
    if (text)
        json_print_string(text, strlen(text));
    else
        fputs("null", stdout);
}

static void print_property(const brz_property *property, void *context) {
    const char **section = context;
    const bool is_first = strcmp(*section, property->section) != 0;
    if (is_first) printf("%s,\n   \"%s\": {", **section ? "}" : "", property->section);
    *section = property->section;
    const char *before = is_first ? "" : ", ";
    if (property->kind == BRZ_PROPERTY_TEXT)
        print_field(before, property->key, property->text);
    else if (property->kind == BRZ_PROPERTY_FLAG)
        printf("%s\"%s\": %s", before, property->key, property->number ? "true" : "false");
    else
        printf("%s\"%s\": %" PRIu64, before, property->key, property->number);
}

static void print_device(const found_device *device, bool verbose) {
    const brz_hw *hw = &device->hw;
    print_field("  {", "id", device->id);
    print_field(", ", "runtime", device->runtime->name);
    print_field(", ", "type", device_type_name(hw));
    print_field(", ", "name", hw->name);
    print_field(", ", "architecture", hw->architecture);
    print_field(", ", "family", hw->family);
    printf(", \"units\": %d, \"memory_bytes\": %" PRId64 ", \"default\": %s", hw->units,
           hw->memory_bytes, device->is_default ? "true" : "false");
    print_field(", ", "same_as", *device->same_as ? device->same_as : NULL);
    print_field(", ", "error", device->error);
    const char *section = "";
    if (verbose) device_properties(device, &(brz_report){print_property, (void *)&section});
    fputs(*section ? "}}" : "}", stdout);
}

static void print_runtime(const found_runtime *entry) {
    print_field("  {", "name", entry->runtime->name);
    printf(", \"count\": %d", entry->count);
    print_field(", ", "error", entry->error);
    fputs(", \"skipped\": [", stdout);
    for (const char *line = entry->skipped; *line; line += strcspn(line, "\n") + 1) {
        if (line != entry->skipped) fputs(", ", stdout);
        json_print_string(line, strcspn(line, "\n"));
    }
    fputs("]}", stdout);
}

void survey_print_json(const survey *found, bool verbose) {
    fputs("{\"devices\": [", stdout);
    for (int i = 0; i < found->device_count; i++) {
        puts(i ? "," : "");
        print_device(&found->devices[i], verbose);
    }
    fputs("],\n \"runtimes\": [", stdout);
    for (int i = 0; i < found->runtime_count; i++) {
        puts(i ? "," : "");
        print_runtime(&found->runtimes[i]);
    }
    print_field("],\n ", "default_error", found->default_error);
    puts("}");
}
