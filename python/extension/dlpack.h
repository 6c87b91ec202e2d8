// The parts of DLPack 1's binary interface that a borrower of arrays needs.
#ifndef BRAZEN_PYTHON_DLPACK_H
#define BRAZEN_PYTHON_DLPACK_H

#include <stdint.h>

enum { DL_MAJOR = 1, DL_CPU = 1, DL_CUDA = 2, DL_ROCM = 10, DL_READ_ONLY = 1 };

// A capsule named "dltensor" starts with one of these.
typedef struct dl_tensor {
    char *data;
    int32_t device_type, device_index;
    int32_t rank;
    uint8_t type_code, type_bits;
    uint16_t type_lanes;
    const int64_t *dims, *strides; // NULL strides: row-major
    uint64_t byte_offset;
} dl_tensor;

// In a capsule named "dltensor_versioned".
typedef struct dl_versioned {
    uint32_t major, minor;
    void *owner, *deleter;
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

// In a capsule named "dlpack_exchange_api": lends arrays and streams with no call into Python.
typedef struct dl_exchange {
    uint32_t major, minor;
    void *older, *allocate, *export_owned, *import_owned;
    int (*view)(void *array, dl_tensor *tensor); // may be NULL
    int (*current_stream)(int32_t device_type, int32_t device_index, void **stream);
} dl_exchange;

#endif
