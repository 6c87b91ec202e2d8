#include "plan/loop.h"

#include <stdlib.h>
#include <string.h>

typedef struct loop_task {
    brz_loop loop;
    brz_plan body; // of which only the tasks count
} loop_task;

brz_loop brz_loop_begin(const brz_plan *plan, int argument_count, int64_t turns, bool descends) {
    return (brz_loop){.first_task = plan->task_count,
                      .argument_count = argument_count,
                      .turns = turns,
                      .descends = descends};
}

brz_view brz_loop_view(brz_loop *loop, brz_view view) {
    const int64_t step = view.strides[0] * brz_dtype_bytes(view.dtype);
    if (!step) return view;
    loop->cursors[loop->cursor_count] = (brz_cursor){view.place, step};
    view.place = (brz_place){loop->argument_count + loop->cursor_count++, 0};
    view.alignment = (int)brz_lesser(view.alignment, step & -step);
    view.strides[0] = 0;
    return view;
}

static brz_status run(const void *state, brz_stream *stream, const brz_ref *args) {
    const loop_task *task = state;
    const brz_loop *loop = &task->loop;
    brz_ref moved[BRZ_MAX_LOOP_ARGUMENTS + BRZ_MAX_CURSORS];
    memcpy(moved, args, (size_t)loop->argument_count * sizeof *args);
    for (int64_t turn = 0; turn < loop->turns; turn++) {
        const int64_t index = loop->descends ? loop->turns - 1 - turn : turn;
        for (int c = 0; c < loop->cursor_count; c++) {
            brz_place place = loop->cursors[c].start;
            place.offset += index * loop->cursors[c].step;
            moved[loop->argument_count + c] = brz_place_ref(place, args);
        }
        BRZ_TRY(brz_plan_run(&task->body, stream, moved));
    }
    return BRZ_OK;
}

static void release(void *state, brz_device *device) {
    (void)device;
    brz_plan_free(&((loop_task *)state)->body);
}

brz_status brz_loop_end(brz_plan *plan, const brz_loop *loop) {
    const int count = plan->task_count - loop->first_task;
    if (!count) return BRZ_OK;
    loop_task *task = malloc(sizeof *task);
    brz_task *body = malloc((size_t)count * sizeof *body);
    if (!task || !body) {
        free(task);
        free(body);
        return brz_out_of_memory();
    }
    memcpy(body, plan->tasks + loop->first_task, (size_t)count * sizeof *body);
    *task = (loop_task){*loop, {.device = plan->device, .tasks = body, .task_count = count}};
    plan->task_count = loop->first_task;
    brz_plan_note(plan, "loop: the last %d tasks run %" PRId64 " times", count, loop->turns);
    return brz_plan_add(plan, (brz_task){run, release, task});
}
