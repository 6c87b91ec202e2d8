// What every file of libdnnl.so.3 shares: the two APIs, and how a call is refused.
#pragma once

#include <brazen/brazen.h>
#include <inttypes.h>
#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define RUN_TIME DNNL_RUNTIME_DIM_VAL
_Static_assert(RUN_TIME == BRZ_DYNAMIC && DNNL_MAX_NDIMS == BRZ_MAX_RANK, "dims pass unchanged");

// Logs why a call fails, if ONEDNN_VERBOSE asks for reasons of that status.
__attribute__((format(printf, 4, 5))) void log_refusal(dnnl_status_t status, const char *file,
                                                       int line, const char *format, ...);
#define REFUSE(status, ...) (log_refusal(status, __FILE__, __LINE__, __VA_ARGS__), status)
#define INVALID(...) REFUSE(dnnl_invalid_arguments, __VA_ARGS__)
#define UNIMPLEMENTED(...) REFUSE(dnnl_unimplemented, __VA_ARGS__)

static inline dnnl_status_t from_brazen(brz_status status, const char *file, int line) {
    if (!status) return dnnl_success;
    const dnnl_status_t ours = status == BRZ_INVALID         ? dnnl_invalid_arguments
                               : status == BRZ_UNSUPPORTED   ? dnnl_unimplemented
                               : status == BRZ_OUT_OF_MEMORY ? dnnl_out_of_memory
                                                             : dnnl_runtime_error;
    log_refusal(ours, file, line, "%s", brz_last_error());
    return ours;
}
#define BRAZEN(call) from_brazen(call, __FILE__, __LINE__)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const dnnl_status_t failure_ = (call);                                                     \
        if (failure_) return failure_;                                                             \
    } while (0)
#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) return INVALID(__VA_ARGS__);                                             \
    } while (0)
// For pointers, joined by &&.
#define NEED(pointers) REQUIRE(pointers, "an argument is NULL: %s needs %s", __func__, #pointers)

// Stores a result that the caller may not want.
#define GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

// NULL only if memory has run out.
static inline void *duplicate(const void *from, size_t bytes) {
    void *copy = malloc(bytes ? bytes : 1);
    return copy && bytes ? memcpy(copy, from, bytes) : copy;
}

// The variable ONEDNN_<name>, else DNNL_<name>, else NULL.
const char *environment(const char *name);
