// Runs any convolution as implicit products, copying what they cannot address as it lies.
#include <string.h>

#include "core/tensor.h"
#include "plan/convolution.h"
#include "plan/implicit.h"
#include "plan/map.h"
#include "plan/reshape.h"

enum { IMAGE_GROUP = BRZ_WINDOW_RANK }; // the axis that an image's groups are split onto
enum { TAPS_D = BRZ_FILTER_TAPS, TAPS_H, TAPS_W };

// Where a tensor's axes lie in a product, whose axis 0 is the groups' if there are several. The
// inner ones are an image's pixels, or a filter's taps and input channels.
typedef struct placement {
    int inner, channels;
    bool may_fold;
} placement;

static int axis_m(const brz_convolution *p) { return p->groups > 1; }
static int axis_n(const brz_convolution *p) { return axis_m(p) + 1; }

static bool place_output(const brz_convolution *p, placement to, brz_view *view) {
    brz_space space = brz_convolution_output_space(p);
    space.dims[BRZ_CHANNEL] = p->out_channels;
    space.dims[space.rank++] = p->groups;
    const brz_join joins[] = {
        {to.inner, 4, {BRZ_BATCH, BRZ_DEPTH, BRZ_HEIGHT, BRZ_WIDTH}, to.may_fold},
        {to.channels, 1, {BRZ_CHANNEL}, false},
        {0, 1, {IMAGE_GROUP}, false}};
    brz_view split = *view;
    if (p->groups > 1 && !brz_view_split(&split, BRZ_CHANNEL, p->out_channels, IMAGE_GROUP))
        return false;
    if (!brz_view_join(&split, &space, 2 + (p->groups > 1), joins)) return false;
    *view = split;
    return true;
}

static bool place_filter(const brz_convolution *p, placement to, brz_view *view) {
    const brz_space space = brz_convolution_filter_space(p);
    const brz_join joins[] = {{to.inner, 4, {TAPS_D, TAPS_H, TAPS_W, BRZ_FILTER_IN}, to.may_fold},
                              {to.channels, 1, {BRZ_FILTER_OUT}, false},
                              {0, 1, {BRZ_FILTER_GROUP}, false}};
    return brz_view_join(view, &space, 2 + (p->groups > 1), joins);
}

static bool sums_pixels(const brz_convolution *p) {
    return p->pass == BRZ_CONVOLUTION_BACKWARD_WEIGHTS;
}

// The factor that is not the patches: the filter, or the output for the weights' gradient.
static bool place_factor(const brz_convolution *p, brz_view *view) {
    return sums_pixels(p) ? place_output(p, (placement){BRZ_AXIS_K, axis_m(p), false}, view)
                          : place_filter(p, (placement){BRZ_AXIS_K, axis_n(p), false}, view);
}

static bool place_result(const brz_convolution *p, brz_view *view) {
    return sums_pixels(p) ? place_filter(p, (placement){axis_n(p), axis_m(p), true}, view)
                          : place_output(p, (placement){axis_m(p), axis_n(p), true}, view);
}

static bool on_cpu(const brz_plan *plan) { return plan->device->hw.dialect == BRZ_DIALECT_NONE; }

// Copies the filter to the layout that BRZ_ANY gives it. The CPU widens it on the way.
static brz_status repack_filter(brz_plan *plan, const brz_convolution *p, brz_view *copy) {
    const brz_space space = brz_convolution_filter_space(p);
    const brz_view filter = p->filter;
    const bool widens = on_cpu(plan) && (filter.dtype == BRZ_F16 || filter.dtype == BRZ_BF16);
    brz_tensor layout = {.dtype = widens ? BRZ_F32 : filter.dtype, .rank = BRZ_FILTER_RANK};
    memcpy(layout.dims, space.dims, sizeof layout.dims);
    brz_convolution_filter_layout(&plan->device->hw, p->pass, &layout);
    *copy = (brz_view){.place = brz_plan_scratch(plan, brz_tensor_span(&layout)),
                       .dtype = layout.dtype,
                       .alignment = 16,
                       .block_count = (int)layout.block_count};
    memcpy(copy->blocks, layout.blocks, sizeof layout.blocks);
    memcpy(copy->strides, layout.strides, sizeof layout.strides);
    BRZ_TRY(brz_plan_copy(plan, &space, &filter, copy));
    return brz_plan_zero_padding(plan, &space, copy);
}

