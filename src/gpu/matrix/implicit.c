// Plans implicit products: matrix_contraction.cl, with matrix_patches.cl as one operand's source.
#include <stdlib.h>

#include "gpu/generic/contraction.h"
#include "gpu/generic/stem.h"
#include "gpu/generic/window_tiling.h"
#include "gpu/matrix/contraction.h"
#include "gpu/matrix/self_check.h"
#include "plan/reshape.h"

enum { MOST_INDEX = 1 << 30, TAP_BITS = 10 };
enum { GROUP, IMAGE, SPACE, CHANNEL = SPACE + BRZ_MAX_SPATIAL, IMAGE_RANK };

// A tap's channels, padded to whole chunks.
static int64_t tap_pitch(const brz_implicit *problem) {
    return brz_round_up(problem->patches.channels,
                        BRZ_CHUNK_BYTES / (brz_sums_integers(&problem->product) ? 1 : 2));
}

void brz_matrix_describe_patches(brz_recipe *recipe, const brz_implicit *problem) {
    const brz_patches *patches = &problem->patches;
    const brz_window_axis *axes = patches->axes;
    brz_pass_divisor(recipe, "pixel0", axes[0].output);
    brz_pass_divisor(recipe, "pixel1", axes[1].output);
    brz_pass_divisor(recipe, "pixel2", axes[2].output);
    brz_pass_divisor(recipe, "tap0", axes[1].kernel);
    brz_pass_divisor(recipe, "tap1", axes[2].kernel);
    brz_pass_divisor(recipe, "tap2", tap_pitch(problem));
    const int64_t longest =
        brz_greater(axes[0].kernel, brz_greater(axes[1].kernel, axes[2].kernel));
    brz_define(recipe, "TAP_BITS", !problem->sums_pixels && longest <= TAP_BITS ? TAP_BITS : 0);
    brz_pass_size(recipe, "longest_kernel", longest);
    brz_pass_size(recipe, "channels", patches->channels);
    brz_generic_pass_geometry(recipe, problem);

    // The kernel finds the offsets of spots in the padding too.
    int64_t reach = patches->images * patches->image_stride + tap_pitch(problem);
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++)
        reach += patches->strides[i] * (axes[i].output * axes[i].stride + llabs(axes[i].pad) +
                                        longest * llabs(axes[i].dilation));
    brz_reach(recipe, reach);
}

// Copies a view to scratch, row-major, with its last axis padded to `pitch`.
static brz_status pad_channels(brz_plan *plan, const brz_space *space, int64_t pitch,
                               brz_dtype dtype, brz_view *view) {
    static const int in_order[] = {0, 1, 2, 3, 4, 5};
    const brz_view given = *view;
    brz_space padded = *space;
    padded.dims[space->rank - 1] = pitch;
    *view = brz_plan_dense(plan, dtype, &padded, in_order);
    return brz_plan_copy(plan, space, &given, view);
}

static brz_status place_images(brz_plan *plan, brz_implicit *problem) {
    brz_contraction *product = &problem->product;
    brz_patches *p = &problem->patches;
    brz_view *operand = problem->sums_pixels ? &product->b : &product->a, images = *operand;
    brz_space space = {
        IMAGE_RANK,
        {[GROUP] = brz_size_batch(product), [IMAGE] = p->images, [CHANNEL] = p->channels}};
    images.strides[IMAGE] = p->image_stride;
    images.strides[CHANNEL] = p->channel_stride;
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        space.dims[SPACE + i] = p->axes[i].input;
        images.strides[SPACE + i] = p->strides[i];
    }
    const brz_dtype dtype = brz_matrix_input_type(product, operand);
    if (images.dtype == dtype && brz_matrix_has_lines(&images, CHANNEL)) return BRZ_OK;

    BRZ_TRY(pad_channels(plan, &space, tap_pitch(problem), dtype, &images));
    p->image_stride = images.strides[IMAGE];
    p->channel_stride = 1;
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) p->strides[i] = images.strides[SPACE + i];
    *operand = (brz_view){.place = images.place, .dtype = dtype, .alignment = images.alignment};
    if (space.dims[GROUP] > 1) operand->strides[0] = images.strides[GROUP];
    return BRZ_OK;
}

