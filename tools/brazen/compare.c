// Holds one output against its expectation.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "data.h"
#include "expectation.h"
#include "support.h"

typedef struct inspection {
    const expectation *expected;
    int output;
    const operand *operand;
    const unsigned char *result;
    unsigned char *gaps; // a copy of the result, in which each element gets poisoned; may be NULL
    atomic_bool failed;
    int64_t index[BRZ_MAX_RANK]; // of the element that set `failed`
    bool is_padding;
} inspection;

static uint64_t poison_bits(brz_dtype dtype) {
    return (uint64_t)poison_byte(dtype) * 0x0101010101010101u >> (64 - ref_bits(dtype));
}

static bool is_poison(const inspection *in, int64_t offset) {
    const brz_dtype dtype = in->operand->actual.dtype;
    return ref_load_bits(dtype, in->result, offset) == poison_bits(dtype);
}

static double value_at(const inspection *in, const int64_t *index) {
    const brz_tensor *tensor = &in->operand->actual;
    return ref_load(tensor->dtype, in->result, ref_offset(tensor, index));
}

static ref_range range_at(const inspection *in, const int64_t *index) {
    if (in->expected->side)
        return ref_evaluate_side(in->expected->reference, in->expected->side, index);
    ref_range ranges[REF_MAX_OUTPUTS];
    ref_evaluate(in->expected->reference, index, ranges);
    return ranges[in->output];
}

static void print_element(const inspection *in, const int64_t *index, brz_text *text) {
    brz_text_put(text, in->operand->name);
    for (uint32_t dim = 0; dim < in->operand->actual.rank; dim++)
        brz_text_printf(text, "%s%" PRId64, dim ? "," : " [", index[dim]);
    brz_text_put(text, "]");
}

static bool fail_at(const inspection *in, const int64_t *index, bool is_padding) {
    brz_text element = {0};
    print_element(in, index, &element);
    const char *name = brz_text_string(&element);
    if (is_padding) {
        brz_set_error("the padding at %s is not zero", name);
    } else {
        const ref_range range = range_at(in, index);
        const int digits = in->operand->actual.dtype == BRZ_F64 ? 17 : 9;
        if (is_poison(in, ref_offset(&in->operand->actual, index)))
            brz_set_error("%s was not written; expected %.*g", name, digits, range.exact);
        else
            brz_set_error("%s is %.*g; expected %.*g", name, digits, value_at(in, index), digits,
                          range.exact);
        if (range.low < range.high)
            brz_set_error("%s (%.*g to %.*g)", brz_last_error(), digits, range.low, digits,
                          range.high);
    }
    brz_text_free(&element);
    return false;
}

static bool values_hold(const inspection *in) {
    const expectation *e = in->expected;
    int64_t wrong = 0, first = e->count;
#pragma omp parallel for reduction(+ : wrong) reduction(min : first) if (e->count > PARALLEL_ELEMENTS)
    for (int64_t i = 0; i < e->count; i++) {
        int64_t index[BRZ_MAX_RANK];
        expectation_index(e, i, index);
        if (ref_allows(&e->ranges[i * e->output_count + in->output], value_at(in, index))) continue;
        wrong++;
        first = brz_lesser(first, i);
    }
    if (wrong == 0) return true;
    int64_t index[BRZ_MAX_RANK];
    expectation_index(e, first, index);
    fail_at(in, index, false);
    brz_set_error("%s; %" PRId64 " wrong of %" PRId64 " checked", brz_last_error(), wrong,
                  e->count);
    return false;
}

// Outside the sample, only elements that look unwritten are worth asking the reference about.
static void inspect_element(const int64_t *index, int64_t offset, bool is_padding, void *context) {
    inspection *in = context;
    const brz_dtype dtype = in->operand->actual.dtype;
    if (in->gaps) ref_store_bits(dtype, in->gaps, offset, poison_bits(dtype));
    if (atomic_load_explicit(&in->failed, memory_order_relaxed)) return;
    if (is_padding) {
        if (ref_load_bits(dtype, in->result, offset) == 0) return;
    } else {
        if (!in->expected->sample || !is_poison(in, offset)) return;
        const ref_range range = range_at(in, index);
        if (ref_allows(&range, value_at(in, index))) return;
    }
    if (atomic_exchange(&in->failed, true)) return;
    memcpy(in->index, index, sizeof in->index);
    in->is_padding = is_padding;
}

static bool gaps_hold(const inspection *in, size_t bytes) {
    const brz_dtype dtype = in->operand->actual.dtype;
    for (size_t at = 0; at < bytes; at++) {
        if (in->gaps[at] == poison_byte(dtype)) continue;
        brz_set_error("%s was written at offset %zu, in a gap between its elements",
                      in->operand->name, 8 * at / (size_t)ref_bits(dtype));
        return false;
    }
    return true;
}

bool expectation_holds(const expectation *e, int output, const operand *o, const void *result,
                       size_t bytes) {
    inspection in = {.expected = e, .output = output, .operand = o, .result = result};
    if (!values_hold(&in)) return false;

    size_t filled = (size_t)ref_bits(o->actual.dtype);
    for (int dim = 0; dim < (int)o->actual.rank; dim++)
        filled *= (size_t)ref_padded_dim(&o->actual, dim);
    if (filled < 8 * bytes) in.gaps = memcpy(must_have(malloc(bytes)), result, bytes);
    if (in.gaps || e->sample || o->actual.block_count)
        for_each_element(&o->actual, inspect_element, &in);
    const bool holds =
        in.failed ? fail_at(&in, in.index, in.is_padding) : !in.gaps || gaps_hold(&in, bytes);
    free(in.gaps);
    return holds;
}
