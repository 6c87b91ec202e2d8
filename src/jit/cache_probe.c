#include "jit/cache_probe.h"

#include <stdlib.h>

#include "jit/recipe.h"

extern const brz_source brz_source_cuda_cuh, brz_source_opencl_cl, brz_source_hip_cuh;
extern const brz_source brz_source_cache_probe_cl;

enum { GROUPS = 2, GROUP_SIZE = 8, WORDS = GROUPS * GROUP_SIZE };

static const struct {
    uint64_t wide;
    uint32_t word;
    uint16_t half_word, other_half_word;
} values = {UINT64_C(0x0123456789abcdef), 0xfeedface, 0xbeef, 0x1234};

// The kernel writes from the second word on, and must leave the first alone.
static brz_status launch_and_check(brz_stream *stream, void *function, uint64_t *memory) {
    uint64_t words[1 + WORDS] = {0};
    const brz_ref out = brz_ref_to(memory + 1);
    const brz_launch launch = {.groups = GROUPS,
                               .group_size = GROUP_SIZE,
                               .values = &values,
                               .value_bytes = sizeof values,
                               .pointer_count = 1,
                               .pointers = &out};
    brz_status status = brz_copy(stream, memory, words, sizeof words);
    if (!status) status = stream->device->backend->launch(stream, function, &launch);
    if (!status) status = brz_copy(stream, words, memory, sizeof words);
    BRZ_TRY(brz_stream_synchronize(stream));
    BRZ_TRY(status);

    bool right = words[0] == 0;
    for (uint64_t i = 0; i < WORDS; i++)
        right &= words[1 + i] == values.wide + values.word * i +
                                     (uint64_t)values.half_word * GROUPS - values.other_half_word;
    return right ? BRZ_OK : brz_fail(BRZ_DEVICE_ERROR, "a test kernel gave a wrong result");
}

static brz_status load_and_run(brz_device *device, const brz_binary_code *code) {
    void *function, *memory = NULL;
    brz_stream *stream = NULL;
    BRZ_TRY(device->backend->load(device, code, "brz_probe", &function));
    brz_status status = brz_stream_create(device, &stream);
    if (!status)
        status = brz_alloc(device, BRZ_MEMORY_DEVICE, (1 + WORDS) * sizeof(uint64_t), &memory);
    if (!status) status = launch_and_check(stream, function, memory);
    brz_free(device, memory);
    brz_stream_destroy(stream);
    device->backend->unload(device, function);
    return status;
}

static brz_status compile_and_run(brz_device *device, const char *source, brz_binary_code *code) {
    free(code->bytes);
    *code = (brz_binary_code){0};
    BRZ_TRY(device->backend->compile(device, source, code));
    return load_and_run(device, code);
}

// The binary is cached only once it has run, so finding it is the verdict of an earlier process.
static brz_status probe(brz_device *device, const brz_disk_cache *disk, const char *source,
                        brz_binary_code *code) {
    if (device->hw.loads_binaries) {
        if (brz_disk_cache_read(disk, device->compiler, source, code)) return BRZ_OK;
        const brz_status status = compile_and_run(device, source, code);
        if (!status) brz_disk_cache_write(disk, device->compiler, source, code);
        if (!status || status == BRZ_OUT_OF_MEMORY) return status;
        brz_warn("%s cannot use native binaries, so kernels will be built from source in each "
                 "process: %s",
                 device->id, brz_last_error());
        device->hw.loads_binaries = false;
    }
    const brz_status status = compile_and_run(device, source, code);
    if (status) return brz_fail(status, "%s cannot run kernels: %s", device->id, brz_last_error());
    return BRZ_OK;
}

static const brz_source *prelude_of(brz_dialect dialect) {
    switch (dialect) {
    case BRZ_DIALECT_CUDA: return &brz_source_cuda_cuh;
    case BRZ_DIALECT_HIP: return &brz_source_hip_cuh;
    default: return &brz_source_opencl_cl;
    }
}

brz_status brz_probe_binaries(brz_device *device, const brz_disk_cache *disk) {
    const int *driver = device->hw.driver_version;
    brz_text source = {0};
    brz_text_printf(&source, "// For driver %d.%d.%d\n%s%s", driver[0], driver[1], driver[2],
                    prelude_of(device->hw.dialect)->text, brz_source_cache_probe_cl.text);
    brz_binary_code code = {0};
    brz_status status = brz_text_status(&source);
    if (!status) status = probe(device, disk, source.chars, &code);
    free(code.bytes);
    brz_text_free(&source);
    return status;
}
