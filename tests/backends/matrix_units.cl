// Intel's and AMD's matrix instructions under their own names, for a runtime with subgroups. They
// follow the documents that the units cite: D = A B + C, with no transposing and no reordering.
#undef BRZ_KERNEL
#define BRZ_KERNEL(threads)                                                                        \
    __kernel __attribute__((reqd_work_group_size(threads, 1, 1),                                   \
                            intel_reqd_sub_group_size(LANES))) void
#define EMULATED static __attribute__((noinline, convergent))
#define OVERLOADED static inline __attribute__((overloadable, always_inline))

// Adds the products of the elements in the low `bits` of two words. Sums travel as bits.
BRZ_FN uint dot_and_add(uint sum, int a_type, uint a, int b_type, uint b, int bits) {
    BRZ_UNROLL
    for (int e = 0; e < bits / 8 / INPUT_BYTES; e++) {
        const float product = brz_unpack(a_type, a, e) * brz_unpack(b_type, b, e);
        sum = INPUT_BYTES == 1 ? sum + (int)product : as_uint(as_float(sum) + product);
    }
    return sum;
}

#if LAYOUT == 2 // Intel's
// Lane l has the lth share of k of each of A's 8 rows, and all of column l of B and of D.
EMULATED uint8 dpas(int a_type, uint8 a, int b_type, uint8 b, uint8 d) {
    const int bits = 256 / LANES;
    BRZ_ROLLED
    for (int share = 0; share < LANES; share++) {
        const uint of_b = b[share * bits / 32] >> share * bits % 32;
        BRZ_EACH(8, 1)
        d[i] = dot_and_add(d[i], a_type, sub_group_broadcast(a[i ^ CORRUPTS], share), b_type, of_b,
                           bits);
    }
    return d;
}

#if LANES == 8
#define SHARES(sign) sign##int8
#else
#define SHARES(sign) sign##short8
#endif
#define DPAS(name, a_type, a_sign, b_type, b_sign, result)                                         \
    OVERLOADED result intel_sub_group_##name(SHARES(a_sign) a, b_sign##int8 b, result d) {         \
        return as_##result(dpas(a_type, convert_uint8(a), b_type, as_uint8(b), as_uint8(d)));      \
    }
DPAS(f16_f16_matrix_mad_k16, BRZ_F16, , BRZ_F16, , float8)
DPAS(bf16_bf16_matrix_mad_k16, BRZ_BF16, , BRZ_BF16, , float8)
DPAS(i8_i8_matrix_mad_k32, BRZ_S8, , BRZ_S8, , int8)
DPAS(i8_u8_matrix_mad_k32, BRZ_S8, , BRZ_U8, u, int8)
DPAS(u8_i8_matrix_mad_k32, BRZ_U8, u, BRZ_S8, , int8)
DPAS(u8_u8_matrix_mad_k32, BRZ_U8, u, BRZ_U8, u, int8)

// The CPU's runtime has block reads only from global memory.
#define BLOCK_READ(name, type)                                                                     \
    OVERLOADED type##8 name(const __local type *from) {                                            \
        type##8 x;                                                                                 \
        BRZ_EACH(8, 1) x[i] = from[i * LANES + get_sub_group_local_id()];                          \
        return x;                                                                                  \
    }
BLOCK_READ(read_local_words, uint)
BLOCK_READ(read_local_halves, ushort)
#define intel_sub_group_block_read8 read_local_words
#define intel_sub_group_block_read_us8 read_local_halves

#if LANES == 16
#define cl_intel_subgroup_2d_block_io 1

// Zero outside the region; and all ones, which is NaN, if the region breaks the specification's
// rules.
EMULATED ushort half_at(__global void *base, int width, int height, int pitch, int x, int y) {
    if ((ulong)base % 64 || width < 64 || width % 4 || pitch < width || pitch % 16) return 0xffff;
    return x < width / 2 && y < height ? ((__global ushort *)base)[(long)y * pitch / 2 + x] : 0;
}

#define REGION __global void *base, int width, int height, int pitch, int2 at
#define HALF_AT(x, y) half_at(base, width, height, pitch, x, y)
#define LANE (int)get_sub_group_local_id()

OVERLOADED void intel_sub_group_2d_block_read_16b_16r16x1c(REGION, ushort *to) {
    BRZ_EACH(16, 1) to[i] = HALF_AT(at.x + LANE, at.y + i);
}

