// A transcript is a list of entries: a letter for the kind, a size, and that many bytes.
#include "transcript.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { BEGIN = 'B', FACT = 'F', NUMBER = 'N', VALUES = 'V', END = 'E', MAX_BYTES = 1 << 22 };

static FILE *file;
static bool is_recording, is_lost;
static int differences;
static struct {
    int kind;
    uint32_t size;
    _Alignas(8) char bytes[MAX_BYTES];
} entry;

void transcript_open(FILE *opened, bool records) {
    file = opened;
    is_recording = records;
}

void differs(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("  ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    differences++;
}

static void read_entry(void) {
    entry.kind = fgetc(file);
    if (entry.kind == EOF || !fread(&entry.size, sizeof entry.size, 1, file) ||
        entry.size > MAX_BYTES || fread(entry.bytes, 1, entry.size, file) != entry.size) {
        fputs("the transcript is cut short\n", stderr);
        exit(2);
    }
}

// Whether `entry` now holds what to compare with.
static bool exchange(int kind, const void *bytes, uint32_t size) {
    if (is_recording) {
        fputc(kind, file);
        fwrite(&size, sizeof size, 1, file);
        fwrite(bytes, 1, size, file);
    }
    if (is_recording || is_lost) return false;
    read_entry();
    is_lost = entry.kind != kind || (kind != FACT && entry.size != size);
    if (is_lost) differs("the runs part ways: entry %c is met by %c", entry.kind, kind);
    return !is_lost;
}

bool transcript_begin(uint64_t *seed) {
    if (!is_recording && ungetc(fgetc(file), file) == EOF) return false;
    differences = 0;
    is_lost = false;
    if (exchange(BEGIN, seed, sizeof *seed)) memcpy(seed, entry.bytes, sizeof *seed);
    return true;
}

int transcript_end(void) {
    exchange(END, "", 0);
    while (!is_recording && entry.kind != END) read_entry();
    fflush(is_recording ? file : stderr);
    return differences;
}

void transcript_skip(void) { is_lost = true; }

void fact(const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (exchange(FACT, text, strlen(text) + 1) && strcmp(text, entry.bytes) != 0)
        differs("expected %s\n   but got %s", entry.bytes, text);
}

int recorded(int number) {
    if (exchange(NUMBER, &number, sizeof number)) memcpy(&number, entry.bytes, sizeof number);
    return number;
}

void values(const char *name, const float *data, size_t count, double relative, double overall,
            double absolute) {
    if (!exchange(VALUES, data, count * sizeof *data)) return;
    const float *expected = (const float *)entry.bytes;
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(expected[i])) largest = fmax(largest, fabsf(expected[i]));
    for (size_t i = 0; i < count; i++) {
        const double want = expected[i], got = data[i];
        if (want == got || (isnan(want) && isnan(got))) continue;
        if (isfinite(want) &&
            fabs(got - want) <= relative * fabs(want) + overall * largest + absolute)
            continue;
        differs("%s[%zu of %zu]: expected %.8g, but got %.8g", name, i, count, want, got);
        return;
    }
}
