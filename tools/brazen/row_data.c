#include "row_data.h"

#include <math.h>

#include "cpu/reference/rows.h"
#include "data.h"

// Rows take these in turn, so that even a problem of three rows has the likeliest troubles.
enum {
    PLAIN,
    LARGE_MEAN,
    HALF_MASKED,
    CONSTANT,
    ALL_MASKED,
    RAMP, // so that the pieces of a long row differ
    SCATTERED_MASK,
    WITH_NAN = 9,
    WITH_INFINITY = 12,
    ROW_KINDS = 17,
};

typedef struct variation {
    const brz_tensor *tensor;
    int axis;
    bool masks;
    void *data;
} variation;

static double varied(const variation *v, const int64_t *index, double x) {
    const int64_t at = index[v->axis], length = v->tensor->dims[v->axis];
    const double large = ref_bytes(v->tensor->dtype) > 1 ? 1000.1 : 100; // 8 bits reach no further
    switch (ref_row_number(v->tensor, v->axis, index) % ROW_KINDS) {
    case LARGE_MEAN: return x + large;
    case CONSTANT: return large;
    case RAMP: return x - 100 * (double)at / (double)length;
    case HALF_MASKED: return v->masks && at < length / 2 ? -INFINITY : x;
    case ALL_MASKED: return v->masks ? -INFINITY : x - large;
    case SCATTERED_MASK: return v->masks && x < 0 ? -INFINITY : x;
    case WITH_NAN: return at == length - 1 ? NAN : x;
    case WITH_INFINITY: return at == length / 2 ? INFINITY : x;
    default: return x;
    }
}

static void vary(const int64_t *index, int64_t offset, bool is_padding, void *context) {
    const variation *v = context;
    const brz_dtype dtype = v->tensor->dtype;
    if (!is_padding)
        ref_store(dtype, v->data, offset, varied(v, index, ref_load(dtype, v->data, offset)));
}

void vary_rows(const operand *o, int axis, bool masks, void *data) {
    // Rows that share memory would be varied by several threads at once.
    for (uint32_t dim = 0; dim < o->actual.rank; dim++)
        if (o->actual.dims[dim] > 1 && !o->actual.strides[dim]) return;
    for_each_element(&o->actual, vary, &(variation){&o->actual, axis, masks, data});
}
