// Tensors: validation, layouts and sizes.
#pragma once

#include "core/dtype.h"

enum { BRZ_FIRST_TENSOR_SIZE = offsetof(brz_tensor, scales) };

// Copies and validates a caller's tensor, without its scales and zero points. BRZ_DENSE becomes
// BRZ_STRIDED unless a dim is dynamic.
brz_status brz_tensor_import(const char *name, const brz_tensor *theirs, brz_tensor *ours);

// Fails if a tensor has or spans over 2^44 elements. A dynamic dim counts as 1.
brz_status brz_tensor_check_size(const char *name, const brz_tensor *tensor);

bool brz_tensor_is_dynamic(const brz_tensor *tensor);
bool brz_tensor_is_empty(const brz_tensor *tensor);
// The product of the blocks on one dim.
int64_t brz_tensor_block(const brz_tensor *tensor, int dim);
// The bytes spanned by a valid tensor with fixed sizes and strides.
int64_t brz_tensor_span(const brz_tensor *tensor);

// Fails if two elements may share memory, as an output's must not.
brz_status brz_tensor_check_writable(const char *name, const brz_tensor *tensor);

// Packs the dims densely around the tensor's blocks, in `order`, outermost first; NULL: row-major.
void brz_tensor_pack(brz_tensor *tensor, const int *order);
// Its dims from the largest stride to the smallest.
void brz_tensor_order(const brz_tensor *tensor, int *order);
// Adds leading dims of size 1.
void brz_tensor_extend(brz_tensor *tensor, int rank);

// "4x?x16", by value so that it can stand among a message's arguments.
typedef struct brz_dims_text {
    char chars[BRZ_MAX_RANK * 21];
} brz_dims_text;
brz_dims_text brz_dims_format(const int64_t *dims, int rank);
#define BRZ_DIMS_OF(tensor) brz_dims_format((tensor)->dims, (int)(tensor)->rank).chars
