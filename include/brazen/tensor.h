// Tensors: their element types, layouts and quantisation.
#ifndef BRAZEN_TENSOR_H
#define BRAZEN_TENSOR_H

#include <brazen/status.h>

#define BRZ_MAX_RANK 12
#define BRZ_MAX_BLOCKS 6
#define BRZ_DYNAMIC INT64_MIN // a dim or stride that BRZ_SHAPE gives at run time

typedef enum brz_dtype {
    BRZ_F32 = 1,
    BRZ_F16 = 2,
    BRZ_BF16 = 3,
    BRZ_F64 = 4,
    BRZ_S32 = 5,
    BRZ_S8 = 6,
    BRZ_U8 = 7,
    BRZ_S4 = 8, // 4-bit types: the element at the even offset is the low nibble
    BRZ_U4 = 9,
    BRZ_F8_E5M2 = 10,
    BRZ_F8_E4M3 = 11,
    BRZ_F4_E2M1 = 12,
    BRZ_E8M0 = 13,
    BRZ_S64 = 14, // only for dropout's seed and offset
} brz_dtype;

typedef enum brz_layout {
    BRZ_DENSE = 0,       // row-major; it takes no `strides` or `blocks`
    BRZ_STRIDED = 1,     // by `strides` and `blocks`
    BRZ_ANY = 2,         // the primitive chooses: ask brz_query_tensor, and reorder to its answer
    BRZ_HOST_SCALAR = 3, // one value in host memory, read during brz_run; every dim is 1
} brz_layout;

typedef struct brz_block {
    int32_t dim, size;
} brz_block;

// Blocks cut dims into a dense inner tile, outermost block first; a blocked dim's stride then steps
// from tile to tile. Such a dim is padded to whole tiles, and the padding holds zeros.
//
// A quantised tensor's value is scale (stored - zero point), so a dst stores x / scale + zero point
// after its post-ops. Each dim of the scales or zero points is the tensor's, or 1, or a divisor of
// it, which makes groups; missing leading dims count as 1. Either may be a host scalar.
typedef struct brz_tensor {
    uint32_t size;
    uint32_t dtype;  // a brz_dtype
    uint32_t layout; // a brz_layout
    uint32_t rank;
    int64_t dims[BRZ_MAX_RANK];
    int64_t strides[BRZ_MAX_RANK]; // in elements, not negative
    uint32_t alignment;            // of the pointers that will be passed, in bytes; 0: 16
    uint32_t block_count;
    brz_block blocks[BRZ_MAX_BLOCKS];
    const struct brz_tensor *scales, *zero_points; // optional
} brz_tensor;

#define BRZ_COUNT_OF_(type, ...) (sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define BRZ_DIMS(...) .rank = BRZ_COUNT_OF_(int64_t, __VA_ARGS__), .dims = {__VA_ARGS__}
#define BRZ_STRIDES(...) .layout = BRZ_STRIDED, .strides = {__VA_ARGS__}

// BRZ_TENSOR_WITH(BRZ_F16, BRZ_DIMS(k, n), BRZ_STRIDES(1, k)) is a transposed matrix.
#define BRZ_TENSOR_WITH(type, ...)                                                                 \
    (&(brz_tensor){.size = sizeof(brz_tensor), .dtype = (type), __VA_ARGS__})
#define BRZ_TENSOR(type, ...) BRZ_TENSOR_WITH(type, BRZ_DIMS(__VA_ARGS__))
#define BRZ_TENSOR_ANY(type, ...) BRZ_TENSOR_WITH(type, .layout = BRZ_ANY, BRZ_DIMS(__VA_ARGS__))
#define BRZ_SCALAR(type) BRZ_TENSOR_WITH(type, .layout = BRZ_HOST_SCALAR)

// The memory that a tensor spans, padding included.
BRZ_API brz_status brz_tensor_bytes(const brz_tensor *tensor, size_t *bytes);

#endif
