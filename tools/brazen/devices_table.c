// The survey of devices, for people.
#include <stdio.h>
#include <string.h>

#include "core/text.h"
#include "devices.h"

enum { COLUMNS = 7, CELL_BYTES = 160 };
typedef char row[COLUMNS][CELL_BYTES];

static const row heading = {"DEVICE", "TYPE", "NAME", "ARCHITECTURE", "UNITS", "MEMORY", ""};

static void fill_row(const found_device *device, row cells) {
    const brz_hw *hw = &device->hw;
    const int64_t tenths = (hw->memory_bytes / 1024 * 10 + (1 << 19)) >> 20;
    snprintf(cells[0], CELL_BYTES, "%s", device->id);
    snprintf(cells[1], CELL_BYTES, "%s", device_type_name(hw));
    snprintf(cells[2], CELL_BYTES, "%s", hw->name);
    snprintf(cells[3], CELL_BYTES, "%s%s%s", *hw->architecture ? hw->architecture : "-",
             *hw->family ? " " : "", hw->family);
    snprintf(cells[4], CELL_BYTES, "%d", hw->units);
    snprintf(cells[5], CELL_BYTES, "%" PRId64 ".%d GiB", tenths / 10, (int)(tenths % 10));
    const char *state = device->error ? "unusable" : device->is_default ? "default" : "";
    snprintf(cells[6], CELL_BYTES, "%s%s%s%s", state, *state && *device->same_as ? ", " : "",
             *device->same_as ? "same GPU as " : "", device->same_as);
}

static void print_row(const char *cells, const int widths[COLUMNS]) {
    int owed = 0;
    for (int column = 0; column < COLUMNS; column++, cells += CELL_BYTES) {
        if (*cells) printf("%*s%s", owed, "", cells);
        owed = (*cells ? 0 : owed) + widths[column] + 2 - (int)strlen(cells);
    }
    putchar('\n');
}

static void print_rows(const survey *found) {
    int widths[COLUMNS];
    row cells;
    for (int column = 0; column < COLUMNS; column++) widths[column] = (int)strlen(heading[column]);
    for (int i = 0; i < found->device_count; i++) {
        fill_row(&found->devices[i], cells);
        for (int column = 0; column < COLUMNS; column++)
            widths[column] = (int)brz_greater(widths[column], (int64_t)strlen(cells[column]));
    }
    print_row((const char *)heading, widths);
    for (int i = 0; i < found->device_count; i++) {
        fill_row(&found->devices[i], cells);
        print_row((const char *)cells, widths);
    }
}

static void print_notes(const survey *found) {
    brz_text notes = {0};
    if (found->default_error) brz_text_printf(&notes, "no default: %s\n", found->default_error);
    for (int i = 0; i < found->device_count; i++) {
        const found_device *device = &found->devices[i];
        if (device->error)
            brz_text_printf(&notes, "%s: %s\n", device->id, device->error);
        else if (device->hw.dialect != BRZ_DIALECT_NONE && !device->hw.loads_binaries)
            brz_text_printf(&notes, "%s: native binaries do not load, so each process compiles\n",
                            device->id);
    }
    for (int i = 0; i < found->runtime_count; i++) {
        const found_runtime *entry = &found->runtimes[i];
        if (entry->error) brz_text_printf(&notes, "%s: %s\n", entry->runtime->name, entry->error);
        for (const char *line = entry->skipped; *line; line += strcspn(line, "\n") + 1)
            brz_text_printf(&notes, "%s: skipped %.*s\n", entry->runtime->name,
                            (int)strcspn(line, "\n"), line);
    }
    if (notes.length) printf("\n%s", brz_text_string(&notes));
    brz_text_free(&notes);
}

static void print_property(const brz_property *property, void *context) {
    const char **section = context;
    if (strcmp(*section, property->section) != 0) printf("  %s\n", property->section);
    *section = property->section;
    printf("    %-28s ", property->key);
    if (property->kind == BRZ_PROPERTY_NUMBER)
        printf("%" PRIu64 "\n", property->number);
    else if (property->kind == BRZ_PROPERTY_FLAG)
        puts(property->number ? "yes" : "no");
    else
        puts(*property->text ? property->text : "-");
}

void survey_print_table(const survey *found, bool verbose) {
    if (found->device_count)
        print_rows(found);
    else
        puts("no devices");
    print_notes(found);
    for (int i = 0; verbose && i < found->device_count; i++) {
        const char *section = "";
        printf("\n%s\n", found->devices[i].id);
        device_properties(&found->devices[i], &(brz_report){print_property, (void *)&section});
    }
}
