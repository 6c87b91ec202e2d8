// Convolution's descriptor, which deconvolution shares: validation and the text form.
#include "ops/convolution.h"

#include "ops/quantisation.h"
#include "ops/spatial.h"

#define FIRST_DESC_SIZE 216

static brz_status check_ranks(const brz_operation *op) {
    const brz_operand *src = brz_weighted_operand(op, BRZ_ROLE_SRC);
    const brz_operand *weights = brz_weighted_operand(op, BRZ_ROLE_WEIGHTS);
    const brz_operand *dst = brz_weighted_operand(op, BRZ_ROLE_DST);
    const uint32_t rank = src->tensor.rank;
    if (rank < 3 || rank > BRZ_WINDOW_RANK)
        return brz_fail(BRZ_INVALID,
                        "%s has %u dims, but must have 3 to 5: batch, channels and spatial ones",
                        src->name, rank);
    if (dst->tensor.rank != rank)
        return brz_fail(BRZ_INVALID, "%s has %u dims, but must have %u, as %s does", dst->name,
                        dst->tensor.rank, rank, src->name);
    if (weights->tensor.rank != rank && weights->tensor.rank != rank + 1)
        return brz_fail(BRZ_INVALID,
                        "%s has %u dims, but must have %u, as %s does, or %u with one for groups",
                        weights->name, weights->tensor.rank, rank, src->name, rank + 1);
    return BRZ_OK;
}

static brz_status import_settings(brz_operation *op, const brz_convolution_desc *desc) {
    const brz_operand *weights = brz_weighted_operand(op, BRZ_ROLE_WEIGHTS);
    const int64_t *dims = weights->tensor.dims;
    const int spatial_rank = (int)brz_weighted_operand(op, BRZ_ROLE_SRC)->tensor.rank - 2;
    const int first_tap = (int)weights->tensor.rank - spatial_rank;
    brz_convolution_settings *s = (void *)op->settings;
    *s = (brz_convolution_settings){desc->window, desc->groups, first_tap == 3};
    if (!s->groups) s->groups = s->has_groups_dim ? dims[0] : 1;
    for (int dim = 0; dim < (int)weights->tensor.rank; dim++)
        if (!dims[dim] && (dim >= first_tap || dim < first_tap - 2))
            return brz_fail(BRZ_INVALID, "dim %d of %s is 0, but must be at least 1: it counts %s",
                            dim, weights->name, dim ? "taps" : "groups");
    for (int i = 0; i < spatial_rank; i++) {
        if (!s->window.kernel[i]) s->window.kernel[i] = dims[first_tap + i];
        if (s->window.kernel[i] != dims[first_tap + i])
            return brz_fail(
                BRZ_INVALID,
                "window.kernel[%d] is %" PRId64 ", but must be 0 or %" PRId64 ", dim %d of %s", i,
                s->window.kernel[i], dims[first_tap + i], first_tap + i, weights->name);
    }
    return brz_spatial_import_window(&s->window, spatial_rank, -INT32_MAX);
}

