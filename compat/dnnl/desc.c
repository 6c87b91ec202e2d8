// Creating, comparing and querying memory descriptors.
#include "desc.h"

#include "undeclared.h"

#define BLOB_MAGIC "BrzDesc1"
enum { MAGIC_BYTES = sizeof BLOB_MAGIC - 1 };

const memory_desc no_desc;

dnnl_status_t desc_check(int ndims, const dnnl_dim_t *dims, dnnl_data_type_t type) {
    NEED(dims);
    REQUIRE(ndims > 0 && ndims <= DNNL_MAX_NDIMS, "ndims is %d, but must be 0 to 12", ndims);
    REQUIRE(type_bits(type) && type != dnnl_boolean, "%d is not a tensor's data type", type);
    dnnl_dim_t elements = 1;
    for (int d = 0; d < ndims; d++) {
        if (dims[d] == RUN_TIME) continue;
        REQUIRE(dims[d] >= 0, "dim %d is negative: %" PRId64, d, dims[d]);
        REQUIRE(!__builtin_mul_overflow(elements, dims[d], &elements), "the dims overflow 64 bits");
    }
    return dnnl_success;
}

dnnl_status_t desc_publish(const memory_desc *desc, dnnl_memory_desc_t *result) {
    NEED(result && desc);
    *result = duplicate(desc, sizeof *desc);
    return *result ? dnnl_success : dnnl_out_of_memory;
}

dnnl_status_t dnnl_memory_desc_clone(dnnl_memory_desc_t *result, const memory_desc *desc) {
    return desc_publish(desc, result);
}

dnnl_status_t dnnl_memory_desc_destroy(memory_desc *desc) {
    free(desc);
    return dnnl_success;
}

dnnl_status_t dnnl_memory_desc_create_with_string_tag(dnnl_memory_desc_t *result, int ndims,
                                                      const dnnl_dims_t dims, dnnl_data_type_t type,
                                                      const char *tag) {
    NEED(tag);
    if (!ndims || strcmp(tag, "undef") == 0) return desc_publish(&no_desc, result);
    TRY(desc_check(ndims, dims, type));
    memory_desc desc = desc_open(ndims, dims, type);
    if (strcmp(tag, "any") != 0) TRY(desc_apply_tag(&desc, tag));
    REQUIRE(!desc_is_open(&desc) || !desc_has_run_time(&desc), "run-time dims need a layout");
    return desc_publish(&desc, result);
}

dnnl_status_t dnnl_memory_desc_create_with_tag(dnnl_memory_desc_t *result, int ndims,
                                               const dnnl_dims_t dims, dnnl_data_type_t type,
                                               dnnl_format_tag_t tag) {
    return dnnl_memory_desc_create_with_string_tag(result, ndims, dims, type,
                                                   dnnl_fmt_tag2str(tag));
}

// A stride of 0 broadcasts; the others must keep elements apart.
static dnnl_status_t check_strides(const memory_desc *desc) {
    for (int d = 0; d < desc->ndims; d++)
        if (!desc->dims[d] || desc->dims[d] == RUN_TIME || desc->strides[d] == RUN_TIME)
            return dnnl_success;
    int order[DNNL_MAX_NDIMS];
    desc_order(desc, order);
    dnnl_dim_t inside = 1;
    for (int i = desc->ndims - 1; i >= 0; i--) {
        const int d = order[i];
        if (!desc->strides[d] || desc->dims[d] == 1) continue;
        REQUIRE(desc->strides[d] >= inside,
                "dim %d has stride %" PRId64 ", but the dims inside it span %" PRId64, d,
                desc->strides[d], inside);
        REQUIRE(!__builtin_mul_overflow(desc->strides[d], desc->dims[d], &inside),
                "the strides overflow 64 bits");
    }
    return dnnl_success;
}

dnnl_status_t dnnl_memory_desc_create_with_strides(dnnl_memory_desc_t *result, int ndims,
                                                   const dnnl_dims_t dims, dnnl_data_type_t type,
                                                   const dnnl_dims_t strides) {
    if (!ndims) return desc_publish(&no_desc, result);
    TRY(desc_check(ndims, dims, type));
    memory_desc desc = desc_dense(ndims, dims, type);
    if (strides) memcpy(desc.strides, strides, (size_t)ndims * sizeof *strides);
    TRY(check_strides(&desc));
    return desc_publish(&desc, result);
}

static dnnl_status_t create_sparse(dnnl_memory_desc_t *result, int ndims, const dnnl_dims_t dims,
                                   dnnl_data_type_t type, dnnl_sparse_encoding_t encoding,
                                   dnnl_dim_t entries, dnnl_data_type_t first_index_type,
                                   dnnl_data_type_t second_index_type) {
    if (!ndims) return desc_publish(&no_desc, result);
    if (ndims > 2 && encoding != dnnl_packed)
        return UNIMPLEMENTED("a CSR or COO tensor has at most 2 dims, not %d", ndims);
    TRY(desc_check(ndims, dims, type));
    REQUIRE(entries >= 0, "nnz is negative: %" PRId64, entries);
    memory_desc desc = desc_open(ndims, dims, type);
    desc.kind = dnnl_format_kind_sparse;
    desc.encoding = encoding;
    desc.entries = entries;
    desc.index_types[0] = first_index_type;
    desc.index_types[1] = second_index_type;
    return desc_publish(&desc, result);
}

dnnl_status_t dnnl_memory_desc_create_with_csr_encoding(dnnl_memory_desc_t *result, int ndims,
                                                        const dnnl_dims_t dims,
                                                        dnnl_data_type_t type, dnnl_dim_t entries,
                                                        dnnl_data_type_t columns,
                                                        dnnl_data_type_t row_starts) {
    return create_sparse(result, ndims, dims, type, dnnl_csr, entries, columns, row_starts);
}

