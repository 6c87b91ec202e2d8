// A growing string. Appends never fail: running out of memory is remembered, and checked once.
#pragma once

#include <stdarg.h>

#include "core/base.h"

// A number in decimal, by value so that it can stand among brz_text_join's arguments.
typedef struct brz_digits {
    char chars[24];
} brz_digits;
brz_digits brz_digits_of(int64_t number);
#define BRZ_DIGITS(number) brz_digits_of(number).chars

typedef struct brz_text {
    char *chars; // NUL-terminated; NULL while empty
    size_t length, capacity;
    bool failed;
} brz_text;

void brz_text_append(brz_text *text, const void *bytes, size_t length);
void brz_text_put(brz_text *text, const char *string);
// Appends each string up to a NULL. Source is generated at every create, and printf is too slow.
void brz_text_join(brz_text *text, ...) __attribute__((sentinel));
// Not for floats, whose printed form follows the locale.
void brz_text_printf(brz_text *text, const char *format, ...) BRZ_PRINTF(2);
void brz_text_vprintf(brz_text *text, const char *format, va_list values);
// The shortest decimal that reads back as the same float, in any locale.
void brz_text_float(brz_text *text, float value);

static inline const char *brz_text_string(const brz_text *text) {
    return text->chars ? text->chars : "";
}
static inline brz_status brz_text_status(const brz_text *text) {
    return text->failed ? brz_out_of_memory() : BRZ_OK;
}
void brz_text_free(brz_text *text);
