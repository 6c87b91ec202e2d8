// run_cases TARGET ARGUMENT...: `brazen check` on each device of a runtime, or on the CPU with one
// instruction set.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "harness.h"
#include "runtime/device.h"

static int argument_count;
static char **arguments; // the first is replaced by --device
static const char *isa;

static void check_on(brz_device *device) {
    if (isa && strcmp(device->hw.architecture, isa) != 0) {
        fprintf(stderr, "SKIPPED: this processor lacks %s\n", isa);
        return;
    }
    static char option[64];
    snprintf(option, sizeof option, "--device=%s", brz_device_id(device));
    arguments[0] = option;
    printf("%s: %s\n", brz_device_id(device), brz_device_name(device));
    EXPECT(command_check(argument_count, arguments) == 0, "brazen check did not pass");
}

int main(int argc, char **argv) {
    if (argc < 3) return EXIT_USAGE;
    setvbuf(stdout, NULL, _IOLBF, 0);
    const char *runtime = argv[1];
    if (strcmp(runtime, "portable") == 0 || strncmp(runtime, "avx", strlen("avx")) == 0) {
        isa = runtime;
        runtime = "cpu";
        setenv("BRAZEN_CPU_ISA", isa, true);
    }
    argument_count = argc - 1;
    arguments = argv + 1;
    test_each_device_of(runtime, check_on);
    return test_finish();
}
