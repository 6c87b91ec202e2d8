// The Level Zero back end: contexts and events. A brz_event's native object is its latest mark.
#include <stdio.h>
#include <stdlib.h>

#include "runtime/level_zero/driver.h"

enum { MAX_QUEUE_GROUPS = 16 };

static brz_status level_zero_describe(int index, brz_hw *hw, brz_identity *identity) {
    const brz_ze_handles handles = brz_ze_device_at(index);
    return brz_ze_describe(&handles, hw, identity);
}

static brz_status find_compute_queues(brz_ze_device *ze) {
    ze_command_queue_group_properties_t groups[MAX_QUEUE_GROUPS] = {0};
    for (int i = 0; i < MAX_QUEUE_GROUPS; i++)
        groups[i].stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
    uint32_t count = MAX_QUEUE_GROUPS;
    BRZ_TRY(brz_ze_check(
        brz_ze.DeviceGetCommandQueueGroupProperties(ze->handles.device, &count, groups),
        "list a device's queues"));
    for (ze->compute_ordinal = 0; ze->compute_ordinal < MAX_QUEUE_GROUPS; ze->compute_ordinal++)
        if (groups[ze->compute_ordinal].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE)
            return BRZ_OK;
    return brz_fail(BRZ_UNSUPPORTED, "the Level Zero device has no compute queue");
}

// The newer structure gives ticks per second, and the older one whole nanoseconds per tick.
static brz_status read_timer_and_id(brz_ze_device *ze) {
    const bool by_frequency = brz_ze_api_reaches(ze->handles.driver, 2);
    ze_device_properties_t device = {.stype = by_frequency ? ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
                                                           : ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    BRZ_TRY(
        brz_ze_check(brz_ze.DeviceGetProperties(ze->handles.device, &device), "describe a device"));
    const double resolution = (double)device.timerResolution;
    ze->tick_seconds = by_frequency ? 1 / resolution : resolution * 1e-9;
    ze->timestamp_bits = device.timestampValidBits;
    ze->pci_id = device.deviceId;
    return BRZ_OK;
}

static brz_status level_zero_open(brz_device *device, int index, const void *handles) {
    brz_ze_device *ze = device->native = calloc(1, sizeof *ze);
    if (!ze) return brz_out_of_memory();
    pthread_mutex_init(&ze->marks_lock, NULL);
    pthread_mutex_init(&ze->streams_lock, NULL);
    ze->handles = handles ? *(const brz_ze_handles *)handles : brz_ze_device_at(index);
    ze->has_in_order_lists = brz_ze_api_reaches(ze->handles.driver, 7);
    BRZ_TRY(brz_ze_describe(&ze->handles, &device->hw, &(brz_identity){0}));
    BRZ_TRY(find_compute_queues(ze));
    BRZ_TRY(read_timer_and_id(ze));

    const brz_hw *hw = &device->hw;
    snprintf(device->compiler, sizeof device->compiler,
             "Level Zero driver %d.%d.%d, %s, id %" PRIx32 ", IP %" PRIx32, hw->driver_version[0],
             hw->driver_version[1], hw->driver_version[2], hw->name, ze->pci_id, hw->ip_version);
    if (handles) return BRZ_OK;
    const ze_context_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    BRZ_TRY(brz_ze_check(brz_ze.ContextCreate(ze->handles.driver, &desc, &ze->handles.context),
                         "create a context"));
    ze->owns_context = true;
    return BRZ_OK;
}

static void level_zero_close(brz_device *device) {
    brz_ze_device *ze = device->native;
    if (!ze) return;
    brz_ze_marks_destroy(ze);
    if (ze->owns_context) brz_ze.ContextDestroy(ze->handles.context);
    pthread_mutex_destroy(&ze->marks_lock);
    pthread_mutex_destroy(&ze->streams_lock);
    free(ze);
}

static brz_status level_zero_stream_wait_event(brz_stream *stream, brz_event *event) {
    return brz_ze_step(stream, event->native, NULL, NULL);
}

static brz_status level_zero_event_create(brz_event *event) {
    if (!event->is_callers) return BRZ_OK;
    brz_ze_mark *mark = calloc(1, sizeof *mark);
    if (!mark) return brz_out_of_memory();
    mark->event = event->native;
    mark->holders = 1;
    event->native = mark;
    return BRZ_OK;
}

static void level_zero_event_destroy(brz_event *event) {
    brz_ze_mark_drop(event->device->native, event->native);
}

static brz_status signal_callers_event(const brz_ze_mark *mark, brz_ze_stream *native) {
    pthread_mutex_lock(&native->lock);
    const ze_result_t result = brz_ze.CommandListAppendBarrier(native->list, mark->event, 0, NULL);
    pthread_mutex_unlock(&native->lock);
    return brz_ze_check(result, "signal an event");
}

static brz_status level_zero_event_record(brz_event *event, brz_stream *stream) {
    if (event->is_callers) return signal_callers_event(event->native, stream->native);
    brz_ze_mark *mark;
    BRZ_TRY(brz_ze_step(stream, NULL, NULL, &mark));
    level_zero_event_destroy(event);
    event->native = mark;
    return BRZ_OK;
}

static brz_status level_zero_event_synchronize(brz_event *event) {
    const brz_ze_mark *mark = event->native;
    return brz_ze_check(brz_ze.EventHostSynchronize(mark->event, UINT64_MAX), "reach an event");
}

static brz_status level_zero_event_elapsed(brz_event *start, brz_event *end, double *seconds) {
    if (start->is_callers || end->is_callers)
        return brz_fail(BRZ_UNSUPPORTED, "only events from brz_event_create carry a time");
    const brz_ze_device *ze = start->device->native;
    const brz_ze_mark *first = start->native, *last = end->native;
    // The counter is narrower than 64 bits, and wraps.
    const uint32_t bits = ze->timestamp_bits, spare = bits && bits < 64 ? 64 - bits : 0;
    const int64_t ticks = (int64_t)((*last->timestamp - *first->timestamp) << spare) >> spare;
    *seconds = (double)ticks * ze->tick_seconds;
    return BRZ_OK;
}

const brz_backend brz_level_zero_backend = {
    .name = "level_zero",
    .count = brz_ze_count,
    .skipped = brz_ze_skipped,
    .describe = level_zero_describe,
    .report = brz_ze_report,
    .open = level_zero_open,
    .close = level_zero_close,
    .alloc = brz_ze_alloc,
    .free = brz_ze_free,
    .copy = brz_ze_copy,
    .borrow = brz_ze_borrow,
    .give_back = brz_ze_give_back,
    .stream_create = brz_ze_stream_create,
    .stream_synchronize = brz_ze_stream_synchronize,
    .stream_wait_event = level_zero_stream_wait_event,
    .stream_destroy = brz_ze_stream_destroy,
    .event_create = level_zero_event_create,
    .event_record = level_zero_event_record,
    .event_synchronize = level_zero_event_synchronize,
    .event_elapsed = level_zero_event_elapsed,
    .event_destroy = level_zero_event_destroy,
    .compile = brz_ze_compile,
    .load = brz_ze_load,
    .unload = brz_ze_unload,
    .launch = brz_ze_launch,
};
