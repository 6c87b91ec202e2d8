#include "primitives/window.h"

static window completed(window given) {
    static const dnnl_dims_t dense;
    if (!given.dilations) given.dilations = dense;
    if (!given.after) given.after = given.before;
    return given;
}

dnnl_status_t window_convert(window w, const memory_desc *input, const memory_desc *positions,
                             brz_window *ours) {
    NEED(w.kernel && w.strides && w.before);
    REQUIRE(input->ndims >= 3 && input->ndims <= 5 && positions->ndims == input->ndims,
            "src and dst must both have 3, 4 or 5 dims, not %d and %d", input->ndims,
            positions->ndims);
    if (desc_has_run_time(input) || desc_has_run_time(positions))
        return UNIMPLEMENTED("a window takes no run-time dims");
    w = completed(w);
    for (int i = 0; i < input->ndims - 2; i++) {
        const dnnl_dim_t stride = w.strides[i], before = w.before[i], after = w.after[i];
        REQUIRE(w.kernel[i] > 0 && stride > 0 && w.dilations[i] >= 0 && before >= 0 &&
                    after >= -stride,
                "dim %d has a kernel, stride, dilation or padding that is too small", 2 + i);
        const double extent = (double)(w.kernel[i] - 1) * ((double)w.dilations[i] + 1) + 1;
        REQUIRE(extent + (double)before + (double)after + (double)input->dims[2 + i] < 0x1p53,
                "the window is too large along dim %d", 2 + i);
        const dnnl_dim_t room = input->dims[2 + i] + before + after - (dnnl_dim_t)extent;
        REQUIRE(room / stride + 1 == positions->dims[2 + i],
                "the window has %" PRId64 " positions along dim %d, not %" PRId64,
                room / stride + 1, 2 + i, positions->dims[2 + i]);
        ours->kernel[i] = w.kernel[i];
        ours->strides[i] = stride;
        ours->dilations[i] = w.dilations[i] + 1;
        ours->pad_before[i] = before;
        // Division rounds to zero, so oneDNN lets a single window overhang the padding.
        ours->pad_after[i] = room < 0 && room > -stride ? after - room : after;
    }
    return dnnl_success;
}

static void add_dims(primitive_desc *pd, dnnl_query_t query, const dnnl_dim_t *values, int count) {
    dnnl_dims_t dims = {0};
    memcpy(dims, values, count * sizeof *values);
    PD_PARAMETER(pd, query, dims);
}

void window_add_parameters(primitive_desc *pd, window w, int count) {
    w = completed(w);
    if (pd->kind == dnnl_pooling) add_dims(pd, dnnl_query_kernel, w.kernel, count);
    add_dims(pd, dnnl_query_strides, w.strides, count);
    add_dims(pd, dnnl_query_dilations, w.dilations, count);
    add_dims(pd, dnnl_query_padding_l, w.before, count);
    add_dims(pd, dnnl_query_padding_r, w.after, count);
}
