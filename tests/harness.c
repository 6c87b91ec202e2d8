#include "harness.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77 };

static atomic_long passes, failures, skips;
static const char *current_context;

void test_context(const char *context) { current_context = context; }

void test_pass(void) { passes++; }

static void finish_line(const char *format, va_list args) {
    if (current_context) fprintf(stderr, "[%s] ", current_context);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
}

void test_fail(const char *file, int line, const char *format, ...) {
    failures++;
    va_list args;
    va_start(args, format);
    flockfile(stderr);
    fprintf(stderr, "%s:%d: FAILED: ", file, line);
    finish_line(format, args);
    funlockfile(stderr);
    va_end(args);
}

void test_skip(const char *format, ...) {
    const char *ci = getenv("CI");
    const bool excused = !ci || strcmp(ci, "true") != 0;
    if (excused) skips++;
    if (!excused) failures++;
    va_list args;
    va_start(args, format);
    fputs(excused ? "SKIPPED: " : "FAILED: CI excuses only the lack of a GPU: ", stderr);
    finish_line(format, args);
    va_end(args);
}

void test_skip_for_lack_of_gpu(const char *format, ...) {
    skips++;
    va_list args;
    va_start(args, format);
    fputs("SKIPPED (no GPU): ", stderr);
    finish_line(format, args);
    va_end(args);
}

int test_finish(void) {
    fprintf(stderr, "%ld passed, %ld failed, %ld skipped\n", (long)passes, (long)failures,
            (long)skips);
    if (failures) return EXIT_FAILURE;
    return passes ? EXIT_SUCCESS : EXIT_SKIPPED;
}
