#include "plan/dispatch.h"

#include <stdio.h>
#include <string.h>

#include "f64/f64.h"

void brz_offer(brz_choices *choices, const brz_config *config) {
    int at = choices->count;
    while (at > 0 && choices->configs[at - 1].cost > config->cost) at--;
    if (at == BRZ_MAX_CONFIGS) return;
    if (choices->count < BRZ_MAX_CONFIGS) choices->count++;
    memmove(&choices->configs[at + 1], &choices->configs[at],
            (size_t)(choices->count - 1 - at) * sizeof *config);
    choices->configs[at] = *config;
}

void brz_extend_label(brz_config *config, const char *format, ...) {
    const size_t used = strlen(config->label);
    va_list values;
    va_start(values, format);
    vsnprintf(config->label + used, sizeof config->label - used, format, values);
    va_end(values);
}

void brz_decline(brz_choices *choices, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(choices->why, sizeof choices->why, format, values);
    va_end(values);
}

// All that a configuration changes in a plan, so that it can be taken back.
typedef struct mark {
    int task_count;
    int64_t scratch_bytes;
    uint64_t kernels;
    size_t trace_length, sources_length;
} mark;

static mark mark_plan(const brz_plan *plan) {
    return (mark){plan->task_count, plan->scratch_bytes, plan->kernels,
                  plan->trace ? plan->trace->length : 0, plan->sources ? plan->sources->length : 0};
}

static void cut_text(brz_text *text, size_t length) {
    if (!text || !text->chars) return;
    text->length = length;
    text->chars[length] = '\0';
}

static void return_to(brz_plan *plan, mark before) {
    brz_plan_truncate(plan, before.task_count);
    plan->scratch_bytes = before.scratch_bytes;
    plan->kernels = before.kernels;
    cut_text(plan->trace, before.trace_length);
    cut_text(plan->sources, before.sources_length);
}

static void keep_labelled(brz_choices *choices, const char *part) {
    int kept = 0;
    for (int c = 0; c < choices->count; c++)
        if (strstr(choices->configs[c].label, part)) choices->configs[kept++] = choices->configs[c];
    if (kept) choices->count = kept;
}

static brz_status try_config(brz_plan *plan, const char *family, const brz_impl *impl,
                             const void *problem, const brz_config *config, bool last_resort) {
    const mark before = mark_plan(plan);
    const bool outer_spills = plan->spills;
    brz_plan_note(plan, "%s: %s %s", family, impl->name, config->label);
    plan->spills = false;
    plan->depth++;
    brz_status status = impl->emit(plan, problem, config);
    plan->depth--;
    if (!status && plan->spills && !last_resort)
        status = brz_fail(BRZ_UNSUPPORTED, "the compiler ran out of registers");
    plan->spills = outer_spills;

    if (status == BRZ_UNSUPPORTED) {
        return_to(plan, before);
        brz_plan_note(plan, "gave way: %s %s: %s", impl->name, config->label, brz_last_error());
    }
    if (!status && !plan->depth && !plan->impl[0])
        snprintf(plan->impl, sizeof plan->impl, "%s %s", impl->name, config->label);
    return status;
}

brz_status brz_dispatch(brz_plan *plan, const char *family, const brz_impl *const impls[],
                        const void *problem) {
    const brz_device *device = plan->device;
    const brz_tuning *tuning = &device->tuning;
    const brz_impl *const doubles[] = {plan->in_f64 ? brz_f64_impl(family) : NULL, NULL};
    if (plan->in_f64) impls = doubles;
    const char *wanted = "";
    for (int i = 0; impls[i] && tuning->impl[0]; i++)
        if (strstr(impls[i]->name, tuning->impl)) wanted = tuning->impl;

    brz_choices choices;
    snprintf(choices.why, sizeof choices.why, "this build has none for it");
    for (int i = 0; impls[i]; i++) {
        if (!strstr(impls[i]->name, wanted)) continue;
        choices.count = 0;
        impls[i]->choose(&device->hw, tuning, problem, &choices);
        if (!choices.count) {
            brz_plan_note(plan, "%s: %s declines: %s", family, impls[i]->name, choices.why);
            brz_debug("%s: %s declines: %s", family, impls[i]->name, choices.why);
        }
        if (tuning->tile[0]) keep_labelled(&choices, tuning->tile);
        for (int c = 0; c < choices.count; c++) {
            const brz_config *config =
                &choices.configs[(tuning->choice % choices.count + c) % choices.count];
            const bool last_resort = c == choices.count - 1 && (!impls[i + 1] || wanted[0]);
            const brz_status status =
                try_config(plan, family, impls[i], problem, config, last_resort);
            if (status != BRZ_UNSUPPORTED) return status;
            snprintf(choices.why, sizeof choices.why, "%s", brz_last_error());
        }
    }
    return brz_fail(BRZ_UNSUPPORTED, "no %s kernel runs this on %s: %s", family, device->id,
                    choices.why);
}
