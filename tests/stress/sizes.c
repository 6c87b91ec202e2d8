// Problems too large for the reference, made of a small one. Each dim that the case gives as 7,
// which must be its tensor's outermost, is multiplied; its inputs repeat, so its outputs do too.
// No power of two is a multiple of 7, so an offset that wraps meets the wrong values.
//
// Where the main output does not grow, it is a sum along that dim. Then the inputs are zero but for
// their last repeat.
#include <stdlib.h>
#include <string.h>

#include "data.h"
#include "expectation.h"
#include "specimen.h"
#include "support.h"

enum { PERIOD = 7, SAMPLES = 24 };

typedef struct enlargement {
    specimen small; // its device memory is the large problem's
    int64_t factor;
    int64_t repeats[MAX_OPERANDS];
    expectation expected;
} enlargement;

static int period_dim(const brz_tensor *tensor) {
    for (int d = 0; d < (int)tensor->rank; d++)
        if (tensor->dims[d] == PERIOD) return d;
    return -1;
}

static brz_status enlarge(enlargement *e, problem *large) {
    for (int i = 0; i < large->operand_count; i++) {
        operand *o = &large->operands[i];
        const brz_tensor *small = &e->small.problem->operands[i].actual;
        const int d = period_dim(small);
        e->repeats[i] = d < 0 ? 1 : e->factor;
        memcpy(&o->declared, small, offsetof(brz_tensor, scales));
        if (d < 0) continue;
        if (PERIOD * small->strides[d] * brz_dtype_bits(small->dtype) !=
            8 * (int64_t)e->small.bytes[i])
            return wrong("the 7 of %s is not its outermost dim", o->name);
        o->declared.dims[d] *= e->factor;
    }
    return BRZ_OK;
}

// Doubles what is there until it fills the memory.
static brz_status repeat(brz_stream *stream, char *memory, const void *host, size_t bytes,
                         size_t total) {
    BRZ_TRY(brz_copy(stream, memory, host, bytes));
    for (size_t done = bytes; done < total; done *= 2)
        BRZ_TRY(brz_copy(stream, memory + done, memory, done < total - done ? done : total - done));
    return brz_stream_synchronize(stream);
}

static brz_status place(enlargement *e, int i) {
    specimen *sp = &e->small;
    const operand *o = &sp->problem->operands[i];
    const size_t bytes = sp->bytes[i], total = bytes * (size_t)e->repeats[i];
    if (on_host(o) || !bytes) return BRZ_OK;
    BRZ_TRY(brz_alloc(sp->device, BRZ_MEMORY_DEVICE, total, &sp->memory[i]));
    char *memory = sp->pointers[i] = sp->memory[i];
    if (e->repeats[0] > 1 || is_output(o))
        return repeat(sp->stream, memory, sp->initial[i], bytes, total);
    void *zeros = allocate_zeroed(bytes, 1);
    const brz_status status = repeat(sp->stream, memory, zeros, bytes, total);
    free(zeros);
    return status ? status : brz_copy(sp->stream, memory + total - bytes, sp->initial[i], bytes);
}

// The two ends, the repeats in which an offset passes 2^31 or 2^32, and some at random.
static int64_t sampled_repeat(const enlargement *e, int i, int sample) {
    const int64_t last = e->repeats[i] - 1, bytes = (int64_t)e->small.bytes[i];
    if (sample < 2) return sample * last;
    if (sample < 7) return brz_lesser(((int64_t)1 << (29 + sample)) / bytes, last);
    return (int64_t)(random_bits(0, (uint64_t)sample) % (uint64_t)(last + 1));
}

static brz_status check_output(enlargement *e, int i, int output) {
    const specimen *sp = &e->small;
    const operand *o = &sp->problem->operands[i];
    const size_t bytes = sp->bytes[i];
    void *result = allocate_zeroed(bytes, 1);
    brz_status status = BRZ_OK;
    for (int sample = 0; sample < (e->repeats[i] > 1 ? SAMPLES : 1) && !status; sample++) {
        const int64_t at = sampled_repeat(e, i, sample);
        status = brz_copy(sp->stream, result, (char *)sp->memory[i] + (size_t)at * bytes, bytes);
        if (!status) status = brz_stream_synchronize(sp->stream);
        if (!status &&
            !(o->role == ROLE_OUTPUT ? expectation_holds(&e->expected, output, o, result, bytes)
                                     : side_output_holds(&e->expected, o, result, bytes)))
            status = wrong("in repeat %" PRId64 " of %" PRId64 ", %s; ran %s", at, e->repeats[i],
                           brz_last_error(), brz_primitive_impl(sp->primitive));
    }
    free(result);
    return status;
}

static brz_status run_and_check(enlargement *e) {
    specimen *sp = &e->small;
    const problem *p = sp->problem;
    BRZ_TRY(brz_stream_create(sp->device, &sp->stream));
    for (int i = 0; i < p->operand_count; i++) BRZ_TRY(place(e, i));
    BRZ_TRY(specimen_run(sp));
    BRZ_TRY(expectation_compute(&e->expected, p, (const void *const *)sp->initial, false, 0));
    for (int i = 0, output = 0; i < p->operand_count; i++) {
        if (is_output(&p->operands[i])) BRZ_TRY(check_output(e, i, output));
        output += p->operands[i].role == ROLE_OUTPUT;
    }
    return BRZ_OK;
}

static brz_status check_enlarged(subject *s, int64_t factor) {
    subject large = *s;
    large.problem = case_describe(s->test, &s->device.hw);
    enlargement e = {.factor = factor};
    brz_primitive *primitive = NULL;
    brz_status status = BRZ_OK;
    for (operand *o = s->problem->operands; o < s->problem->operands + s->problem->operand_count;
         o++)
        if (o->actual.layout == BRZ_ANY && !status)
            status = brz_query_tensor(&s->device, s->problem->desc, o->slot, &o->actual);
    if (!status) status = specimen_fill(&e.small, s->problem);
    if (!status) status = enlarge(&e, large.problem);
    if (!status) status = subject_create(&large, &primitive);
    e.small.device = &large.device;
    e.small.primitive = primitive;
    if (!status) status = run_and_check(&e);
    if (!status) strncat(s->problem->reason, brz_primitive_impl(primitive), 128);
    expectation_free(&e.expected);
    specimen_close(&e.small);
    brz_primitive_destroy(primitive);
    free(large.problem);
    return status;
}

// A dim past 65535.
brz_status stress_long(subject *s) { return check_enlarged(s, 65536 / PERIOD + 3); }

// A tensor past 2^32 elements.
brz_status stress_huge(subject *s) {
    int64_t largest = 1;
    for (int i = 0; i < s->problem->operand_count; i++)
        if (period_dim(&s->problem->operands[i].actual) >= 0)
            largest = brz_greater(largest, element_count(&s->problem->operands[i].actual));
    return check_enlarged(s, (((int64_t)1 << 32) + (1 << 24)) / largest);
}
