#include "cases.h"

#include <stdlib.h>
#include <string.h>

#include "core/hw.h"
#include "support.h"

static brz_status describe(const test_case *c, problem *p) {
    const driver *d = c->driver;
    if (!d->describe) {
        problem_judge(p, VERDICT_UNIMPLEMENTED, "the %s primitive", d->name);
        return BRZ_OK;
    }
    void *settings = driver_defaults(d);
    char *words = must_have(strndup(c->line, c->problem_at)), *rest;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const char *name = strsep(&word, "=") + strlen("--");
        if (word) driver_set(d, settings, name, word); // checked when it was read
    }
    const brz_status status = d->describe(settings, c->line + c->problem_at, p);
    free(words);
    free(settings);
    return status;
}

problem *case_describe(const test_case *c, const struct brz_hw *hw) {
    problem *p = must_have(malloc(sizeof *p));
    memset(p, 0, offsetof(problem, steps));
    p->driver = c->driver->name;
    if (describe(c, p)) problem_judge(p, VERDICT_MALFORMED, "%s", brz_last_error());
    for (int i = 0; i < p->operand_count; i++)
        if (hw && !hw->has_f64 && p->operands[i].actual.dtype == BRZ_F64)
            problem_judge(p, VERDICT_SKIPPED, "the device lacks f64");
    return p;
}

static brz_status append_case(const driver *d, const char *options, const char *text,
                              case_list *cases) {
    if (cases->count == cases->capacity) {
        cases->capacity = 2 * cases->capacity + 64;
        cases->at = must_have(reallocarray(cases->at, (size_t)cases->capacity, sizeof *cases->at));
    }
    test_case *c = &cases->at[cases->count];
    *c = (test_case){.number = cases->count++,
                     .driver = d,
                     .line = formatted("%s%s", options, text),
                     .problem_at = strlen(options)};
    problem *p = case_describe(c, NULL);
    const brz_status status =
        p->verdict == VERDICT_MALFORMED ? brz_fail(BRZ_INVALID, "%s", p->reason) : BRZ_OK;
    free(p);
    return status;
}

// Appends a case for each choice from the lists that follow `options`.
static brz_status expand(const case_reader *reader, int list, const char *options, const char *text,
                         case_list *cases) {
    if (list == reader->list_count) return append_case(reader->driver, options, text, cases);
    for (const char *value = reader->lists[list].values;; value++) {
        const int length = (int)strcspn(value, ",");
        char *more =
            length ? formatted("%s--%s=%.*s ", options, reader->lists[list].name, length, value)
                   : formatted("%s", options);
        const brz_status status = expand(reader, list + 1, more, text, cases);
        free(more);
        value += length;
        if (status || !*value) return status;
    }
}

static brz_status take_problem(const case_reader *reader, const char *text, case_list *cases) {
    if (reader->has_match && regexec(&reader->match, text, 0, NULL, 0) != 0) return BRZ_OK;
    double combinations = 1;
    for (const value_list *list = reader->lists; list < reader->lists + reader->list_count;
         list++) {
        int values = 1;
        for (const char *c = list->values; *c; c++) values += *c == ',';
        combinations *= values;
    }
    if (combinations > MAX_COMBINATIONS)
        return brz_fail(BRZ_INVALID, "its options' lists make %.0f cases; the most is %d",
                        combinations, MAX_COMBINATIONS);
    char *start = formatted("--%s --reset ", reader->driver->name);
    const brz_status status = expand(reader, 0, start, text, cases);
    free(start);
    return status;
}

static brz_status check_values(const driver *d, const char *name, const char *values) {
    if (strpbrk(values, " \t\r\n")) return expected("a value without spaces", values);
    void *settings = driver_defaults(d);
    char *copy = formatted("%s", values);
    brz_status status = BRZ_OK;
    for (char *rest = copy; rest && !status;)
        status = driver_set(d, settings, name, strsep(&rest, ","));
    free(copy);
    free(settings);
    return status;
}

static brz_status take_option(case_reader *reader, const char *given_name, const char *values) {
    BRZ_TRY(check_values(reader->driver, given_name, values ? values : ""));
    const char *name = driver_option_name(reader->driver, given_name);
    if (!values) return brz_fail(BRZ_INVALID, "expected --%s=VALUE", name);
    value_list *list = reader->lists, *end = list + reader->list_count;
    while (list < end && strcmp(list->name, name) != 0) list++;
    if (list == end) {
        if (reader->list_count == MAX_LISTS)
            return brz_fail(BRZ_INVALID, "expected at most %d options at once", MAX_LISTS);
        reader->list_count++;
        *list = (value_list){.name = formatted("%s", name)};
    }
    free(list->values);
    list->values = formatted("%s", values);
    return BRZ_OK;
}

static brz_status set_match(case_reader *reader, const char *pattern) {
    if (reader->has_match) regfree(&reader->match);
    reader->has_match = false;
    if (!*pattern) return BRZ_OK;
    if (regcomp(&reader->match, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return expected("a regular expression", pattern);
    reader->has_match = true;
    return BRZ_OK;
}

void case_reader_reset(case_reader *reader) {
    for (int i = 0; i < reader->list_count; i++) {
        free(reader->lists[i].name);
        free(reader->lists[i].values);
    }
    reader->list_count = 0;
    set_match(reader, "");
}

brz_status case_reader_take(case_reader *reader, const char *word, case_list *cases) {
    const bool is_option = strncmp(word, "--", 2) == 0;
    const driver *named = is_option ? find_driver(word + 2) : NULL;
    if (named || strcmp(word, "--reset") == 0) {
        if (!named || (reader->driver && named != reader->driver)) case_reader_reset(reader);
        if (named) reader->driver = named;
        return BRZ_OK;
    }
    if (!reader->driver)
        return brz_fail(BRZ_INVALID, "expected an option of this command, or first a driver: "
                                     "--matmul, --eltwise, --binary or --reorder");
    if (!is_option) return take_problem(reader, word, cases);

    char *name = formatted("%s", word + 2), *values = name;
    strsep(&values, "=");
    const brz_status status = strcmp(name, "match") == 0 && values
                                  ? set_match(reader, values)
                                  : take_option(reader, name, values);
    free(name);
    return status;
}

void cases_free(case_list *cases) {
    for (int64_t i = 0; i < cases->count; i++) free(cases->at[i].line);
    free(cases->at);
    *cases = (case_list){0};
}