static brz_status plan_factor(brz_plan *plan, const brz_convolution *p, brz_view *view) {
    *view = sums_pixels(p) ? p->output : p->filter;
    const bool takes_blocks = on_cpu(plan) && !sums_pixels(p);
    if (place_factor(p, view) &&
        (takes_blocks ? !brz_view_is_blocked(view, BRZ_AXIS_K) : !view->block_count))
        return BRZ_OK;
    const brz_space output = brz_convolution_output_space(p);
    *view = p->output;
    BRZ_TRY(sums_pixels(p) ? brz_plan_repack(plan, &output, brz_channels_last, view)
                           : repack_filter(plan, p, view));
    place_factor(p, view);
    return BRZ_OK;
}

static brz_patches cut_patches(const brz_convolution *p, brz_view *view) {
    const int64_t *strides = p->input.strides;
    brz_patches patches = {.images = p->images,
                           .channels = p->in_channels,
                           .image_stride = strides[BRZ_BATCH],
                           .channel_stride = strides[BRZ_CHANNEL]};
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        patches.axes[i] = p->axes[i];
        patches.strides[i] = strides[BRZ_DEPTH + i];
    }
    *view = (brz_view){
        .place = p->input.place, .dtype = p->input.dtype, .alignment = p->input.alignment};
    if (p->groups > 1) view->strides[0] = p->in_channels * patches.channel_stride;
    return patches;
}

// A forward pass or the weights' gradient, whose input has no blocks and whose chain can be placed.
static brz_status plan_product(brz_plan *plan, const brz_convolution *p) {
    brz_implicit implicit = {.sums_pixels = sums_pixels(p), .product.math = p->math};
    brz_contraction *product = &implicit.product;
    implicit.patches = cut_patches(p, sums_pixels(p) ? &product->b : &product->a);
    BRZ_TRY(plan_factor(plan, p, sums_pixels(p) ? &product->a : &product->b));

    const int64_t pixels = p->images * brz_patches_positions(&implicit.patches);
    const int64_t patch = brz_patches_taps(&implicit.patches) * p->in_channels;
    brz_chain *chain = &product->chain;
    brz_chain_copy(chain, &p->chain);
    for (int v = 0; v < chain->view_count; v++) place_result(p, &chain->views[v]);
    chain->space = (brz_space){axis_n(p) + 1, {p->groups}};
    chain->space.dims[axis_m(p)] = sums_pixels(p) ? p->out_channels : pixels;
    chain->space.dims[axis_n(p)] = sums_pixels(p) ? patch : p->out_channels;
    product->k = sums_pixels(p) ? pixels : patch;
    plan->depth--; // so that the product's implementation names the primitive
    const brz_status status = brz_plan_implicit(plan, &implicit);
    plan->depth++;
    return status;
}

// ---- The data gradient --------------------------------------------------------------------------

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

// Turns the data gradient into a forward pass from `output` to `input`, but for its axes.
static void exchange_images(brz_convolution *p) {
    const int64_t channels = p->in_channels;
    p->pass = BRZ_CONVOLUTION_FORWARD;
    p->in_channels = p->out_channels;
    p->out_channels = channels;
    p->input = p->output;
    brz_space space = {0};
    const brz_axes axes = {&space, 1, {&p->filter}};
    brz_axes_select(
        &axes, BRZ_FILTER_RANK,
        (int[]){BRZ_FILTER_GROUP, BRZ_FILTER_IN, BRZ_FILTER_OUT, TAPS_D, TAPS_H, TAPS_W});
    for (brz_window_axis *a = p->axes; a < p->axes + BRZ_MAX_SPATIAL; a++)
        *a = (brz_window_axis){a->output, a->input, a->kernel, a->stride, a->dilation, a->pad};
}

