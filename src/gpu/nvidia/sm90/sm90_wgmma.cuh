// wgmma: a warpgroup multiplies 64 rows by TILE_N columns, over 32 bytes of K, from shared memory.
//
// Lane l of warp w holds rows 16 w + l / 4 and 8 below it. Accumulators 4 j to 4 j + 3 are columns
// 8 j + 2 (l % 4) and the next, in the first row and then in the second.

// clang-format off
#define NAMES_64 \
    "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15," \
    "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define NAMES_128 NAMES_64 \
    ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47," \
    "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define NAMES_192 NAMES_128 \
    ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79," \
    "%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define NAMES_256 NAMES_192 \
    ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111," \
    "%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define INPUTS_64(before, between) before "%34" between "%32, %33"
#define INPUTS_128(before, between) before "%66" between "%64, %65"
#define INPUTS_192(before, between) before "%98" between "%96, %97"
#define INPUTS_256(before, between) before "%130" between "%128, %129"
#define BIND_4(d) "+f"((d)[0]), "+f"((d)[1]), "+f"((d)[2]), "+f"((d)[3])
#define BIND_16(d) BIND_4(d), BIND_4(d + 4), BIND_4(d + 8), BIND_4(d + 12)
#define OUTPUTS_64(d) BIND_16(d), BIND_16(d + 16)
#define OUTPUTS_128(d) OUTPUTS_64(d), OUTPUTS_64(d + 32)
#define OUTPUTS_192(d) OUTPUTS_128(d), OUTPUTS_64(d + 64)
#define OUTPUTS_256(d) OUTPUTS_192(d), OUTPUTS_64(d + 96)
// clang-format on

#define PASTE(a, b) a##b
#define FOR_WIDTH(name, width) PASTE(name, width)
#define QUOTE(text) #text
#define TEXT(macro) QUOTE(macro)

#if TYPE == 1 // tf32, which cannot be transposed
#define WGMMA_TYPES "k8.f32.tf32.tf32"
#define WGMMA_TRANSPOSES ""
#else
#if TYPE == 2
#define WGMMA_TYPES "k16.f32.f16.f16"
#else
#define WGMMA_TYPES "k16.f32.bf16.bf16"
#endif
#define WGMMA_TRANSPOSES ", " TEXT(A_TRANSPOSED) ", " TEXT(B_TRANSPOSED)
#endif

// An operand lies in rows of 128 swizzled bytes. Usually a row runs along K. Transposed, it holds
// 64 of M or N, and a slab of 64 such rows is followed by the slab for the next 64.
#define SLAB_BYTES 8192

BRZ_FN brz_u64 describe_operand(brz_u32 address) {
    const brz_u64 next_slab = SLAB_BYTES / 16, next_8_rows = 1024 / 16, swizzle_128 = 1;
    return (address & 0x3ffff) / 16 | next_slab << 16 | next_8_rows << 32 | swizzle_128 << 62;
}

// What to add to a descriptor for the next 32 bytes of K.
BRZ_FN int k_advance(bool transposed) { return (transposed ? 16 * 128 : 32) / 16; }

BRZ_FN void wgmma(float *d, brz_u64 a, brz_u64 b, int accumulate) {
    // clang-format off
    asm volatile(FOR_WIDTH(INPUTS_, TILE_N)("{.reg .pred add; setp.ne.b32 add, ", ", 0;"
                     "wgmma.mma_async.sync.aligned.m64n" TEXT(TILE_N) WGMMA_TYPES
                     " {" FOR_WIDTH(NAMES_, TILE_N) "}, ") ", add, 1, 1" WGMMA_TRANSPOSES ";}"
                 : FOR_WIDTH(OUTPUTS_, TILE_N)(d) : "l"(a), "l"(b), "r"(accumulate));
    // clang-format on
}

BRZ_FN void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
BRZ_FN void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int pending> BRZ_FN void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory");
}

// Keeps the compiler from moving a use of `x` above the wait before this.
BRZ_FN void pin(float *x) { asm volatile("" : "+f"(*x)::"memory"); }
