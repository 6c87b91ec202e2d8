// Nearest and linear resampling, as a window.
#include "ops/lower.h"
#include "ops/spatial.h"
#include "plan/map.h"

#define FIRST_DESC_SIZE 64

// Positions are exact fractions, with numerators of up to a few times this.
#define MAX_SIZE_PRODUCT 0x1p58

typedef struct settings {
    bool is_linear;
} settings;

static bool is_linear(const brz_operation *op) {
    return ((const settings *)op->settings)->is_linear;
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_resampling_desc desc;
    BRZ_TRY(brz_import("the resampling descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    if (desc.algorithm > BRZ_RESAMPLE_LINEAR)
        return brz_fail(BRZ_INVALID, "algorithm is %u, which is not a brz_resampling_algorithm",
                        desc.algorithm);
    ((settings *)op->settings)->is_linear = desc.algorithm == BRZ_RESAMPLE_LINEAR;
    BRZ_TRY(brz_spatial_describe(op, desc.src, desc.dst, desc.diff_src, desc.diff_dst));
    return brz_spatial_add_post_ops(op, desc.post_ops);
}

static brz_status check(const brz_operation *op) {
    BRZ_TRY(brz_spatial_check(op, 3));
    const brz_operand *input = brz_spatial_input(op), *output = brz_spatial_output(op);
    for (int dim = 2; dim < (int)input->tensor.rank; dim++) {
        const int64_t from = input->tensor.dims[dim], to = output->tensor.dims[dim];
        if (from == 0) BRZ_TRY(brz_spatial_check_dim(output, dim, input));
        if ((double)from * (double)to > MAX_SIZE_PRODUCT)
            return brz_fail(BRZ_UNSUPPORTED,
                            "dim %d goes from %" PRId64 " to %" PRId64
                            ", but the product of the two can be at most 2^58",
                            dim, from, to);
    }
    return BRZ_OK;
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    brz_spatial_choose_layouts(op, 2);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    if (brz_tensor_is_empty(&op->operands[BRZ_SPATIAL_READ].tensor)) { // the gradient of nothing
        brz_map zeros = {.has_src = false};
        brz_lower_dst(op, &zeros.chain);
        return brz_plan_map(plan, &zeros);
    }
    brz_window_problem problem = {.form = is_linear(op) ? BRZ_WINDOW_LINEAR : BRZ_WINDOW_NEAREST};
    brz_spatial_lower_window(op, &problem);
    return brz_plan_window(plan, &problem);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const brz_tensor *input = &brz_spatial_input(op)->tensor;
    const brz_tensor *output = &brz_spatial_output(op)->tensor;
    brz_text_printf(text, " --dir=%s --alg=%s --sdt=%s --ddt=%s",
                    brz_spatial_is_backward(op) ? "BWD_D" : "FWD_D",
                    is_linear(op) ? "linear" : "nearest", brz_dtype_name(input->dtype),
                    brz_dtype_name(output->dtype));
    brz_spatial_print_layouts(op, text);
    brz_spatial_print_start(op, text);
    for (int dim = 2; dim < (int)input->rank; dim++) {
        brz_spatial_print_key(op, 'i', dim, input->dims[dim], text);
        brz_spatial_print_key(op, 'o', dim, output->dims[dim], text);
    }
}

const brz_operation_kind brz_resampling_kind = {.name = "resampling",
                                                .describe = describe,
                                                .check = check,
                                                .choose_layouts = choose_layouts,
                                                .lower = lower,
                                                .print = print};

brz_status brz_resampling_create(brz_device *device, const brz_resampling_desc *desc,
                                 brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_RESAMPLING, primitive);
}
