// Max and average pooling, as a window.
#include <float.h>

#include "ops/print.h"
#include "ops/spatial.h"

#define FIRST_DESC_SIZE 192

enum {
    MAX_U8_TAPS = 256,
    MAX_WORKSPACE_TAPS = 1 << 24, // tap numbers travel as floats
};

typedef struct settings {
    brz_pooling_algorithm algorithm;
    brz_window window; // with its defaults filled in
    float lowest;      // of the type as it was declared
} settings;

static const settings *settings_of(const brz_operation *op) { return (const void *)op->settings; }

static const brz_operand *workspace_of(const brz_operation *op) {
    const int index = brz_operation_find(op, BRZ_WORKSPACE);
    return index == BRZ_NO_OPERAND ? NULL : &op->operands[index];
}

static float lowest_finite(brz_dtype dtype) {
    switch (dtype) {
    case BRZ_F16: return -65504;
    case BRZ_BF16: return -0x1.fep127f;
    case BRZ_F8_E5M2: return -57344;
    case BRZ_F8_E4M3: return -448;
    case BRZ_F4_E2M1: return -6;
    case BRZ_E8M0: return 0x1p-127f;
    case BRZ_S32: return -0x1p31f;
    case BRZ_S8: return -128;
    case BRZ_S4: return -8;
    case BRZ_U8:
    case BRZ_U4: return 0;
    default: return -FLT_MAX;
    }
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_pooling_desc desc;
    BRZ_TRY(brz_import("the pooling descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    if (desc.algorithm > BRZ_POOL_AVERAGE_PADDED)
        return brz_fail(BRZ_INVALID, "algorithm is %u, which is not a brz_pooling_algorithm",
                        desc.algorithm);
    const bool is_max = desc.algorithm == BRZ_POOL_MAX;
    if (desc.workspace && !is_max)
        return brz_fail(BRZ_INVALID, "workspace is given, but only BRZ_POOL_MAX has one");
    if (!desc.workspace && is_max && desc.diff_dst)
        return brz_fail(BRZ_INVALID, "workspace is NULL, but the backward pass of BRZ_POOL_MAX "
                                     "needs the one that its forward pass wrote");
    BRZ_TRY(brz_spatial_describe(op, desc.src, desc.dst, desc.diff_src, desc.diff_dst));
    if (desc.workspace)
        BRZ_TRY(brz_operation_add(op, BRZ_WORKSPACE, "workspace", desc.workspace,
                                  desc.diff_dst ? BRZ_READ : BRZ_WRITTEN));
    BRZ_TRY(brz_spatial_check(op, 3));
    BRZ_TRY(brz_spatial_import_window(&desc.window, (int)op->operands[0].tensor.rank - 2, 0));
    *(settings *)op->settings =
        (settings){desc.algorithm, desc.window, lowest_finite(brz_spatial_input(op)->tensor.dtype)};
    return brz_spatial_add_post_ops(op, desc.post_ops);
}

static brz_status check(const brz_operation *op) {
    double taps = 1;
    for (int dim = 2; dim < (int)op->operands[0].tensor.rank; dim++) {
        BRZ_TRY(brz_spatial_check_output(&settings_of(op)->window, dim, brz_spatial_input(op),
                                         brz_spatial_output(op)));
        taps *= (double)settings_of(op)->window.kernel[dim - 2];
    }
    const brz_operand *workspace = workspace_of(op);
    const int most = workspace ? MAX_WORKSPACE_TAPS : INT32_MAX;
    if (taps > most)
        return brz_fail(BRZ_UNSUPPORTED, "the window has %.0f taps, but %s at most %d", taps,
                        workspace ? "a workspace counts" : "can have", most);
    if (!workspace) return BRZ_OK;
    const brz_dtype dtype = workspace->tensor.dtype;
    if (dtype != BRZ_S32 && (dtype != BRZ_U8 || taps > MAX_U8_TAPS))
        return brz_fail(BRZ_INVALID, "workspace is %s, but for %.0f taps must be %s",
                        brz_dtype_name(dtype), taps, taps > MAX_U8_TAPS ? "s32" : "u8 or s32");
    return brz_spatial_check_same_dims(workspace, brz_spatial_output(op));
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    brz_spatial_choose_layouts(op, workspace_of(op) ? 3 : 2);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    static const brz_window_form forms[] = {[BRZ_POOL_MAX] = BRZ_WINDOW_MAX,
                                            [BRZ_POOL_AVERAGE] = BRZ_WINDOW_MEAN,
                                            [BRZ_POOL_AVERAGE_PADDED] = BRZ_WINDOW_PADDED_MEAN};
    const brz_window *window = &settings_of(op)->window;
    brz_window_problem problem = {.form = forms[settings_of(op)->algorithm],
                                  .lowest = settings_of(op)->lowest};
    brz_spatial_lower_window(op, &problem);

    for (int i = 0; i < problem.spatial_rank; i++) {
        brz_window_axis *axis = &problem.axes[BRZ_MAX_SPATIAL - problem.spatial_rank + i];
        axis->kernel = window->kernel[i];
        axis->stride = window->strides[i];
        axis->dilation = window->dilations[i];
        axis->pad = window->pad_before[i];
    }

    return brz_plan_window(plan, &problem);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    static const char *const names[] = {"max", "avg_np", "avg_p"};
    const brz_tensor *input = &brz_spatial_input(op)->tensor;
    const brz_tensor *output = &brz_spatial_output(op)->tensor;
    const brz_operand *workspace = workspace_of(op);
    const char *forward = workspace ? "FWD_D" : "FWD_I";
    brz_text_printf(text, " --dir=%s --alg=%s --dt=%s:%s",
                    brz_spatial_is_backward(op) ? "BWD_D" : forward,
                    names[settings_of(op)->algorithm], brz_dtype_name(input->dtype),
                    brz_dtype_name(output->dtype));
    brz_spatial_print_layouts(op, text);
    if (workspace) {
        brz_text_printf(text, " --ws-dt=%s", brz_dtype_name(workspace->tensor.dtype));
        brz_print_tag(text, " --ws-tag=", &workspace->tensor);
        brz_print_strides(text, " --ws-strides=", 1, &workspace->tensor);
    }
    brz_spatial_print_start(op, text);
    const brz_window *window = &settings_of(op)->window;
    for (int dim = 2; dim < (int)input->rank; dim++) {
        const int64_t values[] = {input->dims[dim],
                                  output->dims[dim],
                                  window->kernel[dim - 2],
                                  window->strides[dim - 2],
                                  window->dilations[dim - 2] - 1,
                                  window->pad_before[dim - 2]};
        for (int i = 0; i < BRZ_COUNT(values); i++)
            brz_spatial_print_key(op, "ioksdp"[i], dim, values[i], text);
    }
}

const brz_operation_kind brz_pooling_kind = {.name = "pool",
                                             .describe = describe,
                                             .check = check,
                                             .choose_layouts = choose_layouts,
                                             .lower = lower,
                                             .print = print};

brz_status brz_pooling_create(brz_device *device, const brz_pooling_desc *desc,
                              brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_POOLING, primitive);
}
