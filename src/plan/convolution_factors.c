// A convolution's scales and zero points, which its implementations never see.
#include "plan/convolution.h"
#include "plan/map.h"
#include "plan/reshape.h"

static bool is_forward(const brz_convolution *p) { return p->pass == BRZ_CONVOLUTION_FORWARD; }

// Whether a view is the same along every axis but those in `mask`.
static bool varies_only_along(const brz_view *view, unsigned mask) {
    for (int axis = 0; axis < BRZ_MAX_AXES; axis++)
        if (!(mask >> axis & 1) && (view->strides[axis] || brz_view_is_blocked(view, axis)))
            return false;
    return true;
}

// Its groups and the results' channels become the image's channels, through a copy if need be.
static brz_status hoist_filter_scales(brz_plan *plan, brz_convolution *p) {
    brz_view *scales = &p->filter_factors.scales;
    const int kept = is_forward(p) ? BRZ_FILTER_OUT : BRZ_FILTER_IN;
    if (!brz_is_present(scales) || !varies_only_along(scales, 1u << BRZ_FILTER_GROUP | 1u << kept))
        return BRZ_OK;
    brz_space space = {BRZ_FILTER_RANK, {p->groups, 1, 1, 1, 1, 1}};
    space.dims[kept] = is_forward(p) ? p->out_channels : p->in_channels;
    const brz_join channels = {BRZ_CHANNEL, 2, {BRZ_FILTER_GROUP, kept}, false};
    if (!brz_view_join(scales, &space, 1, &channels)) {
        BRZ_TRY(brz_plan_repack(plan, &space, brz_filter_order, scales));
        brz_view_join(scales, &space, 1, &channels);
    }
    brz_window_prepend(&p->chain, BRZ_MUL, 0, scales);
    *scales = (brz_view){0};
    return BRZ_OK;
}

brz_status brz_convolution_hoist_scales(brz_plan *plan, brz_convolution *p) {
    BRZ_TRY(hoist_filter_scales(plan, p));
    brz_view *scales = &p->image_factors.scales;
    if (brz_is_present(scales) && varies_only_along(scales, 1u << BRZ_BATCH)) {
        brz_window_prepend(&p->chain, BRZ_MUL, 0, scales);
        *scales = (brz_view){0};
    }
    return BRZ_OK;
}

static brz_status apply(brz_plan *plan, const brz_space *space, const int *order, brz_dtype dtype,
                        brz_view *operand, brz_factors *factors) {
    if (!brz_has_factors(factors)) return BRZ_OK;
    brz_map map = {.has_src = true, .src = *operand};
    *operand = brz_plan_dense(plan, dtype, space, order);
    brz_chain_init(&map.chain, space, operand);
    if (brz_is_present(&factors->zero_points))
        brz_chain_append(&map.chain, BRZ_SUB, 0, 0, &factors->zero_points, NULL);
    if (brz_is_present(&factors->scales))
        brz_chain_append(&map.chain, BRZ_MUL, 0, 0, &factors->scales, NULL);
    *factors = (brz_factors){0};
    return brz_plan_map(plan, &map);
}

brz_status brz_convolution_apply_factors(brz_plan *plan, brz_convolution *p) {
    brz_view *image = is_forward(p) ? &p->input : &p->output;
    const brz_space pixels =
        is_forward(p) ? brz_convolution_input_space(p) : brz_convolution_output_space(p);
    const brz_space taps = brz_convolution_filter_space(p);
    const brz_contraction stored = {.k = p->in_channels,
                                    .a = *image,
                                    .b = p->filter,
                                    .a_factors = p->image_factors,
                                    .b_factors = p->filter_factors};
    const brz_dtype dtype = brz_sums_integers(&stored) ? BRZ_S32 : BRZ_F32;
    BRZ_TRY(apply(plan, &pixels, brz_channels_last, dtype, image, &p->image_factors));
    return apply(plan, &taps, brz_filter_order, dtype, &p->filter, &p->filter_factors);
}

bool brz_convolution_as_contraction(const brz_convolution *p, brz_contraction *product) {
    enum { M, N, K = BRZ_AXIS_K };
    for (const brz_window_axis *a = p->axes; a < p->axes + BRZ_MAX_SPATIAL; a++)
        if (a->kernel > 1 || a->stride > 1 || a->pad || a->input != a->output) return false;
    if (!is_forward(p) || p->groups > 1) return false;

    *product = (brz_contraction){.k = p->in_channels,
                                 .a = p->input,
                                 .b = p->filter,
                                 .a_factors = p->image_factors,
                                 .b_factors = p->filter_factors,
                                 .math = p->math};
    brz_view *const as[] = {&product->a, &product->a_factors.scales,
                            &product->a_factors.zero_points};
    brz_view *const bs[] = {&product->b, &product->b_factors.scales,
                            &product->b_factors.zero_points};
    const brz_space input = brz_convolution_input_space(p),
                    filter = brz_convolution_filter_space(p);
    const brz_join pixels = {M, 4, {BRZ_BATCH, BRZ_DEPTH, BRZ_HEIGHT, BRZ_WIDTH}, false};
    const brz_join of_a[] = {pixels, {K, 1, {BRZ_CHANNEL}, false}};
    const brz_join of_b[] = {{N, 1, {BRZ_FILTER_OUT}, false}, {K, 1, {BRZ_FILTER_IN}, false}};
    const brz_join of_dst[] = {pixels, {N, 1, {BRZ_CHANNEL}, false}};
    for (int i = 0; i < BRZ_COUNT(as); i++)
        if (!brz_view_join(as[i], &input, 2, of_a) || !brz_view_join(bs[i], &filter, 2, of_b))
            return false;
    // Zero points for each channel would cut the sums into single terms.
    if (brz_group_along_k(&product->a_factors.zero_points) == 1) return false;

    brz_chain *chain = &product->chain;
    brz_chain_copy(chain, &p->chain);
    for (int v = 0; v < chain->view_count; v++)
        if (!brz_view_join(&chain->views[v], &p->chain.space, 2, of_dst)) return false;
    chain->space = (brz_space){2, {brz_space_count(&input) / p->in_channels, p->out_channels}};
    return true;
}
