// wgmma: a warpgroup multiplies 64 rows by 16 to 256 columns, over 32 bytes of K. B lies in shared
// memory, and A either there or in registers.
//
// Lane l of warp w holds rows 16 w + l / 4 and 8 below it. Accumulators 4 j to 4 j + 3 are columns
// 8 j + 2 (l % 4) and the next, in the first row and then in the second.

// clang-format off
#define NAMES_16 "%0,%1,%2,%3,%4,%5,%6,%7"
#define NAMES_32 NAMES_16 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define NAMES_48 NAMES_32 ",%16,%17,%18,%19,%20,%21,%22,%23"
#define NAMES_64 NAMES_48 ",%24,%25,%26,%27,%28,%29,%30,%31"
#define NAMES_80 NAMES_64 ",%32,%33,%34,%35,%36,%37,%38,%39"
#define NAMES_96 NAMES_80 ",%40,%41,%42,%43,%44,%45,%46,%47"
#define NAMES_112 NAMES_96 ",%48,%49,%50,%51,%52,%53,%54,%55"
#define NAMES_128 NAMES_112 ",%56,%57,%58,%59,%60,%61,%62,%63"
#define NAMES_144 NAMES_128 ",%64,%65,%66,%67,%68,%69,%70,%71"
#define NAMES_160 NAMES_144 ",%72,%73,%74,%75,%76,%77,%78,%79"
#define NAMES_176 NAMES_160 ",%80,%81,%82,%83,%84,%85,%86,%87"
#define NAMES_192 NAMES_176 ",%88,%89,%90,%91,%92,%93,%94,%95"
#define NAMES_208 NAMES_192 ",%96,%97,%98,%99,%100,%101,%102,%103"
#define NAMES_224 NAMES_208 ",%104,%105,%106,%107,%108,%109,%110,%111"
#define NAMES_240 NAMES_224 ",%112,%113,%114,%115,%116,%117,%118,%119"
#define NAMES_256 NAMES_240 ",%120,%121,%122,%123,%124,%125,%126,%127"
#define INPUTS_64(before, between) before "%34" between "%32, %33"
#define INPUTS_128(before, between) before "%66" between "%64, %65"
#define INPUTS_192(before, between) before "%98" between "%96, %97"
#define INPUTS_256(before, between) before "%130" between "%128, %129"
#define HELD_INPUTS_16(before, between) before "%13" between "{%8, %9, %10, %11}, %12"
#define HELD_INPUTS_32(before, between) before "%21" between "{%16, %17, %18, %19}, %20"
#define HELD_INPUTS_64(before, between) before "%37" between "{%32, %33, %34, %35}, %36"
#define HELD_INPUTS_128(before, between) before "%69" between "{%64, %65, %66, %67}, %68"
#define HELD_INPUTS_192(before, between) before "%101" between "{%96, %97, %98, %99}, %100"
#define HELD_INPUTS_256(before, between) before "%133" between "{%128, %129, %130, %131}, %132"
#define BIND_4(d) BIND((d)[0]), BIND((d)[1]), BIND((d)[2]), BIND((d)[3])
#define BIND_16(d) BIND_4(d), BIND_4(d + 4), BIND_4(d + 8), BIND_4(d + 12)
#define OUTPUTS_16(d) BIND_4(d), BIND_4(d + 4)
#define OUTPUTS_32(d) BIND_16(d)
#define OUTPUTS_64(d) BIND_16(d), BIND_16(d + 16)
#define OUTPUTS_128(d) OUTPUTS_64(d), OUTPUTS_64(d + 32)
#define OUTPUTS_192(d) OUTPUTS_128(d), OUTPUTS_64(d + 64)
#define OUTPUTS_256(d) OUTPUTS_192(d), OUTPUTS_64(d + 96)
// clang-format on

#define PASTE(a, b) a##b
#define JOIN(name, width) PASTE(name, width)
#define QUOTE(text) #text
#define TEXT(macro) QUOTE(macro)

