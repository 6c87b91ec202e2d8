// What all primitives share: their kinds, their arguments, and running them.
#ifndef BRAZEN_PRIMITIVE_H
#define BRAZEN_PRIMITIVE_H

#include <brazen/device.h>
#include <brazen/post_ops.h>

typedef struct brz_primitive brz_primitive;

// Every primitive's descriptor starts with `size` and `kind`; its macro sets both.
typedef enum brz_kind {
    BRZ_KIND_MATMUL = 1,
    BRZ_KIND_ELTWISE = 2,
    BRZ_KIND_BINARY = 3,
    BRZ_KIND_REORDER = 4,
    BRZ_KIND_PRELU = 5,
    BRZ_KIND_SUM = 6,
    BRZ_KIND_CONCAT = 7,
    BRZ_KIND_SHUFFLE = 8,
    BRZ_KIND_SOFTMAX = 9,
    BRZ_KIND_LAYER_NORM = 10,
    BRZ_KIND_BATCH_NORM = 11,
    BRZ_KIND_GROUP_NORM = 12,
    BRZ_KIND_REDUCTION = 13,
    BRZ_KIND_POOLING = 14,
    BRZ_KIND_RESAMPLING = 15,
    BRZ_KIND_LRN = 16,
    BRZ_KIND_ZEROPAD = 17,
    BRZ_KIND_CONVOLUTION = 18,
    BRZ_KIND_DECONVOLUTION = 19,
    BRZ_KIND_INNER_PRODUCT = 20,
    BRZ_KIND_GROUPED_MATMUL = 21,
    BRZ_KIND_GATED_MLP = 22,
    BRZ_KIND_ATTENTION = 23,
    BRZ_KIND_RNN = 24,
    BRZ_KIND_SPARSE_MATMUL = 25,
} brz_kind;
#define BRZ_DESC_(type, kind_, ...) (&(type){.size = sizeof(type), .kind = (kind_), __VA_ARGS__})

// The least exact arithmetic allowed on f32 inputs. All but STRICT also allow 14-bit sums of fp8.
typedef enum brz_math {
    BRZ_MATH_STRICT = 0,
    BRZ_MATH_TF32 = 1,
    BRZ_MATH_F16 = 2,
    BRZ_MATH_BF16 = 3,
    BRZ_MATH_ANY = 4,
} brz_math;

// Creates primitives of any kinds, compiling on all cores. If one fails, none is made.
BRZ_API brz_status brz_create_many(brz_device *device, size_t count, const void *const descs[],
                                   brz_primitive *primitives[]);

// Runs that are already in a stream are unaffected. A captured CUDA graph needs it kept.
BRZ_API void brz_primitive_destroy(brz_primitive *primitive);

// The implementation and its configuration, for people to read.
BRZ_API const char *brz_primitive_impl(const brz_primitive *primitive);

// ---- Running ------------------------------------------------------------------------------------

// A slot names one argument. It is a base, with an index from bit 8 and modifiers from bit 24.
typedef uint64_t brz_slot;
enum {
    BRZ_SRC = 1,
    BRZ_SRC1 = 1 | 1 << 8,
    BRZ_WEIGHTS = 2,
    BRZ_BIAS = 3,
    BRZ_DST = 4,
    BRZ_CONDITION = 5,
    BRZ_SCRATCH = 6, // optional: brz_scratch_size bytes aligned to 256; else the stream lends them
    BRZ_MEAN = 9,
    BRZ_VARIANCE = 10,
    BRZ_SCALE = 11,     // a norm's gamma
    BRZ_SHIFT = 12,     // and its beta
    BRZ_WORKSPACE = 13, // what a forward pass leaves for its backward pass
    BRZ_DROPOUT_SEED = 32,
    BRZ_DROPOUT_OFFSET = 33,
    BRZ_DROPOUT_MASK = 34,
    BRZ_DST1 = 4 | 1 << 8,
};
#define BRZ_SRC_AT(i) (1 | (brz_slot)(i) << 8)
// The gradient with respect to a tensor.
#define BRZ_DIFF(slot) ((brz_slot)(slot) | (brz_slot)1 << 24)
// A quantised tensor's scales and zero points.
#define BRZ_SCALES(slot) ((brz_slot)(slot) | (brz_slot)1 << 25)
#define BRZ_ZERO_POINTS(slot) ((brz_slot)(slot) | (brz_slot)1 << 26)
#define BRZ_POST_OP(i) (7 | (brz_slot)(i) << 8)
#define BRZ_POST_OP_CONDITION(i) (8 | (brz_slot)(i) << 8)
// Points to a brz_tensor with this run's sizes; needed by each tensor that has BRZ_DYNAMIC ones.
#define BRZ_SHAPE(slot) ((brz_slot)(slot) | (brz_slot)1 << 32)
// Points to a brz_buffer, in place of the device pointer.
#define BRZ_IN_BUFFER(slot) ((brz_slot)(slot) | (brz_slot)1 << 33)

typedef struct brz_buffer {
    void *handle;    // a cl_mem
    uint64_t offset; // in bytes
} brz_buffer;

typedef struct brz_arg {
    brz_slot slot;
    const void *data; // a device pointer, aligned at least as its element is
} brz_arg;

typedef struct brz_args {
    const brz_arg *items;
    uint32_t count;
    uint32_t item_size; // sizeof(brz_arg)
} brz_args;
#define BRZ_ARGS(...)                                                                              \
    ((brz_args){(brz_arg[]){__VA_ARGS__}, BRZ_COUNT_OF_(brz_arg, __VA_ARGS__), sizeof(brz_arg)})
#define BRZ_NO_ARGS ((brz_args){NULL, 0, sizeof(brz_arg)})

// Puts the work in the stream, without waiting. It compiles only for a pointer less aligned than
// its tensor declared, or a dynamic size that needs another tile.
BRZ_API brz_status brz_run(const brz_primitive *primitive, brz_stream *stream, brz_args args);

// The scratch that a run needs. Of `args`, only the BRZ_SHAPE ones are read.
BRZ_API brz_status brz_scratch_size(const brz_primitive *primitive, brz_args args, size_t *bytes);

// A tensor as the primitive takes it, BRZ_ANY resolved. Set tensor->size first. The first form
// takes any primitive's descriptor, and compiles nothing. `scales` and `zero_points` come back
// NULL.
BRZ_API brz_status brz_query_tensor(brz_device *device, const void *desc, brz_slot slot,
                                    brz_tensor *tensor);
BRZ_API brz_status brz_primitive_tensor(const brz_primitive *primitive, brz_slot slot,
                                        brz_tensor *tensor);

#endif
