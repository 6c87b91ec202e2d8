// Other descriptors of the same bytes: a part, a new shape, or another order of the dims.
#include "desc.h"

dnnl_status_t desc_view(const memory_desc *whole, const dnnl_dim_t *dims, const dnnl_dim_t *offsets,
                        memory_desc *view) {
    if (desc_has_run_time(whole)) return UNIMPLEMENTED("a tensor with run-time dims has no views");
    for (int d = 0; d < whole->ndims; d++) {
        if (dims[d] == RUN_TIME || offsets[d] == RUN_TIME)
            return UNIMPLEMENTED("a view has no run-time dims");
        REQUIRE(dims[d] >= 0 && offsets[d] >= 0 && dims[d] <= whole->dims[d] - offsets[d],
                "the view leaves the tensor along dim %d", d);
    }
    if (whole->kind != dnnl_blocked) return UNIMPLEMENTED("only a strided tensor has views");
    *view = *whole;
    for (int d = 0; d < whole->ndims; d++) {
        const dnnl_dim_t block = desc_block(whole, d);
        const bool reaches_end = offsets[d] + dims[d] == whole->dims[d];
        if (offsets[d] % block || (!reaches_end && dims[d] > block && dims[d] % block))
            return UNIMPLEMENTED("the view cuts dim %d's blocks of %" PRId64, d, block);
        view->dims[d] = dims[d];
        view->padded_dims[d] = reaches_end ? whole->padded_dims[d] - offsets[d] : dims[d];
        view->offset += offsets[d] / block * whole->strides[d];
    }
    return dnnl_success;
}

dnnl_status_t dnnl_memory_desc_create_submemory(dnnl_memory_desc_t *result,
                                                const memory_desc *whole, const dnnl_dims_t dims,
                                                const dnnl_dims_t offsets) {
    NEED(whole && dims && offsets);
    memory_desc view;
    TRY(desc_view(whole, dims, offsets, &view));
    return desc_publish(&view, result);
}

static dnnl_status_t check_movable(const memory_desc *desc) {
    REQUIRE(desc->kind == dnnl_blocked || desc->kind == dnnl_format_kind_any,
            "a tensor of format kind %s cannot change shape", dnnl_fmt_kind2str(desc->kind));
    REQUIRE(!desc_has_run_time(desc), "a tensor with run-time dims cannot change shape");
    return dnnl_success;
}

static void move_dim(const memory_desc *from, int d, memory_desc *to, int place) {
    to->dims[place] = from->dims[d];
    to->padded_dims[place] = from->padded_dims[d];
    to->strides[place] = from->strides[d];
    for (int b = 0; b < from->block_count; b++)
        if (from->block_dims[b] == d) to->block_dims[b] = place;
}

dnnl_status_t dnnl_memory_desc_permute_axes(dnnl_memory_desc_t *result, const memory_desc *from,
                                            const int *places) {
    NEED(from && places);
    TRY(check_movable(from));
    memory_desc to = *from;
    unsigned taken = 0;
    for (int d = 0; d < from->ndims; d++) {
        REQUIRE(places[d] >= 0 && places[d] < from->ndims && !(taken >> places[d] & 1),
                "the permutation has %d twice, or out of range", places[d]);
        taken |= 1u << places[d];
        move_dim(from, d, &to, places[d]);
    }
    return desc_publish(&to, result);
}

// The stride of a new dim of 1, put before `dim`.
static dnnl_dim_t stride_before(const memory_desc *desc, int dim) {
    if (dim < desc->ndims) return desc->strides[dim] * desc->dims[dim] / desc_block(desc, dim);
    dnnl_dim_t tile = 1;
    for (int b = 0; b < desc->block_count; b++) tile *= desc->block_sizes[b];
    return tile;
}

// Takes the fewest dims before *old and *new that hold as many elements. The old ones must be one
// plain run, which the new ones then share out.
static bool regroup(const memory_desc *from, int *old, memory_desc *to, int *new) {
    dnnl_dim_t stride = from->strides[*old - 1], have = 1, given = 1;
    do {
        if (have <= given) {
            if (!*old) return false;
            const int d = --*old;
            if (!from->dims[d] || desc_block(from, d) > 1) return false;
            if (from->strides[d] != stride * have) return false;
            have *= from->dims[d];
        } else {
            if (!*new || !to->dims[*new - 1]) return false;
            to->strides[--*new] = stride * given;
            given *= to->dims[*new];
        }
    } while (have != given);
    return true;
}

// Works from the last dims to the first.
static bool reshape(const memory_desc *from, memory_desc *to) {
    for (int old = from->ndims, new = to->ndims; old || new;) {
        if (old && from->padded_dims[old - 1] == 1)
            old--;
        else if (old && new && from->dims[old - 1] == to->dims[new - 1])
            move_dim(from, --old, to, --new);
        else if (new && to->dims[new - 1] == 1)
            to->strides[--new] = stride_before(from, old);
        else if (!old || from->dims[old - 1] == 1 || !regroup(from, &old, to, &new))
            return false;
    }
    return true;
}

static dnnl_dim_t volume_of(const memory_desc *desc) {
    uint64_t volume = 1;
    for (int d = 0; d < desc->ndims; d++) volume *= desc->dims[d] ? desc->dims[d] : 1;
    return (dnnl_dim_t)volume;
}

dnnl_status_t dnnl_memory_desc_reshape(dnnl_memory_desc_t *result, const memory_desc *from,
                                       int ndims, const dnnl_dims_t dims) {
    NEED(from);
    TRY(check_movable(from));
    TRY(desc_check(ndims, dims, from->type));
    memory_desc to = desc_open(ndims, dims, from->type);
    REQUIRE(!desc_has_run_time(&to) && volume_of(from) == volume_of(&to),
            "the new shape has another number of elements");
    if (from->kind == dnnl_blocked) {
        to.kind = dnnl_blocked;
        to.offset = from->offset;
        to.block_count = from->block_count;
        memcpy(to.block_sizes, from->block_sizes, sizeof to.block_sizes);
        REQUIRE(reshape(from, &to), "the dims to join or split are blocked, or not one dense run");
    }
    return desc_publish(&to, result);
}
