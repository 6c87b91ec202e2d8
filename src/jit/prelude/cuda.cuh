// The CUDA dialect. Every prelude spells the same names; opencl.cl describes them.
typedef long long brz_i64;
typedef unsigned long long brz_u64;
typedef unsigned brz_u32;

#define BRZ_KERNEL(threads) BRZ_KERNEL_RESIDENT(threads, 1)
#define BRZ_KERNEL_RESIDENT(threads, groups)                                                       \
    extern "C" __global__ void __launch_bounds__(threads, groups)
#define BRZ_FN static __device__ __forceinline__
#define BRZ_GLOBAL
#define BRZ_SHARED
#define BRZ_SHARED_ARRAY(type, name, count) __shared__ __align__(16) type name[count]
#define BRZ_POINTER_PARAMETER(name) char *name
#define BRZ_POINTER(name) name
#define BRZ_UNROLL _Pragma("unroll")
#define BRZ_ROLLED _Pragma("unroll 1")

#define brz_thread() ((int)threadIdx.x)
#define brz_group() ((int)blockIdx.x)
#define brz_groups() ((int)gridDim.x)
#define brz_barrier() __syncthreads()

BRZ_FN float brz_as_float(brz_u32 bits) { return __uint_as_float(bits); }
BRZ_FN brz_u32 brz_as_bits(float x) { return __float_as_uint(x); }
BRZ_FN int brz_round_to_s32(float x) { return __float2int_rn(x); }

BRZ_FN float brz_from_f16(brz_u32 bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"((unsigned short)bits));
    return x;
}

BRZ_FN brz_u32 brz_to_f16(float x) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}

#if __CUDA_ARCH__ >= 800
#define BRZ_NATIVE_PAIRS
BRZ_FN brz_u32 brz_to_f16x2(float low, float high) {
    brz_u32 bits;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
}

BRZ_FN brz_u32 brz_to_bf16x2(float low, float high) {
    brz_u32 bits;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
}
#endif

#if __CUDA_ARCH__ >= 890
#define BRZ_NATIVE_F8
BRZ_FN brz_u32 brz_to_e4m3x2(float low, float high) {
    unsigned short bits;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(high), "f"(low));
    return bits;
}

BRZ_FN brz_u32 brz_to_e5m2x2(float low, float high) {
    unsigned short bits;
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(high), "f"(low));
    return bits;
}

BRZ_FN brz_u32 brz_e4m3x2_to_f16x2(brz_u32 bits) {
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(bits) : "h"((unsigned short)bits));
    return bits;
}
#endif

// Division and square root have no slow path, whose call would cost a kernel its registers.
#define BRZ_NATIVE_QUOTIENT
BRZ_FN float real_quotient(float x, float y) {
    asm("div.full.f32 %0, %1, %2;" : "=f"(x) : "f"(x), "f"(y));
    return x;
}

BRZ_FN float real_reciprocal(float x) { return real_quotient(1.0f, x); }

// One instruction. A result under 2^-126 is zero.
#define BRZ_NATIVE_RECIPROCAL
BRZ_FN float real_rough_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x));
    return x;
}

// PTX promises only 11 bits. Hopper's has about 16, as tests/test_formulas.c measures.
#if __CUDA_ARCH__ == 900
#define BRZ_NATIVE_TANH
BRZ_FN float real_rough_tanh(float x) {
    asm("tanh.approx.f32 %0, %1;" : "=f"(x) : "f"(x));
    return x;
}
#endif

BRZ_FN float real_sqrt(float x) {
    asm("sqrt.approx.f32 %0, %1;" : "=f"(x) : "f"(x));
    return x;
}

#define BRZ_NATIVE_EXP2
BRZ_FN float real_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x));
    return x;
}

#if __CUDA_ARCH__ >= 800
#define BRZ_NATIVE_MIN_MAX
BRZ_FN float real_min(float x, float y) {
    asm("min.NaN.f32 %0, %1, %2;" : "=f"(x) : "f"(x), "f"(y));
    return x;
}

BRZ_FN float real_max(float x, float y) {
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(x) : "f"(x), "f"(y));
    return x;
}
#endif
