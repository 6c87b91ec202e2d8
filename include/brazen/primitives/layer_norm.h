// Layer and RMS normalisation. Part of <brazen/brazen.h>.
#ifndef BRAZEN_PRIMITIVES_LAYER_NORM_H
#define BRAZEN_PRIMITIVES_LAYER_NORM_H

#endif
