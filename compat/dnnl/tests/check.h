// Expectations and small conveniences for the tests that run on Brazen alone.
#pragma once

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Later steps need the earlier ones, so the first failure ends the test.
#define CHECK(condition)                                                                           \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "FAILED at %s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))
#define OK(call) CHECK((call) == dnnl_success)
#define DIMS(...)                                                                                  \
    (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), (dnnl_dims_t) { __VA_ARGS__ }
#define ARGS(...)                                                                                  \
    (int)(sizeof((dnnl_exec_arg_t[]){__VA_ARGS__}) / sizeof(dnnl_exec_arg_t)),                     \
        (dnnl_exec_arg_t[]) {                                                                      \
        __VA_ARGS__                                                                                \
    }

static inline dnnl_memory_desc_t tagged(int ndims, const dnnl_dims_t dims, dnnl_format_tag_t tag) {
    dnnl_memory_desc_t desc;
    OK(dnnl_memory_desc_create_with_tag(&desc, ndims, dims, dnnl_f32, tag));
    return desc;
}

// NULL `values` leave it as it is allocated.
static inline dnnl_memory_t holding(const_dnnl_memory_desc_t desc, dnnl_engine_t engine,
                                    const void *values) {
    dnnl_memory_t memory;
    OK(dnnl_memory_create(&memory, desc, engine, DNNL_MEMORY_ALLOCATE));
    if (!values) return memory;
    void *mapped;
    OK(dnnl_memory_map_data(memory, &mapped));
    memcpy(mapped, values, dnnl_memory_desc_get_size(desc));
    OK(dnnl_memory_unmap_data(memory, mapped));
    return memory;
}

static inline bool holds(dnnl_memory_t memory, const float *expected, size_t count) {
    void *mapped;
    OK(dnnl_memory_map_data(memory, &mapped));
    size_t same = 0;
    while (same < count && ((const float *)mapped)[same] == expected[same]) same++;
    OK(dnnl_memory_unmap_data(memory, mapped));
    return same == count;
}
#define HOLDS(memory, ...)                                                                         \
    CHECK(holds(memory, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float)))
