// Descriptors from the text form, so that a benchmark need not spell out each primitive's own.
#pragma once

#include "problem.h"

// The result is from malloc. NULL, with the reason in race_error(), if the line is not one case or
// the case cannot be described.
BRZ_API problem *race_describe(const char *line);
BRZ_API const void *race_descriptor(const problem *p);
BRZ_API const char *race_error(void);
