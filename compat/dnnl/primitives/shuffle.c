#include "pd.h"

// The backward pass is the inverse shuffle, from diff_dst to diff_src.
static dnnl_status_t create(primitive_desc **result, dnnl_engine_t engine,
                            dnnl_prop_kind_t propagation, const memory_desc *from,
                            const memory_desc *to, int axis, dnnl_dim_t group_size,
                            const memory_desc *model, const attributes *attr) {
    TRY(check_same_dims(from, to));
    REQUIRE(axis >= 0 && axis < from->ndims, "the tensors have no dim %d", axis);
    if (desc_has_run_time(from)) return UNIMPLEMENTED("a shuffle takes no run-time dims");
    REQUIRE(group_size > 0 && group_size <= from->dims[axis] && !(from->dims[axis] % group_size),
            "groups of %" PRId64 " do not divide dim %d", group_size, axis);
    primitive_desc *pd;
    TRY(pd_begin(&pd, engine, dnnl_shuffle, propagation, attr));
    PD_PARAMETER(pd, dnnl_query_axis_s32, axis);
    PD_PARAMETER(pd, dnnl_query_group_size_s64, group_size);
    pd->model = desc_is_open(from) ? model : from;
    const bool forward = is_forward(propagation);
    role input = role_of(forward ? DNNL_ARG_SRC : DNNL_ARG_DIFF_DST);
    role output = role_of(forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_SRC);
    input.slot = BRZ_SRC;
    output.slot = BRZ_DST;
    brz_shuffle_desc *desc =
        BRZ_SHUFFLE(.axis = axis,
                    .group_size = forward ? group_size : from->dims[axis] / group_size);
    desc->src = tensor_of(pd_add(pd, input, READ, from));
    desc->dst = tensor_of(pd_add(pd, output, WRITTEN, to));
    return pd_finish(pd, desc, NULL, 0, result);
}

dnnl_status_t
dnnl_shuffle_forward_primitive_desc_create(primitive_desc **result, dnnl_engine_t engine,
                                           dnnl_prop_kind_t propagation, const memory_desc *src,
                                           const memory_desc *dst, int axis, dnnl_dim_t group_size,
                                           const attributes *attr) {
    TRY(check_forward(propagation));
    TRY(check_laid_out(src, "src"));
    return create(result, engine, propagation, src, dst, axis, group_size, src, attr);
}

dnnl_status_t dnnl_shuffle_backward_primitive_desc_create(
    primitive_desc **result, dnnl_engine_t engine, const memory_desc *diff_src,
    const memory_desc *diff_dst, int axis, dnnl_dim_t group_size, const primitive_desc *hint,
    const attributes *attr) {
    TRY(check_hint(hint, dnnl_shuffle));
    return create(result, engine, dnnl_backward_data, diff_dst, diff_src, axis, group_size,
                  pd_desc(hint, DNNL_ARG_DST), attr);
}
