// The OpenCL back end: contexts, queues and events. Every object is held by a reference of our
// own, whoever made it. A brz_event's native object is the cl_event of its latest recording.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/opencl/driver.h"

static brz_status opencl_describe(int index, brz_hw *hw, brz_identity *identity) {
    brz_opencl_describe(brz_opencl_device_at(index), hw, identity);
    return BRZ_OK;
}

static void name_compiler(brz_device *device, cl_device_id id) {
    char driver[48], version[96], name[80];
    brz_opencl_text(id, CL_DRIVER_VERSION, driver, sizeof driver);
    brz_opencl_text(id, CL_DEVICE_VERSION, version, sizeof version);
    brz_opencl_text(id, CL_DEVICE_NAME, name, sizeof name);
    snprintf(device->compiler, sizeof device->compiler, "%s, driver %s, %s, %x " BRZ_OPENCL_OPTIONS,
             version, driver, name, (unsigned)device->hw.ip_version);
}

static brz_status opencl_open(brz_device *device, int index, const void *handles) {
    const brz_opencl_handles *theirs = handles;
    cl_device_id id = theirs ? theirs->id : brz_opencl_device_at(index);
    brz_opencl_describe(id, &device->hw, &(brz_identity){0});
    name_compiler(device, id);

    brz_opencl_device *opencl = device->native = calloc(1, sizeof *opencl);
    if (!opencl) return brz_out_of_memory();
    opencl->id = id;
    brz_cl.RetainDevice(id);
    char platform[128] = "";
    brz_cl.GetPlatformInfo(brz_opencl_platform(id), CL_PLATFORM_NAME, sizeof platform, platform,
                           NULL);
    const bool is_pocl = !strcmp(platform, "Portable Computing Language");
    opencl->runs_kernels_singly = is_pocl;
    // PoCL 5 can crash if USM is freed while another thread enqueues.
    brz_opencl_memory_open(opencl, !is_pocl);
    cl_int error;
    if (theirs) {
        error = brz_cl.RetainContext(theirs->context);
        if (!error) opencl->context = theirs->context;
        opencl->is_shared = true;
    } else {
        const cl_context_properties properties[] = {
            CL_CONTEXT_PLATFORM, (cl_context_properties)brz_opencl_platform(id), 0};
        opencl->context = brz_cl.CreateContext(properties, 1, &id, NULL, NULL, &error);
    }
    return brz_opencl_check(error, "create a context");
}

static void opencl_close(brz_device *device) {
    brz_opencl_device *opencl = device->native;
    if (!opencl) return;
    brz_opencl_memory_close(opencl);
    if (opencl->context) brz_cl.ReleaseContext(opencl->context);
    brz_cl.ReleaseDevice(opencl->id);
    free(opencl);
}

void brz_opencl_begin_turn(brz_opencl_stream *stream, brz_opencl_turn *turn) {
    *turn = (brz_opencl_turn){0};
    if (!stream->is_out_of_order) return;
    pthread_mutex_lock(&stream->order_lock);
    turn->wait_count = stream->last != NULL;
    turn->wait = stream->last ? &stream->last : NULL;
    turn->done = &turn->next;
}

cl_int brz_opencl_end_turn(brz_opencl_stream *stream, const brz_opencl_turn *turn, cl_int error) {
    if (!stream->is_out_of_order) return error;
    if (!error) {
        if (stream->last) brz_cl.ReleaseEvent(stream->last);
        stream->last = turn->next;
    }
    pthread_mutex_unlock(&stream->order_lock);
    return error;
}

static brz_status opencl_stream_create(brz_stream *stream) {
    const brz_opencl_device *opencl = stream->device->native;
    brz_opencl_stream *native = calloc(1, sizeof *native);
    if (!native) return brz_out_of_memory();
    cl_int error;
    if (stream->is_callers) {
        cl_command_queue_properties properties = 0;
        native->queue = stream->native;
        error = brz_cl.GetCommandQueueInfo(native->queue, CL_QUEUE_PROPERTIES, sizeof properties,
                                           &properties, NULL);
        if (!error) error = brz_cl.RetainCommandQueue(native->queue);
        native->is_out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    } else {
        native->queue = brz_cl.CreateCommandQueue(opencl->context, opencl->id,
                                                  CL_QUEUE_PROFILING_ENABLE, &error);
    }
    if (error) {
        free(native);
        return brz_opencl_check(error, "create a queue");
    }
    pthread_mutex_init(&native->order_lock, NULL);
    pthread_mutex_init(&native->scratch_lock, NULL);
    stream->native = native;
    return BRZ_OK;
}

