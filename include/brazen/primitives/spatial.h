// Pooling, resampling and local response normalisation. Part of <brazen/brazen.h>.
#ifndef BRAZEN_PRIMITIVES_SPATIAL_H
#define BRAZEN_PRIMITIVES_SPATIAL_H

#endif
