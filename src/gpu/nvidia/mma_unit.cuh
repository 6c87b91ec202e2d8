// NVIDIA's tensor cores from sm_80 on, in the words of matrix_panels.cl. A block is two mma.sync of
// shape m16n8k16, or m16n8k32 for bytes. The PTX ISA gives the layouts, under "Matrix Fragments for
// mma.m16n8k16": operands and sums are 8 x 8 matrices, of whose row r lane 4 r + c holds pair c.
#define MATRIX_KERNEL BRZ_KERNEL_RESIDENT(THREADS, RESIDENT)
#define DECLARE_SHARED(name) extern __shared__ __align__(1024) char name[]
#define sync_lanes() __syncwarp()
#define A_WORDS 4
#define B_WORDS 4
#define RUN 2
#define LANE_ROWS 2
#define READS_AHEAD 1
#define COPIES_ASYNCHRONOUSLY 1

BRZ_FN int lane_row() { return lane() / 4; }
BRZ_FN int lane_column() { return lane() % 4 * 2; }

// Hiding the pointer leaves the offset to the instruction. Otherwise the compiler adds it outside
// the loop, and spends a register on each sum.
BRZ_FN brz_u32 shared_address(const char *at, int offset) {
    brz_u32 address = (brz_u32)__cvta_generic_to_shared(at);
    asm("" : "+r"(address));
    return address + offset;
}

// Each 8 lanes name the lines of one matrix: the block's upper or lower half along each axis.
BRZ_FN void read_matrices(panel p, int outer, int depth, int outer_half, int k_half, brz_u32 *w) {
    const int line = lane() % 8 + 8 * (p.is_turned ? k_half : outer_half);
    const brz_u32 from = shared_address(
        in_first_lines(p, outer, depth, line, 16 * (p.is_turned ? outer_half : k_half)),
        to_block(p, outer, depth));
    if (p.is_turned)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                     : "r"(from)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                     : "r"(from)
                     : "memory");
}

BRZ_FN void read_a(panel p, int outer, int depth, brz_u32 *words) {
    read_matrices(p, outer, depth, lane() / 8 % 2, lane() / 16, words);
}

BRZ_FN void read_b(panel p, int outer, int depth, brz_u32 *words) {
    read_matrices(p, outer, depth, lane() / 16, lane() / 8 % 2, words);
}

#define MMA(types, held)                                                                           \
    asm volatile("mma.sync.aligned." types                                                         \
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                \
                 : held(d[0]), held(d[1]), held(d[2]), held(d[3])                                  \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[2 * i]), "r"(b[2 * i + 1]))

BRZ_FN void multiply(const brz_u32 *a, const brz_u32 *b, sum *sums) {
    BRZ_EACH(2, 1) {
        sum *d = sums + 4 * i;
#if INPUT_BYTES == 2
        if (A_TYPE == BRZ_F16) MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
        if (A_TYPE == BRZ_BF16) MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
#else
        if (A_TYPE == BRZ_S8 && B_TYPE == BRZ_S8) MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
        if (A_TYPE == BRZ_S8 && B_TYPE == BRZ_U8) MMA("m16n8k32.row.col.s32.s8.u8.s32", "+r");
        if (A_TYPE == BRZ_U8 && B_TYPE == BRZ_S8) MMA("m16n8k32.row.col.s32.u8.s8.s32", "+r");
        if (A_TYPE == BRZ_U8 && B_TYPE == BRZ_U8) MMA("m16n8k32.row.col.s32.u8.u8.s32", "+r");
#endif
    }
}

BRZ_FN float exchange(float x, int step) { return __shfl_xor_sync(~0u, x, step); }

BRZ_FN void as_operand(const brz_u32 *words, brz_u32 *a) { BRZ_EACH(A_WORDS, 1) a[i] = words[i]; }

// A predicate costs fewer instructions than a count of bytes.
BRZ_FN void copy_chunk(char *to, int offset, const char *from, int bytes) {
    if (RAGGED)
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(
                         shared_address(to, offset)),
                     "l"(from), "r"(bytes)
                     : "memory");
    else
        asm volatile("{ .reg .pred skips; setp.eq.b32 skips, %2, 0;"
                     "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, skips; }" ::"r"(
                         shared_address(to, offset)),
                     "l"(from), "r"(bytes)
                     : "memory");
}

// Copies are awaited in the groups that this ends, until at most `pending` groups are left.
BRZ_FN void end_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
#define await_copies(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")
