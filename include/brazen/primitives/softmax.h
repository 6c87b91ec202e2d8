// Softmax. Part of <brazen/brazen.h>.
#ifndef BRAZEN_PRIMITIVES_SOFTMAX_H
#define BRAZEN_PRIMITIVES_SOFTMAX_H

#endif
