// Sharing OpenCL objects with Brazen.
//
// - Brazen retains what the caller lends, so the caller may release its own reference at any time.
// - What Brazen hands out is not retained for the caller: it lives as long as the object that it
//   came from, and an event only until that is recorded again. Retain it to keep it longer.
// - A cl_mem is passed to brz_run with BRZ_IN_BUFFER. USM and SVM pointers of the device's context
//   are passed as they are.
#ifndef BRAZEN_OPENCL_H
#define BRAZEN_OPENCL_H

#include <brazen/brazen.h>

// What cl_device_id and the others point to, so that no OpenCL header is needed.
// NOLINTBEGIN(bugprone-reserved-identifier)
struct _cl_device_id;
struct _cl_context;
struct _cl_command_queue;
struct _cl_event;
// NOLINTEND(bugprone-reserved-identifier)

// `desc` may be NULL, and its name is ignored.
BRZ_API brz_status brz_opencl_device_wrap(struct _cl_device_id *id, struct _cl_context *context,
                                          const brz_device_desc *desc, brz_device **device);
// On an out-of-order queue, Brazen's commands still run in order among themselves. Order them with
// your own through brz_stream_wait_event and brz_event_record.
BRZ_API brz_status brz_opencl_stream_wrap(brz_device *device, struct _cl_command_queue *queue,
                                          brz_stream **stream);
BRZ_API brz_status brz_opencl_event_wrap(brz_device *device, struct _cl_event *handle,
                                         brz_event **event);

// Either output may be NULL.
BRZ_API brz_status brz_opencl_device_handles(const brz_device *device, struct _cl_device_id **id,
                                             struct _cl_context **context);
BRZ_API brz_status brz_opencl_stream_handle(const brz_stream *stream,
                                            struct _cl_command_queue **queue);
// The event must have been recorded.
BRZ_API brz_status brz_opencl_event_handle(const brz_event *event, struct _cl_event **handle);
// The cl_mem and offset behind an address from brz_alloc. The handle is NULL where the address is
// itself a USM or SVM pointer.
BRZ_API brz_status brz_opencl_memory_buffer(const brz_device *device, const void *memory,
                                            brz_buffer *buffer);

#endif
