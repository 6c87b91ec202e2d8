#include "specimen.h"

#include <stdlib.h>

#include "data.h"
#include "jit/cache_hash.h"
#include "ops/primitive.h"
#include "support.h"

brz_status subject_create(subject *s, brz_primitive **primitive) {
    BRZ_TRY(brz_primitive_create(&s->device, s->problem->desc, primitive));
    return problem_resolve(s->problem, *primitive);
}

brz_status specimen_fill(specimen *sp, const problem *p) {
    *sp = (specimen){.problem = p};
    for (int i = 0; i < p->operand_count; i++) {
        const operand *o = &p->operands[i];
        if (is_in_place(p, o)) continue;
        sp->bytes[i] = (size_t)brz_dtype_bytes(o->actual.dtype);
        if (!on_host(o)) BRZ_TRY(brz_tensor_bytes(&o->actual, &sp->bytes[i]));
        sp->initial[i] = allocate_zeroed(sp->bytes[i], 1);
        memset(sp->initial[i], poison_byte(o->actual.dtype), sp->bytes[i]);
        fill_operand(p, o, p->depth ? DATA_INTEGERS : DATA_TESTING, 0, sp->initial[i]);
        if (on_host(o)) sp->pointers[i] = sp->initial[i];
    }
    return BRZ_OK;
}

brz_status specimen_open(specimen *sp, subject *s, const brz_primitive *primitive, int misalign) {
    BRZ_TRY(specimen_fill(sp, s->problem));
    sp->primitive = primitive;
    sp->device = &s->device;
    for (int i = 0; i < s->problem->operand_count; i++) {
        const operand *o = &s->problem->operands[i];
        if (on_host(o) || !sp->bytes[i]) continue;
        const size_t shift = (size_t)misalign * (size_t)brz_dtype_bytes(o->actual.dtype);
        BRZ_TRY(brz_alloc(sp->device, o->memory, shift + sp->bytes[i], &sp->memory[i]));
        sp->pointers[i] = (char *)sp->memory[i] + shift;
    }
    return brz_stream_create(sp->device, &sp->stream);
}

void specimen_close(specimen *sp) {
    if (sp->stream) brz_stream_synchronize(sp->stream);
    for (int i = 0; i < MAX_OPERANDS; i++) {
        brz_free(sp->device, sp->memory[i]);
        free(sp->initial[i]);
    }
    brz_stream_destroy(sp->stream);
}

brz_status specimen_reset(specimen *sp) {
    for (int i = 0; i < sp->problem->operand_count; i++)
        if (sp->memory[i])
            BRZ_TRY(brz_copy(sp->stream, sp->pointers[i], sp->initial[i], sp->bytes[i]));
    return BRZ_OK;
}

brz_status specimen_run(specimen *sp) {
    brz_arg items[MAX_ARGS];
    return brz_run(sp->primitive, sp->stream, problem_args(sp->problem, sp->pointers, items));
}

brz_status specimen_digest(specimen *sp, uint64_t *digest) {
    *digest = 0;
    for (int i = 0; i < sp->problem->operand_count; i++) {
        if (!is_output(&sp->problem->operands[i]) || !sp->bytes[i]) continue;
        void *host = malloc(sp->bytes[i]);
        if (!host) return brz_out_of_memory();
        brz_status status = brz_copy(sp->stream, host, sp->pointers[i], sp->bytes[i]);
        if (!status) status = brz_stream_synchronize(sp->stream);
        if (!status) *digest = brz_hash(*digest, host, sp->bytes[i]);
        free(host);
        BRZ_TRY(status);
    }
    return BRZ_OK;
}

brz_status specimen_outcome(specimen *sp, uint64_t *digest) {
    BRZ_TRY(specimen_reset(sp));
    BRZ_TRY(specimen_run(sp));
    return specimen_digest(sp, digest);
}

brz_status with_specimen(subject *s, specimen_fn test) {
    brz_primitive *primitive;
    specimen sp = {0};
    uint64_t first;
    brz_status status = subject_create(s, &primitive);
    if (!status) status = specimen_open(&sp, s, primitive, 0);
    if (!status) status = specimen_outcome(&sp, &first);
    if (!status) status = test(s, &sp, first);
    specimen_close(&sp);
    brz_primitive_destroy(primitive);
    return status;
}
