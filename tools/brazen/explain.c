// `brazen explain`: plans the cases on all cores, and prints their traces in order.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "ops/primitive.h"
#include "session.h"
#include "support.h"

enum { WINDOW = 256 };

typedef struct account {
    problem *problem;
    brz_text trace, sources;
} account;

// Each kept kernel has a line "kernel NAME: R registers, S spill bytes, ...".
static void judge_spills(problem *p, const char *trace) {
    static const char kernel[] = "kernel ", registers[] = " registers, ";
    for (const char *line = trace; *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \n");
        const size_t length = strcspn(line, "\n");
        const char *figure = memmem(line, length, registers, strlen(registers));
        if (strncmp(line, kernel, strlen(kernel)) == 0 && figure &&
            strtol(figure + strlen(registers), NULL, 10) > 0)
            problem_judge(p, VERDICT_FAILED, "%.*s", (int)length, line);
    }
}

static void explain_case(const session *s, const test_case *c, account *a) {
    *a = (account){.problem = case_describe(c, &s->device->hw)};
    if (a->problem->verdict) return;
    brz_device view;
    session_view(s, c, &view);
    if (session_misalign(s, c)) problem_declare_misaligned(a->problem);
    problem_accepts(a->problem, brz_explain(&view, a->problem->desc, &a->trace,
                                            s->source ? &a->sources : NULL));
    judge_spills(a->problem, brz_text_string(&a->trace));
}

static void print_account(session *s, const test_case *c, account *a) {
    progress_clear();
    if (a->trace.length || a->problem->verdict == VERDICT_PASSED) puts(c->line);
    char *rest;
    for (char *line = a->trace.length ? strtok_r(a->trace.chars, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest))
        printf("  %s\n", line);
    fputs(brz_text_string(&a->sources), stdout);
    session_report(s, c, a->problem);
    brz_text_free(&a->trace);
    brz_text_free(&a->sources);
    free(a->problem);
}

static void explain_cases(session *s) {
    account accounts[WINDOW];
    for (int64_t first = 0; first < s->cases.count; first += WINDOW) {
        const test_case *cases = &s->cases.at[first];
        const int size = (int)brz_lesser(WINDOW, s->cases.count - first);
#pragma omp parallel for schedule(dynamic) if (size > 1)
        for (int i = 0; i < size; i++) {
            progress_show("compiling case", first + i + 1, s->cases.count);
            explain_case(s, &cases[i], &accounts[i]);
        }
        for (int i = 0; i < size; i++) print_account(s, &cases[i], &accounts[i]);
    }
}

int command_explain(int argc, char **argv) {
    return session_main(FOR_EXPLAIN, argc, argv, explain_cases);
}
