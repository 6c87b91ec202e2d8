// The arithmetic of layouts: blocks, strides, tags and sizes.
#include <ctype.h>

#include "desc.h"

static const struct {
    int bits;
    brz_dtype brazen;
} types[] = {
    [dnnl_f16] = {16, BRZ_F16},        [dnnl_bf16] = {16, BRZ_BF16},
    [dnnl_f32] = {32, BRZ_F32},        [dnnl_s32] = {32, BRZ_S32},
    [dnnl_s8] = {8, BRZ_S8},           [dnnl_u8] = {8, BRZ_U8},
    [dnnl_f64] = {64, BRZ_F64},        [dnnl_boolean] = {8, 0},
    [dnnl_f8_e5m2] = {8, BRZ_F8_E5M2}, [dnnl_f8_e4m3] = {8, BRZ_F8_E4M3},
    [dnnl_s4] = {4, BRZ_S4},           [dnnl_u4] = {4, BRZ_U4},
    [dnnl_e8m0] = {8, BRZ_E8M0},       [dnnl_f4_e2m1] = {4, BRZ_F4_E2M1},
    [dnnl_f4_e3m0] = {4, 0},           [dnnl_s64] = {64, BRZ_S64},
};

int type_bits(dnnl_data_type_t type) {
    return (unsigned)type < COUNT(types) ? types[type].bits : 0;
}

brz_dtype type_to_brazen(dnnl_data_type_t type) { return type_bits(type) ? types[type].brazen : 0; }

static size_t bytes_of(uint64_t elements, dnnl_data_type_t type) {
    return type_bits(type) == 4 ? (elements + 1) / 2 : elements * (size_t)(type_bits(type) / 8);
}

size_t dnnl_data_type_size(dnnl_data_type_t type) {
    return type_bits(type) ? bytes_of(1, type) : (size_t)-1;
}

memory_desc desc_open(int ndims, const dnnl_dim_t *dims, dnnl_data_type_t type) {
    memory_desc desc = {.ndims = ndims, .type = type, .kind = dnnl_format_kind_any};
    for (int d = 0; d < ndims; d++) desc.dims[d] = desc.padded_dims[d] = dims[d];
    return desc;
}

memory_desc desc_dense(int ndims, const dnnl_dim_t *dims, dnnl_data_type_t type) {
    memory_desc desc = desc_open(ndims, dims, type);
    desc_pack(&desc, NULL);
    return desc;
}

memory_desc desc_host_scalar(dnnl_data_type_t type) {
    return (memory_desc){
        .ndims = 1, .dims = {1}, .type = type, .kind = dnnl_format_kind_host_scalar};
}

bool desc_has_run_time(const memory_desc *desc) {
    for (int d = 0; d < desc->ndims; d++)
        if (desc->dims[d] == RUN_TIME || desc->strides[d] == RUN_TIME) return true;
    return false;
}

bool desc_same_dims(const memory_desc *a, const memory_desc *b) {
    return a->ndims == b->ndims && memcmp(a->dims, b->dims, sizeof a->dims) == 0;
}

dnnl_dim_t desc_block(const memory_desc *desc, int dim) {
    dnnl_dim_t size = 1;
    for (int b = 0; b < desc->block_count; b++)
        if (desc->block_dims[b] == dim) size *= desc->block_sizes[b];
    return size;
}

static dnnl_dim_t tile_of(const memory_desc *desc) {
    dnnl_dim_t size = 1;
    for (int b = 0; b < desc->block_count; b++) size *= desc->block_sizes[b];
    return size;
}

static dnnl_dim_t tiles_along(const memory_desc *desc, int dim) {
    const dnnl_dim_t block = desc_block(desc, dim);
    return desc->dims[dim] / block + (desc->dims[dim] % block != 0);
}

int desc_handles(const memory_desc *desc) {
    if (desc->kind != dnnl_format_kind_sparse) return 1;
    return desc->encoding == dnnl_packed ? MAX_HANDLES : 1 + desc->ndims;
}

