// Validation of callers' tensors.
#include <string.h>

#include "core/tensor.h"

// Elements. It is beyond any memory, and leaves planners room to pad a tensor and count its bits.
#define MAX_EXTENT 0x1p44

static brz_status check_header(const char *name, const brz_tensor *tensor) {
    if (tensor->dtype == 0 || tensor->dtype >= BRZ_DTYPE_END)
        return brz_fail(BRZ_INVALID, "%s has dtype %u, which is not a brz_dtype", name,
                        tensor->dtype);
    if (tensor->layout > BRZ_HOST_SCALAR)
        return brz_fail(BRZ_INVALID, "%s has layout %u, which is not a brz_layout", name,
                        tensor->layout);
    if (tensor->rank > BRZ_MAX_RANK)
        return brz_fail(BRZ_INVALID, "%s has rank %u; the most is %d", name, tensor->rank,
                        BRZ_MAX_RANK);
    if (tensor->alignment & (tensor->alignment - 1))
        return brz_fail(BRZ_INVALID, "%s has alignment %u, which is not a power of two", name,
                        tensor->alignment);
    if (tensor->block_count > BRZ_MAX_BLOCKS)
        return brz_fail(BRZ_INVALID, "%s has %u blocks; the most is %d", name, tensor->block_count,
                        BRZ_MAX_BLOCKS);
    return BRZ_OK;
}

static brz_status check_dims(const char *name, const brz_tensor *tensor) {
    for (uint32_t d = 0; d < tensor->rank; d++) {
        const int64_t dim = tensor->dims[d], stride = tensor->strides[d];
        if (dim < 0 && dim != BRZ_DYNAMIC)
            return brz_fail(BRZ_INVALID, "%s has a negative size, %" PRId64 ", in dim %u", name,
                            dim, d);
        if (stride < 0 && stride != BRZ_DYNAMIC)
            return brz_fail(BRZ_INVALID, "%s has a negative stride, %" PRId64 ", in dim %u", name,
                            stride, d);
        if (tensor->layout == BRZ_HOST_SCALAR && dim != 1)
            return brz_fail(BRZ_INVALID, "%s is a host scalar, so its dims must be 1, not %s", name,
                            BRZ_DIMS_OF(tensor));
        if (tensor->layout == BRZ_ANY && dim == BRZ_DYNAMIC)
            return brz_fail(BRZ_INVALID, "%s has a dynamic dim, so its layout cannot be BRZ_ANY",
                            name);
    }
    return BRZ_OK;
}

static brz_status check_blocks(const char *name, const brz_tensor *tensor) {
    double tile = 1;
    for (uint32_t b = 0; b < tensor->block_count; b++) {
        const brz_block block = tensor->blocks[b];
        if (block.dim < 0 || block.dim >= (int)tensor->rank)
            return brz_fail(BRZ_INVALID, "%s has a block on dim %d, but its rank is %u", name,
                            block.dim, tensor->rank);
        if (block.size < 1)
            return brz_fail(BRZ_INVALID, "%s has a block of size %d; the least is 1", name,
                            block.size);
        tile *= block.size;
    }
    if (tile > 0x1p30)
        return brz_fail(BRZ_INVALID, "%s has blocks of over 2^30 elements in all", name);
    return BRZ_OK;
}

brz_status brz_tensor_check_size(const char *name, const brz_tensor *tensor) {
    double count = 1, span = 0;
    for (int d = 0; d < (int)tensor->rank; d++) {
        const double dim = (double)brz_greater(tensor->dims[d], 1);
        count *= dim + (double)brz_tensor_block(tensor, d) - 1;
        span += dim * (double)brz_greater(tensor->strides[d], 0);
    }
    if (count > MAX_EXTENT || span > MAX_EXTENT)
        return brz_fail(BRZ_INVALID, "%s is too large: %s with its strides is over 2^44 elements",
                        name, BRZ_DIMS_OF(tensor));
    return BRZ_OK;
}

static bool has_strides_or_blocks(const brz_tensor *tensor) {
    for (uint32_t d = 0; d < tensor->rank && d < BRZ_MAX_RANK; d++)
        if (tensor->strides[d]) return true;
    return tensor->block_count > 0;
}

// Equal tensors then have equal bytes.
static void clear_unused(brz_tensor *tensor) {
    for (uint32_t d = tensor->rank; d < BRZ_MAX_RANK; d++) tensor->dims[d] = tensor->strides[d] = 0;
    for (uint32_t b = tensor->block_count; b < BRZ_MAX_BLOCKS; b++)
        tensor->blocks[b] = (brz_block){0};
    tensor->size = sizeof *tensor;
    tensor->scales = tensor->zero_points = NULL;
}

brz_status brz_tensor_import(const char *name, const brz_tensor *theirs, brz_tensor *ours) {
    if (!theirs) return brz_fail(BRZ_INVALID, "%s is NULL; it needs a tensor", name);
    BRZ_TRY(brz_import(name, ours, sizeof *ours, theirs, theirs->size, BRZ_FIRST_TENSOR_SIZE));
    if (ours->layout == BRZ_DENSE && has_strides_or_blocks(ours))
        return brz_fail(BRZ_INVALID, "%s has strides or blocks, so its layout must be BRZ_STRIDED",
                        name);
    if (ours->layout != BRZ_STRIDED) {
        memset(ours->strides, 0, sizeof ours->strides);
        ours->block_count = 0;
    }
    BRZ_TRY(check_header(name, ours));
    clear_unused(ours);
    BRZ_TRY(check_dims(name, ours));
    BRZ_TRY(check_blocks(name, ours));
    BRZ_TRY(brz_tensor_check_size(name, ours));
    if (ours->layout == BRZ_DENSE && !brz_tensor_is_dynamic(ours)) brz_tensor_pack(ours, NULL);
    return BRZ_OK;
}

brz_status brz_tensor_bytes(const brz_tensor *tensor, size_t *bytes) {
    if (!bytes) return brz_fail(BRZ_INVALID, "bytes is NULL; it must point to the result");
    brz_tensor valid;
    BRZ_TRY(brz_tensor_import("tensor", tensor, &valid));
    if (valid.layout == BRZ_ANY)
        return brz_fail(BRZ_INVALID, "tensor has layout BRZ_ANY; brz_query_tensor resolves it");
    if (brz_tensor_is_dynamic(&valid))
        return brz_fail(BRZ_INVALID, "tensor has dynamic sizes, so its bytes are not known");
    *bytes = (size_t)brz_tensor_span(&valid);
    return BRZ_OK;
}
