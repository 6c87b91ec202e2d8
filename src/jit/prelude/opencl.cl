// The OpenCL C dialect, from version 1.2 on and with no extensions.
typedef long brz_i64;
typedef unsigned long brz_u64;
typedef unsigned brz_u32;

// A kernel's heading. The second form asks to keep `groups` work-groups resident on each unit.
#define BRZ_KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define BRZ_KERNEL_RESIDENT(threads, groups) BRZ_KERNEL(threads)
#define BRZ_FN static inline __attribute__((always_inline))
#define BRZ_GLOBAL __global
#define BRZ_SHARED __local
// Only at a kernel's outermost scope.
#define BRZ_SHARED_ARRAY(type, name, count) __local type name[count] __attribute__((aligned(16)))
#define BRZ_POINTER_PARAMETER(name) __global char *name, brz_u64 name##_offset
#define BRZ_POINTER(name) (name + name##_offset)
#define BRZ_UNROLL _Pragma("unroll")
#define BRZ_ROLLED _Pragma("unroll 1")

#define brz_thread() ((int)get_local_id(0))
#define brz_group() ((int)get_group_id(0))
#define brz_groups() ((int)get_num_groups(0))
#define brz_barrier() barrier(CLK_LOCAL_MEM_FENCE)

BRZ_FN float brz_as_float(brz_u32 bits) { return as_float(bits); }
BRZ_FN brz_u32 brz_as_bits(float x) { return as_uint(x); }
// To nearest even, saturating; NaN gives 0.
BRZ_FN int brz_round_to_s32(float x) {
    const float inside = fmin(fmax(rint(x), -2147483648.0f), 2147483520.0f);
    return x != x ? 0 : x >= 2147483648.0f ? 2147483647 : (int)inside;
}

// Reads the low 16 bits.
BRZ_FN float brz_from_f16(brz_u32 bits) {
    const unsigned short low = (unsigned short)bits;
    return vload_half(0, (const half *)&low);
}

BRZ_FN brz_u32 brz_to_f16(float x) {
    unsigned short bits;
    vstore_half_rte(x, 0, (half *)&bits);
    return bits;
}

BRZ_FN float real_reciprocal(float x) { return 1.0f / x; }
BRZ_FN float real_sqrt(float x) { return sqrt(x); }
