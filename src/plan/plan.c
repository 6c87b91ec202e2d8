#include "plan/plan.h"

#include <stdlib.h>

brz_place brz_plan_scratch(brz_plan *plan, int64_t bytes) {
    const brz_place place = {BRZ_SCRATCH_ARG, plan->scratch_bytes};
    plan->scratch_bytes += brz_round_up(bytes, 256);
    return place;
}

static void release_task(const brz_task *task, brz_device *device) {
    if (task->release) task->release(task->state, device);
    free(task->state);
}

brz_status brz_plan_add(brz_plan *plan, brz_task task) {
    enum { MAX_TASKS = 8192 }; // so that no size makes `create` run for hours
    if (plan->task_count == MAX_TASKS) {
        release_task(&task, plan->device);
        return brz_fail(BRZ_UNSUPPORTED, "it takes over %d launches", MAX_TASKS);
    }
    brz_task *tasks = realloc(plan->tasks, (size_t)(plan->task_count + 1) * sizeof task);
    if (!tasks) {
        release_task(&task, plan->device);
        return brz_out_of_memory();
    }
    tasks[plan->task_count++] = task;
    plan->tasks = tasks;
    return BRZ_OK;
}

void brz_plan_note(brz_plan *plan, const char *format, ...) {
    if (!plan->trace) return;
    brz_text_printf(plan->trace, "%*s", 2 * plan->depth, "");
    va_list values;
    va_start(values, format);
    brz_text_vprintf(plan->trace, format, values);
    va_end(values);
    brz_text_put(plan->trace, "\n");
}

brz_status brz_plan_run(const brz_plan *plan, brz_stream *stream, const brz_ref *args) {
    for (int t = 0; t < plan->task_count; t++)
        BRZ_TRY(plan->tasks[t].run(plan->tasks[t].state, stream, args));
    return BRZ_OK;
}

void brz_plan_truncate(brz_plan *plan, int task_count) {
    while (plan->task_count > task_count)
        release_task(&plan->tasks[--plan->task_count], plan->device);
}

void brz_plan_free(brz_plan *plan) {
    brz_plan_truncate(plan, 0);
    free(plan->tasks);
    plan->tasks = NULL;
}
