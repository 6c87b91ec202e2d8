// A back end moves bytes and runs kernels. It knows no primitive and no kernel.
#pragma once

#include "core/hw.h"
#include "runtime/report.h"

// Device memory: an address, or a buffer object and a byte offset into it.
typedef struct brz_ref {
    void *buffer; // NULL for an address
    uint64_t at;
} brz_ref;

static inline brz_ref brz_ref_to(const void *pointer) {
    return (brz_ref){.at = (uintptr_t)pointer};
}
static inline void *brz_ref_address(brz_ref ref) { return (void *)(uintptr_t)ref.at; }

// What the compiler reports about a kernel; zero where it says nothing.
typedef struct brz_resources {
    int32_t registers, spill_bytes, stack_bytes;
    int32_t serialized; // asynchronous matrix instructions were made to wait for one another
} brz_resources;

typedef struct brz_binary_code {
    void *bytes; // from malloc
    size_t size;
    brz_resources resources;
} brz_binary_code;

enum { BRZ_TILE_MAP_RANK = 5, BRZ_MAX_TILE_MAPS = 8, BRZ_MAX_POINTERS = 96 };

// A tensor as a copy engine sees it (CUDA's tiled tensor map). Axis 0 is contiguous. A box's rows
// have 32, 64 or 128 bytes, over which shared memory is swizzled, and are zero outside the tensor.
typedef struct brz_tile_map {
    brz_dtype dtype;
    bool as_tf32; // round f32 elements to tf32 on the way in
    int rank;
    uint64_t dims[BRZ_TILE_MAP_RANK];
    uint64_t stride_bytes[BRZ_TILE_MAP_RANK]; // indexed by axis; [0] is not read
    uint32_t box[BRZ_TILE_MAP_RANK];

    // CUDA's im2col map, over channels, spatial axes and images. A box is then box[0] channels of
    // box[1] window positions. Along axis i + 1 these run from lower[i] to the last index plus
    // upper[i], in steps of steps[i + 1].
    bool gathers;
    int lower[BRZ_MAX_SPATIAL], upper[BRZ_MAX_SPATIAL];
    uint32_t steps[BRZ_TILE_MAP_RANK];
} brz_tile_map;

// A kernel's parameters are, in order: `values` as one struct; each pointer, which in the OpenCL
// dialect is a global pointer followed by a 64-bit byte offset; each tile map, by value.
typedef struct brz_launch {
    int64_t groups; // a one-dimensional grid, at most INT32_MAX
    int group_size;
    int cluster_size;  // CUDA; 0 or 1: none
    int shared_bytes;  // CUDA: dynamic shared memory
    bool starts_early; // CUDA: the kernel itself waits for the one before it (griddepcontrol)
    const void *values;
    size_t value_bytes;
    int pointer_count, map_count;
    const brz_ref *pointers; // then one for each map. A zero ref is a null pointer
    const brz_tile_map *maps;
} brz_launch;

// For the runtimes that have no buffer objects.
static inline brz_status brz_launch_check_addresses(const brz_launch *launch) {
    for (int i = 0; i < launch->pointer_count + launch->map_count; i++)
        if (launch->pointers[i].buffer)
            return brz_fail(BRZ_INVALID, "BRZ_IN_BUFFER is only for OpenCL devices");
    return BRZ_OK;
}

// What tells one GPU from another across runtimes; zero where the driver does not say.
typedef struct brz_identity {
    bool is_integrated;
    uint8_t uuid[16];
    char pci[16]; // "0000:3b:00"
} brz_identity;

// `device->native`, `stream->native` and `event->native` are the back end's own.
typedef struct brz_backend {
    const char *name;

    brz_status (*count)(int *count); // BRZ_UNAVAILABLE says why there is no runtime
    // Optional: after `count`, a line for each driver that was left out, with the reason.
    const char *(*skipped)(void);
    // Reads what the driver says, without making a context. brz_hw_complete adds the rest.
    brz_status (*describe)(int index, brz_hw *hw, brz_identity *identity);
    // Every property worth showing to a person.
    void (*report)(int index, const brz_report *report);

    // Fills hw as `describe` does, native and compiler. `handles`, if not NULL, are the caller's
    // own objects, in the back end's own form. After a failure `close` is still called.
    brz_status (*open)(brz_device *device, int index, const void *handles);
    void (*close)(brz_device *device);

    brz_status (*alloc)(brz_device *device, brz_memory_kind kind, size_t bytes, void **memory);
    void (*free)(brz_device *device, void *memory);
    brz_status (*copy)(brz_stream *stream, void *to, const void *from, size_t bytes);
    // Scratch for the launches between the two calls, which come in pairs from one thread.
    brz_status (*borrow)(brz_stream *stream, size_t bytes, brz_ref *scratch);
    void (*give_back)(brz_stream *stream, brz_ref scratch);

    brz_status (*stream_create)(brz_stream *stream);
    brz_status (*stream_synchronize)(brz_stream *stream);
    brz_status (*stream_wait_event)(brz_stream *stream, brz_event *event);
    void (*stream_destroy)(brz_stream *stream);

    brz_status (*event_create)(brz_event *event);
    brz_status (*event_record)(brz_event *event, brz_stream *stream);
    brz_status (*event_synchronize)(brz_event *event);
    brz_status (*event_elapsed)(brz_event *start, brz_event *end, double *seconds);
    void (*event_destroy)(brz_event *event);

    // The host has none of these. A compile-only target has only the first. Where
    // hw.loads_binaries is false, the code that passes between them is source or PTX.
    brz_status (*compile)(brz_device *device, const char *source, brz_binary_code *code);
    brz_status (*load)(brz_device *device, const brz_binary_code *code, const char *entry,
                       void **function);
    void (*unload)(brz_device *device, void *function);
    brz_status (*launch)(brz_stream *stream, void *function, const brz_launch *launch);
} brz_backend;
