// AMD's matrix cores, in the words of matrix_panels.cl: MFMA in waves of 64, and WMMA in waves
// of 32.
//
// Lane l gives part of row or column l % 16 of each operand, and gets part of column l % 16. With
// q = l / 16, by AMD's Matrix Instruction Calculator for the first two:
//
//     CDNA   gives the qth quarter of k, and gets rows 4 q + i
//     RDNA3  gives all of k, and gets rows 2 i + q
//     RDNA4  gives the qth half of k, and gets rows 8 q + i
//
// Here the instruction computes transposes, so that a lane's sums are a run in one row. Only that
// both operands order k alike matters, so bytes may take two instructions, each with half the
// words.
#define CDNA2 0
#define CDNA3 1
#define RDNA3 2
#define RDNA4 3

#define MATRIX_KERNEL BRZ_KERNEL(THREADS)
#define DECLARE_SHARED(name) BRZ_SHARED_ARRAY(char, name, SHARED_BYTES)
#define sync_lanes() brz_barrier()
#define A_WORDS (FORM == RDNA3 ? 8 : 128 / LANES)
#define B_WORDS A_WORDS
#define RUN BLOCK_SUMS
#define LANE_ROWS 1
#define READS_AHEAD 0
#define COPIES_ASYNCHRONOUSLY 0

#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half half_float;
#else
typedef _Float16 half_float;
#endif
#define VECTOR(type, count) type __attribute__((ext_vector_type(count)))
typedef VECTOR(sum, BLOCK_SUMS) result;
typedef VECTOR(int, A_WORDS) operand;
typedef VECTOR(half_float, 2 * A_WORDS) as_f16;
typedef VECTOR(short, 2 * A_WORDS) as_bf16;

BRZ_FN int lane_row(void) { return lane() % 16; }
BRZ_FN int lane_column(void) { return lane() / 16 * RUN; }

BRZ_FN void read_a(panel p, int outer, int depth, brz_u32 *words) {
    read_words(p, outer, depth, lane() % 16, lane() / 16 * A_WORDS % 8, A_WORDS, words);
}

// RDNA3's lanes give b's columns interleaved, which undoes the interleaving of its results.
BRZ_FN void read_b(panel p, int outer, int depth, brz_u32 *words) {
    const int column = FORM == RDNA3 ? lane() % 2 * 8 + lane() % 16 / 2 : lane() % 16;
    read_words(p, outer, depth, column, lane() / 16 * B_WORDS % 8, B_WORDS, words);
}

#define AS(type, x) __builtin_bit_cast(type, x)

BRZ_FN result instruction(operand b, operand a, result d) {
#if INPUT_BYTES == 2 && FORM <= CDNA3
    return A_TYPE == BRZ_F16
               ? __builtin_amdgcn_mfma_f32_16x16x16f16(AS(as_f16, b), AS(as_f16, a), d, 0, 0, 0)
               : __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(AS(as_bf16, b), AS(as_bf16, a), d, 0, 0,
                                                           0);
#elif INPUT_BYTES == 2 && FORM == RDNA3
    return A_TYPE == BRZ_F16
               ? __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(AS(as_f16, b), AS(as_f16, a), d)
               : __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(AS(as_bf16, b), AS(as_bf16, a), d);
#elif INPUT_BYTES == 2
    return A_TYPE == BRZ_F16
               ? __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(AS(as_f16, b), AS(as_f16, a), d)
               : __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(AS(as_bf16, b), AS(as_bf16, a),
                                                                   d);
#elif FORM == CDNA2
    d = __builtin_amdgcn_mfma_i32_16x16x16i8(b.x, a.x, d, 0, 0, 0);
    return __builtin_amdgcn_mfma_i32_16x16x16i8(b.y, a.y, d, 0, 0, 0);
#elif FORM == CDNA3
    return __builtin_amdgcn_mfma_i32_16x16x32_i8(AS(long, b), AS(long, a), d, 0, 0, 0);
#elif FORM == RDNA3
    d = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(B_TYPE == BRZ_S8, b.lo, A_TYPE == BRZ_S8, a.lo,
                                                   d, false);
    return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(B_TYPE == BRZ_S8, b.hi, A_TYPE == BRZ_S8,
                                                      a.hi, d, false);
#else
    d = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(B_TYPE == BRZ_S8, b.lo, A_TYPE == BRZ_S8,
                                                         a.lo, d, false);
    return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(B_TYPE == BRZ_S8, b.hi,
                                                            A_TYPE == BRZ_S8, a.hi, d, false);
#endif
}

BRZ_FN void multiply(const brz_u32 *a, const brz_u32 *b, sum *sums) {
    operand row, column;
    result d;
    BRZ_EACH(A_WORDS, 1) row[i] = (int)a[i], column[i] = (int)b[i];
    BRZ_EACH(BLOCK_SUMS, 1) d[i] = sums[i];
    d = instruction(column, row, d);
    BRZ_EACH(BLOCK_SUMS, 1) sums[i] = d[i];
}

BRZ_FN brz_u32 exchange_bits(brz_u32 x, int step) {
    return (brz_u32)__builtin_amdgcn_ds_bpermute((lane() ^ 16 * step) * 4, (int)x);
}

BRZ_FN float exchange(float x, int step) {
    return brz_as_float(exchange_bits(brz_as_bits(x), step));
}

BRZ_FN void as_operand(const brz_u32 *words, brz_u32 *a) {
    BRZ_EACH(BLOCK_SUMS / 2, 1) {
#if FORM == RDNA3
        const brz_u32 other = exchange_bits(words[i], 1);
        a[i] = lane() < 16 ? words[i] : other;
        a[4 + i] = lane() < 16 ? other : words[i];
#else
        a[i] = words[i];
#endif
    }
}
