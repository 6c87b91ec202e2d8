#include "json.h"

#include <locale.h>
#include <stdio.h>
#include <wchar.h>

void json_print_string(const char *text, size_t length) {
    const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    const locale_t before = uselocale(utf8);
    putchar('"');
    for (size_t bytes; length; text += bytes, length -= bytes) {
        wchar_t c;
        bytes = mbrtowc(&c, text, length, &(mbstate_t){0});
        if (!bytes || bytes > length || c > 0x10ffff) {
            bytes = 1;
            fputs("\\ufffd", stdout);
        } else if (c < ' ') {
            printf("\\u%04x", (unsigned)c);
        } else {
            printf(c == '"' || c == '\\' ? "\\%.*s" : "%.*s", (int)bytes, text);
        }
    }
    putchar('"');
    uselocale(before);
    if (utf8) freelocale(utf8);
}
