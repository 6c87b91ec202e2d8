// How operands lie in shared memory, for every matrix unit.
//
// The unit's file follows this one. A block's operands are A_WORDS and B_WORDS words in each lane,
// and its result BLOCK_SUMS sums: runs of RUN columns, 8 columns apart, in each of LANE_ROWS rows,
// 8 rows apart. The unit defines those constants, and:
//
//     MATRIX_KERNEL                            the heading, for warps of LANES threads
//     DECLARE_SHARED(name)                     a pointer to SHARED_BYTES
//     READS_AHEAD                              whether registers can hold the next operands too
//     sync_lanes()                             a barrier for the warp, or for more
//     int lane_row(), lane_column()            of the lane's first sum
//     void read_a(panel, outer, depth, words)  the block's operand from row `outer`, at the
//     void read_b(panel, outer, depth, words)      `depth`th 32 bytes of k; likewise from a column
//     void multiply(a, b, sums)
//     float exchange(x, step)                  with the lane whose number among the ROW_LANES that
//                                              share a row differs by the bit `step`
//     void as_operand(words, a)                a block's sums, packed in pairs, as an operand
//     COPIES_ASYNCHRONOUSLY                    and if so copy_chunk, end_copies and await_copies
//
// A unit that can read operands straight from global memory also defines READS_REGIONS, and:
//
//     bool is_readable(region)
//     void read_region(region, of_b, outer, depth, words)
#define BLOCK_SUMS (BLOCK_M * 16 / LANES)
#define ROW_LANES (16 * LANE_ROWS / BLOCK_SUMS)

#define PERMUTED 0
#define PERMUTED_UNLESS_TURNED 1 // for a unit that reads turned panels by single elements
#define IN_STRIPS 2

#if INPUT_BYTES == 1
typedef int sum;
#else
typedef float sum;
#endif

// A tile of an operand: lines, of chunks of 16 bytes. All but `at` and `first` are constants.
typedef struct {
    BRZ_SHARED char *at;
    int lines, chunks;
    bool is_turned; // its lines run along m or n, not along k
    int first;      // the row or column from which the warp counts its blocks
} panel;

// A whole matrix, whose lines are whole chunks.
typedef struct {
    BRZ_GLOBAL char *at;
    brz_i64 lines, line_bytes, pitch;
    bool is_turned;
} region;

BRZ_FN int lane(void) { return (brz_u32)brz_thread() % LANES; }
BRZ_FN int warp(void) { return (brz_u32)brz_thread() / LANES; }

// A chunk's offset. In strips, the lines' first 32 bytes come first. Otherwise lines are whole,
// with their chunks permuted so that the same one of any 8 neighbours lies in different banks.
BRZ_FN int place(panel p, brz_u32 line, brz_u32 chunk) {
    if (LAYOUT == IN_STRIPS) return (chunk / 2 * p.lines + line) * 32 + chunk % 2 * 16;
    const int spread = p.is_turned && LAYOUT != PERMUTED ? 1 : p.chunks < 8 ? p.chunks : 8;
    return (line * p.chunks + (chunk ^ line / (8 / spread) % spread)) * 16;
}

// Blocks start on multiples of 8 lines, which leave the permutation as it is. So the byte that lies
// (line, byte) from a block's corner is one of a few pointers, plus a constant.
BRZ_FN int line_pitch(panel p) { return LAYOUT == IN_STRIPS ? 32 : p.chunks * 16; }

BRZ_FN BRZ_SHARED char *in_first_lines(panel p, int outer, int depth, brz_u32 line, brz_u32 byte) {
    byte += p.is_turned ? (p.first + outer) * 2 : depth * 32;
    return p.at +
           (place(p, line, byte / 16) + byte % 16 + (p.is_turned ? 0 : p.first * line_pitch(p)));
}

BRZ_FN int to_block(panel p, int outer, int depth) {
    return (p.is_turned ? depth * 16 : outer) * line_pitch(p);
}

BRZ_FN BRZ_SHARED char *in_block(panel p, int outer, int depth, brz_u32 line, brz_u32 byte) {
    return in_first_lines(p, outer, depth, line, byte) + to_block(p, outer, depth);
}

BRZ_FN panel starting_at(panel p, int first) {
    p.first = first;
    return p;
}

BRZ_FN brz_u32 read_half(const BRZ_SHARED char *from) {
    return *(const BRZ_SHARED unsigned short *)from;
}

// An even `count` of words along k, from word `first` of a block's row or column `index`.
BRZ_FN void read_words(panel p, int outer, int depth, int index, int first, int count,
                       brz_u32 *words) {
    if (p.is_turned) {
        BRZ_EACH(count, 1) {
            const int k = 2 * (first + i);
            words[i] = read_half(in_block(p, outer, depth, k, index * 2)) |
                       read_half(in_block(p, outer, depth, k + 1, index * 2)) << 16;
        }
    } else if (count == 2) {
        const uint2 x = *(const BRZ_SHARED uint2 *)in_block(p, outer, depth, index, first * 4);
        words[0] = x.x, words[1] = x.y;
    } else {
        BRZ_EACH(count, 4) {
            const uint4 x =
                *(const BRZ_SHARED uint4 *)in_block(p, outer, depth, index, (first + i) * 4);
            words[i] = x.x, words[i + 1] = x.y, words[i + 2] = x.z, words[i + 3] = x.w;
        }
    }
}
