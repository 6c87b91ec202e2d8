// Local response normalisation.
#include "ops/print.h"
#include "ops/spatial.h"

#define FIRST_DESC_SIZE 80

typedef struct settings {
    bool across_channels;
    uint32_t local_size;
    float alpha, beta, k;
} settings;

static const settings *settings_of(const brz_operation *op) { return (const void *)op->settings; }

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_lrn_desc desc;
    BRZ_TRY(brz_import("the LRN descriptor", &desc, sizeof desc, theirs, *(const uint32_t *)theirs,
                       FIRST_DESC_SIZE));
    if (desc.algorithm > BRZ_LRN_WITHIN_CHANNEL)
        return brz_fail(BRZ_INVALID, "algorithm is %u, which is not a brz_lrn_algorithm",
                        desc.algorithm);
    if (!desc.local_size) return brz_fail(BRZ_INVALID, "local_size is 0, but must be at least 1");
    *(settings *)op->settings = (settings){desc.algorithm == BRZ_LRN_ACROSS_CHANNELS,
                                           desc.local_size, desc.alpha, desc.beta, desc.k};
    BRZ_TRY(brz_spatial_describe(op, desc.diff_dst ? NULL : desc.src, desc.dst, desc.diff_src,
                                 desc.diff_dst));
    if (desc.diff_dst) BRZ_TRY(brz_operation_add(op, BRZ_SRC, "src", desc.src, BRZ_READ));
    return brz_spatial_add_post_ops(op, desc.post_ops);
}

static brz_status check(const brz_operation *op) {
    BRZ_TRY(brz_spatial_check(op, 2));
    BRZ_TRY(brz_spatial_check_same_dims(brz_spatial_output(op), brz_spatial_input(op)));
    if (!brz_spatial_is_backward(op)) return BRZ_OK;
    return brz_spatial_check_same_dims(&op->operands[BRZ_SPATIAL_THIRD], brz_spatial_input(op));
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    brz_spatial_choose_layouts(op, brz_spatial_is_backward(op) ? 3 : 2);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    const settings *s = settings_of(op);
    brz_lrn_problem problem = {.across_channels = s->across_channels,
                               .backward = brz_spatial_is_backward(op),
                               .spatial_rank = (int)op->operands[0].tensor.rank - 2,
                               .radius = (s->local_size - 1) / 2};
    double scale = s->alpha;
    for (int i = 0; i < (s->across_channels ? 1 : problem.spatial_rank); i++)
        scale /= s->local_size;
    problem.response = (brz_response){s->k, (float)scale, -s->beta};
    if (problem.backward)
        brz_spatial_lower(op, &problem.chain, &problem.diff_dst, &problem.src);
    else
        brz_spatial_lower(op, &problem.chain, &problem.src, NULL);
    return brz_plan_lrn(plan, &problem);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const settings *s = settings_of(op);
    const brz_tensor *input = &brz_spatial_input(op)->tensor;
    const bool backward = brz_spatial_is_backward(op);
    brz_text_printf(text, " --dir=%s --alg=%s --dt=%s --ddt=%s", backward ? "BWD_D" : "FWD_D",
                    s->across_channels ? "ACROSS" : "WITHIN", brz_dtype_name(input->dtype),
                    brz_dtype_name(brz_spatial_output(op)->tensor.dtype));
    brz_spatial_print_layouts(op, text);
    if (backward) {
        const brz_tensor *src = &op->operands[BRZ_SPATIAL_THIRD].tensor;
        brz_text_printf(text, " --src-dt=%s", brz_dtype_name(src->dtype));
        brz_print_tag(text, " --src-tag=", src);
        brz_print_strides(text, " --src-strides=", 1, src);
    }
    brz_spatial_print_start(op, text);
    for (int dim = 2; dim < (int)input->rank; dim++)
        brz_spatial_print_key(op, 'i', dim, input->dims[dim], text);
    brz_text_printf(text, "_ls%ualpha", s->local_size);
    brz_text_float(text, s->alpha);
    brz_text_put(text, "beta");
    brz_text_float(text, s->beta);
    brz_text_put(text, "k");
    brz_text_float(text, s->k);
}

const brz_operation_kind brz_lrn_kind = {.name = "lrn",
                                         .describe = describe,
                                         .check = check,
                                         .choose_layouts = choose_layouts,
                                         .lower = lower,
                                         .print = print};

brz_status brz_lrn_create(brz_device *device, const brz_lrn_desc *desc, brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_LRN, primitive);
}
