// Which of a run's arguments may share memory.
#pragma once

#include "ops/operation.h"

// Refuses an output, or scratch, that is certain to share memory with another argument, unless it
// runs in place. Tensors with gaps may interleave, so they are held only to different starts.
// `refs` is indexed as places are.
brz_status brz_overlap_check(const brz_operation *op, const brz_ref *refs, int64_t scratch_bytes);