// Of two dims with one stride, the one with a single tile is inside.
static bool is_outside(const memory_desc *desc, int d, int other) {
    if (desc->strides[d] != desc->strides[other])
        return (uint64_t)desc->strides[d] > (uint64_t)desc->strides[other];
    return tiles_along(desc, d) > tiles_along(desc, other);
}

void desc_order(const memory_desc *desc, int *order) {
    for (int d = 0; d < desc->ndims; d++) {
        int at = d;
        for (; at > 0 && is_outside(desc, d, order[at - 1]); at--) order[at] = order[at - 1];
        order[at] = d;
    }
}

static void pad_dims(memory_desc *desc) {
    for (int d = 0; d < desc->ndims; d++)
        desc->padded_dims[d] =
            desc->dims[d] == RUN_TIME ? RUN_TIME : tiles_along(desc, d) * desc_block(desc, d);
}

void desc_pack(memory_desc *desc, const int *order) {
    desc->kind = dnnl_blocked;
    pad_dims(desc);
    dnnl_dim_t stride = tile_of(desc);
    for (int i = desc->ndims - 1; i >= 0; i--) {
        const int d = order ? order[i] : i;
        desc->strides[d] = stride;
        if (desc->dims[d] == RUN_TIME) stride = RUN_TIME;
        if (stride != RUN_TIME && desc->dims[d])
            __builtin_mul_overflow(stride, tiles_along(desc, d), &stride);
    }
}

static void add_block(memory_desc *desc, dnnl_dim_t dim, dnnl_dim_t size) {
    desc->block_dims[desc->block_count] = dim;
    desc->block_sizes[desc->block_count++] = size;
}

void desc_follow(memory_desc *desc, const memory_desc *model) {
    if (desc->kind != dnnl_format_kind_any || model->kind != dnnl_blocked ||
        desc->ndims > model->ndims)
        return;
    int order[DNNL_MAX_NDIMS] = {0}, kept = 0;
    desc_order(model, order);
    for (int i = 0; i < model->ndims; i++)
        if (order[i] < desc->ndims) order[kept++] = order[i];
    for (int b = 0; b < model->block_count; b++) {
        const dnnl_dim_t d = model->block_dims[b];
        if (d < desc->ndims && (desc->dims[d] != 1 || model->dims[d] == 1))
            add_block(desc, d, model->block_sizes[b]);
    }
    desc_pack(desc, order);
}

// A tag is the dims as letters, outermost first, and then its blocks, such as 16b.
dnnl_status_t desc_apply_tag(memory_desc *desc, const char *tag) {
    int order[DNNL_MAX_NDIMS] = {0}, count = 0;
    unsigned seen = 0;
    for (const char *at = tag; *at; at++) {
        char *letter;
        const long size = strtol(at, &letter, 10);
        const int d = tolower((unsigned char)*letter) - 'a';
        const bool is_block = letter != at;
        REQUIRE(d >= 0 && d < desc->ndims &&
                    (is_block ? size > 0 && size <= 1024 && desc->block_count < BRZ_MAX_BLOCKS
                              : !(seen >> d & 1)),
                "the tag %s does not describe %d dims", tag, desc->ndims);
        at = letter;
        if (is_block) add_block(desc, d, size);
        if (!is_block) order[count++] = d;
        seen |= (unsigned)!is_block << d;
    }
    REQUIRE(count == desc->ndims, "the tag %s has %d dims, not %d", tag, count, desc->ndims);
    desc_pack(desc, order);
    return dnnl_success;
}

static bool has_no_bytes(const memory_desc *desc) {
    for (int d = 0; d < desc->ndims; d++)
        if (!desc->dims[d]) return true;
    return !desc->ndims || desc_is_open(desc);
}

static bool lists_entries(const memory_desc *desc) {
    return desc->encoding == dnnl_csr || desc->encoding == dnnl_coo;
}

