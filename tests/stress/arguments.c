// A run with a missing, repeated or misaligned argument is refused, and writes nothing. One whose
// output shares memory with another tensor is either refused so, or gives the usual result.
#include <stdlib.h>
#include <string.h>

#include "specimen.h"

static brz_status expect_refusal(specimen *sp, brz_args args, const char *words) {
    uint64_t before, after;
    BRZ_TRY(specimen_reset(sp));
    BRZ_TRY(specimen_digest(sp, &before));
    const brz_status status = brz_run(sp->primitive, sp->stream, args);
    if (status != BRZ_INVALID || !strstr(brz_last_error(), words))
        return wrong("expected a refusal with \"%s\", not %s: %s", words, brz_status_name(status),
                     status ? brz_last_error() : "it ran");
    BRZ_TRY(specimen_digest(sp, &after));
    return before == after ? BRZ_OK : wrong("a run that was refused for \"%s\" wrote", words);
}

static brz_status spoil_each(specimen *sp) {
    brz_arg items[MAX_ARGS + 1];
    const brz_args args = problem_args(sp->problem, sp->pointers, items);
    const brz_args longer = {items, args.count + 1, sizeof *items};
    for (brz_arg *item = items; item < items + args.count; item++) {
        const brz_arg good = *item;
        if (!good.data) continue;
        items[args.count] = good;
        BRZ_TRY(expect_refusal(sp, longer, "given twice"));
        items[args.count].slot |= (brz_slot)1 << 40;
        BRZ_TRY(expect_refusal(sp, longer, "takes no argument"));
        item->data = NULL;
        BRZ_TRY(expect_refusal(sp, args, good.slot & BRZ_SHAPE(0) ? "BRZ_SHAPE" : "missing"));
        *item = good;
    }
    return BRZ_OK;
}

static bool is_dense(const specimen *sp, int i) {
    const brz_tensor *tensor = &sp->problem->operands[i].actual;
    return element_count(tensor) * brz_dtype_bits(tensor->dtype) == 8 * (int64_t)sp->bytes[i];
}

// Puts an output `shift` bytes after the start of another tensor, and keeps the inputs' data.
static brz_status overlap(specimen *sp, uint64_t first, int output, int other, size_t shift) {
    const problem *p = sp->problem;
    void *const apart[] = {sp->pointers[output], sp->pointers[other]};
    void *shared;
    BRZ_TRY(brz_alloc(sp->device, BRZ_MEMORY_DEVICE, shift + sp->bytes[output] + sp->bytes[other],
                      &shared));
    sp->pointers[output] = (char *)shared + shift;
    sp->pointers[other] = shared;
    uint64_t digest = 0;
    brz_status status = specimen_reset(sp);
    if (!status) status = brz_copy(sp->stream, shared, sp->initial[other], sp->bytes[other]);
    if (!status) status = specimen_run(sp);
    if (!status) status = specimen_digest(sp, &digest);
    // An output that starts with data, or has gaps, has just lost those to the input.
    const operand *o = &p->operands[output];
    const bool compares = is_dense(sp, output) && o->low == o->high && !problem_reads_dst(p);
    if (status == BRZ_INVALID && strstr(brz_last_error(), "overlap"))
        status = BRZ_OK;
    else if (!status && digest != first && compares)
        status = wrong("%s ran %zu bytes into %s, and gave other bits", o->name, shift,
                       p->operands[other].name);
    brz_stream_synchronize(sp->stream);
    brz_free(sp->device, shared);
    sp->pointers[output] = apart[0];
    sp->pointers[other] = apart[1];
    return status;
}

static brz_status overlap_scratch(specimen *sp) {
    brz_arg items[MAX_ARGS + 1];
    brz_args args = problem_args(sp->problem, sp->pointers, items);
    size_t bytes;
    BRZ_TRY(brz_scratch_size(sp->primitive, args, &bytes));
    items[args.count++] = (brz_arg){BRZ_SCRATCH, sp->pointers[0]};
    return bytes && sp->bytes[0] ? expect_refusal(sp, args, "overlap") : BRZ_OK;
}

static brz_status spoil(subject *s, specimen *sp, uint64_t first) {
    enum { SHIFT = 16 };
    const problem *p = s->problem;
    if (!element_count(&p->operands[0].actual) || p->in_place) return BRZ_OK;
    BRZ_TRY(spoil_each(sp));
    BRZ_TRY(overlap_scratch(sp));
    for (int output = 0; output < p->operand_count; output++) {
        if (!is_output(&p->operands[output]) || !sp->memory[output]) continue;
        for (int other = 0; other < p->operand_count; other++) {
            if (other == output || !sp->memory[other]) continue;
            BRZ_TRY(overlap(sp, first, output, other, 0));
            if (is_dense(sp, output) && is_dense(sp, other) && sp->bytes[other] > SHIFT)
                BRZ_TRY(overlap(sp, first, output, other, SHIFT));
        }
    }
    return BRZ_OK;
}

brz_status stress_arguments(subject *s) { return with_specimen(s, spoil); }
