// Recurrent networks. Part of <brazen/brazen.h>.
#ifndef BRAZEN_PRIMITIVES_RNN_H
#define BRAZEN_PRIMITIVES_RNN_H

#endif
