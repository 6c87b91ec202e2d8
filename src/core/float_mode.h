// The caller's thread may round another way, flush subnormal numbers or trap on NaN. Brazen works
// in the default mode, so that results depend on none of that, and then puts the caller's back.
#pragma once

#include <fenv.h>

static inline femode_t brz_float_mode_enter(void) {
    femode_t callers;
    fegetmode(&callers);
    fesetmode(FE_DFL_MODE);
    return callers;
}

static inline void brz_float_mode_leave(femode_t callers) { fesetmode(&callers); }
