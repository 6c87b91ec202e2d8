// The lowered form of "apply these steps to each value and store it", shared by all families.
#pragma once

#include "core/algorithm.h"
#include "core/dtype.h"

enum {
    BRZ_AXIS_K = BRZ_MAX_RANK, // a contraction's summed axis, beyond those of its result
    BRZ_MAX_AXES,
    BRZ_NO_AXIS = -1, // of a block whose index is always 0: it only spaces the others out
    BRZ_MAX_STEPS = BRZ_MAX_POST_OPS + 8, // lowering adds a few, such as the bias
    BRZ_MAX_VIEWS = 2 * BRZ_MAX_STEPS + 1,
    BRZ_SCRATCH_ARG = 0, // a run's arguments are the scratch, then the operation's tensors
};

// A byte offset into one of a run's arguments.
typedef struct brz_place {
    int arg;
    int64_t offset;
} brz_place;

// Which 4-bit elements a kernel stores. Threads that write halves of one byte would race, so a
// layout that gives them such halves takes two kernels, one for each.
typedef enum brz_nibbles { BRZ_BOTH_NIBBLES, BRZ_LOW_NIBBLES, BRZ_HIGH_NIBBLES } brz_nibbles;

// An axis may stand for several that a view does not step through evenly, such as a convolution's
// image, row and column. Its index then has a digit for each fold, and the rest takes the axis's
// own stride. Unlike blocks' sizes, folds' are kernel arguments.
typedef struct brz_folds {
    int axis, count;
    struct {
        int64_t size, stride;
    } inner[BRZ_MAX_SPATIAL]; // outermost first
} brz_folds;

// A tensor as a kernel addresses it: over the kernel's axes, with stride 0 where it broadcasts.
typedef struct brz_view {
    brz_place place;
    brz_dtype dtype;
    bool on_host;  // a host scalar
    bool grouped;  // its blocks take no room: all the indices in one share an element
    int alignment; // of its first element: a power of two up to 16 bytes
    brz_nibbles nibbles;
    int block_count;
    brz_block blocks[BRZ_MAX_BLOCKS]; // as in brz_tensor, `dim` being an axis
    int64_t strides[BRZ_MAX_AXES];
    brz_folds folds; // only in the chain of a brz_implicit, along an axis that has no blocks
} brz_view;

// An index space, row-major.
typedef struct brz_space {
    int rank;
    int64_t dims[BRZ_MAX_RANK];
} brz_space;

// Indices of views, or 0 for those that are absent.
typedef struct brz_dropout_views {
    int positions; // never read: its byte offsets number the elements
    int words[4];  // the bits of the seed and the offset, low word first, carried by f32
    int mask;
} brz_dropout_views;

typedef struct brz_step {
    brz_algorithm algorithm;
    float alpha, beta;       // BRZ_SUM: scale and zero point
    int operand, condition;  // indices of views, or -1. BRZ_SUM's operand is a view of dst
    int scales, zero_points; // the operand's: indices of views, or 0
    brz_dropout_views dropout;
} brz_step;

// Large: only the first `step_count` steps and `view_count` views are ever initialised or copied.
typedef struct brz_chain {
    brz_space space; // never empty, and of rank 2 or more once it reaches an implementation
    int step_count, view_count;
    brz_step steps[BRZ_MAX_STEPS];
    brz_view views[BRZ_MAX_VIEWS]; // views[0] is the destination
} brz_chain;

int64_t brz_space_count(const brz_space *space);

// The element offset that `index` along one axis contributes; a view's offset is their sum.
int64_t brz_view_axis_offset(const brz_view *view, int axis, int64_t index);
// The offset of the space's last point.
int64_t brz_view_last_offset(const brz_view *view, const brz_space *space);
static inline bool brz_view_is_folded(const brz_view *view, int axis) {
    return view->folds.count && view->folds.axis == axis;
}
// Whether the axis's stride alone does not give its offsets: it has blocks, or folds.
bool brz_view_is_blocked(const brz_view *view, int axis);
// Whether each run of `width` elements along `axis` that starts at a multiple of it is contiguous.
bool brz_view_is_contiguous(const brz_view *view, int axis, int64_t width);
// The alignment in bytes, up to 16, of every element whose index along `axis` is 0.
int brz_view_row_alignment(const brz_view *view, int axis);
// The widest run along `axis`, a power of two up to `limit`, that is one aligned access.
int brz_view_run_width(const brz_view *view, int axis, int limit);
// A row-major view of scratch.
brz_view brz_view_dense(brz_place place, brz_dtype dtype, const brz_space *space);

void brz_chain_init(brz_chain *chain, const brz_space *space, const brz_view *dst);
void brz_chain_copy(brz_chain *to, const brz_chain *from);
// Returns its index, or -1 for NULL.
int brz_chain_add_view(brz_chain *chain, const brz_view *view);
// `operand` and `condition` may be NULL.
void brz_chain_append(brz_chain *chain, brz_algorithm algorithm, float alpha, float beta,
                      const brz_view *operand, const brz_view *condition);
// Gives the last step's operand scales and zero points; either may be NULL.
void brz_chain_quantise_operand(brz_chain *chain, const brz_view *scales,
                                const brz_view *zero_points);
