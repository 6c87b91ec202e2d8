// Sharing Level Zero objects with Brazen.
//
// - What the caller lends stays the caller's. It must outlive the Brazen object made from it, and
//   an event also the work that signals it or waits for it.
// - What Brazen hands out stays Brazen's, and lives as long as the object that it came from; an
//   event only until that is recorded again. Do not reset or signal it.
// - Memory of the device's context needs no wrapping in either direction.
#ifndef BRAZEN_LEVEL_ZERO_H
#define BRAZEN_LEVEL_ZERO_H

#include <brazen/brazen.h>

// What ze_driver_handle_t and the others point to, so that no Level Zero header is needed.
// NOLINTBEGIN(bugprone-reserved-identifier)
struct _ze_driver_handle_t;
struct _ze_device_handle_t;
struct _ze_context_handle_t;
struct _ze_command_list_handle_t;
struct _ze_event_handle_t;
// NOLINTEND(bugprone-reserved-identifier)

// `handle` may be a sub-device. `desc` may be NULL, and its name is ignored.
BRZ_API brz_status brz_level_zero_device_wrap(struct _ze_driver_handle_t *driver,
                                              struct _ze_device_handle_t *handle,
                                              struct _ze_context_handle_t *context,
                                              const brz_device_desc *desc, brz_device **device);
// An immediate list that can compute, in order or not: each of Brazen's commands waits for all that
// is already in it. Do not append to it from another thread during a call that uses the stream.
BRZ_API brz_status brz_level_zero_stream_wrap(brz_device *device,
                                              struct _ze_command_list_handle_t *list,
                                              brz_stream **stream);
// brz_event_record signals it, and resetting it is left to the caller. It carries no time.
BRZ_API brz_status brz_level_zero_event_wrap(brz_device *device, struct _ze_event_handle_t *handle,
                                             brz_event **event);

// Any output may be NULL.
BRZ_API brz_status brz_level_zero_device_handles(const brz_device *device,
                                                 struct _ze_driver_handle_t **driver,
                                                 struct _ze_device_handle_t **handle,
                                                 struct _ze_context_handle_t **context);
BRZ_API brz_status brz_level_zero_stream_handle(const brz_stream *stream,
                                                struct _ze_command_list_handle_t **list);
// The event must have been recorded.
BRZ_API brz_status brz_level_zero_event_handle(const brz_event *event,
                                               struct _ze_event_handle_t **handle);

#endif
