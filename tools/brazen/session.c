#include "session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "core/dtype.h"
#include "support.h"

enum { FOR_ALL = FOR_CHECK | FOR_BENCH | FOR_EXPLAIN, MAX_MISALIGN = 256 };

static brz_status parse_text(const char *text, void *value) {
    *(const char **)value = *text ? text : NULL;
    return BRZ_OK;
}

static brz_status parse_tuning(const char *text, void *value) {
    brz_tuning tuning;
    *(const char **)value = text;
    return brz_tuning_parse(text, &tuning);
}

static brz_status parse_misalign(const char *text, void *value) {
    BRZ_TRY(parse_count(text, value));
    return *(int64_t *)value > MAX_MISALIGN ? expected("at most 256 elements", text) : BRZ_OK;
}

// benchdnn's cpu|gpu[:INDEX].
static brz_status parse_engine(const char *text, void *value) {
    return parse_text(strcmp(text, "cpu:0") == 0   ? "cpu"
                      : strcmp(text, "gpu:0") == 0 ? "gpu"
                                                   : text,
                      value);
}

// Of benchdnn's modes only L, for list, means anything here: the command is the mode.
static brz_status parse_mode(const char *text, void *list) {
    if (strpbrk(text, "Ll")) *(bool *)list = true;
    return BRZ_OK;
}

#define AT(field) offsetof(session, field)
static const struct {
    const char *name;
    int commands;
    value_parser parse; // NULL for a flag
    size_t offset;
} options[] = {
    {"--device", FOR_ALL, parse_text, AT(device_name)},
    {"--engine", FOR_ALL, parse_engine, AT(device_name)},
    {"--tuning", FOR_ALL, parse_tuning, AT(everywhere.tuning)},
    {"--sample", FOR_ALL, parse_count, AT(sample)},
    {"--start", FOR_ALL, parse_count, AT(start)},
    {"--seed", FOR_ALL, parse_count, AT(seed)},
    {"--mode", FOR_ALL, parse_mode, AT(list)},
    {"--list", FOR_ALL, NULL, AT(list)},
    {"--verbose", FOR_ALL, NULL, AT(verbose)},
    {"--max-ms-per-prb", FOR_ALL, parse_count, AT(milliseconds)},
    {"--misalign", FOR_ALL, parse_misalign, AT(everywhere.misalign)},
    {"--every-config", FOR_CHECK, NULL, AT(every_config)},
    {"--no-guards", FOR_CHECK, NULL, AT(no_guards)},
    {"--json", FOR_BENCH, NULL, AT(json)},
    {"--target", FOR_EXPLAIN, parse_text, AT(target)},
    {"--source", FOR_EXPLAIN, NULL, AT(source)},
};

// benchdnn's options that concern only oneDNN, or how it reports.
static const char *const ignored_options[] = {
    "--allow-enum-tags-only", "--check-ref-impl", "--cold-cache",  "--fast-ref",
    "--fix-times-per-prb",    "--impl",           "--memory-kind", "--mode-modifier",
    "--perf-template",        "--skip-impl",      "--stream-kind",
};

static bool has_name(const char *word, const char *name) {
    return strcspn(word, "=") == strlen(name) && strncmp(word, name, strlen(name)) == 0;
}

static brz_status take_word(session *s, case_reader *reader, const token *t) {
    const char *word = t->text, *equals = strchr(word, '=');
    if (*t->origin && equals && has_name(word, "--tuning"))
        return parse_tuning(equals + 1, &s->in_file.tuning);
    if (*t->origin && equals && has_name(word, "--misalign"))
        return parse_misalign(equals + 1, &s->in_file.misalign);
    if (strncmp(word, "-v", 2) == 0) {
        int64_t level = 1;
        if (word[2]) BRZ_TRY(parse_count(word + 2, &level));
        s->verbose = level > 0;
        return BRZ_OK;
    }
    for (int i = 0; i < BRZ_COUNT(options); i++) {
        if (!has_name(word, options[i].name) || !(options[i].commands & (int)s->which)) continue;
        void *value = (char *)s + options[i].offset;
        if (!options[i].parse) return parse_bool(equals ? equals + 1 : "true", value);
        if (!equals) return brz_fail(BRZ_INVALID, "expected %s=VALUE", word);
        return options[i].parse(equals + 1, value);
    }
    for (int i = 0; i < BRZ_COUNT(ignored_options); i++)
        if (has_name(word, ignored_options[i])) return BRZ_OK;
    const int64_t known = s->cases.count;
    BRZ_TRY(case_reader_take(reader, word, &s->cases));
    for (int64_t i = known; i < s->cases.count; i++) s->cases.at[i].overrides = s->in_file;
    return BRZ_OK;
}

// Keeps the order. A case is in the sample or not whatever --start is, so that a run can resume.
static void select_cases(session *s) {
    const int64_t total = s->cases.count;
    int64_t wanted = s->sample ? s->sample : total, kept = 0;
    for (int64_t i = 0; i < total; i++) {
        const uint64_t draw = random_bits((uint64_t)s->seed, (uint64_t)i) % (uint64_t)(total - i);
        const bool sampled = (int64_t)draw < wanted;
        wanted -= sampled;
        const test_case c = s->cases.at[i];
        s->cases.at[i].line = NULL;
        if (sampled && i >= s->start)
            s->cases.at[kept++] = c;
        else
            free(c.line);
    }
    s->cases.count = kept;
}

