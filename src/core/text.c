#include "core/text.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Makes room for `length` more characters and their terminator.
static bool reserve(brz_text *text, size_t length) {
    if (text->failed) return false;
    const size_t needed = text->length + length + 1;
    if (needed <= text->capacity) return true;
    const size_t capacity = needed < 512 ? 1024 : 2 * needed;
    char *chars = realloc(text->chars, capacity);
    if (!chars) {
        text->failed = true;
        return false;
    }
    chars[text->length] = '\0';
    text->chars = chars;
    text->capacity = capacity;
    return true;
}

void brz_text_append(brz_text *text, const void *bytes, size_t length) {
    if (!length || !reserve(text, length)) return;
    memcpy(text->chars + text->length, bytes, length);
    text->length += length;
    text->chars[text->length] = '\0';
}

void brz_text_put(brz_text *text, const char *string) {
    brz_text_append(text, string, strlen(string));
}

void brz_text_join(brz_text *text, ...) {
    va_list strings;
    va_start(strings, text);
    for (const char *string; (string = va_arg(strings, const char *));) brz_text_put(text, string);
    va_end(strings);
}

brz_digits brz_digits_of(int64_t number) {
    brz_digits digits = {"-"};
    int end = (number < 0) + 1;
    for (int64_t rest = number / 10; rest; rest /= 10) end++;
    do digits.chars[--end] = (char)('0' + labs(number % 10));
    while (number /= 10);
    return digits;
}

void brz_text_vprintf(brz_text *text, const char *format, va_list values) {
    for (size_t wanted = 0; reserve(text, wanted);) {
        const size_t room = text->capacity - text->length;
        va_list copy;
        va_copy(copy, values);
        const int length = vsnprintf(text->chars + text->length, room, format, copy);
        va_end(copy);
        if (length < 0) text->failed = true;
        wanted = (size_t)length;
        if (wanted < room) {
            text->length += wanted;
            return;
        }
    }
}

void brz_text_printf(brz_text *text, const char *format, ...) {
    va_list values;
    va_start(values, format);
    brz_text_vprintf(text, format, values);
    va_end(values);
}

void brz_text_float(brz_text *text, float value) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        text->failed = true;
        return;
    }
    const locale_t callers = uselocale(plain);
    char digits[32];
    for (int precision = 6; precision <= 9; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, (double)value);
        if (strtof(digits, NULL) == value) break;
    }
    uselocale(callers);
    freelocale(plain);
    // In the text form '+' separates post-ops, so an exponent goes without it.
    for (const char *c = digits; *c; c++)
        if (*c != '+') brz_text_append(text, c, 1);
}

void brz_text_free(brz_text *text) {
    free(text->chars);
    *text = (brz_text){0};
}
