#include "weighted.h"

#include <math.h>

brz_status parse_weighted_pass(const char *text, void *value) {
    int position;
    BRZ_TRY(parse_choice(text, "FWD_B, FWD_D, FWD_I, BWD_D, BWD_W, BWD_WB", &position));
    *(weighted_pass *)value = (weighted_pass)position;
    return BRZ_OK;
}

// The product of the dims from `first` on.
static int64_t count_from(const dim_list *dims, int first) {
    int64_t count = 1;
    for (int dim = first; dim < dims->rank; dim++) count *= dims->at[dim];
    return count;
}

// To these drivers, weights per_oc vary along their first dim, and along the groups' before it.
static void mask_output_channels(factor_list *list, bool has_groups_dim) {
    for (factor_spec *spec = list->items; spec < list->items + list->count; spec++)
        if (spec->owner == BRZ_WEIGHTS && spec->tensor.mask.is_per_oc)
            spec->tensor.mask.bits = has_groups_dim ? 3 : 1;
}

brz_convolution_desc weighted_describe(problem *p, const weighted_settings *s,
                                       const weighted_dims *dims) {
    const bool has_groups_dim = dims->weights.rank > dims->src.rank;
    const dim_list channels = {1, {dims->dst.at[1]}};
    tensor_spec bias = s->bias;
    if (!bias.dtype && (s->pass == FWD_B || s->pass == BWD_WB))
        bias.dtype = s->weights.dtype == BRZ_F64 ? BRZ_F64 : BRZ_F32;

    brz_convolution_desc desc = *BRZ_CONVOLUTION(.math = s->attributes.math);
    if (s->pass < BWD_D) {
        desc.dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->dst, &dims->dst, 0);
    } else if (s->pass == BWD_D) {
        desc.diff_src =
            problem_add(p, BRZ_DIFF(BRZ_SRC), ROLE_OUTPUT, "diff_src", &s->src, &dims->src, 0);
    } else {
        desc.diff_weights = problem_add(p, BRZ_DIFF(BRZ_WEIGHTS), ROLE_OUTPUT, "diff_weights",
                                        &s->weights, &dims->weights, 0);
    }
    if (!desc.diff_src)
        desc.src = problem_add(p, BRZ_SRC, ROLE_FACTOR, "src", &s->src, &dims->src, 0);
    if (!desc.dst)
        desc.diff_dst = problem_add(p, BRZ_DIFF(BRZ_DST), desc.src ? ROLE_WEIGHTS : ROLE_FACTOR,
                                    "diff_dst", &s->dst, &dims->dst, 0);
    if (!desc.diff_weights)
        desc.weights =
            problem_add(p, BRZ_WEIGHTS, ROLE_WEIGHTS, "weights", &s->weights, &dims->weights, 0);
    if (bias.dtype && desc.dst)
        desc.bias = problem_add(p, BRZ_BIAS, ROLE_OPERAND, "bias", &bias, &channels, 0);
    if (bias.dtype && desc.diff_weights)
        desc.diff_bias =
            problem_add(p, BRZ_DIFF(BRZ_BIAS), ROLE_SIDE_OUTPUT, "diff_bias", &bias, &channels, 0);
    if (p->verdict == VERDICT_MALFORMED) return desc;

    attributes given = s->attributes;
    if (given.post_ops.count && !desc.dst)
        problem_judge(p, VERDICT_SKIPPED, "a backward pass takes no post-ops");
    mask_output_channels(&given.scales, has_groups_dim);
    mask_output_channels(&given.zero_points, has_groups_dim);
    desc.post_ops = problem_add_attributes(p, &given);

    // Each weight meets each position once, whichever tensor the products add up to.
    const dim_list *positions = dims->transposed ? &dims->src : &dims->dst;
    const double products = (double)count_from(&dims->weights, 0) * (double)positions->at[0] *
                            (double)count_from(positions, 2);
    const int64_t results = element_count(&p->operands[0].actual);
    p->depth = results ? (int64_t)ceil(products / (double)results) : 0;
    return desc;
}
