// Compiling with hipRTC. It needs no GPU, so it also serves the recorded devices.
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/dl.h"
#include "runtime/facts.h"
#include "runtime/hip/driver.h"

typedef struct hiprtc_api {
    BRZ_HIPRTC_SYMBOLS(BRZ_HIP_AS_FIELD)
} hiprtc_api;

// hipRTC crashes on an architecture that it does not know. The library under it lists them.
typedef struct comgr_api {
    hip_result (*isa_count)(size_t *);
    hip_result (*isa_name)(size_t, const char **);
} comgr_api;

#define AS_SYMBOL(field, symbol, parameters) {#symbol, offsetof(hiprtc_api, field), false},
static const brz_symbol hiprtc_symbols[] = {BRZ_HIPRTC_SYMBOLS(AS_SYMBOL)};
static const brz_symbol comgr_symbols[] = {
    {"amd_comgr_get_isa_count", offsetof(comgr_api, isa_count), false},
    {"amd_comgr_get_isa_name", offsetof(comgr_api, isa_name), false},
};

static hiprtc_api hiprtc;
static comgr_api comgr;
static brz_outcome loaded;
static char build[BRZ_DL_BUILD_BYTES];

static brz_status open_comgr_beside(void *compiler, void **library) {
    char folder[PATH_MAX] = "", paths[2][PATH_MAX + 32];
    dlinfo(compiler, RTLD_DI_ORIGIN, folder);
    for (int i = 0; i < 2; i++)
        snprintf(paths[i], sizeof paths[i], "%s/libamd_comgr.so.%d", folder, 3 - i);
    if (!brz_dl_open((const char *[]){paths[0], paths[1]}, 2, library)) return BRZ_OK;
    return brz_rocm_open("amd_comgr", 3, 2, library);
}

static brz_status load(void) {
    void *compiler, *lister;
    // Early in ROCm 5 it was part of the runtime.
    if (brz_rocm_open("hiprtc", 7, 5, &compiler) && brz_rocm_open("amdhip64", 5, 5, &compiler))
        return brz_fail(BRZ_UNAVAILABLE,
                        "no libhiprtc.so under ROCM_PATH, on the loader path or in "
                        "/opt/rocm; install ROCm's HIP runtime");
    BRZ_TRY(open_comgr_beside(compiler, &lister));
    if (brz_dl_bind(compiler, hiprtc_symbols, BRZ_COUNT(hiprtc_symbols), &hiprtc) ||
        brz_dl_bind(lister, comgr_symbols, BRZ_COUNT(comgr_symbols), &comgr))
        return brz_fail(BRZ_UNAVAILABLE, "hipRTC is unusable: %s", brz_last_error());
    brz_dl_name_build(compiler, build);
    return BRZ_OK;
}

static void load_once(void) { brz_outcome_keep(&loaded, load()); }

// The names are like "amdgcn-amd-amdhsa--gfx942".
static bool knows(const char *architecture) {
    size_t count = 0;
    comgr.isa_count(&count);
    for (size_t i = 0; i < count; i++) {
        const char *name = NULL, *dashes = comgr.isa_name(i, &name) ? NULL : strstr(name, "--");
        if (dashes && strcmp(dashes + 2, architecture) == 0) return true;
    }
    return false;
}

brz_status brz_hiprtc_open(brz_device *device, int index, const void *handles) {
    (void)index, (void)handles;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    BRZ_TRY(brz_outcome_replay(&loaded));
    const char *architecture = device->hw.architecture;
    if (!knows(architecture))
        return brz_fail(BRZ_UNAVAILABLE, "this hipRTC does not know \"%s\"; install a later ROCm",
                        architecture);
    snprintf(device->compiler, sizeof device->compiler, "%s -O3 -std=c++17 --offload-arch=%s",
             build, architecture);
    return BRZ_OK;
}

// The code object's metadata is MessagePack: a key, then an unsigned integer of 0, 1, 2 or 4 bytes.
static int32_t metadata(const brz_binary_code *code, const char *key) {
    const uint8_t *end = (const uint8_t *)code->bytes + code->size;
    const uint8_t *at = memmem(code->bytes, code->size, key, strlen(key));
    if (!at || (size_t)(end - at) < strlen(key) + 5) return 0;
    at += strlen(key);
    if (*at < 0x80) return *at;
    uint32_t value = 0;
    for (int i = 0; *at >= 0xcc && *at <= 0xce && i < 1 << (*at - 0xcc); i++)
        value = value << 8 | at[1 + i];
    return (int32_t)value;
}

static brz_status fail_with_log(hiprtc_program program) {
    size_t bytes = 0;
    hiprtc.log_size(program, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (!log) return brz_out_of_memory();
    if (bytes) hiprtc.log(program, log);
    const brz_status status = brz_fail_compile("hipRTC", log);
    free(log);
    return status;
}

static brz_status compile(hiprtc_program program, const brz_hw *hw, brz_binary_code *code) {
    char architecture[64];
    snprintf(architecture, sizeof architecture, "--offload-arch=%s", hw->architecture);
    const char *options[] = {"-O3", "-std=c++17", architecture};
    if (hiprtc.compile(program, BRZ_COUNT(options), options) ||
        hiprtc.code_size(program, &code->size) || !code->size)
        return fail_with_log(program);
    code->bytes = malloc(code->size);
    if (!code->bytes) return brz_out_of_memory();
    if (hiprtc.code(program, code->bytes)) {
        free(code->bytes);
        code->bytes = NULL;
        return brz_fail(BRZ_DEVICE_ERROR, "hipRTC did not hand over its code");
    }
    code->resources = (brz_resources){.registers = metadata(code, ".vgpr_count"),
                                      .spill_bytes = 4 * metadata(code, ".vgpr_spill_count"),
                                      .stack_bytes = metadata(code, ".private_segment_fixed_size")};
    return BRZ_OK;
}

brz_status brz_hiprtc_compile(brz_device *device, const char *source, brz_binary_code *code) {
    hiprtc_program program;
    if (hiprtc.create(&program, source, "kernel.hip", 0, NULL, NULL))
        return brz_fail(BRZ_DEVICE_ERROR, "hipRTC failed to take a program's source");
    const brz_status status = compile(program, &device->hw, code);
    hiprtc.destroy(&program);
    return status;
}

const brz_backend brz_hiprtc_backend = {
    .name = "hiprtc",
    .open = brz_hiprtc_open,
    .compile = brz_hiprtc_compile,
};
