// A random problem: its dice, the objects that it makes, and how it is run.
#pragma once

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>
#include <stdlib.h>
#include <string.h>

#include "transcript.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define MUST(call) must(call, #call)
typedef const_dnnl_memory_desc_t desc;
typedef dnnl_data_type_t type;

typedef struct shape {
    int ndims;
    dnnl_dims_t dims;
} shape;

typedef enum filling { SIGNED, POSITIVE, POWERS_OF_TWO, SMALL_COUNTS, QUARTER } filling;

// An argument that queries do not describe, or not with real dims, or that needs certain values.
typedef struct provision {
    int id;
    desc desc; // NULL: as queried
    filling filling;
    const int32_t *indices[2]; // of a sparse matrix
} provision;

enum { MAX_DESCS = 512 };

typedef struct problem {
    uint64_t seed, dice;
    int flaw;            // counts down to the one mistake that the problem makes, if any
    const char *mistake; // once it is made
    bool is_unchecked;   // oneDNN lets some mistakes in these dims through
    bool is_exact;       // both libraries must round integers alike
    bool is_coarse;      // some tensor has 16 bits or fewer
    bool layouts_differ; // `any` is a free choice, rather than the layout of another tensor
    bool has_unit_dims;  // which make a tag ambiguous
    bool ignores_values; // oneDNN's are known to be wrong (docs/onednn.md)
    bool has_run;
    double error; // allowed in f32, as a share of a tensor's largest value
    dnnl_primitive_attr_t attr;
    const_dnnl_primitive_attr_t weights_attr; // for reorders into the weights
    dnnl_primitive_desc_t pd, forward;
    int provision_count, desc_count, memory_count;
    provision provisions[160];
    dnnl_memory_desc_t descs[MAX_DESCS];
    dnnl_exec_arg_t memories[256];
} problem;

typedef struct place {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
} place;

extern problem p;
extern place host, target;
extern struct tally { int ran, refused, beyond, stricter; } tally;

void must(dnnl_status_t status, const char *call);

// dice.c
uint64_t mix(uint64_t x);
int between(int low, int high);
bool chance(int percent);
#define PICK(...) ((int[]){__VA_ARGS__})[between(0, COUNT(((int[]){__VA_ARGS__})) - 1)]
bool errs(const char *mistake); // whether to make the problem's mistake here
dnnl_prop_kind_t some_forward(void);
dnnl_alg_kind_t algorithm(int wanted); // unless it errs
type some_float(void);
type some_type(void);
shape some_shape(int least_ndims, int most_ndims);
shape broadcast_from(shape whole);
desc keep(dnnl_memory_desc_t made); // until the problem ends
desc dense(shape s, type t);
desc open_layout(shape s, type t);
desc plain_layout(shape s, type t); // row-major or channels-last
desc some_layout(shape s, type t);
desc same_layout(desc model, shape s, type t); // or `any`
desc flawed(desc good);                        // unless it errs, `good`
shape shape_of(desc d);
type type_of(desc d);
size_t elements_of(shape s);

// attributes.c
void provide(int id, desc d, filling with);
enum { ELTWISE = 1, BINARY = 2, SUM = 4, PRELU = 8 };
void add_post_ops(shape dst, unsigned kinds);
void add_factors(int id, shape owner, int mask, dnnl_dim_t group, type t); // scales or zero points
void add_scale(int id); // perhaps, and a single one
void add_dropout(shape dst);
void add_careless_attribute(void); // with no regard to the primitive or its dims

// queries.c
void describe_desc(const char *name, desc d, bool with_layout);
void describe_pd(const_dnnl_primitive_desc_t pd);
void describe_log(void);

// run.c. If both libraries have made p.pd, it is queried and run, and becomes p.forward.
bool run(dnnl_status_t creation);
void end_problem(void);
desc queried(int id); // of p.forward

// clang-format off
#define EACH_FAMILY(X)                                                                             \
    X(descriptors) X(attributes) X(gemm) X(eltwise) X(binary) X(prelu) X(reorder) X(concat) X(sum) \
    X(shuffle) X(softmax) X(reduction) X(convolution) X(deconvolution) X(inner_product) X(matmul)  \
    X(sparse_matmul) X(pooling) X(resampling) X(lrn) X(batch_norm) X(group_norm) X(layer_norm)     \
    X(rnn)
// clang-format on
#define DECLARE_FAMILY(name) void try_##name(void);
EACH_FAMILY(DECLARE_FAMILY)
void try_names(void);