dnnl_status_t dnnl_memory_desc_create_with_coo_encoding(dnnl_memory_desc_t *result, int ndims,
                                                        const dnnl_dims_t dims,
                                                        dnnl_data_type_t type, dnnl_dim_t entries,
                                                        dnnl_data_type_t indices) {
    return create_sparse(result, ndims, dims, type, dnnl_coo, entries, indices, indices);
}

dnnl_status_t dnnl_memory_desc_create_with_packed_encoding(dnnl_memory_desc_t *result, int ndims,
                                                           const dnnl_dims_t dims,
                                                           dnnl_data_type_t type,
                                                           dnnl_dim_t entries) {
    return create_sparse(result, ndims, dims, type, dnnl_packed, entries, 0, 0);
}

dnnl_status_t dnnl_memory_desc_create_host_scalar(dnnl_memory_desc_t *result,
                                                  dnnl_data_type_t type) {
    const memory_desc desc = desc_host_scalar(type);
    TRY(desc_check(desc.ndims, desc.dims, type));
    return desc_publish(&desc, result);
}

dnnl_status_t dnnl_memory_desc_set_data_type(memory_desc *desc, dnnl_data_type_t type) {
    NEED(desc);
    desc->type = type;
    return dnnl_success;
}

dnnl_status_t dnnl_memory_desc_get_blob(uint8_t *blob, size_t *size, const memory_desc *desc) {
    NEED(desc && (blob || size));
    if (!blob) {
        *size = MAGIC_BYTES + sizeof *desc;
        return dnnl_success;
    }
    memcpy(blob, BLOB_MAGIC, MAGIC_BYTES); // NOLINT(bugprone-not-null-terminated-result)
    memcpy(blob + MAGIC_BYTES, desc, sizeof *desc);
    return dnnl_success;
}

dnnl_status_t dnnl_memory_desc_create_with_blob(dnnl_memory_desc_t *result, const uint8_t *blob) {
    NEED(blob);
    REQUIRE(memcmp(blob, BLOB_MAGIC, MAGIC_BYTES) == 0, "the blob was not made by Brazen");
    memory_desc desc;
    memcpy(&desc, blob + MAGIC_BYTES, sizeof desc);
    if (desc.ndims) TRY(desc_check(desc.ndims, desc.dims, desc.type));
    bool is_sound = (unsigned)desc.block_count <= DNNL_MAX_NDIMS;
    for (int b = 0; is_sound && b < desc.block_count; b++)
        is_sound = desc.block_sizes[b] > 0 && (uint64_t)desc.block_dims[b] < (uint64_t)desc.ndims;
    REQUIRE(is_sound, "the blob is damaged");
    return desc_publish(&desc, result);
}

int dnnl_memory_desc_equal(const memory_desc *a, const memory_desc *b) {
    if (!a || !b) return a == b;
    memory_desc same = *b;
    for (int d = 0; d < b->ndims; d++)
        if (b->padded_dims[d] == 1) same.strides[d] = a->strides[d];
    return memcmp(a, &same, sizeof same) == 0;
}

dnnl_status_t dnnl_memory_desc_query_v2(const memory_desc *desc, dnnl_query_t what, int index,
                                        void *result) {
    static const dnnl_dims_t no_offsets;
    NEED(desc && result);
    const bool is_sparse = desc->kind == dnnl_format_kind_sparse;
    const bool needs_blocks = what == dnnl_query_strides || what == dnnl_query_inner_nblks_s32 ||
                              what == dnnl_query_inner_blks || what == dnnl_query_inner_idxs;
    const bool needs_entries = what == dnnl_query_sparse_encoding || what == dnnl_query_nnz_s64;
    if ((needs_blocks && desc->kind != dnnl_blocked) || (needs_entries && !is_sparse))
        return dnnl_invalid_arguments;

    const void **pointer = result;
    switch (what) {
    case dnnl_query_ndims_s32: *(int *)result = desc->ndims; break;
    case dnnl_query_dims: *pointer = desc->dims; break;
    case dnnl_query_padded_dims: *pointer = desc->padded_dims; break;
    case dnnl_query_padded_offsets: *pointer = no_offsets; break;
    case dnnl_query_submemory_offset_s64: *(dnnl_dim_t *)result = desc->offset; break;
    case dnnl_query_format_kind: *(dnnl_format_kind_t *)result = desc->kind; break;
    case dnnl_query_strides: *pointer = desc->strides; break;
    case dnnl_query_inner_nblks_s32: *(int *)result = desc->block_count; break;
    case dnnl_query_inner_blks: *pointer = desc->block_sizes; break;
    case dnnl_query_inner_idxs: *pointer = desc->block_dims; break;
    case dnnl_query_sparse_encoding: *(dnnl_sparse_encoding_t *)result = desc->encoding; break;
    case dnnl_query_nnz_s64: *(dnnl_dim_t *)result = desc->entries; break;
    case dnnl_query_num_handles_s32: *(int *)result = desc_handles(desc); break;
    case dnnl_query_data_type:
        REQUIRE(index >= 0 && index < desc_handles(desc), "the tensor has no handle %d", index);
        *(dnnl_data_type_t *)result = index ? desc->index_types[index - 1] : desc->type;
        break;
    default: return dnnl_unimplemented;
    }
    return dnnl_success;
}

dnnl_status_t dnnl_memory_desc_query(const memory_desc *desc, dnnl_query_t what, void *result) {
    return dnnl_memory_desc_query_v2(desc, what, 0, result);
}
