// Running primitives.
#include "core/float_mode.h"
#include "ops/arguments.h"
#include "ops/overlap.h"
#include "ops/print.h"

static void log_run(const brz_primitive *primitive, const brz_variant *variant) {
    brz_text line = {0};
    brz_operation_print(variant->op, primitive->declared, &line);
    brz_log(BRZ_LOG_RUNS, "%s # %s %s", brz_text_string(&line), primitive->device->id,
            variant->plan.impl);
    brz_text_free(&line);
}

static brz_status run_variant(const brz_primitive *primitive, const brz_variant *variant,
                              brz_stream *stream, brz_ref *refs) {
    const brz_plan *plan = &variant->plan;
    if (plan->task_count) BRZ_TRY(brz_overlap_check(variant->op, refs, plan->scratch_bytes));
    if (brz_logging(BRZ_LOG_RUNS)) log_run(primitive, variant);
    brz_ref *scratch = &refs[BRZ_SCRATCH_ARG];
    if (!plan->scratch_bytes || scratch->buffer || scratch->at)
        return brz_plan_run(plan, stream, refs);

    const brz_backend *backend = primitive->device->backend;
    BRZ_TRY(backend->borrow(stream, (size_t)plan->scratch_bytes, scratch));
    const brz_status status = brz_plan_run(plan, stream, refs);
    backend->give_back(stream, *scratch);
    return status;
}

// For dynamic sizes, or a pointer less aligned than declared. Out of line for its large frame.
__attribute__((noinline)) static brz_status
plan_and_run(const brz_primitive *primitive, brz_stream *stream, brz_arguments *sorted) {
    brz_operation op;
    bool misaligned;
    BRZ_TRY(brz_arguments_fix_sizes(primitive, sorted, &op));
    BRZ_TRY(brz_arguments_check(&op, sorted, &misaligned));
    if (misaligned) {
        brz_arguments_fix_alignments(sorted, &op);
        sorted->refs[BRZ_SCRATCH_ARG] = (brz_ref){0}; // the caller's was sized for another plan
    }
    brz_variant *variant;
    BRZ_TRY(brz_variant_acquire(primitive, &op, &variant));
    const brz_status status = run_variant(primitive, variant, stream, sorted->refs);
    brz_variant_release(primitive, variant);
    return status;
}

brz_status brz_run(const brz_primitive *primitive, brz_stream *stream, brz_args args) {
    if (!primitive) return brz_fail(BRZ_INVALID, "primitive is NULL");
    if (!stream) return brz_fail(BRZ_INVALID, "stream is NULL");
    if (stream->device != primitive->device)
        return brz_fail(BRZ_INVALID,
                        "the stream belongs to another brz_device (%s) than the primitive (%s)",
                        stream->device->id, primitive->device->id);
    brz_arguments sorted;
    BRZ_TRY(brz_arguments_sort(primitive, args, &sorted));
    bool misaligned = false;
    if (!primitive->dynamic)
        BRZ_TRY(brz_arguments_check(primitive->declared, &sorted, &misaligned));
    const femode_t callers = brz_float_mode_enter();
    const brz_status status = primitive->dynamic || misaligned
                                  ? plan_and_run(primitive, stream, &sorted)
                                  : run_variant(primitive, primitive->first, stream, sorted.refs);
    brz_float_mode_leave(callers);
    return status;
}

brz_status brz_scratch_size(const brz_primitive *primitive, brz_args args, size_t *bytes) {
    if (!primitive) return brz_fail(BRZ_INVALID, "primitive is NULL");
    if (!bytes) return brz_fail(BRZ_INVALID, "bytes is NULL; it must point to the result");
    if (!primitive->dynamic) {
        *bytes = (size_t)primitive->first->plan.scratch_bytes;
        return BRZ_OK;
    }
    brz_arguments sorted;
    brz_operation op;
    brz_variant *variant;
    BRZ_TRY(brz_arguments_sort(primitive, args, &sorted));
    const femode_t callers = brz_float_mode_enter();
    brz_status status = brz_arguments_fix_sizes(primitive, &sorted, &op);
    if (!status) status = brz_variant_acquire(primitive, &op, &variant);
    brz_float_mode_leave(callers);
    BRZ_TRY(status);
    *bytes = (size_t)variant->plan.scratch_bytes;
    brz_variant_release(primitive, variant);
    return BRZ_OK;
}
