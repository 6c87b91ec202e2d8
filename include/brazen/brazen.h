// Brazen: deep-learning primitives with fused post-ops, for any GPU and the CPU.
//
// Conventions
// - A function that can fail returns a brz_status; brz_last_error() then gives the cause.
// - In a descriptor, zero means default. Descriptors start with their own size and grow only at the
//   end, so a program keeps working with later versions. They are copied, never kept.
// - Every function may be called from any thread. Primitives are immutable: one may run from many
//   threads, on many streams, at once.
// - The upper-case macros need C99 compound literals. From C++, zero a struct and set its `size`.
#ifndef BRAZEN_BRAZEN_H
#define BRAZEN_BRAZEN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BRZ_API __attribute__((visibility("default")))

#define BRZ_VERSION_MAJOR 0
#define BRZ_VERSION_MINOR 1
#define BRZ_VERSION_PATCH 0

// The version of the library in use, as "major.minor.patch".
BRZ_API const char *brz_version(void);

// ---- Statuses and the log -----------------------------------------------------------------------

typedef enum brz_status {
    BRZ_OK = 0,
    BRZ_INVALID = 1,       // the request breaks a rule of the API
    BRZ_UNSUPPORTED = 2,   // it is valid, but nothing implements it on this device
    BRZ_UNAVAILABLE = 3,   // a driver, compiler or device is missing
    BRZ_OUT_OF_MEMORY = 4, // on the host or the device
    BRZ_DEVICE_ERROR = 5,  // a driver or compiler failed
} brz_status;

BRZ_API const char *brz_status_name(brz_status status);

// Why this thread's latest failed call failed. Valid until the thread's next call into Brazen.
BRZ_API const char *brz_last_error(void);

typedef enum brz_log_level {
    BRZ_LOG_NONE = 0,
    BRZ_LOG_RUNS = 1,  // warnings, and each run as a line that `brazen bench` replays
    BRZ_LOG_DEBUG = 2, // also errors, compiles, and implementations that decline
} brz_log_level;

typedef void (*brz_log_fn)(const char *line, void *context);

// Overrides BRAZEN_VERBOSE. A NULL `sink` is standard error. Lines reach it one at a time.
BRZ_API void brz_set_log(brz_log_level level, brz_log_fn sink, void *context);

// ---- Devices, streams, events and memory --------------------------------------------------------

typedef struct brz_device brz_device;
typedef struct brz_stream brz_stream;
typedef struct brz_event brz_event;

// Calls task(i, task_context) for each i in [0, count), in any order and on any threads, and
// returns when all have. Tasks never wait for one another.
typedef void (*brz_task_fn)(int index, void *task_context);
typedef void (*brz_parallel_for_fn)(int count, brz_task_fn task, void *task_context, void *context);

typedef struct brz_device_desc {
    uint32_t size;
    uint32_t reserved_units; // GPU multiprocessors to leave free, for overlapping communication
    const char *name;        // as for brz_device_open
    const char *tuning;      // diagnostic overrides (docs/cli.md); NULL: BRAZEN_TUNING
    brz_parallel_for_fn parallel_for; // the CPU engine's threads; NULL: OpenMP
    void *parallel_for_context;
    uint32_t threads; // how many the CPU engine uses; 0: OpenMP's default
    uint32_t unused;
} brz_device_desc;
#define BRZ_DEVICE(...) (&(brz_device_desc){.size = sizeof(brz_device_desc), __VA_ARGS__})

// `name` is "cpu", "gpu", or a runtime with an optional index: "cuda:1", "opencl". NULL takes
// BRAZEN_DEVICE or, without it, the best GPU, else the CPU.
BRZ_API brz_status brz_device_open(const char *name, brz_device **device);
BRZ_API brz_status brz_device_create(const brz_device_desc *desc, brz_device **device);

// The GPUs of all runtimes, each once, from the best. Where BRAZEN_DEVICE names a runtime, or one
// of its devices, the list is those devices instead; where it is "cpu", the list is empty.
BRZ_API brz_status brz_gpu_count(size_t *count);
// `desc` may be NULL, and its name is ignored.
BRZ_API brz_status brz_gpu_open(size_t index, const brz_device_desc *desc, brz_device **device);

// The device lives on until its streams, events and primitives are destroyed too.
BRZ_API void brz_device_close(brz_device *device);

BRZ_API const char *brz_device_id(const brz_device *device);   // "cuda:0"
BRZ_API const char *brz_device_name(const brz_device *device); // "NVIDIA H100 80GB HBM3"