static brz_status opencl_stream_synchronize(brz_stream *stream) {
    const brz_opencl_stream *native = stream->native;
    return brz_opencl_check(brz_cl.Finish(native->queue), "finish a queue's work");
}

static brz_status opencl_stream_wait_event(brz_stream *stream, brz_event *event) {
    brz_opencl_stream *native = stream->native;
    brz_opencl_turn turn;
    brz_opencl_begin_turn(native, &turn);
    const cl_event both[] = {event->native, native->last};
    const cl_int error =
        brz_cl.EnqueueMarkerWithWaitList(native->queue, 1 + turn.wait_count, both, turn.done);
    return brz_opencl_check(brz_opencl_end_turn(native, &turn, error), "make a queue wait");
}

static void opencl_stream_destroy(brz_stream *stream) {
    brz_opencl_stream *native = stream->native;
    if (native->last) brz_cl.ReleaseEvent(native->last);
    if (native->scratch) brz_cl.ReleaseMemObject(native->scratch);
    brz_cl.ReleaseCommandQueue(native->queue);
    pthread_mutex_destroy(&native->order_lock);
    pthread_mutex_destroy(&native->scratch_lock);
    free(native);
}

static brz_status opencl_event_create(brz_event *event) {
    return event->native ? brz_opencl_check(brz_cl.RetainEvent(event->native), "retain an event")
                         : BRZ_OK;
}

static void opencl_event_destroy(brz_event *event) {
    if (event->native) brz_cl.ReleaseEvent(event->native);
}

// Another queue may wait for an event only once its own queue has been flushed.
static brz_status opencl_event_record(brz_event *event, brz_stream *stream) {
    brz_opencl_stream *native = stream->native;
    brz_opencl_turn turn;
    brz_opencl_begin_turn(native, &turn);
    const cl_int error =
        brz_cl.EnqueueMarkerWithWaitList(native->queue, turn.wait_count, turn.wait, &turn.next);
    if (!error && native->is_out_of_order) brz_cl.RetainEvent(turn.next);
    BRZ_TRY(brz_opencl_check(brz_opencl_end_turn(native, &turn, error), "record an event"));
    opencl_event_destroy(event);
    event->native = turn.next;
    return brz_opencl_check(brz_cl.Flush(native->queue), "flush a queue");
}

static brz_status opencl_event_synchronize(brz_event *event) {
    cl_event handle = event->native;
    return brz_opencl_check(brz_cl.WaitForEvents(1, &handle), "reach an event");
}

static brz_status end_time(const brz_event *event, cl_ulong *nanoseconds) {
    const cl_int error = brz_cl.GetEventProfilingInfo(event->native, CL_PROFILING_COMMAND_END,
                                                      sizeof *nanoseconds, nanoseconds, NULL);
    if (error == CL_PROFILING_INFO_NOT_AVAILABLE)
        return brz_fail(BRZ_INVALID, "the event's queue lacks CL_QUEUE_PROFILING_ENABLE");
    return brz_opencl_check(error, "time an event");
}

static brz_status opencl_event_elapsed(brz_event *start, brz_event *end, double *seconds) {
    cl_ulong first, last;
    BRZ_TRY(end_time(start, &first));
    BRZ_TRY(end_time(end, &last));
    *seconds = (double)(int64_t)(last - first) * 1e-9;
    return BRZ_OK;
}

const brz_backend brz_opencl_backend = {
    .name = "opencl",
    .count = brz_opencl_count,
    .skipped = brz_opencl_skipped,
    .describe = opencl_describe,
    .report = brz_opencl_report,
    .open = opencl_open,
    .close = opencl_close,
    .alloc = brz_opencl_alloc,
    .free = brz_opencl_free,
    .copy = brz_opencl_copy,
    .borrow = brz_opencl_borrow,
    .give_back = brz_opencl_give_back,
    .stream_create = opencl_stream_create,
    .stream_synchronize = opencl_stream_synchronize,
    .stream_wait_event = opencl_stream_wait_event,
    .stream_destroy = opencl_stream_destroy,
    .event_create = opencl_event_create,
    .event_record = opencl_event_record,
    .event_synchronize = opencl_event_synchronize,
    .event_elapsed = opencl_event_elapsed,
    .event_destroy = opencl_event_destroy,
    .compile = brz_opencl_compile,
    .load = brz_opencl_load,
    .unload = brz_opencl_unload,
    .launch = brz_opencl_launch,
};
