// Arithmetic on valid tensors.
#include "core/tensor.h"

#include <stdio.h>
#include <string.h>

bool brz_tensor_is_dynamic(const brz_tensor *tensor) {
    for (uint32_t d = 0; d < tensor->rank; d++)
        if (tensor->dims[d] == BRZ_DYNAMIC || tensor->strides[d] == BRZ_DYNAMIC) return true;
    return false;
}

bool brz_tensor_is_empty(const brz_tensor *tensor) {
    for (uint32_t d = 0; d < tensor->rank; d++)
        if (tensor->dims[d] == 0) return true;
    return false;
}

int64_t brz_tensor_block(const brz_tensor *tensor, int dim) {
    int64_t size = 1;
    for (uint32_t b = 0; b < tensor->block_count; b++)
        if (tensor->blocks[b].dim == dim) size *= tensor->blocks[b].size;
    return size;
}

static int64_t tile_elements(const brz_tensor *tensor) {
    int64_t size = 1;
    for (uint32_t b = 0; b < tensor->block_count; b++) size *= tensor->blocks[b].size;
    return size;
}

static int64_t tiles_along(const brz_tensor *tensor, int dim) {
    if (!tensor->block_count) return tensor->dims[dim];
    return brz_ceil_div(tensor->dims[dim], brz_tensor_block(tensor, dim));
}

int64_t brz_tensor_span(const brz_tensor *tensor) {
    if (brz_tensor_is_empty(tensor)) return 0;
    int64_t elements = tile_elements(tensor);
    for (int d = 0; d < (int)tensor->rank; d++)
        elements += (tiles_along(tensor, d) - 1) * tensor->strides[d];
    return brz_ceil_div(elements * brz_dtype_bits(tensor->dtype), 8);
}

brz_status brz_tensor_check_writable(const char *name, const brz_tensor *tensor) {
    if (brz_tensor_is_empty(tensor)) return BRZ_OK;
    int order[BRZ_MAX_RANK];
    brz_tensor_order(tensor, order);
    int64_t inside = tile_elements(tensor);
    for (int i = (int)tensor->rank - 1; i >= 0; i--) {
        const int d = order[i];
        if (tiles_along(tensor, d) > 1 && tensor->strides[d] < inside)
            return brz_fail(BRZ_INVALID,
                            "%s is written, but its elements overlap: dim %d has stride %" PRId64
                            ", and the dims inside it span %" PRId64,
                            name, d, tensor->strides[d], inside);
        inside += (tiles_along(tensor, d) - 1) * tensor->strides[d];
    }
    return BRZ_OK;
}

void brz_tensor_pack(brz_tensor *tensor, const int *order) {
    int64_t stride = tile_elements(tensor);
    for (int i = (int)tensor->rank - 1; i >= 0; i--) {
        const int d = order ? order[i] : i;
        tensor->strides[d] = stride;
        stride *= brz_greater(tiles_along(tensor, d), 1);
    }
    tensor->layout = BRZ_STRIDED;
}

void brz_tensor_order(const brz_tensor *tensor, int *order) {
    for (int d = 0; d < (int)tensor->rank; d++) {
        int at = d;
        for (; at > 0 && tensor->strides[order[at - 1]] < tensor->strides[d]; at--)
            order[at] = order[at - 1];
        order[at] = d;
    }
}

void brz_tensor_extend(brz_tensor *tensor, int rank) {
    const int added = rank - (int)tensor->rank;
    if (added <= 0) return;
    memmove(tensor->dims + added, tensor->dims, tensor->rank * sizeof(int64_t));
    memmove(tensor->strides + added, tensor->strides, tensor->rank * sizeof(int64_t));
    for (int d = 0; d < added; d++) {
        tensor->dims[d] = 1;
        tensor->strides[d] = 0;
    }
    for (uint32_t b = 0; b < tensor->block_count; b++) tensor->blocks[b].dim += added;
    tensor->rank = (uint32_t)rank;
}

brz_dims_text brz_dims_format(const int64_t *dims, int rank) {
    brz_dims_text text = {"1"};
    char *end = text.chars;
    for (int d = 0; d < rank; d++) {
        if (d) *end++ = 'x';
        end += dims[d] == BRZ_DYNAMIC ? sprintf(end, "?") : sprintf(end, "%" PRId64, dims[d]);
    }
    return text;
}