// A stream runs its work in order. On the CPU, work is done by the time the call returns.
BRZ_API brz_status brz_stream_create(brz_device *device, brz_stream **stream);
BRZ_API brz_status brz_stream_synchronize(brz_stream *stream);
BRZ_API void brz_stream_destroy(brz_stream *stream);

// An event marks a point in a stream. Recording it again moves it.
BRZ_API brz_status brz_event_create(brz_device *device, brz_event **event);
BRZ_API brz_status brz_event_record(brz_event *event, brz_stream *stream);
BRZ_API brz_status brz_event_synchronize(brz_event *event);
BRZ_API brz_status brz_stream_wait_event(brz_stream *stream, brz_event *event);
// Waits for `end`, then gives the device's time between the two events.
BRZ_API brz_status brz_event_elapsed(brz_event *start, brz_event *end, double *seconds);
BRZ_API void brz_event_destroy(brz_event *event);

typedef enum brz_memory_kind {
    BRZ_MEMORY_DEVICE = 0, // the host reaches it only through brz_copy
    BRZ_MEMORY_HOST = 1,   // pinned host memory that the device can reach
    BRZ_MEMORY_SHARED = 2, // migrates between the two
} brz_memory_kind;

// The address is aligned to 256 bytes, and may be offset like any pointer. Zero bytes give NULL.
BRZ_API brz_status brz_alloc(brz_device *device, brz_memory_kind kind, size_t bytes, void **memory);
// Work that uses the memory must have finished.
BRZ_API void brz_free(brz_device *device, void *memory);
// Copies in stream order; each side is host or device memory. Keep both alive until it is done.
BRZ_API brz_status brz_copy(brz_stream *stream, void *to, const void *from, size_t bytes);

// ---- Tensors ------------------------------------------------------------------------------------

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
    BRZ_DENSE = 0,       // row-major; `strides` and `blocks` are ignored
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

// ---- Post-ops -----------------------------------------------------------------------------------

#define BRZ_MAX_POST_OPS 32

// x is the value so far, a and b are alpha and beta, and y is the operand's element.
typedef enum brz_algorithm {
    BRZ_RELU = 1, // x > 0 ? x : a x
    BRZ_ELU = 2,  // x > 0 ? x : a (e^x - 1)
    BRZ_TANH = 3,
    BRZ_LOGISTIC = 4,
    BRZ_EXP = 5,
    BRZ_SQRT = 6,
    BRZ_CLIP = 7,    // min(max(x, a), b)
    BRZ_CLIP_V2 = 8, // the same, but its derivative at b is 0
    BRZ_ABS = 9,
    BRZ_SQUARE = 10,
    BRZ_LINEAR = 11, // a x + b
    BRZ_LOG = 12,
    BRZ_POW = 13,       // a x^b
    BRZ_SOFT_RELU = 14, // ln(1 + e^(a x)) / a
    BRZ_SWISH = 15,     // x logistic(a x)
    BRZ_MISH = 16,
    BRZ_GELU_ERF = 17,
    BRZ_GELU_TANH = 18,
    BRZ_HARDSIGMOID = 19, // clip(a x + b, 0, 1)
    BRZ_HARDSWISH = 20,   // x hardsigmoid(x)
    BRZ_ROUND = 21,       // to nearest even

    BRZ_ADD = 64,
    BRZ_SUB = 65,
    BRZ_MUL = 66,
    BRZ_DIV = 67,
    BRZ_MIN = 68,
    BRZ_MAX = 69,
    BRZ_GE = 70, // comparisons give 1 or 0
    BRZ_GT = 71,
    BRZ_LE = 72,
    BRZ_LT = 73,
    BRZ_EQ = 74,
    BRZ_NE = 75,
    BRZ_SELECT = 76, // condition ? x : y

    BRZ_PRELU = 128,   // x > 0 ? x : y x
    BRZ_SUM = 129,     // x + a (old dst - zero_point)
    BRZ_STORE = 130,   // writes x to the operand, as a further output
    BRZ_DROPOUT = 131, // 0 with probability y, else x / (1 - y); at most one in a chain
} brz_algorithm;

// One step, computed in f32. Its operand is passed as BRZ_POST_OP(i), i counting every step.
typedef struct brz_post_op {
    uint32_t algorithm; // a brz_algorithm
    uint32_t dtype;     // BRZ_SUM: reads dst's bytes as this equally wide type; 0: dst's own
    float alpha, beta;
    int32_t zero_point;
    uint32_t unused;
    const brz_tensor *operand;   // dst's dims, or 1 to broadcast; missing leading dims count as 1
    const brz_tensor *condition; // BRZ_SELECT: likewise; passed as BRZ_POST_OP_CONDITION(i)
    // BRZ_DROPOUT: like its operand, the seed and the optional offset are one value each, on the
    // host or the device. Both are s64; an s32 seed selects oneDNN's older sequence. The optional
    // mask is a u8 output with dst's dims, 1 where x is kept.
    const brz_tensor *seed, *offset, *mask;
} brz_post_op;

