// Stands between the library and both its allocator and its drivers, by the linker's --wrap. It
// counts what they lend, and can make one call fail. It is for one thread at a time.
#pragma once

#include "core/base.h"

typedef struct saboteur {
    bool is_watching;
    int64_t calls;      // that could have failed
    int64_t failing;    // which of them does, from 1
    const char *victim; // its name, once it has
    int64_t host_blocks, host_bytes, driver_objects;
} saboteur;

extern saboteur sabotage;
