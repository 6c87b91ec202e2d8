// Compiling with NVRTC. It needs no GPU, so it also serves the recorded devices.
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda/driver.h"
#include "runtime/dl.h"
#include "runtime/facts.h"

typedef struct nvrtc_api {
    BRZ_NVRTC_SYMBOLS(BRZ_CUDA_AS_FIELD)
} nvrtc_api;

#define AS_SYMBOL(field, symbol, parameters) {#symbol, offsetof(nvrtc_api, field), false},
static const brz_symbol symbols[] = {BRZ_NVRTC_SYMBOLS(AS_SYMBOL)};

enum { MAX_ARCHITECTURES = 128 };

static nvrtc_api nvrtc;
static brz_outcome loaded;
static int major, minor, architectures[MAX_ARCHITECTURES], architecture_count;
static atomic_int driver_major; // 0 if no GPU has been opened

static brz_status open_in(const char *folder, const char *name, void **library) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/lib64/" : "", name);
    return brz_dl_open((const char *[]){path}, 1, library);
}

// A driver may refuse code from a later major version, so its own is looked for first.
static brz_status find_library(void **library) {
    const char *named = brz_setting("BRAZEN_NVRTC");
    if (named && brz_dl_open(&named, 1, library))
        return brz_fail(BRZ_UNAVAILABLE, "BRAZEN_NVRTC does not load: %s", brz_last_error());
    if (named) return BRZ_OK;

    char matching[32];
    snprintf(matching, sizeof matching, "libnvrtc.so.%d", driver_major ? driver_major : 13);
    const char *names[] = {matching, "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"};
    const char *folders[] = {"", brz_setting("CUDA_HOME"), "/usr/local/cuda"};
    for (int n = 0; n < BRZ_COUNT(names); n++)
        for (int f = 0; f < BRZ_COUNT(folders); f++)
            if (folders[f] && !open_in(folders[f], names[n], library)) return BRZ_OK;
    return brz_fail(BRZ_UNAVAILABLE,
                    "NVRTC is not on the loader path, under CUDA_HOME or in /usr/local/cuda; "
                    "install the CUDA toolkit or the wheel nvidia-cuda-nvrtc, and if need be set "
                    "BRAZEN_NVRTC to the path of libnvrtc.so");
}

// NVRTC opens its builtins by their bare name, which fails off the loader path unless they are
// loaded already.
static void preload_builtins(void *library) {
    char folder[PATH_MAX], path[PATH_MAX + 64];
    if (dlinfo(library, RTLD_DI_ORIGIN, folder) != 0) return;
    snprintf(path, sizeof path, "%s/libnvrtc-builtins.so.%d.%d", folder, major, minor);
    void *builtins;
    brz_dl_open((const char *[]){path}, 1, &builtins);
}

static brz_status load(void) {
    void *library;
    BRZ_TRY(find_library(&library));
    if (brz_dl_bind(library, symbols, BRZ_COUNT(symbols), &nvrtc))
        return brz_fail(BRZ_UNAVAILABLE, "the library is not NVRTC 12 or later: %s",
                        brz_last_error());
    if (nvrtc.version(&major, &minor) || major < 12 ||
        nvrtc.architecture_count(&architecture_count) || architecture_count > MAX_ARCHITECTURES ||
        nvrtc.architectures(architectures))
        return brz_fail(BRZ_UNAVAILABLE, "NVRTC %d.%d is unusable: install version 12 or later",
                        major, minor);
    preload_builtins(library);
    return BRZ_OK;
}

static void load_once(void) { brz_outcome_keep(&loaded, load()); }

// The latest architecture that NVRTC knows and the GPU can run; 0 if there is none.
static int known_architecture(const brz_hw *hw) {
    int best = 0;
    for (int i = 0; i < architecture_count; i++)
        if (architectures[i] <= hw->generation && architectures[i] > best) best = architectures[i];
    return best;
}

static void name_architecture(const brz_hw *hw, char option[48]) {
    const int architecture = known_architecture(hw);
    snprintf(option, 48, "--gpu-architecture=%s_%d%s", hw->loads_binaries ? "sm" : "compute",
             architecture, hw->generation == 90 ? "a" : "");
}