// Gives each tap the room that it has among the patches, in the type that the unit reads.
static brz_status pad_filter(brz_plan *plan, brz_implicit *problem) {
    enum { OUT = 1, TAP, IN, FILTER_RANK };
    brz_contraction *p = &problem->product;
    const int64_t channels = problem->patches.channels, stride = p->b.strides[BRZ_AXIS_K];
    const brz_space space = {
        FILTER_RANK,
        {brz_size_batch(p), brz_size_n(p), brz_patches_taps(&problem->patches), channels}};
    brz_view filter = {.place = p->b.place,
                       .dtype = p->b.dtype,
                       .alignment = p->b.alignment,
                       .strides = {brz_axis_m(p) ? p->b.strides[0] : 0, p->b.strides[brz_axis_n(p)],
                                   channels * stride, stride}};
    BRZ_TRY(
        pad_channels(plan, &space, tap_pitch(problem), brz_matrix_input_type(p, &p->b), &filter));
    p->b = (brz_view){.place = filter.place,
                      .dtype = filter.dtype,
                      .alignment = filter.alignment,
                      .strides[BRZ_AXIS_K] = 1};
    if (brz_axis_m(p)) p->b.strides[0] = filter.strides[GROUP];
    p->b.strides[brz_axis_n(p)] = filter.strides[OUT];
    return BRZ_OK;
}

static int64_t padded_k(const brz_implicit *problem) {
    return brz_patches_taps(&problem->patches) * tap_pitch(problem);
}

// The problem as the kernel sees it. The stem has channels only where it shortens K.
static brz_stem pad_taps(const brz_implicit *given, brz_implicit *padded) {
    const brz_dtype dtype = brz_matrix_input_type(&given->product, &given->product.a);
    *padded = *given;
    if (given->sums_pixels || !dtype) return (brz_stem){0};
    brz_stem stem = brz_stem_of(given, dtype);
    if (stem.channels) padded->patches = brz_stem_patches(&stem);
    if (padded_k(padded) >= padded_k(given)) padded->patches = given->patches, stem.channels = 0;
    padded->product.k = padded_k(padded);
    return stem;
}

static brz_status plan_stem(brz_plan *plan, brz_stem *stem, brz_contraction *product) {
    int64_t tap_stride; // which is the tap's pitch
    BRZ_TRY(brz_plan_stem(plan, stem, &product->a));
    return brz_plan_stem_filter(plan, stem, brz_matrix_input_type(product, &product->b), product,
                                brz_stem_patches(stem).channels, &tap_stride);
}

static brz_status place_operands(brz_plan *plan, brz_implicit *p) {
    brz_contraction *product = &p->product;
    BRZ_TRY(place_images(plan, p));
    if (tap_pitch(p) != p->patches.channels) return pad_filter(plan, p);
    return brz_matrix_place_operand(plan, product,
                                    p->sums_pixels ? brz_axis_m(product) : brz_axis_n(product));
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *implicit,
                   brz_choices *choices) {
    brz_implicit p;
    pad_taps(implicit, &p);
    if (!brz_matrix_accept_product(hw, tuning, &p.product, choices)) return;
    if (brz_greater(brz_size_m(&p.product), brz_size_n(&p.product)) > MOST_INDEX)
        brz_decline(choices, "there are over 2^30 pixels or taps");
    else if (p.sums_pixels &&
             (brz_sums_integers(&p.product) || tap_pitch(&p) != p.patches.channels))
        brz_decline(choices, "a gradient of weights needs floats, and channels in multiples of 8");
    else
        brz_matrix_offer_tiles(hw, &p.product, choices);
}

static brz_status emit(brz_plan *plan, const void *implicit, const brz_config *config) {
    brz_implicit p;
    brz_stem stem = pad_taps(implicit, &p);
    brz_contraction *product = &p.product;
    const int m = brz_axis_m(product), n = brz_axis_n(product);
    BRZ_TRY(stem.channels ? plan_stem(plan, &stem, product) : place_operands(plan, &p));
    BRZ_TRY(brz_matrix_check_product(
        plan->device, product, p.sums_pixels && brz_matrix_is_turned(&product->a, m),
        p.sums_pixels || brz_matrix_is_turned(&product->b, n), config));
    return brz_matrix_launch_product(plan, product, &p, config);
}

const brz_impl brz_matrix_implicit = {"matrix", choose, emit};
