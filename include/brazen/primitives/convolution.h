// Convolution, deconvolution and inner product. Part of <brazen/brazen.h>.
#ifndef BRAZEN_PRIMITIVES_CONVOLUTION_H
#define BRAZEN_PRIMITIVES_CONVOLUTION_H

#include "spatial.h"

#endif
