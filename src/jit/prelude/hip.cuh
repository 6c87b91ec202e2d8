// The HIP dialect. Every prelude spells the same names; opencl.cl describes them.
typedef long long brz_i64;
typedef unsigned long long brz_u64;
typedef unsigned brz_u32;

// HIP's second launch bound counts waves, not work-groups, so residency is left to the compiler.
#define BRZ_KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define BRZ_KERNEL_RESIDENT(threads, groups) BRZ_KERNEL(threads)
#define BRZ_FN static __device__ inline __attribute__((always_inline))
#define BRZ_GLOBAL
#define BRZ_SHARED
#define BRZ_SHARED_ARRAY(type, name, count) __shared__ __attribute__((aligned(16))) type name[count]
#define BRZ_POINTER_PARAMETER(name) char *name
#define BRZ_POINTER(name) name
#define BRZ_UNROLL _Pragma("unroll")
#define BRZ_ROLLED _Pragma("unroll 1")

#define brz_thread() ((int)threadIdx.x)
#define brz_group() ((int)blockIdx.x)
#define brz_groups() ((int)gridDim.x)
#define brz_barrier() __syncthreads()

BRZ_FN float brz_as_float(brz_u32 bits) { return __builtin_bit_cast(float, bits); }
BRZ_FN brz_u32 brz_as_bits(float x) { return __builtin_bit_cast(brz_u32, x); }
BRZ_FN int brz_round_to_s32(float x) {
    const float inside = fminf(fmaxf(rintf(x), -2147483648.0f), 2147483520.0f);
    return x != x ? 0 : x >= 2147483648.0f ? 2147483647 : (int)inside;
}

BRZ_FN float brz_from_f16(brz_u32 bits) {
    return (float)__builtin_bit_cast(_Float16, (unsigned short)bits);
}

BRZ_FN brz_u32 brz_to_f16(float x) { return __builtin_bit_cast(unsigned short, (_Float16)x); }

BRZ_FN float real_reciprocal(float x) { return 1.0f / x; }
BRZ_FN float real_sqrt(float x) { return sqrtf(x); }
BRZ_FN float real_tanh_fast(float x) { return tanhf(x); }
