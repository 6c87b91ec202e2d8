// Batch and group normalisation. Part of <brazen/brazen.h>.
#ifndef BRAZEN_PRIMITIVES_CHANNEL_NORM_H
#define BRAZEN_PRIMITIVES_CHANNEL_NORM_H

#endif
