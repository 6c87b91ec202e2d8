// The reference's bounds are worst cases, so at every step they grow with the sum of a column's
// magnitudes. Dense weights would have to be tiny to keep that below 1, and then no gate would
// matter. So each column gets one large weight, in a row that differs from gate to gate, and the
// rest share a smaller total.
#include "rnn_data.h"

#include <math.h>

#include "cpu/reference/elements.h"
#include "data.h"
#include "support.h"

static const double SMALL_SHARE = 0.3; // of the largest weight

typedef struct shaping {
    const brz_tensor *tensor;
    void *data;
    double largest;
    bool is_timing;
} shaping;

static void shape_weight(const int64_t *index, int64_t offset, bool is_padding, void *context) {
    const shaping *s = context;
    if (is_padding) return;
    const brz_dtype dtype = s->tensor->dtype;
    const int64_t depth = s->tensor->dims[2], column = index[s->tensor->rank - 1];
    const int64_t gate = s->tensor->rank == 5 ? index[3] : 0;
    const double unit = ref_is_integer(dtype) ? ref_highest(dtype) : 1;
    const double drawn = ref_load(dtype, s->data, offset) / unit;
    double weight = drawn * 2 * SMALL_SHARE / (double)depth;
    if (s->is_timing)
        weight = drawn / sqrt((double)depth);
    else if (index[2] == (column + 5 * gate + 3 * index[0] + 1) % depth)
        weight = (copysign(1, drawn) + drawn) / 2;
    // Rounding at random keeps some of the small integers from being zero.
    if (ref_is_integer(dtype))
        weight = floor(weight * unit + (double)(random_bits(0, (uint64_t)offset) >> 11) * 0x1p-53);
    ref_store(dtype, s->data, offset, weight * (ref_is_integer(dtype) ? 1 : s->largest));
}

void shape_rnn_weights(const problem *p, const operand *o, bool is_timing, void *data) {
    (void)p;
    const bool is_recurrent = o->slot == BRZ_RNN_STATE_WEIGHTS;
    if (is_recurrent || o->slot == BRZ_WEIGHTS || o->slot == BRZ_RNN_PROJECTION)
        for_each_element(&o->actual, shape_weight,
                         &(shaping){&o->actual, data, is_recurrent ? 0.5 : 1, is_timing});
}
