#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void *must_have(void *allocation) {
    if (allocation) return allocation;
    fputs("brazen: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

void *allocate_zeroed(size_t count, size_t size) {
    return must_have(calloc(count ? count : 1, size));
}

char *formatted(const char *format, ...) {
    char *text;
    va_list args;
    va_start(args, format);
    const int length = vasprintf(&text, format, args);
    va_end(args);
    return must_have(length < 0 ? NULL : text);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static const double PROGRESS_PERIOD = 0.2;
static double progress_due;
static bool progress_visible;

void progress_show(const char *activity, int64_t done, int64_t total) {
    const double now = seconds_now();
    flockfile(stderr);
    if (now >= progress_due && isatty(STDERR_FILENO)) {
        fprintf(stderr, "\r\033[K%s %" PRId64 " of %" PRId64, activity, done, total);
        progress_due = now + PROGRESS_PERIOD;
        progress_visible = true;
    }
    funlockfile(stderr);
}

void progress_clear(void) {
    flockfile(stderr);
    if (progress_visible) {
        fputs("\r\033[K", stderr);
        progress_due = 0;
        progress_visible = false;
    }
    funlockfile(stderr);
}
