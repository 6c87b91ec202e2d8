// Sharing HIP objects with Brazen. No HIP header is needed: a hipStream_t or hipEvent_t is passed
// as a void pointer.
//
// - HIP has one context for each device, so brz_device_open("hip:N") shares the caller's device N.
//   Memory needs no wrapping in either direction.
// - What the caller lends stays the caller's, and must outlive the Brazen object made from it.
// - What Brazen hands out stays Brazen's, and lives as long as the object that it came from.
// - No call changes the thread's current device.
#ifndef BRAZEN_HIP_H
#define BRAZEN_HIP_H

#include <brazen/brazen.h>

// NULL is the default stream.
BRZ_API brz_status brz_hip_stream_wrap(brz_device *device, void *handle, brz_stream **stream);
BRZ_API brz_status brz_hip_event_wrap(brz_device *device, void *handle, brz_event **event);

// As hipSetDevice counts.
BRZ_API brz_status brz_hip_device_index(const brz_device *device, int *index);
BRZ_API brz_status brz_hip_stream_handle(const brz_stream *stream, void **handle);
BRZ_API brz_status brz_hip_event_handle(const brz_event *event, void **handle);

#endif
