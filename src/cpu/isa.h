// A table of vector kernels exists once for each instruction set: see simd/tile_kernels.h.
#pragma once

#include "core/hw.h"

#define BRZ_DECLARE_FOR_EACH_ISA(type, name)                                                       \
    extern const type name##_portable, name##_avx2, name##_avx512

#ifdef __x86_64__
#define BRZ_FOR_ISA(name, isa)                                                                     \
    ((isa) >= BRZ_ISA_AVX512 ? &name##_avx512                                                      \
     : (isa) == BRZ_ISA_AVX2 ? &name##_avx2                                                        \
                             : &name##_portable)
#else
#define BRZ_FOR_ISA(name, isa) ((void)(isa), &name##_portable)
#endif
