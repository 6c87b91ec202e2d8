// Makes `brazen explain --target` plan on a paper device.
#include "paper_device.h"

// The linker's --wrap gives this its symbol.
brz_status open_on_paper(const char *target, const char *tuning,
                         brz_device **device) __asm__("__wrap_brz_device_open_target");

brz_status open_on_paper(const char *target, const char *tuning, brz_device **device) {
    (void)tuning;
    return paper_device_open(target, device);
}