brz_status brz_convolution_describe(const void *theirs, brz_operation *op) {
    brz_convolution_desc desc;
    BRZ_TRY(brz_import("the convolution descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    BRZ_TRY(brz_weighted_describe(op, BRZ_WEIGHTED_DESC(desc)));
    BRZ_TRY(check_ranks(op));
    BRZ_TRY(import_settings(op, &desc));
    return brz_spatial_add_post_ops(op, desc.post_ops);
}

// `groups` share the image's channels, and this dim of the weights counts one share.
static brz_status check_channels(const brz_operation *op, int dim, brz_role role, int64_t groups) {
    const brz_operand *image = brz_weighted_operand(op, role);
    const int64_t channels = image->tensor.dims[BRZ_CHANNEL];
    const int64_t divisor = brz_convolution_settings_of(op)->groups;
    if (channels % divisor)
        return brz_fail(BRZ_INVALID,
                        "dim 1 of %s is %" PRId64 ", but must be a multiple of the %" PRId64
                        " groups",
                        image->name, channels, divisor);
    return brz_weighted_expect(brz_weighted_operand(op, BRZ_ROLE_WEIGHTS), dim, channels / groups,
                               groups > 1 ? "the channels in a group of" : "the channels of",
                               image);
}

// The weights' first dim is to be cut into the groups, as are those of their factors.
static brz_status check_hidden_groups(const brz_operation *op) {
    const brz_operand *weights = brz_weighted_operand(op, BRZ_ROLE_WEIGHTS);
    const int64_t channels = weights->tensor.dims[0] / brz_convolution_settings_of(op)->groups;
    for (int i = 0; i < op->operand_count; i++) {
        const brz_operand *operand = &op->operands[i];
        if ((operand->slot & ~BRZ_SCALES(BRZ_ZERO_POINTS(0))) != weights->slot ||
            operand->tensor.rank != weights->tensor.rank)
            continue;
        const int64_t run = brz_tensor_block(&operand->tensor, 0) *
                            (operand == weights ? 1 : brz_quantisation_group(op, i, 0));
        if (channels % run)
            return brz_fail(BRZ_UNSUPPORTED,
                            "runs of %" PRId64 " channels in %s straddle the groups of %" PRId64
                            "; give the weights a dim for their groups",
                            run, operand->name, channels);
    }
    return BRZ_OK;
}

brz_status brz_convolution_check(const brz_operation *op) {
    const brz_convolution_settings *s = brz_convolution_settings_of(op);
    const brz_operand *weights = brz_weighted_operand(op, BRZ_ROLE_WEIGHTS);
    if (s->has_groups_dim && weights->tensor.dims[0] != s->groups)
        return brz_fail(BRZ_INVALID,
                        "dim 0 of %s is %" PRId64 ", but must be %" PRId64 ", the groups",
                        weights->name, weights->tensor.dims[0], s->groups);
    BRZ_TRY(check_channels(op, s->has_groups_dim, BRZ_ROLE_DST, s->has_groups_dim ? s->groups : 1));
    BRZ_TRY(check_channels(op, s->has_groups_dim + 1, BRZ_ROLE_SRC, s->groups));
    if (s->groups > 1 && !s->has_groups_dim) BRZ_TRY(check_hidden_groups(op));
    return brz_weighted_check(op);
}

static brz_status check(const brz_operation *op) {
    BRZ_TRY(brz_convolution_check(op));
    const brz_operand *src = brz_weighted_operand(op, BRZ_ROLE_SRC);
    for (int dim = 2; dim < (int)src->tensor.rank; dim++)
        BRZ_TRY(brz_spatial_check_output(&brz_convolution_settings_of(op)->window, dim, src,
                                         brz_weighted_operand(op, BRZ_ROLE_DST)));
    return BRZ_OK;
}

void brz_convolution_print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const brz_convolution_settings *s = brz_convolution_settings_of(op);
    const brz_tensor *src = &brz_weighted_operand(op, BRZ_ROLE_SRC)->tensor;
    const brz_tensor *dst = &brz_weighted_operand(op, BRZ_ROLE_DST)->tensor;
    if (s->groups > 1 && !s->has_groups_dim) brz_text_put(text, " --groups-dim=false");
    brz_weighted_print(op, text);
    if (s->groups > 1 || s->has_groups_dim) brz_text_printf(text, "g%" PRId64, s->groups);
    for (int dim = 2, i = 0; dim < (int)src->rank; dim++, i++) {
        const int64_t values[] = {src->dims[dim],
                                  dst->dims[dim],
                                  s->window.kernel[i],
                                  s->window.strides[i],
                                  s->window.dilations[i] - 1,
                                  s->window.pad_before[i]};
        for (int key = 0; key < BRZ_COUNT(values); key++)
            brz_text_printf(text, "%s%c%c%" PRId64, key ? "" : "_", "ioksdp"[key],
                            "whd"[(int)src->rank - 1 - dim], values[key]);
    }
}

const brz_operation_kind brz_convolution_kind = {.name = "conv",
                                                 .describe = brz_convolution_describe,
                                                 .check = check,
                                                 .choose_layouts = brz_convolution_choose_layouts,
                                                 .lower = brz_convolution_lower,
                                                 .print = brz_convolution_print};

brz_status brz_convolution_create(brz_device *device, const brz_convolution_desc *desc,
                                  brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_CONVOLUTION, primitive);
}