brz_status brz_nvrtc_open(brz_device *device, int index, const void *handles) {
    (void)index, (void)handles;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    brz_hw *hw = &device->hw;
    driver_major = hw->driver_version[0];
    pthread_once(&once, load_once);
    BRZ_TRY(brz_outcome_replay(&loaded));

    const int architecture = known_architecture(hw);
    if (!architecture)
        return brz_fail(
            BRZ_UNAVAILABLE,
            "NVRTC %d.%d no longer compiles for sm_%d; set BRAZEN_NVRTC to an older one", major,
            minor, hw->generation);
    if (architecture / 10 != hw->generation / 10) {
        brz_warn("NVRTC %d.%d predates sm_%d, so the driver will compile PTX in each process",
                 major, minor, hw->generation);
        hw->loads_binaries = false;
    }
    if (major == 12 && minor == 0) hw->parameter_bytes = 4096;
    char option[48];
    name_architecture(hw, option);
    snprintf(device->compiler, sizeof device->compiler, "NVRTC %d.%d --std=c++17 %s", major, minor,
             option);
    return BRZ_OK;
}

// From the report of `ptxas -v`, which may cover called functions too.
static brz_resources read_resources(const char *log) {
    brz_resources resources = {.registers = brz_number_after(log, "Used "),
                               .serialized = strstr(log, "instructions are serialized") != NULL};
    const char *const heading = "Function properties";
    for (const char *at = strstr(log, heading); at; at = strstr(at + 1, heading)) {
        resources.stack_bytes += brz_number_before(at, " bytes stack frame");
        resources.spill_bytes += brz_number_before(at, " bytes spill stores");
    }
    return resources;
}

static brz_status read_code(nvrtc_program program, bool as_cubin, brz_binary_code *code) {
    if ((as_cubin ? nvrtc.cubin_size : nvrtc.ptx_size)(program, &code->size) || !code->size)
        return brz_fail(BRZ_DEVICE_ERROR, "NVRTC made no code");
    code->bytes = malloc(code->size);
    if (!code->bytes) return brz_out_of_memory();
    if (!(as_cubin ? nvrtc.cubin : nvrtc.ptx)(program, code->bytes)) return BRZ_OK;
    free(code->bytes);
    code->bytes = NULL;
    return brz_fail(BRZ_DEVICE_ERROR, "NVRTC did not hand over its code");
}

static brz_status compile(nvrtc_program program, const brz_hw *hw, brz_binary_code *code) {
    char architecture[48];
    name_architecture(hw, architecture);
    const char *options[4] = {architecture, "--std=c++17"};
    int count = 2;
    if (hw->loads_binaries) options[count++] = "--ptxas-options=-v";
    // A hit in NVRTC's own cache comes without the report.
    if (100 * major + minor >= 1209) options[count++] = "--no-cache";
    const bool failed = nvrtc.compile(program, count, options);

    size_t log_bytes = 0;
    nvrtc.log_size(program, &log_bytes);
    char *log = calloc(log_bytes + 1, 1);
    if (!log) return brz_out_of_memory();
    nvrtc.log(program, log);
    code->resources = read_resources(log);
    if (code->resources.serialized) brz_log_compiler("NVRTC", log);
    const brz_status status =
        failed ? brz_fail_compile("NVRTC", log) : read_code(program, hw->loads_binaries, code);
    free(log);
    return status;
}

brz_status brz_nvrtc_compile(brz_device *device, const char *source, brz_binary_code *code) {
    nvrtc_program program;
    if (nvrtc.create(&program, source, "kernel.cu", 0, NULL, NULL)) return brz_out_of_memory();
    const brz_status status = compile(program, &device->hw, code);
    nvrtc.destroy(&program);
    return status;
}

const brz_backend brz_nvrtc_backend = {
    .name = "nvrtc",
    .open = brz_nvrtc_open,
    .compile = brz_nvrtc_compile,
};
