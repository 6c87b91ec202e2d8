// For the tests of the public API: f32 arrays on a device, and a plain product to compare with.
#pragma once

#include <stdlib.h>

#include "harness.h"

// Small integers, so that results are exact.
static inline float test_value(int64_t i, int salt) {
    return (float)((i * 7 + i / 5 + salt) % 9 - 4);
}

// test_value(0, salt), test_value(1, salt) and so on, in device memory.
static inline float *test_array(brz_device *device, brz_stream *stream, int64_t count, int salt) {
    const size_t bytes = (size_t)count * sizeof(float);
    float *host = malloc(bytes);
    void *memory = NULL;
    for (int64_t i = 0; i < count; i++) host[i] = test_value(i, salt);
    EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, bytes, &memory));
    EXPECT_OK(brz_copy(stream, memory, host, bytes));
    EXPECT_OK(brz_stream_synchronize(stream));
    free(host);
    return memory;
}

// The result is from malloc.
static inline float *test_download(brz_stream *stream, const float *memory, int64_t count) {
    float *host = calloc((size_t)count + 1, sizeof *host);
    EXPECT_OK(brz_copy(stream, host, memory, (size_t)count * sizeof *host));
    EXPECT_OK(brz_stream_synchronize(stream));
    return host;
}

enum { SRC_SALT = 1, WEIGHTS_SALT = 2, DST_SALT = 3 };

// Expects `dst` to hold `scale` times the product of two row-major test arrays.
static inline void expect_product(brz_stream *stream, const float *dst, int64_t m, int64_t k,
                                  int64_t n, float scale) {
    float *got = test_download(stream, dst, m * n);
    int64_t wrong = 0;
    for (int64_t at = 0; at < m * n; at++) {
        float sum = 0;
        for (int64_t i = 0; i < k; i++)
            sum += test_value(at / n * k + i, SRC_SALT) * test_value(i * n + at % n, WEIGHTS_SALT);
        wrong += got[at] != scale * sum;
    }
    EXPECT(wrong == 0, "%" PRId64 " wrong in a %" PRId64 "x%" PRId64 " product", wrong, m, n);
    free(got);
}