size_t dnnl_memory_desc_get_size_v2(const memory_desc *desc, int handle) {
    if (!desc || has_no_bytes(desc) || handle < 0 || handle >= desc_handles(desc)) return 0;
    if (desc_has_run_time(desc)) return DNNL_RUNTIME_SIZE_VAL;
    if (lists_entries(desc)) {
        const bool starts_rows = desc->encoding == dnnl_csr && handle == 2;
        return bytes_of(starts_rows ? desc->dims[0] + 1 : desc->entries,
                        handle ? desc->index_types[handle - 1] : desc->type);
    }
    if (handle) return 0;
    uint64_t elements = tile_of(desc);
    for (int d = 0; d < desc->ndims; d++) {
        const uint64_t tiles = tiles_along(desc, d), spanned = tiles * desc->strides[d];
        if (tiles > 1 && spanned > elements) elements = spanned;
    }
    return bytes_of(elements, desc->type);
}

size_t dnnl_memory_desc_get_size(const memory_desc *desc) {
    return dnnl_memory_desc_get_size_v2(desc, 0);
}

size_t desc_extent(const memory_desc *desc, int handle) {
    if (desc->kind != dnnl_blocked || has_no_bytes(desc))
        return dnnl_memory_desc_get_size_v2(desc, handle);
    uint64_t elements = desc->offset + tile_of(desc);
    for (int d = 0; d < desc->ndims; d++)
        elements += (uint64_t)(tiles_along(desc, d) - 1) * desc->strides[d];
    return bytes_of(elements, desc->type);
}

dnnl_status_t desc_to_tensor(const memory_desc *desc, brz_tensor *tensor) {
    *tensor = (brz_tensor){.size = sizeof *tensor, .dtype = type_to_brazen(desc->type)};
    if (!tensor->dtype) return UNIMPLEMENTED("Brazen has no type %s", dnnl_dt2str(desc->type));
    if (desc->kind == dnnl_format_kind_host_scalar) {
        tensor->layout = BRZ_HOST_SCALAR;
        return dnnl_success;
    }
    if (lists_entries(desc)) {
        tensor->rank = 1;
        tensor->dims[0] = desc->entries;
        return dnnl_success;
    }
    tensor->layout = desc_is_open(desc) ? BRZ_ANY : BRZ_STRIDED;
    tensor->rank = desc->ndims;
    memcpy(tensor->dims, desc->dims, sizeof desc->dims);
    memcpy(tensor->strides, desc->strides, sizeof desc->strides);
    if (type_bits(desc->type) == 4 && desc->offset % 2)
        return UNIMPLEMENTED("a view of 4-bit elements starts inside a byte");
    if (desc->block_count > BRZ_MAX_BLOCKS) return UNIMPLEMENTED("the layout has too many blocks");
    for (int b = 0; b < desc->block_count; b++) {
        const int d = (int)desc->block_dims[b];
        // The rest of a block that a view cuts is its neighbours' data, not padding.
        const bool is_cut = desc->padded_dims[d] % desc_block(desc, d) != 0;
        if (is_cut && desc->block_count > 1)
            return UNIMPLEMENTED("a view cuts one of several blocks, along dim %d", d);
        if (is_cut)
            tensor->strides[d] = 1;
        else
            tensor->blocks[tensor->block_count++] = (brz_block){d, (int32_t)desc->block_sizes[b]};
    }
    return dnnl_success;
}

void desc_take_layout(memory_desc *desc, const brz_tensor *tensor) {
    desc->is_laid_out = desc->encoding == dnnl_packed;
    if (!desc->is_laid_out) desc->kind = dnnl_blocked;
    for (int type = 0; type < COUNT(types); type++)
        if (types[type].brazen == tensor->dtype && tensor->dtype != type_to_brazen(desc->type))
            desc->type = type; // of an RNN's workspace, which Brazen describes
    desc->ndims = (int)tensor->rank;
    memcpy(desc->dims, tensor->dims, sizeof desc->dims);
    memcpy(desc->strides, tensor->strides, sizeof desc->strides);
    for (uint32_t b = 0; b < tensor->block_count; b++)
        add_block(desc, tensor->blocks[b].dim, tensor->blocks[b].size);
    pad_dims(desc);
}
