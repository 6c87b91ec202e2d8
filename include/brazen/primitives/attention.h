// Scaled dot-product attention. Part of <brazen/brazen.h>.
#ifndef BRAZEN_PRIMITIVES_ATTENTION_H
#define BRAZEN_PRIMITIVES_ATTENTION_H

#endif