// Keeps the results at `phase` modulo the stride along one axis. Only the taps with tap dilation =
// phase + pad, modulo the stride, reach them; those are evenly spaced, and slide by 1.
static void keep_phase(brz_convolution *p, int i, int64_t phase) {
    const brz_window_axis whole = p->axes[i];
    const int64_t divisor = common_divisor(whole.stride, whole.dilation);
    const int64_t step = whole.stride / divisor, reach = phase + whole.pad;
    int64_t first = 0;
    while (first < whole.kernel && (reach - first * whole.dilation) % whole.stride) first++;
    brz_window_axis *axis = &p->axes[i];
    *axis = (brz_window_axis){.input = whole.input,
                              .output = brz_ceil_div(whole.output - phase, whole.stride),
                              .kernel = brz_ceil_div(whole.kernel - first, step),
                              .stride = 1,
                              .pad = (first * whole.dilation - reach) / whole.stride};
    axis->dilation = axis->kernel > 1 ? -whole.dilation / divisor : 1;
    if (axis->kernel) brz_view_slice(&p->filter, TAPS_D + i, first, axis->kernel > 1 ? step : 1);
    p->chain.space.dims[BRZ_DEPTH + i] = axis->output;
    for (int v = 0; v < p->chain.view_count; v++)
        brz_view_slice(&p->chain.views[v], BRZ_DEPTH + i, phase,
                       axis->output > 1 ? whole.stride : 1);
}

// One product for each phase of the axes from `i` on, so that none multiplies the zeros that the
// stride would leave between the outputs.
static brz_status plan_phases(brz_plan *plan, const brz_convolution *p, int i) {
    if (i == BRZ_MAX_SPATIAL) return plan_product(plan, p);
    for (int64_t phase = 0; phase < brz_lesser(p->axes[i].stride, p->axes[i].output); phase++) {
        brz_convolution part = *p;
        keep_phase(&part, i, phase);
        if (part.axes[i].kernel) {
            BRZ_TRY(plan_phases(plan, &part, i + 1));
            continue;
        }
        brz_map zeros = {.has_src = false};
        brz_chain_copy(&zeros.chain, &part.chain);
        BRZ_TRY(brz_plan_map(plan, &zeros));
    }
    return BRZ_OK;
}

// ---- Any pass -----------------------------------------------------------------------------------

static bool has_blocks_from(const brz_view *view, int first_axis) {
    for (int b = 0; b < view->block_count; b++)
        if (view->blocks[b].dim >= first_axis) return true;
    return false;
}

// In every phase too, since pixels without blocks can always be folded.
static bool can_place_chain(const brz_convolution *p) {
    for (int v = 0; v < p->chain.view_count; v++) {
        brz_view view = p->chain.views[v];
        const bool blocks_pixels = !sums_pixels(p) && (has_blocks_from(&view, BRZ_DEPTH) ||
                                                       brz_view_is_blocked(&view, BRZ_BATCH));
        if (blocks_pixels || !place_result(p, &view)) return false;
    }
    return true;
}

static brz_status emit(brz_plan *plan, const void *convolution, const brz_config *config) {
    (void)config;
    const brz_convolution *given = convolution;
    brz_convolution p = *given;
    const bool in_phases = p.pass == BRZ_CONVOLUTION_BACKWARD_DATA;
    if (in_phases) exchange_images(&p);

    const brz_space input = brz_convolution_input_space(&p);
    if (p.input.block_count) BRZ_TRY(brz_plan_repack(plan, &input, brz_channels_last, &p.input));
    if (in_phases && has_blocks_from(&p.filter, BRZ_FILTER_TAPS))
        BRZ_TRY(repack_filter(plan, &p, &p.filter));
    if (can_place_chain(&p)) return in_phases ? plan_phases(plan, &p, 0) : plan_product(plan, &p);

    brz_map finish = {.has_src = true};
    brz_chain_copy(&finish.chain, &given->chain);
    const bool is_whole =
        brz_dtype_is_integer(p.input.dtype) && brz_dtype_is_integer(p.filter.dtype);
    finish.src = brz_plan_dense(plan, is_whole ? BRZ_S32 : BRZ_F32, &finish.chain.space,
                                sums_pixels(&p) ? brz_filter_order : brz_channels_last);
    brz_chain_init(&p.chain, &finish.chain.space, &finish.src);
    BRZ_TRY(in_phases ? plan_phases(plan, &p, 0) : plan_product(plan, &p));
    return brz_plan_map(plan, &finish);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "implicit"});
}

const brz_impl brz_convolution_by_products = {"generic:products", choose, emit};
