#include "core/tuning.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool has_key(const char *item, const char *key) { return !strncmp(item, key, strlen(key)); }

static bool parse_word(const char *value, const char *end, char *word, size_t capacity) {
    const size_t length = (size_t)(end - value);
    if (length >= capacity) return false;
    memcpy(word, value, length);
    word[length] = '\0';
    return true;
}

static bool parse_count(const char *value, const char *end, int *count) {
    char *stop;
    const long number = strtol(value, &stop, 10);
    *count = (int)number;
    return stop == end && stop > value && number >= 0 && number <= INT_MAX;
}

static bool parse_item(const char *item, const char *end, brz_tuning *tuning) {
    const char *equals = memchr(item, '=', (size_t)(end - item));
    if (!equals) return item == end;
    const char *value = equals + 1;
    if (has_key(item, "impl=")) return parse_word(value, end, tuning->impl, sizeof tuning->impl);
    if (has_key(item, "tile=")) return parse_word(value, end, tuning->tile, sizeof tuning->tile);
    if (has_key(item, "choice=")) return parse_count(value, end, &tuning->choice);
    if (has_key(item, "registers=")) return parse_count(value, end, &tuning->registers);
    if (has_key(item, "shared=")) return parse_count(value, end, &tuning->shared);
    return false;
}

brz_status brz_tuning_parse(const char *text, brz_tuning *tuning) {
    *tuning = (brz_tuning){.shared = -1};
    for (const char *item = text; item && *item;) {
        item += strspn(item, " ");
        const char *end = strchrnul(item, ',');
        if (!parse_item(item, end, tuning))
            return brz_fail(BRZ_INVALID,
                            "tuning has '%.*s'; expected impl=NAME, tile=LABEL, choice=N, "
                            "registers=N or shared=BYTES",
                            (int)(end - item), item);
        item = *end ? end + 1 : end;
    }
    return BRZ_OK;
}
