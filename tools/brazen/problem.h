// One case, described to the library.
#pragma once

#include "attributes.h"

// The worst applies.
typedef enum verdict {
    VERDICT_PASSED,
    VERDICT_UNIMPLEMENTED,
    VERDICT_SKIPPED,
    VERDICT_FAILED,
    VERDICT_MALFORMED, // bad usage
} verdict;

// What a tensor is to the primitive, which decides the data that it gets.
typedef enum role {
    ROLE_VALUES,      // an elementwise input, with infinities and NaN among them
    ROLE_FACTOR,      // one side of a contraction
    ROLE_WEIGHTS,     // the other, scaled so that the sums stay near 1
    ROLE_OPERAND,     // a bias or a post-op's input
    ROLE_CONDITION,   // zero or not
    ROLE_RANGE,       // uniform from the operand's `low` to `high`
    ROLE_OUTPUT,      // dst, or a post-op's
    ROLE_SIDE_OUTPUT, // any other, with dims of its own; if it has a range, it starts in it
} role;

typedef struct operand {
    brz_slot slot;
    role role;
    char name[32];
    double low, high;
    brz_memory_kind memory;
    uint32_t dynamic;    // the dims that are given at run time
    brz_tensor declared; // in the descriptor
    brz_tensor actual;   // with its sizes, and after problem_resolve with its layout
} operand;

enum { MAX_OPERANDS = 160, MAX_DESC_BYTES = 512, MAX_GROUPS = 1024 };

// It points into itself, so it cannot be copied.
typedef struct problem {
    _Alignas(max_align_t) unsigned char desc[MAX_DESC_BYTES];
    const char *driver; // its name
    verdict verdict;
    char reason[BRZ_MESSAGE_BYTES]; // for any verdict but VERDICT_PASSED
    // A rule of benchdnn's that Brazen does without. `check` skips such a case as benchdnn does;
    // `bench` and `explain` take it, since a log may hold it.
    const char *broken_rule;
    int64_t depth; // the number of terms in a contraction's sums; 0 for other primitives
    bool in_place; // the second operand is dst's memory
    bool narrows;  // the driver handles computed scales and stochastic rounding
    // May rework an input's random data, as a driver's primitive needs. `is_timing` wants it
    // finite.
    void (*shape_data)(const struct problem *p, const operand *o, bool is_timing, void *data);
    const void *lists[MAX_OPERANDS]; // room for a descriptor's arrays
    int32_t group_ends[MAX_GROUPS];
    int step_count, operand_count;
    brz_post_op steps[BRZ_MAX_POST_OPS];
    operand operands[MAX_OPERANDS]; // dst comes first, and second outputs in the chain's order
} problem;

// Records a verdict, unless the problem has as bad a one already.
void problem_judge(problem *p, verdict outcome, const char *format, ...) BRZ_PRINTF(3);
// Records what a status from the library means; returns whether it is BRZ_OK.
bool problem_accepts(problem *p, brz_status status);

// Each returns the tensor for the descriptor. A wrong spec becomes the problem's verdict.
const brz_tensor *problem_add(problem *p, brz_slot slot, role use, const char *name,
                              const tensor_spec *spec, const dim_list *dims, uint32_t dynamic);
const brz_tensor *problem_add_range(problem *p, brz_slot slot, const char *name,
                                    const tensor_spec *spec, const dim_list *dims, double low,
                                    double high);
// The tensor has dst's dims where its mask says, and 1 elsewhere.
const brz_tensor *problem_add_masked(problem *p, brz_slot slot, role use, const char *name,
                                     const tensor_spec *spec);
// Adds the tensors of the post-ops, scales and zero points, and judges the other attributes.
brz_post_ops problem_add_attributes(problem *p, const attributes *given);
// Parts of that. The first may start the chain with a step.
void problem_add_quantisation(problem *p, const attributes *given);
void problem_add_dropout(problem *p, const dropout_spec *spec);
// Gives dst src's layout, or skips a problem in which the two cannot share memory.
void problem_set_in_place(problem *p);
// `desc` starts with its size.
void problem_set_desc(problem *p, const void *desc);

// Promises the library no more than each element's own alignment.
void problem_declare_misaligned(problem *p);
// Asks the primitive for the layouts that it chose.
brz_status problem_resolve(problem *p, const brz_primitive *primitive);

// Fills `items`, which has room for MAX_ARGS, from one pointer for each operand.
enum { MAX_ARGS = 2 * MAX_OPERANDS + 1 };
brz_args problem_args(const problem *p, void *const pointers[], brz_arg *items);

int64_t element_count(const brz_tensor *tensor);
bool problem_reads_dst(const problem *p);
// Whether the operand has no memory of its own, being dst's.
static inline bool is_in_place(const problem *p, const operand *o) {
    return p->in_place && o == &p->operands[1];
}
static inline bool is_output(const operand *o) { return o->role >= ROLE_OUTPUT; }
