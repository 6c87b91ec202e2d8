// Takes `brazen check`'s arguments. For each case it prints a line of JSON with each tensor's dims,
// the inputs' bytes and values, and the reference's value and range for every element of every
// output.
#include <stdio.h>
#include <stdlib.h>

#include "core/dtype.h"
#include "data.h"
#include "expectation.h"
#include "session.h"
#include "support.h"

static void row_major_index(const brz_tensor *tensor, int64_t position, int64_t *index) {
    expectation_index(&(expectation){.dst = tensor}, position, index);
}

static void print_range(const ref_range *r, bool is_first) {
    printf("%s[\"%.17g\", \"%.17g\", \"%.17g\", \"%d\"]", is_first ? "" : ", ", r->exact, r->low,
           r->high, r->may_be_nan);
}

// In row-major order, whatever the layout.
static void dump_values(const brz_tensor *tensor, const void *data) {
    printf("\"dims\": [");
    for (uint32_t dim = 0; dim < tensor->rank; dim++)
        printf("%s%" PRId64, dim ? ", " : "", tensor->dims[dim]);
    printf("], \"values\": [");
    for (int64_t i = 0; i < element_count(tensor); i++) {
        int64_t index[BRZ_MAX_RANK];
        row_major_index(tensor, i, index);
        printf("%s\"%.17g\"", i ? ", " : "",
               ref_load(tensor->dtype, data, ref_offset(tensor, index)));
    }
    printf("]");
}

static void *dump_operand(const problem *p, const operand *o) {
    size_t bytes;
    if (brz_tensor_bytes(&o->actual, &bytes)) abort();
    unsigned char *data = allocate_zeroed(bytes, 1);
    fill_operand(p, o, DATA_TESTING, 0, data);
    printf("\"%s\": {\"dtype\": \"%s\", \"bytes\": \"", o->name, brz_dtype_name(o->actual.dtype));
    for (size_t i = 0; i < bytes; i++) printf("%02x", data[i]);
    printf("\", ");
    dump_values(&o->actual, data);
    printf("}, ");
    return data;
}

static void dump_ranges(const expectation *e) {
    printf("\"ranges\": [");
    for (int64_t i = 0; i < e->count * e->output_count; i++) print_range(&e->ranges[i], !i);
    printf("]");
}

static void dump_side_ranges(const expectation *e, const operand *o) {
    printf(", \"ranges of %s\": [", o->name);
    for (int64_t i = 0; i < element_count(&o->actual); i++) {
        int64_t index[BRZ_MAX_RANK];
        row_major_index(&o->actual, i, index);
        const ref_range range = ref_evaluate_side(e->reference, o->slot, index);
        print_range(&range, !i);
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
        problem_accepts(p,
                        expectation_compute(&e, p, (const void *const *)inputs, REF_USUAL_SUMS, 0));
        dump_ranges(&e);
        for (const operand *o = p->operands; o < p->operands + p->operand_count; o++)
            if (o->role == ROLE_SIDE_OUTPUT) dump_side_ranges(&e, o);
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
