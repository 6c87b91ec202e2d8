// Known answers, which owe nothing to the reference. A case's name lists tensors and their values,
// as in n"src=-1,2;dst=0,2~0.01". Values repeat in the order of memory. An input takes them, and an
// output must come within the allowance after the tilde, if there is one.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/reference/elements.h"
#include "specimen.h"

enum { MAX_VALUES = 32 };

typedef struct pattern {
    int count;
    double values[MAX_VALUES], allowance;
} pattern;

static pattern pattern_of(const subject *s, const operand *o) {
    const size_t length = strlen(o->name);
    pattern found = {0};
    for (const char *at = strchr(s->test->line, '"'); at; at = strchr(at + 1, ';')) {
        if (strncmp(at + 1, o->name, length) != 0 || at[1 + length] != '=') continue;
        char *end = (char *)at + 1 + length;
        do found.values[found.count++] = strtod(end + 1, &end);
        while (*end == ',' && found.count < MAX_VALUES);
        if (*end == '~') found.allowance = strtod(end + 1, NULL);
    }
    return found;
}

static brz_status check_output(const specimen *sp, int i, const pattern *right) {
    const operand *o = &sp->problem->operands[i];
    BRZ_TRY(brz_copy(sp->stream, sp->initial[i], sp->pointers[i], sp->bytes[i]));
    BRZ_TRY(brz_stream_synchronize(sp->stream));
    for (int64_t at = 0; at < element_count(&o->actual); at++) {
        const double got = ref_load(o->actual.dtype, sp->initial[i], at);
        const double want = right->values[at % right->count];
        if (isnan(want) ? !isnan(got) : !(fabs(got - want) <= right->allowance))
            return wrong("%s is %g at offset %" PRId64 ", not %g", o->name, got, at, want);
    }
    return BRZ_OK;
}

static brz_status run_and_check(const subject *s, specimen *sp) {
    const problem *p = s->problem;
    int named = 0, answers = 0;
    for (int i = 0; i < p->operand_count; i++) {
        const operand *o = &p->operands[i];
        const pattern given = pattern_of(s, o);
        named += given.count > 0;
        for (int64_t at = 0; given.count && !is_output(o) && at < element_count(&o->actual); at++)
            ref_store(o->actual.dtype, sp->initial[i], at, given.values[at % given.count]);
    }
    BRZ_TRY(specimen_reset(sp));
    BRZ_TRY(specimen_run(sp));
    for (int i = 0; i < p->operand_count; i++) {
        const pattern right = pattern_of(s, &p->operands[i]);
        if (!right.count || !is_output(&p->operands[i])) continue;
        BRZ_TRY(check_output(sp, i, &right));
        answers++;
    }
    for (const char *c = s->test->line + s->test->problem_at; *c; c++) named -= *c == '=';
    return answers && !named ? BRZ_OK : wrong("expected the names of tensors, and of an output");
}

brz_status stress_answers(subject *s) {
    brz_primitive *primitive;
    specimen sp = {0};
    brz_status status = subject_create(s, &primitive);
    if (!status)
        status = specimen_open(&sp, s, primitive, (int)session_misalign(s->session, s->test));
    if (!status) status = run_and_check(s, &sp);
    specimen_close(&sp);
    brz_primitive_destroy(primitive);
    return status;
}
