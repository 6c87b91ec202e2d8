// Paper devices: recorded GPUs whose compiler takes no time. They put every planner through any
// number of problems without a GPU or its toolchain.
#pragma once

#include "runtime/device.h"

brz_status paper_device_open(const char *target, brz_device **opened);
brz_status paper_compile(brz_device *paper, const char *source, brz_binary_code *code);
