// Primitive descriptors. Every kind has the same one: a table of arguments, each with oneDNN's id
// and memory descriptor and Brazen's slot and tensor, and a table of parameters. The tables answer
// all queries and drive execution, so a kind has only to fill them:
//
//     TRY(pd_begin(&pd, engine, dnnl_softmax, propagation, attr));
//     PD_PARAMETER(pd, dnnl_query_axis_s32, axis);
//     brz_softmax_desc *desc = BRZ_SOFTMAX(.src = pd_input(pd, DNNL_ARG_SRC, src), ...);
//     return pd_finish(pd, desc, &desc->post_ops, TAKES_POST_OPS, result);
//
// Between the two, the first failure is kept in `status`, and pd_finish reports it.
#pragma once

#include "attr.h"
#include "memory.h"

enum { SCRATCH_ALIGNMENT = 256, TO_DIFF = DNNL_ARG_DIFF_SRC - DNNL_ARG_SRC };

typedef enum usage { UNUSED, READ, WRITTEN } usage; // an unused argument still answers queries

typedef struct role {
    int id;             // DNNL_ARG_
    brz_slot slot;      // 0: Brazen does not take it
    const char *name;   // for messages and the log
    dnnl_query_t query; // with `index`, the other way to ask for it
    int index;
} role;

typedef struct argument {
    role role;
    usage use;
    memory_desc desc;
    brz_tensor tensor;
    int handle;             // which of the memory's
    bool is_hidden;         // oneDNN does not count it among the inputs and outputs
    bool was_open;          // it was given as `any`
    bool is_dynamic;        // it has run-time dims
    dnnl_memory_t constant; // the descriptor's own, in place of the caller's
    // Scales, zero points and PReLU's slopes take their dims from another argument.
    const struct argument *owner;
    quantisation shape;
} argument;

typedef struct parameter {
    dnnl_query_t query;
    int bytes; // an array is handed out by its address
    _Alignas(dnnl_dim_t) char value[sizeof(dnnl_dims_t)];
} parameter;

typedef struct dnnl_primitive_desc {
    atomic_int references; // it never changes once made, so a clone is another reference
    dnnl_status_t status;
    dnnl_engine_t engine, src_engine, dst_engine; // the last two are a reorder's
    dnnl_primitive_kind_t kind;
    dnnl_prop_kind_t propagation;
    attributes attr;
    int argument_count, parameter_count, step_count;
    argument **arguments;
    parameter parameters[8];
    const memory_desc
        *model; // while it is being made: the layout that `any` takes, if not Brazen's
    bool is_dynamic;

    void *brazen; // Brazen's descriptor, which points into `arguments` and these three
    brz_post_op steps[BRZ_MAX_POST_OPS + 4];
    const brz_tensor *inputs[BRZ_MAX_INPUTS];
    float factors[BRZ_MAX_INPUTS];
    struct dnnl_primitive_desc *rest; // the work that one of Brazen's primitives cannot hold

    char *key; // all that `brazen` depends on
    size_t key_bytes;
} primitive_desc;

// The attributes that a kind takes, beside those that all do.
enum {
    TAKES_PLAIN_POST_OPS = 1, // eltwise and sum
    TAKES_SCALES = 2,
    TAKES_ZERO_POINTS = 4,
    TAKES_DROPOUT = 8,
    TAKES_ROUNDING = 16,
    TAKES_RNN_SCALES = 32,
    SCALES_RESULT = 64,   // src's scale multiplies the result, not src
    TAKES_OPERANDS = 128, // binary and PReLU post-ops
    TAKES_POST_OPS = TAKES_PLAIN_POST_OPS | TAKES_OPERANDS,
    TAKES_QUANTISATION = TAKES_SCALES | TAKES_ZERO_POINTS,
};

dnnl_status_t pd_begin(primitive_desc **pd, dnnl_engine_t engine, dnnl_primitive_kind_t kind,
                       dnnl_prop_kind_t propagation, const attributes *attr);
// Adds the attributes, has Brazen check `desc` and choose the open layouts, and hands `pd` over or
// destroys it. `post_ops` is the field of `desc`.
dnnl_status_t pd_finish(primitive_desc *pd, void *desc, brz_post_ops *post_ops, unsigned takes,
                        dnnl_primitive_desc_t *result);
void pd_fail(primitive_desc *pd, dnnl_status_t status);

// A `desc` that is NULL or empty adds nothing, and gives NULL.
argument *pd_add(primitive_desc *pd, role role, usage use, const memory_desc *desc);
const brz_tensor *pd_input(primitive_desc *pd, int id, const memory_desc *desc);
const brz_tensor *pd_output(primitive_desc *pd, int id, const memory_desc *desc);
// A dense f32 input that the descriptor holds itself.
const brz_tensor *pd_constant(primitive_desc *pd, brz_slot slot, const memory_desc *desc,
                              const float *values);
static inline const brz_tensor *tensor_of(const argument *a) {
    return a && a->use && a->role.slot ? &a->tensor : NULL;
}
role role_of(int id);

// Steps come before the attribute's. An operand's slot is that of the next step.
static inline brz_slot pd_next_slot(const primitive_desc *pd) {
    return BRZ_POST_OP(pd->step_count);
}
void pd_step(primitive_desc *pd, brz_post_op step);

void pd_parameter(primitive_desc *pd, dnnl_query_t query, const void *value, size_t bytes);
#define PD_PARAMETER(pd, query, variable) pd_parameter(pd, query, &(variable), sizeof(variable))

argument *pd_find(const primitive_desc *pd, int id);          // or NULL
const memory_desc *pd_desc(const primitive_desc *pd, int id); // or no_desc; pd may be NULL
const parameter *pd_parameter_of(const primitive_desc *pd, dnnl_query_t query); // or NULL
primitive_desc *pd_retain(const primitive_desc *pd);

static inline bool is_forward(dnnl_prop_kind_t propagation) {
    return propagation == dnnl_forward_training || propagation == dnnl_forward_inference;
}
dnnl_status_t check_forward(dnnl_prop_kind_t propagation);
dnnl_status_t check_laid_out(const memory_desc *desc, const char *name);
dnnl_status_t check_same_dims(const memory_desc *a, const memory_desc *b);
dnnl_status_t check_hint(const primitive_desc *hint, dnnl_primitive_kind_t kind);

// In pd_attr.c.
void pd_add_attributes(primitive_desc *pd, void *desc, unsigned takes);
// The dense descriptor of scales, zero points or slopes.
memory_desc desc_shaped(const quantisation *shape, const memory_desc *owner);
