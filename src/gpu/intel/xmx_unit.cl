// Intel's systolic arrays, in the words of matrix_panels.cl, for subgroups of 8 or 16.
//
// By the specification of cl_intel_subgroup_matrix_multiply_accumulate (1.1.0), each lane gives a
// whole column of the instruction's second operand and gets a column of 8 results, while each of
// the first operand's 8 rows is spread evenly over the lanes. Here the instruction computes
// transposes, so that a lane has one row of `a` and the 16 sums of that row. A block is two
// instructions.
//
// Four threads on a vector engine, not eight, give each 256 registers. With too few, the compiler
// starts again without unrolling, keeps every array in memory, and reports no spill.
#define MATRIX_KERNEL                                                                              \
    __attribute__((intel_reqd_sub_group_size(LANES), annotate("num-thread-per-eu 4")))             \
    BRZ_KERNEL(THREADS)
#define DECLARE_SHARED(name) BRZ_SHARED_ARRAY(char, name, SHARED_BYTES)
#define sync_lanes() brz_barrier()
#define A_WORDS 8
#define B_WORDS (128 / LANES)
#define RUN 16
#define LANE_ROWS 1
#define READS_AHEAD 0
#define COPIES_ASYNCHRONOUSLY 0

#define JOINED(a, b, c) a##b##c
#define JOIN(a, b, c) JOINED(a, b, c)
#if LANES == 8
#define SPREAD int8
#else
#define SPREAD short8
#endif
#if INPUT_BYTES == 2
#define RESULT float8
#else
#define RESULT int8
#endif

// The preprocessor knows types only by their numbers, and the instruction's first operand is b.
#define NAME_2 f16
#define NAME_3 bf16
#define NAME_6 i8
#define NAME_7 u8
#define SIGN_2
#define SIGN_3
#define SIGN_6
#define SIGN_7 u
#define FIRST JOIN(JOIN(SIGN_, B_TYPE, ), SPREAD, )
#define SECOND JOIN(JOIN(SIGN_, A_TYPE, ), int8, )
#define TYPES JOIN(JOIN(NAME_, B_TYPE, ), _, JOIN(NAME_, A_TYPE, ))
#if INPUT_BYTES == 2
#define INSTRUCTION JOIN(intel_sub_group_, TYPES, _matrix_mad_k16)
#else
#define INSTRUCTION JOIN(intel_sub_group_, TYPES, _matrix_mad_k32)
#endif
// Older compilers have these functions but not their declarations.
ushort8 __attribute__((overloadable)) intel_sub_group_block_read_us8(const __local ushort *);
uint8 __attribute__((overloadable)) intel_sub_group_block_read8(const __local uint *);
RESULT __attribute__((overloadable)) INSTRUCTION(FIRST, SECOND, RESULT);

BRZ_FN int lane_row(void) { return lane(); }
BRZ_FN int lane_column(void) { return 0; }

BRZ_FN void read_a(panel p, int outer, int depth, brz_u32 *words) {
    read_words(p, outer, depth, lane(), 0, A_WORDS, words);
}

// A lane's share of each of 16 columns. In strips, 8 columns are contiguous, and a block read
// (cl_intel_subgroup_local_block_io) deals them out to the lanes in turn.
BRZ_FN void read_b(panel p, int outer, int depth, brz_u32 *words) {
    if (p.is_turned) {
        const panel lines = {p.at, p.lines, p.chunks, false};
        brz_u32 x[16];
        BRZ_EACH(16 / LANES, 1)
        read_words(lines, depth * 16, (p.first + outer) / 16, lane() * (16 / LANES) + i, 0, 8,
                   x + 8 * i);
        BRZ_EACH(B_WORDS, 1)
        words[i] = LANES == 16 ? x[i]
                   : i % 2     ? x[i / 2] >> 16 | (x[8 + i / 2] & 0xffff0000u)
                               : (x[i / 2] & 0xffff) | x[8 + i / 2] << 16;
        return;
    }
    BRZ_EACH(2, 1) {
        BRZ_SHARED char *from = in_block(p, outer + 8 * i, depth, 0, 0);
#if LANES == 8
        vstore8(intel_sub_group_block_read8((const BRZ_SHARED uint *)from), i, words);
#else
        vstore4(as_uint4(intel_sub_group_block_read_us8((const BRZ_SHARED ushort *)from)), i,
                words);
#endif
    }
}

BRZ_FN void multiply(const brz_u32 *a, const brz_u32 *b, sum *sums) {
    BRZ_EACH(2, 1) {
#if LANES == 8
        const FIRST columns = JOIN(as_, FIRST, )(vload8(i, b));
#else
        const FIRST columns = JOIN(as_, FIRST, )(vload4(i, b));
#endif
        vstore8(INSTRUCTION(columns, JOIN(as_, SECOND, )(vload8(0, a)), vload8(i, sums)), i, sums);
    }
}

BRZ_FN float exchange(float x, int step) { return x; } // no lanes share a row

BRZ_FN void as_operand(const brz_u32 *words, brz_u32 *a) { BRZ_EACH(A_WORDS, 1) a[i] = words[i]; }

#if LANES == 16 && defined cl_intel_subgroup_2d_block_io
#define READS_REGIONS

// The restrictions of cl_intel_subgroup_2d_block_io (1.1.0) that aligned lines do not meet already.
BRZ_FN bool is_readable(region r) {
    const brz_i64 most = 1 << 24;
    return (brz_u64)r.at % 64 == 0 && r.line_bytes >= 64 && r.line_bytes <= r.pitch &&
           r.pitch <= most && r.lines <= most;
}

// A lane gets either a whole line of the block, or its share of each line. Positions count the
// elements that the function's name gives, and what lies outside the region reads as zero.
BRZ_FN void read_region(region r, bool of_b, brz_index outer, brz_index depth, brz_u32 *words) {
    const int width = (int)r.line_bytes, height = (int)r.lines, pitch = (int)r.pitch;
    const int x = (int)(r.is_turned ? outer : depth * 16),
              y = (int)(r.is_turned ? depth * 16 : outer);
    ushort shares[16];
    if (of_b == r.is_turned) {
        intel_sub_group_2d_block_read_transpose_32b_16r8x1c(r.at, width, height, pitch,
                                                            (int2)(x / 2, y), words);
    } else if (r.is_turned) {
        intel_sub_group_2d_block_read_transform_16b_16r16x1c(r.at, width, height, pitch,
                                                             (int2)(x, y), words);
    } else {
        intel_sub_group_2d_block_read_16b_16r16x1c(r.at, width, height, pitch, (int2)(x, y),
                                                   shares);
        vstore8(as_uint8(vload16(0, shares)), 0, words);
    }
}
#endif
