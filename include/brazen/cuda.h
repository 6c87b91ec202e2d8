// Sharing CUDA objects with Brazen. No CUDA header is needed: handles are passed as void pointers,
// and the runtime API's cudaStream_t and cudaEvent_t are the driver's CUstream and CUevent.
//
// - brz_device_open("cuda:N") uses the primary context, as the runtime API and PyTorch do, so their
//   pointers, streams and events work with it. Memory needs no wrapping in either direction.
// - What the caller lends stays the caller's, and must outlive the Brazen object made from it.
// - What Brazen hands out stays Brazen's, and lives as long as the object that it came from.
// - No call changes the thread's current context.
#ifndef BRAZEN_CUDA_H
#define BRAZEN_CUDA_H

#include <brazen/brazen.h>

// A device in the caller's context; NULL is the thread's current one. `desc` may be NULL, and its
// name is ignored.
BRZ_API brz_status brz_cuda_device_wrap(void *handle, const brz_device_desc *desc,
                                        brz_device **device);
// NULL is the default stream.
BRZ_API brz_status brz_cuda_stream_wrap(brz_device *device, void *handle, brz_stream **stream);
BRZ_API brz_status brz_cuda_event_wrap(brz_device *device, void *handle, brz_event **event);

BRZ_API brz_status brz_cuda_device_context(const brz_device *device, void **handle);
BRZ_API brz_status brz_cuda_stream_handle(const brz_stream *stream, void **handle);
BRZ_API brz_status brz_cuda_event_handle(const brz_event *event, void **handle);

#endif
