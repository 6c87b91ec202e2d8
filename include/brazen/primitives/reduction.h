// Reductions. Part of <brazen/brazen.h>.
#ifndef BRAZEN_PRIMITIVES_REDUCTION_H
#define BRAZEN_PRIMITIVES_REDUCTION_H

#endif
