#include "paper_device.h"

#include <stdio.h>
#include <stdlib.h>

#include "gpu/vendors.h"

static brz_status paper_open(brz_device *paper, int index, const void *target) {
    (void)index;
    snprintf(paper->id, sizeof paper->id, "%s", (const char *)target);
    BRZ_TRY(brz_hw_recorded(target, &paper->hw));
    paper->hw.loads_binaries = false; // which keeps it off the disk
    return BRZ_OK;
}

brz_status paper_compile(brz_device *paper, const char *source, brz_binary_code *code) {
    (void)paper, (void)source;
    *code = (brz_binary_code){malloc(1), 1, {0}};
    return code->bytes ? BRZ_OK : brz_out_of_memory();
}

brz_status paper_device_open(const char *target, brz_device **opened) {
    static const brz_backend paper = {
        .name = "paper", .open = paper_open, .compile = paper_compile};
    return brz_device_adopt(&paper, NULL, 0, target, opened);
}
