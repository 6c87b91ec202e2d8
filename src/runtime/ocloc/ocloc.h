// Intel's offline compiler for OpenCL C, as a library.
#pragma once

#include "runtime/device.h"

// Loads it, and names this build of it.
brz_status brz_ocloc_load(const char **version);
// `target` is as for ocloc's -device: "dg2", or a PCI device id such as "0x56a0".
brz_status brz_ocloc_compile(const char *target, bool to_spirv, const char *source,
                             brz_binary_code *code);
