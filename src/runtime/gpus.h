// Telling GPUs apart.
#pragma once

#include "runtime/backend.h"

// Whether two runtimes show the same GPU.
bool brz_identity_matches(const brz_identity *a, const brz_identity *b);
