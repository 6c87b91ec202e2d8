// A valid descriptor, damaged at random, gives a primitive or a message: never a crash or a hang.
// What is still valid, and small, also runs on random bytes.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ops/primitive.h"
#include "ops/variant.h"
#include "stress.h"
#include "support.h"

// The limit on time only ends a hang. Under a sanitizer, the longest valid plan takes seconds.
enum { ATTEMPTS = 200, SECONDS_ALLOWED = 30, SMALL = 1 << 16 };

typedef struct vandal {
    problem *problem;
    uint64_t seed, draws;
    char *account; // of the damage, shared with the parent process
} vandal;

static int64_t draw(vandal *v, int64_t count) {
    return (int64_t)(random_bits(v->seed, v->draws++) % (uint64_t)count);
}

static int64_t hostile_number(vandal *v) {
    static const int powers[] = {8, 15, 16, 20, 24, 28, 30, 31, 31, 32, 32, 33, 40, 48, 55, 62};
    static const int64_t ends[] = {-1, -2, INT64_MAX, BRZ_DYNAMIC, INT64_MIN + 1, INT32_MIN};
    const int64_t kind = draw(v, 8);
    if (kind < 3) return draw(v, kind ? 4 : 20);
    if (kind == 3) return ends[draw(v, BRZ_COUNT(ends))];
    return ((int64_t)1 << powers[draw(v, BRZ_COUNT(powers))]) + draw(v, 3) - 1;
}

static float hostile_float(vandal *v) {
    static const float values[] = {0, -0.0f, -1, NAN, INFINITY, -INFINITY, 3e38f, 1e-45f, 0x1p31f};
    return values[draw(v, BRZ_COUNT(values))];
}

static void note(vandal *v, const char *owner, const char *what, int64_t value) {
    const size_t used = strlen(v->account);
    snprintf(v->account + used, BRZ_MESSAGE_BYTES - used, "%s's %s = %" PRId64 "; ", owner, what,
             value);
}

static operand *any_operand(vandal *v) {
    return &v->problem->operands[draw(v, v->problem->operand_count)];
}

static int any_dim(vandal *v, const brz_tensor *tensor) {
    return (int)draw(v, brz_greater(brz_lesser(tensor->rank, BRZ_MAX_RANK), 1));
}

// Changes one size wherever it stands, so that the descriptor may well stay valid.
static void resize_everywhere(vandal *v) {
    const brz_tensor *model = &any_operand(v)->declared;
    const int64_t from = model->dims[any_dim(v, model)], to = hostile_number(v);
    const brz_layout layout = draw(v, 2) ? BRZ_DENSE : BRZ_ANY;
    note(v, layout == BRZ_ANY ? "any" : "dense", "size", from);
    note(v, "that", "new value", to);
    for (operand *o = v->problem->operands; o < v->problem->operands + v->problem->operand_count;
         o++)
        for (int d = 0; d < BRZ_MAX_RANK; d++) {
            if (o->declared.dims[d] != from || d >= (int)o->declared.rank) continue;
            o->declared.dims[d] = to;
            o->declared.layout = layout;
            o->declared.block_count = 0;
            memset(o->declared.strides, 0, sizeof o->declared.strides);
        }
}

static void damage_tensor(vandal *v) {
    static const char *const names[] = {"dim",       "stride", "dtype",  "rank",       "layout",
                                        "alignment", "block",  "scales", "zero points"};
    operand *o = any_operand(v);
    brz_tensor *t = &o->declared;
    const int what = (int)draw(v, BRZ_COUNT(names)), d = any_dim(v, t);
    int64_t value = hostile_number(v);
    switch (what) {
    case 0: t->dims[d] = value; break;
    case 1: t->strides[d] = value; break;
    case 2: t->dtype = (uint32_t)(value = draw(v, BRZ_DTYPE_END + 1)); break;
    case 3: t->rank = (uint32_t)(value = draw(v, BRZ_MAX_RANK + 2)); break;
    case 4: t->layout = (uint32_t)(value = draw(v, BRZ_HOST_SCALAR + 2)); break;
    case 5: t->alignment = (uint32_t)value; break;
    case 6: t->blocks[t->block_count++ % BRZ_MAX_BLOCKS] = (brz_block){d, (int32_t)value}; break;
    case 7: t->scales = &any_operand(v)->declared; break;
    default: t->zero_points = &any_operand(v)->declared;
    }
    note(v, o->name, names[what], value);
    note(v, "that", "index", d);
}

static void damage_step(vandal *v) {
    if (!v->problem->step_count) return;
    brz_post_op *step = &v->problem->steps[draw(v, v->problem->step_count)];
    const int64_t what = draw(v, 5);
    if (what == 0) step->algorithm = (uint32_t)(draw(v, 4) * 64 + draw(v, 23));
    if (what == 1) step->alpha = hostile_float(v);
    if (what == 2) step->beta = hostile_float(v);
    if (what == 3) step->dtype = (uint32_t)draw(v, BRZ_DTYPE_END + 1);
    if (what == 4) step->operand = draw(v, 4) ? &any_operand(v)->declared : NULL;
    note(v, "a post-op", "field", what);
}

