// Test data in host memory.
#pragma once

#include "core/dtype.h"
#include "problem.h"

// Memory that nothing should read or leave in an output. It is NaN, in a type that has one.
static inline int poison_byte(brz_dtype dtype) {
    if (brz_dtype_is_nibble(dtype)) return 0xdd;
    return dtype == BRZ_S32 || dtype == BRZ_S8 || dtype == BRZ_U8 ? 0xa5 : 0xff;
}

typedef enum data_kind {
    DATA_TESTING,  // random, with ties, large values, infinities and NaN where they make sense
    DATA_INTEGERS, // likewise, but a contraction's inputs are small integers
    DATA_TIMING,   // random and finite
} data_kind;

// Writes every element of an input, or of a dst that is read, and zeros over an input's padding.
// Anything else keeps its bytes.
void fill_operand(const problem *p, const operand *o, data_kind kind, uint64_t seed, void *data);

// Called from many threads, for each element of a tensor and of its padding.
typedef void (*element_fn)(const int64_t *index, int64_t offset, bool is_padding, void *context);
void for_each_element(const brz_tensor *tensor, element_fn visit, void *context);

// Below this many elements, starting threads costs more than it saves.
enum { PARALLEL_ELEMENTS = 1 << 16 };
