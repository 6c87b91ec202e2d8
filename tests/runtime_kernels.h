// Small kernels for the tests of the runtimes and the cache, in any dialect.
#pragma once

#include <stdio.h>
#include <string.h>

#include "jit/cache.h"
#include "jit/recipe.h"

extern const brz_source brz_source_cuda_cuh, brz_source_opencl_cl, brz_source_hip_cuh;

typedef struct test_source {
    brz_dialect dialect;
    const char *body;
} test_source;

static inline void test_render(const void *context, brz_text *text) {
    const test_source *source = context;
    brz_text_put(text, source->dialect == BRZ_DIALECT_CUDA  ? brz_source_cuda_cuh.text
                       : source->dialect == BRZ_DIALECT_HIP ? brz_source_hip_cuh.text
                                                            : brz_source_opencl_cl.text);
    brz_text_put(text, source->body);
}

// `body` defines the kernel "test".
static inline brz_status test_acquire(brz_device *device, const char *body, brz_kernel **kernel) {
    const test_source source = {device->hw.dialect, body};
    const brz_kernel_request request = {"test", body, strlen(body), test_render, &source};
    return brz_kernel_acquire(device, &request, kernel);
}

enum { TEST_WORDS = 64 };

// Sets TEST_WORDS words to 3 from + addend, which shows the order of launches. A null `from` is 0.
static const char test_step_source[] =
    "typedef struct { brz_u32 addend; } values;\n"
    "BRZ_KERNEL(32) test(values v, BRZ_POINTER_PARAMETER(to), BRZ_POINTER_PARAMETER(from)) {\n"
    "    const int at = brz_group() * 32 + brz_thread();\n"
    "    const brz_u32 old = from ? ((BRZ_GLOBAL brz_u32 *)BRZ_POINTER(from))[at] : 0;\n"
    "    ((BRZ_GLOBAL brz_u32 *)BRZ_POINTER(to))[at] = 3 * old + v.addend;\n"
    "}\n";

static inline brz_status test_step(brz_stream *stream, const brz_kernel *kernel, brz_ref to,
                                   brz_ref from, uint32_t addend) {
    const brz_launch launch = {.groups = TEST_WORDS / 32,
                               .group_size = 32,
                               .values = &addend,
                               .value_bytes = sizeof addend,
                               .pointer_count = 2,
                               .pointers = (brz_ref[]){to, from}};
    return stream->device->backend->launch(stream, kernel->function, &launch);
}

// Whether the TEST_WORDS words at `memory` all equal `value`, once the stream has reached them.
static inline bool test_words_are(brz_stream *stream, const void *memory, uint32_t value) {
    uint32_t words[TEST_WORDS] = {0};
    bool same = !brz_copy(stream, words, memory, sizeof words) && !brz_stream_synchronize(stream);
    for (int i = 0; i < TEST_WORDS; i++) same &= words[i] == value;
    return same;
}
