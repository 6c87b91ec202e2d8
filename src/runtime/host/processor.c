#include "runtime/host/processor.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/dl.h"

#if defined(__x86_64__)
#include <cpuid.h>

// The builtins also ask whether the operating system saves the registers.
static brz_isa widest_isa(void) {
    unsigned a = 0, b = 0, features = 0, d = 0;
    __get_cpuid(1, &a, &b, &features, &d);
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !(features & bit_F16C))
        return BRZ_ISA_PORTABLE;
    const bool has_avx512 =
        __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (!has_avx512) return BRZ_ISA_AVX2;
    return __builtin_cpu_supports("avx512bf16") ? BRZ_ISA_AVX512_BF16 : BRZ_ISA_AVX512;
}

static bool has_vnni(brz_isa isa) {
    enum { AVX_VNNI = 1 << 4 };
    unsigned features = 0, b = 0, c = 0, d = 0;
    if (isa >= BRZ_ISA_AVX512) return __builtin_cpu_supports("avx512vnni");
    __get_cpuid_count(7, 1, &features, &b, &c, &d);
    return isa == BRZ_ISA_AVX2 && features & AVX_VNNI;
}

static void read_brand(brz_hw *hw) {
    unsigned words[13] = {0};
    for (size_t i = 0; i < 3; i++) {
        unsigned *at = words + 4 * i;
        if (!__get_cpuid(0x80000002 + (unsigned)i, at, at + 1, at + 2, at + 3)) return;
    }
    const char *brand = (const char *)words;
    brand += strspn(brand, " ");
    size_t length = strlen(brand);
    while (length && brand[length - 1] == ' ') length--;
    if (length) snprintf(hw->name, sizeof hw->name, "%.*s", (int)length, brand);
    hw->vendor = __builtin_cpu_is("intel") ? BRZ_HW_INTEL
                 : __builtin_cpu_is("amd") ? BRZ_HW_AMD
                                           : BRZ_HW_OTHER;
}
#else
static brz_isa widest_isa(void) { return BRZ_ISA_PORTABLE; }
static bool has_vnni(brz_isa isa) { return (void)isa, false; }
static void read_brand(brz_hw *hw) { (void)hw; }
#endif

static const char *const isa_names[] = {"portable", "avx2", "avx512", "avx512_bf16"};

static brz_status choose_isa(brz_hw *hw) {
    hw->isa = widest_isa();
    hw->has_vnni = has_vnni(hw->isa);
    const char *cap = brz_setting("BRAZEN_CPU_ISA");
    if (!cap) return BRZ_OK;
    for (int i = 0; i < BRZ_COUNT(isa_names); i++) {
        if (strcmp(cap, isa_names[i]) != 0) continue;
        hw->isa = (brz_isa)brz_lesser(hw->isa, i);
        hw->has_vnni &= i == BRZ_ISA_AVX512_BF16;
        return BRZ_OK;
    }
    return brz_fail(BRZ_INVALID,
                    "BRAZEN_CPU_ISA is \"%s\": expected portable, avx2, avx512 or avx512_bf16",
                    cap);
}

brz_status brz_processor_describe(brz_hw *hw) {
    BRZ_TRY(choose_isa(hw));
    snprintf(hw->architecture, sizeof hw->architecture, "%s", isa_names[hw->isa]);
    snprintf(hw->name, sizeof hw->name, "CPU");
    read_brand(hw);
    hw->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    hw->has_f64 = true;
#ifdef _SC_LEVEL1_DCACHE_SIZE
    hw->cache_bytes[0] = brz_greater(sysconf(_SC_LEVEL1_DCACHE_SIZE), 0);
    hw->cache_bytes[1] = brz_greater(sysconf(_SC_LEVEL2_CACHE_SIZE), 0);
    hw->cache_bytes[2] = brz_greater(sysconf(_SC_LEVEL3_CACHE_SIZE), 0);
#endif
    return BRZ_OK;
}
