// Each buffer has an image on the host: a guard, the tensor and another guard, all of it poison but
// for an input's elements. Images go to the device and come back whole.
#include "trial.h"

#include <stdlib.h>
#include <string.h>

#include "data.h"
#include "expectation.h"
#include "plan/contraction.h"

enum { GUARD_BYTES = 4096, SCRATCH = MAX_OPERANDS };
static const size_t WHOLE_BYTES = 16 << 20; // of a larger input, only the guards are read back

typedef struct image {
    const char *name;
    size_t lead, bytes, total; // the tensor is `bytes` long, from `lead` on
    unsigned char *before, *after;
    unsigned char *on_device; // NULL if there is nothing to copy
} image;

typedef struct trial {
    workbench *bench;
    problem *problem;
    image images[MAX_OPERANDS + 1];
    void *pointers[MAX_OPERANDS + 1];
    unsigned char *spare; // as large as any output
    expectation expected;
} trial;

// A wrong result, which brz_last_error() describes.
#define wrong(...) brz_fail(BRZ_INVALID, __VA_ARGS__)

static brz_status reserve(workbench *bench, int slot, brz_memory_kind kind, size_t bytes) {
    if (bench->guards && kind == bench->kinds[slot] && bytes <= bench->capacity[slot])
        return BRZ_OK;
    brz_free(bench->device, bench->memory[slot]);
    bench->memory[slot] = NULL;
    bench->capacity[slot] = 0;
    BRZ_TRY(brz_alloc(bench->device, kind, bytes, &bench->memory[slot]));
    bench->kinds[slot] = kind;
    bench->capacity[slot] = bytes;
    return BRZ_OK;
}

static brz_status make_image(trial *t, int slot, const char *name, size_t bytes, size_t shift,
                             int poison) {
    const size_t guard = t->bench->guards ? GUARD_BYTES : 0;
    image *im = &t->images[slot];
    free(im->before);
    free(im->after);
    *im = (image){name, guard + shift, bytes, guard + shift + bytes + guard, NULL, NULL, NULL};
    im->before = malloc(im->total + 1);
    im->after = malloc(im->total + 1);
    if (!im->before || !im->after) return brz_out_of_memory();
    memset(im->before, poison, im->total);
    const brz_memory_kind kind =
        slot == SCRATCH ? BRZ_MEMORY_DEVICE : t->problem->operands[slot].memory;
    BRZ_TRY(reserve(t->bench, slot, kind, im->total));
    im->on_device = im->total ? t->bench->memory[slot] : NULL;
    t->pointers[slot] = im->on_device ? im->on_device + im->lead : NULL;
    return BRZ_OK;
}

static brz_status make_images(trial *t) {
    size_t largest = 0;
    for (int i = 0; i < t->problem->operand_count; i++) {
        const operand *o = &t->problem->operands[i];
        if (is_in_place(t->problem, o)) continue;
        const size_t width = (size_t)ref_bytes(o->actual.dtype);
        const bool on_host = o->actual.layout == BRZ_HOST_SCALAR;
        size_t bytes = width;
        if (!on_host) BRZ_TRY(brz_tensor_bytes(&o->actual, &bytes));
        BRZ_TRY(make_image(t, i, o->name, bytes, (size_t)t->bench->misalign * width,
                           poison_byte(o->actual.dtype)));
        image *im = &t->images[i];
        if (on_host) {
            im->on_device = NULL;
            t->pointers[i] = im->before + im->lead;
        }
        if (is_output(o) && im->total > largest) largest = im->total;
    }
    t->spare = malloc(largest + 1);
    return t->spare ? BRZ_OK : brz_out_of_memory();
}

static brz_status upload(const trial *t, const image *im) {
    return im->on_device ? brz_copy(t->bench->stream, im->on_device, im->before, im->total)
                         : BRZ_OK;
}

static brz_status download(const trial *t, const image *im, unsigned char *to, size_t from,
                           size_t bytes) {
    if (!im->on_device || bytes == 0) return BRZ_OK;
    BRZ_TRY(brz_copy(t->bench->stream, to + from, im->on_device + from, bytes));
    return brz_stream_synchronize(t->bench->stream);
}

static brz_status check_guards(const image *im, const unsigned char *after) {
    const size_t end = im->lead + im->bytes;
    if (memcmp(im->before, after, im->lead) != 0)
        return wrong("the guard before %s was overwritten", im->name);
    if (memcmp(im->before + end, after + end, im->total - end) != 0)
        return wrong("the guard after %s was overwritten", im->name);
    return BRZ_OK;
}

static brz_status check_untouched(const trial *t, const image *im, bool only_guards) {
    if (!im->on_device) return BRZ_OK;
    const size_t end = im->lead + im->bytes;
    BRZ_TRY(download(t, im, im->after, 0, only_guards ? im->lead : im->total));
    if (only_guards) BRZ_TRY(download(t, im, im->after, end, im->total - end));
    BRZ_TRY(check_guards(im, im->after));
    if (only_guards || memcmp(im->before, im->after, im->total) == 0) return BRZ_OK;
    return wrong("the input %s was overwritten", im->name);
}

