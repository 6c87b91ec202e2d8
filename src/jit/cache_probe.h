// Finds out whether a device can reload the binaries that its compiler makes.
#pragma once

#include "jit/cache_disk.h"

// The back end has set hw.loads_binaries if it is worth trying. A failure clears it with a warning,
// and the device then builds from source or PTX. Fails if the probe does not run that way either.
brz_status brz_probe_binaries(brz_device *device, const brz_disk_cache *disk);
