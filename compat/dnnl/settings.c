// The library's version and its global settings.
#include <brazen/config.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strings.h>

#include "base.h"

enum { UNSET = -1 };
static atomic_int default_fpmath = UNSET;
static atomic_int isa_hints;

const char *environment(const char *name) {
    char variable[64];
    snprintf(variable, sizeof variable, "ONEDNN_%s", name);
    const char *value = getenv(variable);
    if (!value || !*value) value = getenv(variable + strlen("ONE"));
    return value && *value ? value : NULL;
}

// That of the interface. The hash tells a program whose library it has.
const dnnl_version_t *dnnl_version(void) {
    static const dnnl_version_t version = {
        DNNL_VERSION_MAJOR, DNNL_VERSION_MINOR,
        DNNL_VERSION_PATCH, "brazen",
        DNNL_RUNTIME_OMP,   BRZ_WITH_OPENCL ? DNNL_RUNTIME_OCL : DNNL_RUNTIME_NONE};
    return &version;
}

static dnnl_fpmath_mode_t fpmath_of_environment(void) {
    const char *name = environment("DEFAULT_FPMATH_MODE");
    for (dnnl_fpmath_mode_t mode = 0; name && mode <= dnnl_fpmath_mode_tf32; mode++)
        if (strcasecmp(name, dnnl_fpmath_mode2str(mode)) == 0) return mode;
    return dnnl_fpmath_mode_strict;
}

dnnl_status_t dnnl_get_default_fpmath_mode(dnnl_fpmath_mode_t *mode) {
    NEED(mode);
    if (default_fpmath == UNSET)
        atomic_compare_exchange_strong(&default_fpmath, &(int){UNSET}, fpmath_of_environment());
    *mode = default_fpmath;
    return dnnl_success;
}

dnnl_status_t dnnl_set_default_fpmath_mode(dnnl_fpmath_mode_t mode) {
    REQUIRE((unsigned)mode <= dnnl_fpmath_mode_tf32, "%d is not an fpmath mode", mode);
    default_fpmath = mode;
    return dnnl_success;
}

// The CPU engine generates no code, so there is nothing to dump or to announce to a profiler.
dnnl_status_t dnnl_set_jit_dump(int enable) {
    (void)enable;
    return dnnl_success;
}

dnnl_status_t dnnl_set_jit_profiling_flags(unsigned flags) {
    const unsigned known = DNNL_JIT_PROFILE_VTUNE | DNNL_JIT_PROFILE_LINUX_PERF |
                           DNNL_JIT_PROFILE_LINUX_JITDUMP_USE_TSC;
    REQUIRE(!(flags & ~known), "%#x are not profiling flags", flags);
    return dnnl_success;
}

dnnl_status_t dnnl_set_jit_profiling_jitdumpdir(const char *folder) {
    (void)folder;
    return dnnl_success;
}

// As in a oneDNN built without this control.
dnnl_status_t dnnl_set_max_cpu_isa(dnnl_cpu_isa_t isa) {
    if (isa == dnnl_cpu_isa_default) return dnnl_success;
    return UNIMPLEMENTED("only BRAZEN_CPU_ISA can cap the instruction set");
}

dnnl_cpu_isa_t dnnl_get_effective_cpu_isa(void) {
#ifdef __x86_64__
    const char *cap = getenv("BRAZEN_CPU_ISA");
    if (!cap || !*cap) cap = "avx512_bf16";
    if (strstr(cap, "avx512") && __builtin_cpu_supports("avx512bw")) {
        if (!strstr(cap, "bf16") || !__builtin_cpu_supports("avx512vnni"))
            return dnnl_cpu_isa_avx512_core;
        return __builtin_cpu_supports("avx512bf16") ? dnnl_cpu_isa_avx512_core_bf16
                                                    : dnnl_cpu_isa_avx512_core_vnni;
    }
    if (strstr(cap, "avx") && __builtin_cpu_supports("avx2")) return dnnl_cpu_isa_avx2;
#endif
    return dnnl_cpu_isa_default;
}

dnnl_status_t dnnl_set_cpu_isa_hints(dnnl_cpu_isa_hints_t hints) {
    REQUIRE((unsigned)hints <= dnnl_cpu_isa_prefer_ymm, "%d is not a hint", hints);
    isa_hints = hints;
    return dnnl_success;
}

dnnl_cpu_isa_hints_t dnnl_get_cpu_isa_hints(void) { return isa_hints; }