// Types have brz_dtype's numbers. Only those of 16 bits can be transposed.
#define NAME_OF_1 "tf32"
#define NAME_OF_2 "f16"
#define NAME_OF_3 "bf16"
#define NAME_OF_6 "s8"
#define NAME_OF_7 "u8"
#define NAME_OF_10 "e5m2"
#define NAME_OF_11 "e4m3"
#define INPUT_TYPES JOIN(NAME_OF_, A_TYPE) "." JOIN(NAME_OF_, B_TYPE)
#if A_TYPE == 6 || A_TYPE == 7
typedef int sum;
#define BIND(x) "+r"(x)
#define SET(x) "=r"(x)
#define GET(x) "r"(x)
#define WGMMA_TYPES "k32.s32." INPUT_TYPES
#define WGMMA_OPTIONS(transposes) ""
#else
typedef float sum;
#define BIND(x) "+f"(x)
#define SET(x) "=f"(x)
#define GET(x) "f"(x)
#if A_TYPE == 1
#define WGMMA_TYPES "k8.f32." INPUT_TYPES
#define WGMMA_OPTIONS(transposes) ", 1, 1"
#elif A_TYPE >= 10
#define WGMMA_TYPES "k32.f32." INPUT_TYPES
#define WGMMA_OPTIONS(transposes) ", 1, 1"
#else
#define WGMMA_TYPES "k16.f32." INPUT_TYPES
#define WGMMA_OPTIONS(transposes) ", 1, 1, " transposes
#endif
#endif

// An operand lies in swizzled rows, usually of 128 bytes along K. Transposed, a row holds 64 of M
// or N, and a slab of 64 such rows is followed by the slab for the next 64.
#define SLAB_BYTES 8192

BRZ_FN brz_u64 describe_operand(brz_u32 address, int slab_bytes = SLAB_BYTES, int row_bytes = 128) {
    const brz_u64 next_slab = slab_bytes / 16, next_8_rows = 8 * row_bytes / 16;
    const brz_u64 swizzle = row_bytes == 128 ? 1 : row_bytes == 64 ? 2 : 3;
    return (address & 0x3ffff) / 16 | next_slab << 16 | next_8_rows << 32 | swizzle << 62;
}

// What to add to a descriptor for the next 32 bytes of K.
BRZ_FN int k_advance(bool transposed) { return (transposed ? 16 * 128 : 32) / 16; }

// d = a b, plus d if `adds`. The held form takes four registers of A, laid out as 16 columns of
// sums are. The narrow form computes only the first `width` of its n columns.
// clang-format off
#define WGMMA_TEXT(inputs, n, width, transposes) \
    JOIN(inputs, n)("{.reg .pred add; setp.ne.b32 add, ", ", 0;" \
        "wgmma.mma_async.sync.aligned.m64n" TEXT(width) WGMMA_TYPES \
        " {" JOIN(NAMES_, width) "}, ") \
    ", add" WGMMA_OPTIONS(transposes) ";}"
#define WGMMA(n, ...) WGMMA_NARROW(n, n, __VA_ARGS__)
#define WGMMA_NARROW(n, width, a_transposed, b_transposed, d, a, b, adds) \
    asm volatile(WGMMA_TEXT(INPUTS_, n, width, TEXT(a_transposed) ", " TEXT(b_transposed)) \
                 : JOIN(OUTPUTS_, n)(d) : "l"(a), "l"(b), "r"(adds))
#define WGMMA_HELD(n, b_transposed, d, a, b, adds) \
    asm volatile(WGMMA_TEXT(HELD_INPUTS_, n, n, TEXT(b_transposed)) : JOIN(OUTPUTS_, n)(d) \
                 : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "l"(b), "r"(adds))
// clang-format on

BRZ_FN void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
BRZ_FN void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int pending> BRZ_FN void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory");
}

// Keeps the compiler from moving a use of `x` above the wait before this.
BRZ_FN void pin(sum *x) { asm volatile("" : BIND(*x)::"memory"); }