static void damage_field(vandal *v, const char *letters) {
    const int64_t index = draw(v, (int64_t)strlen(letters));
    unsigned char *at = v->problem->desc + 8;
    for (int i = 0; i < index; i++) at += field_bytes(letters[i]);
    const int64_t number = hostile_number(v);
    const float real = hostile_float(v);
    const void *tensor = number % 2 ? &any_operand(v)->declared : NULL;
    switch (letters[index]) {
    case 't': memcpy(at, &tensor, sizeof tensor); break;
    case 'p':
    case 'P': memset(at, 0, sizeof(void *)); break;
    case 'c': memcpy(at, &(uint32_t){number % 2 ? 0 : BRZ_MAX_INPUTS + 1}, 4); break;
    case 'f': memcpy(at, &real, sizeof real); break;
    default: memcpy(at, &number, field_bytes(letters[index]));
    }
    note(v, "the descriptor", "field", index);
    note(v, "that", "value", number);
}

// A window's work has no bound in its tensors' sizes.
static bool is_small(const brz_primitive *primitive, const unsigned char *desc) {
    const brz_operation *op = primitive->declared;
    bool small = !primitive->dynamic && primitive->first->plan.scratch_bytes < SMALL << 8;
    for (const brz_operand *o = op->operands; small && o < op->operands + op->operand_count; o++)
        small = brz_tensor_span(&o->tensor) < SMALL && element_count(&o->tensor) < SMALL;
    const uint32_t kind = ((const uint32_t *)(const void *)desc)[1];
    for (int i = 0; kind == BRZ_KIND_POOLING && i < BRZ_MAX_SPATIAL; i++)
        small &= ((const brz_pooling_desc *)(const void *)desc)->window.kernel[i] < 256;
    return small;
}

static brz_status run_on_noise(vandal *v, const brz_primitive *primitive) {
    const brz_operation *op = primitive->declared;
    brz_arg items[BRZ_MAX_OPERANDS];
    for (int i = 0; i < op->operand_count; i++) {
        const size_t bytes = (size_t)brz_tensor_span(&op->operands[i].tensor);
        unsigned char *data = allocate_zeroed(bytes, 1);
        for (size_t at = 0; at < bytes; at++) data[at] = (unsigned char)draw(v, 256);
        items[i] = (brz_arg){op->operands[i].slot, data};
    }
    brz_stream *stream;
    brz_status status = brz_stream_create(primitive->device, &stream);
    const brz_args args = {items, (uint32_t)op->operand_count, sizeof *items};
    if (!status) status = brz_run(primitive, stream, args);
    brz_stream_destroy(stream);
    for (int i = 0; i < op->operand_count; i++) free((void *)items[i].data);
    return status;
}

static brz_status attempt(subject *s, vandal *v) {
    const char *letters = descriptor_fields(v->problem->desc);
    const bool resizes = draw(v, 2);
    for (int64_t left = 1 + draw(v, 2) * draw(v, 3); left; left--) {
        const int64_t kind = resizes && draw(v, 8) ? 0 : draw(v, 8);
        if (kind == 0) resize_everywhere(v);
        if (kind == 1) damage_step(v);
        if (kind >= 2 && kind < 5) damage_tensor(v);
        if (kind >= 5) damage_field(v, letters);
    }
    brz_set_error("%s", "");
    brz_primitive *primitive;
    brz_status status = brz_primitive_create(&s->device, v->problem->desc, &primitive);
    if (status) return primitive || !*brz_last_error() ? wrong("no message") : BRZ_OK;
    if (primitive->first->plan.scratch_bytes < 0)
        status = wrong("the scratch has a negative size");
    else if (s->device.hw.dialect == BRZ_DIALECT_NONE && is_small(primitive, v->problem->desc))
        status = run_on_noise(v, primitive);
    brz_primitive_destroy(primitive);
    return status;
}

static int attempt_all(subject *s, char *account) {
    const problem *intact = s->problem;
    const size_t bytes =
        offsetof(problem, operands) + (size_t)intact->operand_count * sizeof(operand);
    void *saved = memcpy(must_have(malloc(bytes)), intact, bytes);
    // Not the case's number, so that its line replays alone.
    uint64_t seed = (uint64_t)s->session->seed;
    for (const char *c = s->test->line; *c; c++) seed = random_bits(seed, (uint64_t)*c);
    for (uint64_t i = 0; i < ATTEMPTS; i++) {
        *account = '\0';
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SECONDS_ALLOWED}, NULL);
        vandal v = {memcpy(s->problem, saved, bytes), random_bits(seed, i), 0, account};
        if (!attempt(s, &v)) continue;
        fprintf(stderr, "%s\n", brz_last_error());
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

// In a child process, so that a crash names its damage, and the other cases go on.
brz_status stress_descriptors(subject *s) {
    char *account =
        mmap(NULL, BRZ_MESSAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (account == MAP_FAILED) return brz_out_of_memory();
    const pid_t child = fork();
    if (child == 0) _exit(attempt_all(s, account));
    int ending = -1;
    if (child > 0) waitpid(child, &ending, 0);
    const brz_status status = ending ? wrong("%sending with status %#x", account, ending) : BRZ_OK;
    munmap(account, BRZ_MESSAGE_BYTES);
    return status;
}
