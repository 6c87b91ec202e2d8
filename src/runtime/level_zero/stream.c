// A stream is an immediate command list. Level Zero keeps nothing alive for queued commands, so the
// stream keeps a queue of steps: each holds what must live until its own mark has been signalled.
#include <stdlib.h>

#include "runtime/level_zero/driver.h"

typedef struct brz_ze_step {
    struct brz_ze_step *next;
    brz_ze_mark *reached, *awaited;
    void *garbage;
} step;

static ze_result_t create_list(const brz_ze_device *ze, brz_ze_stream *native) {
    ze_command_queue_desc_t queue = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                     .ordinal = ze->compute_ordinal,
                                     .flags = BRZ_ZE_QUEUE_IN_ORDER,
                                     .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    const brz_ze_handles *on = &ze->handles;
    // An older loader's validation refuses the flag even where the driver knows it.
    if (ze->has_in_order_lists &&
        !brz_ze.CommandListCreateImmediate(on->context, on->device, &queue, &native->list))
        return ZE_RESULT_SUCCESS;
    queue.flags = 0;
    native->needs_barriers = true;
    return brz_ze.CommandListCreateImmediate(on->context, on->device, &queue, &native->list);
}

brz_status brz_ze_stream_create(brz_stream *stream) {
    brz_ze_device *ze = stream->device->native;
    brz_ze_stream *native = calloc(1, sizeof *native);
    if (!native) return brz_out_of_memory();
    // Not every driver can say whether the caller's list is in order.
    native->list = stream->native;
    native->needs_barriers = stream->is_callers;
    brz_status status = brz_ze_mark_take(ze, &native->reserve);
    if (!status && !stream->is_callers)
        status = brz_ze_check(create_list(ze, native), "create a command list");
    if (status) {
        brz_ze_mark_drop(ze, native->reserve);
        free(native);
        return status;
    }
    pthread_mutex_init(&native->lock, NULL);
    pthread_mutex_init(&native->scratch_lock, NULL);
    stream->native = native;

    pthread_mutex_lock(&ze->streams_lock);
    native->next = ze->streams;
    ze->streams = stream;
    pthread_mutex_unlock(&ze->streams_lock);
    return BRZ_OK;
}

ze_result_t brz_ze_keep_order(const brz_ze_stream *stream) {
    if (!stream->needs_barriers) return ZE_RESULT_SUCCESS;
    return brz_ze.CommandListAppendBarrier(stream->list, NULL, 0, NULL);
}

static void retire_steps(brz_ze_device *ze, brz_ze_stream *native, bool even_unreached) {
    for (step *first; (first = native->first_step);) {
        if (!even_unreached && brz_ze.EventQueryStatus(first->reached->event)) break;
        native->first_step = first->next;
        brz_ze_mark_drop(ze, first->reached);
        brz_ze_mark_drop(ze, first->awaited);
        if (first->garbage) brz_ze.MemFree(ze->handles.context, first->garbage);
        free(first);
    }
}

static ze_result_t append(const brz_ze_stream *native, const step *next) {
    const ze_result_t result = brz_ze_keep_order(native);
    if (result) return result;
    return brz_ze.CommandListAppendWriteGlobalTimestamp(
        native->list, next->reached->timestamp, next->reached->event, next->awaited != NULL,
        next->awaited ? &next->awaited->event : NULL);
}

brz_status brz_ze_step(brz_stream *stream, brz_ze_mark *awaited, void *garbage,
                       brz_ze_mark **mark) {
    brz_ze_device *ze = stream->device->native;
    brz_ze_stream *native = stream->native;
    step *next = malloc(sizeof *next);
    if (!next) return brz_out_of_memory();
    *next = (step){.awaited = awaited, .garbage = garbage};

    pthread_mutex_lock(&native->lock);
    retire_steps(ze, native, false);
    brz_status status = brz_ze_mark_take(ze, &next->reached);
    if (!status) status = brz_ze_check(append(native, next), "mark a point in a command list");
    if (status) {
        brz_ze_mark_drop(ze, next->reached);
        free(next);
    } else {
        if (awaited) awaited->holders++;
        if (mark) (*mark = next->reached)->holders++;
        *(native->first_step ? &native->last_step->next : &native->first_step) = next;
        native->last_step = next;
    }
    pthread_mutex_unlock(&native->lock);
    return status;
}

// Callers free memory after a wait, so running out of memory must not cut one short.
static ze_result_t wait_on_reserve(brz_ze_stream *native) {
    ze_event_handle_t event = native->reserve->event;
    pthread_mutex_lock(&native->lock);
    ze_result_t result = brz_ze.EventHostReset(event);
    if (!result) result = brz_ze.CommandListAppendBarrier(native->list, event, 0, NULL);
    if (!result) result = brz_ze.EventHostSynchronize(event, UINT64_MAX);
    pthread_mutex_unlock(&native->lock);
    return result;
}

brz_status brz_ze_stream_synchronize(brz_stream *stream) {
    brz_ze_device *ze = stream->device->native;
    brz_ze_stream *native = stream->native;
    brz_ze_mark *end = NULL;
    const ze_result_t result = brz_ze_step(stream, NULL, NULL, &end)
                                   ? wait_on_reserve(native)
                                   : brz_ze.EventHostSynchronize(end->event, UINT64_MAX);
    brz_ze_mark_drop(ze, end);
    pthread_mutex_lock(&native->lock);
    retire_steps(ze, native, false);
    pthread_mutex_unlock(&native->lock);
    return brz_ze_check(result, "finish a command list's work");
}

void brz_ze_synchronize_all(brz_ze_device *ze) {
    pthread_mutex_lock(&ze->streams_lock);
    for (brz_stream *s = ze->streams; s; s = ((brz_ze_stream *)s->native)->next)
        brz_ze_stream_synchronize(s);
    pthread_mutex_unlock(&ze->streams_lock);
}

void brz_ze_stream_destroy(brz_stream *stream) {
    brz_ze_device *ze = stream->device->native;
    brz_ze_stream *native = stream->native;
    brz_ze_stream_synchronize(stream);

    pthread_mutex_lock(&ze->streams_lock);
    brz_stream **link = &ze->streams;
    while (*link != stream) link = &((brz_ze_stream *)(*link)->native)->next;
    *link = native->next;
    pthread_mutex_unlock(&ze->streams_lock);

    retire_steps(ze, native, true);
    brz_ze_mark_drop(ze, native->reserve);
    if (native->scratch) brz_ze.MemFree(ze->handles.context, native->scratch);
    if (!stream->is_callers) brz_ze.CommandListDestroy(native->list);
    pthread_mutex_destroy(&native->lock);
    pthread_mutex_destroy(&native->scratch_lock);
    free(native);
}
