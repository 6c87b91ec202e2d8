// Memory descriptors, and their exchange with Brazen's tensors.
#pragma once

#include "base.h"

enum { MAX_HANDLES = 3 };

// Programs store this as a blob, so a change needs a new BLOB_MAGIC and a reader for the old one.
// It has no padding bytes, and what a kind does not use is zero.
typedef struct dnnl_memory_desc {
    int ndims, block_count;
    dnnl_data_type_t type;
    dnnl_format_kind_t kind;
    dnnl_dims_t dims, padded_dims, strides;
    dnnl_dims_t block_sizes, block_dims; // outermost first
    dnnl_dim_t offset;                   // in elements
    dnnl_dim_t entries;
    dnnl_sparse_encoding_t encoding;
    dnnl_data_type_t index_types[2]; // of handles 1 and 2
    int is_laid_out;                 // a packed tensor that a matmul has given dense strides
} memory_desc;

extern const memory_desc no_desc;

static inline bool desc_is_given(const memory_desc *desc) { return desc && desc->ndims; }
static inline bool desc_is_open(const memory_desc *desc) {
    return desc->kind == dnnl_format_kind_any ||
           (desc->encoding == dnnl_packed && !desc->is_laid_out);
}
bool desc_has_run_time(const memory_desc *desc);
bool desc_same_dims(const memory_desc *a, const memory_desc *b);
dnnl_dim_t desc_block(const memory_desc *desc, int dim); // the product of the dim's blocks
int desc_handles(const memory_desc *desc);
int type_bits(dnnl_data_type_t type); // 0 if it is no type

// The bytes from a handle to the end of its last element. A view's size may say more, or less.
size_t desc_extent(const memory_desc *desc, int handle);

dnnl_status_t desc_check(int ndims, const dnnl_dim_t *dims, dnnl_data_type_t type);
dnnl_status_t desc_publish(const memory_desc *desc, dnnl_memory_desc_t *result);

// These take dims that are known to be good.
memory_desc desc_open(int ndims, const dnnl_dim_t *dims, dnnl_data_type_t type); // `any`
memory_desc desc_dense(int ndims, const dnnl_dim_t *dims, dnnl_data_type_t type);
memory_desc desc_host_scalar(dnnl_data_type_t type);

// Dims from the outermost.
void desc_order(const memory_desc *desc, int *order);
// Gives dense strides around the blocks that `desc` has. A NULL `order` is row-major.
void desc_pack(memory_desc *desc, const int *order);
// Gives `desc`, if it is `any`, the order and blocks of a model of at least its rank.
void desc_follow(memory_desc *desc, const memory_desc *model);
dnnl_status_t desc_apply_tag(memory_desc *desc, const char *tag);
dnnl_status_t desc_view(const memory_desc *whole, const dnnl_dim_t *dims, const dnnl_dim_t *offsets,
                        memory_desc *view);

// A CSR or COO tensor gives its values. The offset is left to the pointer.
dnnl_status_t desc_to_tensor(const memory_desc *desc, brz_tensor *tensor);
void desc_take_layout(memory_desc *desc, const brz_tensor *tensor);
brz_dtype type_to_brazen(dnnl_data_type_t type); // 0 if Brazen lacks it
static inline bool type_is_integer(dnnl_data_type_t type) {
    return type == dnnl_s32 || type == dnnl_s8 || type == dnnl_u8 || type == dnnl_s4 ||
           type == dnnl_u4;
}