static bool read_arguments(session *s, int argc, char **argv) {
    case_reader reader = {0};
    bool ok = tokens_read(argc, argv, &s->tokens);
    for (size_t i = 0; ok && i < s->tokens.count; i++)
        if (take_word(s, &reader, &s->tokens.at[i])) ok = token_complain(&s->tokens.at[i]);
    case_reader_reset(&reader);
    if (!ok) return false;

    const char *mistake = NULL;
    if (s->cases.count == 0) mistake = "expected a problem, as in --matmul 64x32:32x128";
    if (s->target && s->device_name) mistake = "expected --device or --target, not both";
    if (s->start > s->cases.count) mistake = "expected --start to be a case's number";
    if (mistake) fprintf(stderr, "brazen: %s\n", mistake);
    return !mistake;
}

static int run_on_device(session *s, void (*run)(session *s)) {
    const char *tuning = s->everywhere.tuning;
    const brz_status status =
        s->target
            ? brz_device_open_target(s->target, tuning, &s->device)
            : brz_device_create(BRZ_DEVICE(.name = s->device_name, .tuning = tuning), &s->device);
    if (status) {
        fprintf(stderr, "brazen: %s: %s\n", brz_status_name(status), brz_last_error());
        return status == BRZ_INVALID ? EXIT_USAGE : EXIT_FAILURE;
    }
    run(s);
    progress_clear();
    brz_device_close(s->device);

    const int64_t *tally = s->tally;
    const int64_t bad = tally[VERDICT_UNIMPLEMENTED] + tally[VERDICT_FAILED];
    const int64_t total = tally[VERDICT_PASSED] + tally[VERDICT_SKIPPED] + bad;
    if (s->which == FOR_CHECK)
        printf("tests:%" PRId64 " passed:%" PRId64 " skipped:%" PRId64 " unimplemented:%" PRId64
               " failed:%" PRId64 "\n",
               total, tally[VERDICT_PASSED], tally[VERDICT_SKIPPED], tally[VERDICT_UNIMPLEMENTED],
               tally[VERDICT_FAILED]);
    return bad || total < s->cases.count ? EXIT_FAILURE : EXIT_SUCCESS;
}

int session_main(command which, int argc, char **argv, void (*run)(session *s)) {
    session s = {.which = which};
    int exit_status = EXIT_USAGE;
    if (read_arguments(&s, argc, argv)) {
        select_cases(&s);
        for (int64_t i = 0; s.list && i < s.cases.count; i++) puts(s.cases.at[i].line);
        exit_status = s.list ? EXIT_SUCCESS : run_on_device(&s, run);
    }
    cases_free(&s.cases);
    tokens_free(&s.tokens);
    return exit_status;
}

void session_view(const session *s, const test_case *c, brz_device *view) {
    memcpy(view, s->device, sizeof *view);
    if (!c->overrides.tuning) return;
    const char *common = s->everywhere.tuning ? s->everywhere.tuning : getenv("BRAZEN_TUNING");
    char *both = formatted("%s,%s", common ? common : "", c->overrides.tuning);
    brz_tuning_parse(both, &view->tuning); // each part has been checked
    free(both);
}

int64_t session_misalign(const session *s, const test_case *c) {
    return c->overrides.misalign ? c->overrides.misalign : s->everywhere.misalign;
}

void session_check_memory(const session *s, problem *p, int host_copies) {
    double needed = 0;
    for (const operand *o = p->operands; !p->verdict && o < p->operands + p->operand_count; o++) {
        size_t span;
        if (is_in_place(p, o)) continue;
        needed += o->actual.layout == BRZ_STRIDED && !brz_tensor_bytes(&o->actual, &span)
                      ? (double)span
                      : (double)element_count(&o->actual) * brz_dtype_bits(o->actual.dtype) / 8;
    }
    const double on_host = needed * (host_copies + !s->device->hw.is_gpu);
    const double host = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    const double device = (double)s->device->hw.memory_bytes;
    if (on_host <= host && needed <= device) return;
    const bool is_device = needed > device;
    problem_judge(p, VERDICT_FAILED, "out of memory: it needs %.1f GiB, and %s has %.1f",
                  (is_device ? needed : on_host) * 0x1p-30, is_device ? s->device->id : "the host",
                  (is_device ? device : host) * 0x1p-30);
}

void session_report(session *s, const test_case *c, const problem *p) {
    static const char *const names[] = {"PASSED", "UNIMPLEMENTED", "SKIPPED", "FAILED"};
    s->tally[p->verdict]++;
    // A lone skipped case says why, since nothing else would be printed about it.
    const bool is_quiet =
        p->verdict == VERDICT_PASSED ||
        (p->verdict == VERDICT_SKIPPED && s->which == FOR_CHECK && s->cases.count > 1);
    if (is_quiet && !(s->verbose && s->which == FOR_CHECK)) return;
    progress_clear();
    FILE *out = s->which == FOR_BENCH ? stderr : stdout;
    fprintf(out, "%" PRId64 ":%s ", c->number, names[p->verdict]);
    if (c->overrides.tuning && *c->overrides.tuning)
        fprintf(out, "--tuning=%s ", c->overrides.tuning);
    if (c->overrides.misalign) fprintf(out, "--misalign=%" PRId64 " ", c->overrides.misalign);
    fprintf(out, "%s # %s\n", c->line, p->reason);
}
