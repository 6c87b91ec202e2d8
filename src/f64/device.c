// Runs an f64 job on a GPU: generates the macros that f64_access.cl and f64_entry.cl expand.
#include <stdio.h>

#include "f64/job.h"
#include "gpu/generic/support.h"
#include "jit/access.h"

extern const brz_source brz_source_f64_settings_cl, brz_source_f64_formulas_cl,
    brz_source_f64_access_cl, brz_source_f64_sums_cl, brz_source_f64_rows_cl,
    brz_source_f64_windows_cl, brz_source_f64_entry_cl;

enum { THREADS = 64, FILTER_RANK = 6 };

typedef struct field {
    char chars[24];
} field;

static field numbered(const char *stem, int number) {
    field name;
    snprintf(name.chars, sizeof name.chars, "%s%d", stem, number);
    return name;
}

static const brz_view *view_of(const brz_f64_job *job, int tensor) {
    return tensor < F64_DST ? &job->tensors[tensor] : &job->chain->views[tensor - F64_DST];
}

// A launch passes host scalars as floats, so the types that a float cannot hold go as their bits.
static void emit_host_scalar(brz_recipe *recipe, int tensor, brz_view view) {
    const brz_dtype dtype = view.dtype;
    if (dtype == BRZ_F64 || dtype == BRZ_S32) view.dtype = BRZ_F32;
    brz_pass_view(recipe, numbered("t", tensor).chars, &view);
    brz_text *code = &recipe->functions;
    if (dtype == BRZ_F64) {
        view.place.offset += 4;
        brz_pass_view(recipe, numbered("high", tensor).chars, &view);
        brz_text_printf(code, " X(%d, f64_from_words(args->t%d, args->high%d))", tensor, tensor,
                        tensor);
    } else {
        brz_text_printf(code, " X(%d, %s(args->t%d))", tensor,
                        dtype == BRZ_S32 ? "(int)brz_as_bits" : "", tensor);
    }
}

static void emit_tensors(brz_recipe *recipe, const brz_f64_job *job, const brz_space *space) {
    brz_text *code = &recipe->functions;
    const int count = F64_DST + job->chain->view_count;
    int present = 0;
    for (int t = 0; t < count; t++) {
        const brz_view *view = view_of(job, t);
        if (view->dtype && t < F64_DST) present |= 1 << t;
        if (view->dtype && !view->on_host)
            brz_emit_view(recipe, numbered("t", t).chars, space, view);
    }
    brz_define(recipe, "F64_PRESENT", present);
    brz_text_put(code, "#define F64_IN_MEMORY(X)");
    for (int t = 0; t < count; t++)
        if (view_of(job, t)->dtype && !view_of(job, t)->on_host)
            brz_text_printf(code, " X(%d, %d)", t, view_of(job, t)->dtype);
    brz_text_put(code, "\n#define F64_ON_HOST(X)");
    for (int t = 0; t < count; t++)
        if (view_of(job, t)->on_host) emit_host_scalar(recipe, t, *view_of(job, t));
    brz_text_put(code, "\n");
}

static void emit_scalar(brz_recipe *recipe, const char *stem, int step, float value) {
    brz_pass_float(recipe, numbered(stem, step).chars, value);
    brz_text_printf(&recipe->functions, ", args->%s%d", stem, step);
}

static void emit_operand(brz_recipe *recipe, int view) {
    brz_text_printf(&recipe->functions, ", f64_load(args, %d, at)", F64_DST + view);
}

static void emit_step(brz_recipe *recipe, const brz_step *step, int index) {
    brz_text *code = &recipe->functions;
    if (step->algorithm == BRZ_STORE) {
        brz_text_printf(code, " f64_store(args, %d, at, x);", F64_DST + step->operand);
        return;
    }
    const bool is_sum = step->algorithm == BRZ_SUM;
    brz_text_join(code, " x = ", is_sum ? "f64_add_old" : "f64_op_",
                  is_sum ? "" : brz_step_name(step->algorithm), "(x", NULL);
    if (step->operand >= 0) emit_operand(recipe, step->operand);
    if (step->operand < 0 || is_sum) emit_scalar(recipe, "alpha", index, step->alpha);
    if (step->condition >= 0) emit_operand(recipe, step->condition);
    if (step->condition < 0) emit_scalar(recipe, "beta", index, step->beta);
    brz_text_put(code, ");");
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
#define AS_NAME(suffix, name) "f64_" #name,
    static const char *const kernels[] = {BRZ_F64_KERNELS(AS_NAME)};
    static const brz_source *const files[] = {
        &brz_source_f64_settings_cl, &brz_source_f64_formulas_cl, &brz_source_f64_access_cl,
        &brz_source_f64_sums_cl,     &brz_source_f64_rows_cl,     &brz_source_f64_windows_cl,
        &brz_source_f64_entry_cl};
    (void)plan;
    const brz_f64_job *job = context;
    brz_text *code = &recipe->functions;
    recipe->entry = "f64_entry";
    recipe->wide = true;
    for (int f = 0; f < BRZ_COUNT(files); f++) recipe->files[f] = files[f];

    // Every point has room for a filter's axes, since all the kernels are compiled together.
    brz_space space = job->threads;
    while (space.rank < FILTER_RANK) space.dims[space.rank++] = 1;
    brz_emit_space(recipe, &space);
    brz_define(recipe, "F64_RANK", job->threads.rank);
    emit_tensors(recipe, job, &space);

    brz_text_printf(code, "#define F64_KERNEL %s\n#define F64_SETTINGS", kernels[job->kernel]);
    for (int w = 0; w < F64_WORDS; w++) {
        brz_pass_size(recipe, numbered("word", w).chars, job->settings.words[w]);
        brz_text_printf(code, " args->word%d,", w);
    }
    brz_text_put(code, "\n#define F64_STEPS");
    for (int i = 0; i < job->chain->step_count; i++) emit_step(recipe, &job->chain->steps[i], i);
    brz_text_put(code, "\n");
}

brz_status brz_f64_on_device(brz_plan *plan, const brz_f64_job *job) {
    const int64_t groups = brz_ceil_div(brz_space_count(&job->threads), THREADS);
    return brz_generic_launch(plan, groups, THREADS, describe, job);
}
