// Deconvolution: a convolution whose window slides over dst.
#include "ops/convolution.h"
#include "ops/spatial.h"

static brz_status check_output(const brz_window *window, int dim, const brz_operand *src,
                               const brz_operand *dst) {
    const int64_t positions = src->tensor.dims[dim], size = dst->tensor.dims[dim];
    if (!positions) return brz_spatial_check_dim(dst, dim, src);
    if (!brz_spatial_check_output(window, dim, dst, src)) return BRZ_OK;

    const int i = dim - 2;
    const int64_t stride = window->strides[i], pads = window->pad_before[i] + window->pad_after[i];
    const int64_t extent = (window->kernel[i] - 1) * window->dilations[i] + 1;
    const double least = (double)(positions - 1) * (double)stride + (double)(extent - pads);
    return brz_fail(
        BRZ_INVALID,
        "dim %d of %s is %" PRId64 ", but must be %.0f%s: (%" PRId64
        " inputs - 1) x a stride of %" PRId64 " + an extent of %" PRId64 " - pads of %" PRId64,
        dim, dst->name, size, least, stride > 1 ? ", or more by less than the stride" : "",
        positions, stride, extent, pads);
}

static brz_status check(const brz_operation *op) {
    BRZ_TRY(brz_convolution_check(op));
    const brz_operand *src = brz_weighted_operand(op, BRZ_ROLE_SRC);
    for (int dim = 2; dim < (int)src->tensor.rank; dim++)
        BRZ_TRY(check_output(&brz_convolution_settings_of(op)->window, dim, src,
                             brz_weighted_operand(op, BRZ_ROLE_DST)));
    return BRZ_OK;
}

const brz_operation_kind brz_deconvolution_kind = {.name = "deconv",
                                                   .describe = brz_convolution_describe,
                                                   .check = check,
                                                   .choose_layouts = brz_convolution_choose_layouts,
                                                   .lower = brz_convolution_lower,
                                                   .print = brz_convolution_print};

brz_status brz_deconvolution_create(brz_device *device, const brz_deconvolution_desc *desc,
                                    brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_DECONVOLUTION, primitive);
}