OVERLOADED void intel_sub_group_2d_block_read_transform_16b_16r16x1c(REGION, uint *to) {
    BRZ_EACH(8, 1)
    to[i] = upsample(HALF_AT(at.x + LANE, at.y + 2 * i + 1), HALF_AT(at.x + LANE, at.y + 2 * i));
}

OVERLOADED void intel_sub_group_2d_block_read_transpose_32b_16r8x1c(REGION, uint *to) {
    BRZ_EACH(8, 1)
    to[i] =
        upsample(HALF_AT(2 * (at.x + i) + 1, at.y + LANE), HALF_AT(2 * (at.x + i), at.y + LANE));
}
#endif

#else
enum { MFMA, WMMA_GFX11, WMMA_GFX12 };

// Lane l has `words` of row l % 16 of A and of column l % 16 of B, and rows of column l % 16 of D.
// The halves of a gfx11 wave must hold the same operands, so each takes B from the other.
EMULATED uint8 matrix_core(int kind, int words, int a_type, uint8 a, int b_type, uint8 b, uint8 d) {
    const int column = get_sub_group_local_id() % 16, q = get_sub_group_local_id() / 16;
    BRZ_ROLLED
    for (int step = 0; step < words * (kind == WMMA_GFX11 ? 1 : LANES / 16); step++) {
        const int word = step % words, part = kind == WMMA_GFX11 ? q : step / words;
        const uint of_b =
            intel_sub_group_shuffle(b[word], column + 16 * (part ^ (kind == WMMA_GFX11)));
        BRZ_EACH(256 / LANES, 1) {
            const int row = kind == MFMA ? 4 * q + i : kind == WMMA_GFX11 ? 2 * i + q : 8 * q + i;
            d[i] = dot_and_add(d[i], a_type,
                               intel_sub_group_shuffle(a[word], (row ^ CORRUPTS) + 16 * part),
                               b_type, of_b, 32);
        }
    }
    return d;
}

#define WORDS(x)                                                                                   \
    ({                                                                                             \
        union {                                                                                    \
            __typeof__(+(x)) given;                                                                \
            uint8 words;                                                                           \
        } both = {.words = 0};                                                                     \
        both.given = x;                                                                            \
        both.words;                                                                                \
    })
#define CORE(kind, bytes, a_type, a, b_type, b, d)                                                 \
    ({                                                                                             \
        _Static_assert(sizeof(a) == bytes && sizeof(b) == bytes, "an operand's size");             \
        union {                                                                                    \
            uint8 words;                                                                           \
            __typeof__(+(d)) sums;                                                                 \
        } made = {matrix_core(kind, bytes / 4, a_type, WORDS(a), b_type, WORDS(b), WORDS(d))};     \
        made.sums;                                                                                 \
    })
#define BYTES(is_signed) ((is_signed) ? BRZ_S8 : BRZ_U8)

// clang-format off
#define __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, d, x, y, z)      CORE(MFMA, 8, BRZ_F16, a, BRZ_F16, b, d)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, d, x, y, z)  CORE(MFMA, 8, BRZ_BF16, a, BRZ_BF16, b, d)
#define __builtin_amdgcn_mfma_i32_16x16x16i8(a, b, d, x, y, z)       CORE(MFMA, 4, BRZ_S8, a, BRZ_S8, b, d)
#define __builtin_amdgcn_mfma_i32_16x16x32_i8(a, b, d, x, y, z)      CORE(MFMA, 8, BRZ_S8, a, BRZ_S8, b, d)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, d)          CORE(WMMA_GFX11, 32, BRZ_F16, a, BRZ_F16, b, d)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, d)         CORE(WMMA_GFX11, 32, BRZ_BF16, a, BRZ_BF16, b, d)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, d)    CORE(WMMA_GFX12, 16, BRZ_F16, a, BRZ_F16, b, d)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(a, b, d)   CORE(WMMA_GFX12, 16, BRZ_BF16, a, BRZ_BF16, b, d)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(s, a, t, b, d, c) CORE(WMMA_GFX11, 16, BYTES(s), a, BYTES(t), b, d)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(s, a, t, b, d, c) CORE(WMMA_GFX12, 8, BYTES(s), a, BYTES(t), b, d)
#define __builtin_amdgcn_ds_bpermute(address, x) intel_sub_group_shuffle(x, (address) / 4)
// clang-format on
#endif

// Unrolled, a kernel takes this runtime ten times as long to compile.
#undef BRZ_UNROLL
#define BRZ_UNROLL BRZ_ROLLED