typedef struct brz_post_ops {
    const brz_post_op *steps;
    uint32_t count;
    uint32_t step_size; // sizeof(brz_post_op)
} brz_post_ops;
#define BRZ_POST_OPS(...)                                                                          \
    ((brz_post_ops){(brz_post_op[]){__VA_ARGS__}, BRZ_COUNT_OF_(brz_post_op, __VA_ARGS__),         \
                    sizeof(brz_post_op)})

static inline brz_post_op brz_eltwise(brz_algorithm algorithm, float alpha, float beta) {
    brz_post_op step = {(uint32_t)algorithm, 0, alpha, beta, 0, 0, NULL, NULL, NULL, NULL, NULL};
    return step;
}
static inline brz_post_op brz_binary(brz_algorithm algorithm, const brz_tensor *operand) {
    brz_post_op step = {(uint32_t)algorithm, 0, 0, 0, 0, 0, operand, NULL, NULL, NULL, NULL};
    return step;
}
static inline brz_post_op brz_select(const brz_tensor *condition, const brz_tensor *otherwise) {
    brz_post_op step = {BRZ_SELECT, 0, 0, 0, 0, 0, otherwise, condition, NULL, NULL, NULL};
    return step;
}
static inline brz_post_op brz_sum_as(float scale, int32_t zero_point, brz_dtype dtype) {
    brz_post_op step = {BRZ_SUM, (uint32_t)dtype, scale, 0, zero_point, 0, NULL, NULL, NULL, NULL,
                        NULL};
    return step;
}
static inline brz_post_op brz_dropout(const brz_tensor *probability, const brz_tensor *seed,
                                      const brz_tensor *offset, const brz_tensor *mask) {
    brz_post_op step = {BRZ_DROPOUT, 0, 0, 0, 0, 0, probability, NULL, seed, offset, mask};
    return step;
}
// clang-format off
static inline brz_post_op brz_sum(float scale) { return brz_eltwise(BRZ_SUM, scale, 0); }
static inline brz_post_op brz_relu(void) { return brz_eltwise(BRZ_RELU, 0, 0); }
static inline brz_post_op brz_leaky_relu(float slope) { return brz_eltwise(BRZ_RELU, slope, 0); }
static inline brz_post_op brz_tanh(void) { return brz_eltwise(BRZ_TANH, 0, 0); }
static inline brz_post_op brz_logistic(void) { return brz_eltwise(BRZ_LOGISTIC, 0, 0); }
static inline brz_post_op brz_swish(float alpha) { return brz_eltwise(BRZ_SWISH, alpha, 0); }
static inline brz_post_op brz_gelu_erf(void) { return brz_eltwise(BRZ_GELU_ERF, 0, 0); }
static inline brz_post_op brz_gelu_tanh(void) { return brz_eltwise(BRZ_GELU_TANH, 0, 0); }
static inline brz_post_op brz_clip(float lo, float hi) { return brz_eltwise(BRZ_CLIP, lo, hi); }
static inline brz_post_op brz_linear(float a, float b) { return brz_eltwise(BRZ_LINEAR, a, b); }
static inline brz_post_op brz_add(const brz_tensor *y) { return brz_binary(BRZ_ADD, y); }
static inline brz_post_op brz_mul(const brz_tensor *y) { return brz_binary(BRZ_MUL, y); }
static inline brz_post_op brz_prelu(const brz_tensor *y) { return brz_binary(BRZ_PRELU, y); }
static inline brz_post_op brz_store(const brz_tensor *out) { return brz_binary(BRZ_STORE, out); }
// clang-format on

// ---- Primitives ---------------------------------------------------------------------------------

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

// Each primitive has a descriptor, a macro that fills one in, and a `create`, which validates it,
// chooses an implementation and compiles that, or finds it cached. A descriptor that gives diff_dst
// asks for the backward pass.
#include "primitives/attention.h"
#include "primitives/channel_norm.h"
#include "primitives/convolution.h"
#include "primitives/elementwise.h"
#include "primitives/layer_norm.h"
#include "primitives/matmul.h"
#include "primitives/reduction.h"
#include "primitives/rnn.h"
#include "primitives/softmax.h"
#include "primitives/spatial.h"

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

#ifdef __cplusplus
}
#endif
#endif
