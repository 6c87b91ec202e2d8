// Takes `brazen check`'s arguments. For each case it prints a line of JSON with the inputs' bytes,
// and the reference's value and range for every element of every output.
#include <stdio.h>
#include <stdlib.h>

#include "core/dtype.h"
#include "data.h"
#include "expectation.h"
#include "session.h"
#include "support.h"

static void *dump_operand(const problem *p, const operand *o) {
    size_t bytes;
    if (brz_tensor_bytes(&o->actual, &bytes)) abort();
    unsigned char *data = allocate_zeroed(bytes, 1);
    fill_operand(p, o, DATA_TESTING, 0, data);
    printf("\"%s\": {\"dtype\": \"%s\", \"bytes\": \"", o->name, brz_dtype_name(o->actual.dtype));
    for (size_t i = 0; i < bytes; i++) printf("%02x", data[i]);
    printf("\"}, ");
    return data;
}

static void dump_ranges(const expectation *e) {
    printf("\"ranges\": [");
    for (int64_t i = 0; i < e->count * e->output_count; i++) {
        const ref_range *r = &e->ranges[i];
        printf("%s[\"%.17g\", \"%.17g\", \"%.17g\", \"%d\"]", i ? ", " : "", r->exact, r->low,
               r->high, r->may_be_nan);
    }
    printf("]");
}

static void dump_cases(session *s) {
    for (int64_t i = 0; i < s->cases.count; i++) {
        problem *p = case_describe(&s->cases.at[i], NULL);
        void *inputs[MAX_OPERANDS];
        printf("{");
        for (int o = 0; o < p->operand_count; o++) inputs[o] = dump_operand(p, &p->operands[o]);
        expectation e;
        problem_accepts(p, expectation_compute(&e, p, (const void *const *)inputs, false, 0));
        dump_ranges(&e);
        printf("}\n");
        expectation_free(&e);
        session_report(s, &s->cases.at[i], p);
        for (int o = 0; o < p->operand_count; o++) free(inputs[o]);
        free(p);
    }
}

int main(int argc, char **argv) {
    return session_main(FOR_EXPLAIN, argc - 1, argv + 1, dump_cases);
}
