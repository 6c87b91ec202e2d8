// What every internal file needs: small arithmetic, failure reports and the log.
#pragma once

#include <brazen/brazen.h>
#include <inttypes.h>
#include <stdbool.h>

#define BRZ_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define BRZ_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

static inline int64_t brz_lesser(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t brz_greater(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t brz_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t brz_round_up(int64_t a, int64_t b) { return brz_ceil_div(a, b) * b; }

enum { BRZ_MESSAGE_BYTES = 1024 };

// Sets brz_last_error(); the arguments may include its old text.
void brz_set_error(const char *format, ...) BRZ_PRINTF(1);

// Whoever detects a failure words it; callers pass the status on.
#define brz_fail(status, ...) (brz_set_error(__VA_ARGS__), (brz_status)(status))
#define brz_out_of_memory() brz_fail(BRZ_OUT_OF_MEMORY, "out of host memory")

#define BRZ_TRY(call)                                                                              \
    do {                                                                                           \
        const brz_status tried_ = (call);                                                          \
        if (tried_) return tried_;                                                                 \
    } while (0)

bool brz_logging(brz_log_level level);
void brz_log(brz_log_level level, const char *format, ...) BRZ_PRINTF(2);
// Log lines other than runs start with '#', so that a whole log is a batch file.
#define brz_warn(...) brz_log(BRZ_LOG_RUNS, "# brazen: warning: " __VA_ARGS__)
#define brz_debug(...) brz_log(BRZ_LOG_DEBUG, "# brazen: " __VA_ARGS__)

// Copies a caller's struct of `their_size` bytes into ours, whose newer fields become zero. Fails
// if theirs is shorter than the first release's, or sets fields that this version does not know.
brz_status brz_import(const char *what, void *ours, size_t our_size, const void *theirs,
                      size_t their_size, size_t first_size);
