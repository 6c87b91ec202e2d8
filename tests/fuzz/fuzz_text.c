// For libFuzzer: reads the input as a batch file, and has the library validate each case.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/text.h"
#include "session.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

// Half the time, gives one number an extreme value wherever it stands, so that sizes still agree.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    if (seed % 2 || !size) return LLVMFuzzerMutate(data, size, room);
    const int64_t extreme = (int64_t)((UINT64_C(1) << random_bits(seed, 0) % 64) - seed / 2 % 2);
    char *old = must_have(strndup((const char *)data, size)), *end;
    const char *chosen = strpbrk(old + random_bits(seed, 1) % (strlen(old) + 1), "0123456789");
    const long long replaced = chosen ? strtoll(chosen, NULL, 10) : -1;
    brz_text text = {0};
    for (char *at = old; *at; at = end) {
        end = at + 1;
        if (isdigit((unsigned char)*at) && strtoll(at, &end, 10) == replaced)
            brz_text_put(&text, BRZ_DIGITS(extreme));
        else
            brz_text_append(&text, at, (size_t)(end - at));
    }
    if (text.length && text.length <= room) memcpy(data, text.chars, size = text.length);
    brz_text_free(&text);
    free(old);
    return size;
}

static void validate_cases(session *s) {
    for (int64_t i = 0; i < s->cases.count; i++) {
        problem *p = case_describe(&s->cases.at[i], &s->device->hw);
        brz_tensor first = {.size = sizeof first};
        session_check_memory(s, p, 1);
        if (!p->verdict) brz_query_tensor(s->device, p->desc, p->operands[0].slot, &first);
        free(p);
    }
}

// Other files, regular expressions and long lists would only take time.
static bool is_worth_reading(const uint8_t *data, size_t size) {
    int commas = 0;
    for (size_t i = 0; i < size; i++) commas += data[i] == ',';
    return commas < 8 && !memmem(data, size, "atch", strlen("atch"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!is_worth_reading(data, size)) return 0;
    const int file = memfd_create("batch", 0);
    if (write(file, data, size) != (ssize_t)size) abort();
    char *arguments[] = {formatted("--batch=/proc/self/fd/%d", file), "--device=cpu"};
    session_main(FOR_CHECK, BRZ_COUNT(arguments), arguments, validate_cases);
    free(arguments[0]);
    close(file);
    return 0;
}