// Resets the outputs and runs, on poisoned scratch of the caller's or on the stream's own.
static brz_status run(trial *t, candidate *c, bool lends_scratch) {
    const problem *p = t->problem;
    for (int i = 0; i < p->operand_count; i++)
        if (is_output(&p->operands[i])) BRZ_TRY(upload(t, &t->images[i]));
    brz_arg items[MAX_ARGS];
    brz_args args = problem_args(p, t->pointers, items);
    size_t scratch_bytes = 0;
    if (lends_scratch) BRZ_TRY(brz_scratch_size(c->primitive, args, &scratch_bytes));
    if (scratch_bytes) {
        BRZ_TRY(make_image(t, SCRATCH, "scratch", scratch_bytes, 0, poison_byte(BRZ_F32)));
        BRZ_TRY(upload(t, &t->images[SCRATCH]));
        items[args.count++] = (brz_arg){BRZ_SCRATCH, t->pointers[SCRATCH]};
    }
    brz_stream stream = *t->bench->stream;
    stream.device = &c->device;
    BRZ_TRY(brz_run(c->primitive, &stream, args));
    BRZ_TRY(brz_stream_synchronize(&stream));
    return scratch_bytes ? check_untouched(t, &t->images[SCRATCH], true) : BRZ_OK;
}

static brz_status check_results(trial *t, candidate *c) {
    BRZ_TRY(run(t, c, true));
    for (int i = 0, output = 0; i < t->problem->operand_count; i++) {
        const operand *o = &t->problem->operands[i];
        const image *im = &t->images[i];
        if (!is_output(o)) {
            BRZ_TRY(check_untouched(t, im, im->bytes > WHOLE_BYTES));
            continue;
        }
        BRZ_TRY(download(t, im, im->after, 0, im->total));
        BRZ_TRY(check_guards(im, im->after));
        const void *result = im->after + im->lead;
        if (o->role == ROLE_OUTPUT
                ? !expectation_holds(&t->expected, output++, o, result, im->bytes)
                : !side_output_holds(&t->expected, o, result, im->bytes))
            return BRZ_INVALID;
    }
    return BRZ_OK;
}

static brz_status check_repeat(trial *t, candidate *c) {
    BRZ_TRY(run(t, c, false));
    for (int i = 0; i < t->problem->operand_count; i++) {
        const image *im = &t->images[i];
        if (!is_output(&t->problem->operands[i])) continue;
        BRZ_TRY(download(t, im, t->spare, 0, im->total));
        if (memcmp(im->after, t->spare, im->total) != 0)
            return wrong("%s has other bits on a second run", im->name);
    }
    return BRZ_OK;
}

static brz_status prepare_data(trial *t, data_kind kind, ref_sums sums) {
    const problem *p = t->problem;
    const void *inputs[MAX_OPERANDS] = {0};
    for (int i = 0; i < p->operand_count; i++) {
        const operand *o = &p->operands[i];
        const image *im = &t->images[i];
        if (is_in_place(p, o)) continue;
        fill_operand(p, o, kind, t->bench->seed, im->before + im->lead);
        inputs[i] = im->before + im->lead;
        if (!is_output(o)) BRZ_TRY(upload(t, im));
    }
    expectation_free(&t->expected);
    return expectation_compute(&t->expected, p, inputs, sums, t->bench->seed);
}

static ref_sums sums_of(const candidate *c, data_kind kind) {
    if (kind == DATA_INTEGERS) return REF_EXACT_SUMS;
    const bool is_short = strstr(brz_primitive_impl(c->primitive), BRZ_SHORT_SUMS_LABEL);
    return is_short ? REF_SHORT_SUMS : REF_USUAL_SUMS;
}

static brz_status check_all(trial *t, candidate *const candidates[], int count, data_kind kind) {
    for (int i = 0; i < count; i++) {
        candidate *c = candidates[i];
        if (i == 0 || sums_of(c, kind) != sums_of(candidates[i - 1], kind))
            BRZ_TRY(prepare_data(t, kind, sums_of(c, kind)));
        brz_status status = check_results(t, c);
        if (!status && kind == DATA_TESTING) status = check_repeat(t, c);
        if (status)
            return brz_fail(status, "%s%s; ran %s",
                            kind == DATA_INTEGERS ? "on small integers, " : "", brz_last_error(),
                            brz_primitive_impl(c->primitive));
    }
    return BRZ_OK;
}

void trial_run(workbench *bench, problem *p, candidate *const candidates[], int count) {
    trial t = {.bench = bench, .problem = p};
    brz_status status = bench->stream ? BRZ_OK : brz_stream_create(bench->device, &bench->stream);
    if (!status) status = problem_resolve(p, candidates[0]->primitive);
    if (!status) status = make_images(&t);
    if (!status) status = check_all(&t, candidates, count, DATA_TESTING);
    if (!status && p->depth) status = check_all(&t, candidates, count, DATA_INTEGERS);
    if (status == BRZ_INVALID) problem_judge(p, VERDICT_FAILED, "%s", brz_last_error());
    problem_accepts(p, status);

    // Copies may still be reading the images.
    if (bench->stream && brz_stream_synchronize(bench->stream)) bench->broken = true;
    for (int i = 0; i < BRZ_COUNT(t.images); i++) {
        free(t.images[i].before);
        free(t.images[i].after);
    }
    free(t.spare);
    expectation_free(&t.expected);
}

void workbench_free(workbench *bench) {
    for (int i = 0; i < BRZ_COUNT(bench->memory); i++) brz_free(bench->device, bench->memory[i]);
    if (bench->stream) brz_stream_destroy(bench->stream);
}
