// What the command line needs of primitives, beyond the public API.
#pragma once

#include "core/text.h"

// Creates a primitive from any kind of descriptor.
brz_status brz_primitive_create(brz_device *device, const void *desc, brz_primitive **primitive);

// Plans as brz_primitive_create does, on a real device or a compile-only target. `trace` receives
// who declined and why, the configuration, the injector's scratch and the compiler's report;
// `sources`, if not NULL, the kernels.
brz_status brz_explain(brz_device *device, const void *desc, brz_text *trace, brz_text *sources);

// The one-line text form that BRAZEN_VERBOSE logs, with BRZ_ANY resolved.
void brz_primitive_print(const brz_primitive *primitive, brz_text *text);
