// The kernels that every vendor's compiler builds. Each takes every valid problem of its family.
#pragma once

#include "plan/dispatch.h"

extern const brz_impl brz_generic_contraction, brz_generic_map;
