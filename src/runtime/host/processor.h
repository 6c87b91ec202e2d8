// The host processor's hardware record.
#pragma once

#include "core/hw.h"

// Fills all but `units`. Fails only on a BRAZEN_CPU_ISA that it does not know.
brz_status brz_processor_describe(brz_hw *hw);
