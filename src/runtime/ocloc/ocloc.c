#include "runtime/ocloc/ocloc.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/dl.h"
#include "runtime/facts.h"

typedef struct outputs {
    uint32_t count;
    uint8_t **data;
    uint64_t *sizes;
    char **names;
} outputs;

// After the arguments come three lists of files: sources, headers and outputs.
static struct ocloc_api {
    int (*invoke)(uint32_t, const char **, uint32_t, const uint8_t **, const uint64_t *,
                  const char **, uint32_t, const uint8_t **, const uint64_t *, const char **,
                  uint32_t *, uint8_t ***, uint64_t **, char ***);
    int (*free_outputs)(uint32_t *, uint8_t ***, uint64_t **, char ***);
} ocloc;

static brz_outcome loaded;
static char build[BRZ_DL_BUILD_BYTES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // it does not promise to be reentrant

static brz_status load(void) {
    static const brz_symbol symbols[] = {
        {"oclocInvoke", offsetof(struct ocloc_api, invoke), false},
        {"oclocFreeOutput", offsetof(struct ocloc_api, free_outputs), false},
    };
    const char *named = brz_setting("BRAZEN_OCLOC");
    void *library;
    if (brz_dl_open((const char *[]){named ? named : "libocloc.so"}, 1, &library) ||
        brz_dl_bind(library, symbols, BRZ_COUNT(symbols), &ocloc))
        return brz_fail(BRZ_UNAVAILABLE,
                        "no ocloc (%s); install intel-ocloc or intel-opencl-icd, or set "
                        "BRAZEN_OCLOC to the path of libocloc.so",
                        brz_last_error());
    brz_dl_name_build(library, build);
    return BRZ_OK;
}

static void load_once(void) { brz_outcome_keep(&loaded, load()); }

brz_status brz_ocloc_load(const char **version) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    *version = build;
    return brz_outcome_replay(&loaded);
}

// A copy of the output whose name ends so, with a NUL after it.
static brz_binary_code output_named(const outputs *made, const char *suffix) {
    for (uint32_t i = 0; i < made->count; i++) {
        const char *dot = strrchr(made->names[i], '.');
        if (!dot || strcmp(dot, suffix) != 0 || !made->sizes[i]) continue;
        void *copy = calloc(made->sizes[i] + 1, 1);
        if (copy) memcpy(copy, made->data[i], made->sizes[i]);
        return (brz_binary_code){.bytes = copy, .size = made->sizes[i]};
    }
    return (brz_binary_code){0};
}

// A binary describes its kernel in YAML text. Older compilers only warn of spilt registers.
static brz_resources read_resources(const brz_binary_code *code, const char *log) {
    const char *info = memmem(code->bytes, code->size, "execution_env:", strlen("execution_env:"));
    const int32_t spill_bytes = info ? brz_number_after(info, "spill_size:") : 0;
    return (brz_resources){
        .registers = info ? brz_number_after(info, "grf_count:") : 0,
        .spill_bytes = spill_bytes ? spill_bytes : 32 * brz_number_after(log, "spilled around")};
}

brz_status brz_ocloc_compile(const char *target, bool to_spirv, const char *source,
                             brz_binary_code *code) {
    const char *version;
    BRZ_TRY(brz_ocloc_load(&version));
    const char *name = "kernel.cl";
    const char *arguments[] = {"ocloc", "compile", "-file", name, "-device", target, "-spv_only"};
    const uint8_t *bytes = (const uint8_t *)source;
    const uint64_t size = strlen(source) + 1;
    outputs made = {0};

    pthread_mutex_lock(&lock);
    const int error =
        ocloc.invoke(BRZ_COUNT(arguments) - !to_spirv, arguments, 1, &bytes, &size, &name, 0, NULL,
                     NULL, NULL, &made.count, &made.data, &made.sizes, &made.names);
    char *log = output_named(&made, ".log").bytes;
    *code = error ? (brz_binary_code){0} : output_named(&made, to_spirv ? ".spv" : ".bin");
    ocloc.free_outputs(&made.count, &made.data, &made.sizes, &made.names);
    pthread_mutex_unlock(&lock);

    const brz_status status = code->bytes ? BRZ_OK : brz_fail_compile("ocloc", log ? log : "");
    if (code->bytes && !to_spirv) code->resources = read_resources(code, log ? log : "");
    free(log);
    return status;
}

static brz_status target_open(brz_device *device, int index, const void *handles) {
    (void)index, (void)handles;
    const char *version;
    BRZ_TRY(brz_ocloc_load(&version));
    snprintf(device->compiler, sizeof device->compiler, "%s -device %s", version, device->id);
    return BRZ_OK;
}

static brz_status target_compile(brz_device *device, const char *source, brz_binary_code *code) {
    return brz_ocloc_compile(device->id, false, source, code);
}

const brz_backend brz_ocloc_backend = {
    .name = "ocloc",
    .open = target_open,
    .compile = target_compile,
};
