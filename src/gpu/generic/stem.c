#include "gpu/generic/stem.h"

#include "gpu/generic/support.h"
#include "jit/access.h"

extern const brz_source brz_source_stem_cl;

enum { WIDTH = BRZ_MAX_SPATIAL - 1, MOST_CHANNELS = 16, THREADS = 256 };

brz_stem brz_stem_of(const brz_implicit *problem, brz_dtype dtype) {
    const brz_patches *patches = &problem->patches;
    const brz_window_axis *width = &patches->axes[WIDTH];
    brz_stem stem = {.given = patches, .dtype = dtype};
    if (brz_size_batch(&problem->product) > 1 || patches->channels > MOST_CHANNELS ||
        width->kernel == 1 || width->dilation != 1)
        return stem;
    stem.channels = 1; // wide pixels must start on 16 bytes
    while (stem.channels < patches->channels ||
           width->stride * stem.channels * brz_dtype_bytes(dtype) % 16)
        stem.channels *= 2;
    return stem;
}

brz_patches brz_stem_patches(const brz_stem *stem) {
    const brz_patches *patches = stem->given;
    const brz_window_axis *width = &patches->axes[WIDTH];
    const int channels = stem->channels;
    const int64_t row = ((width->output - 1) * width->stride + width->kernel) * channels;
    brz_patches wide = *patches;
    wide.channels = width->kernel * channels;
    wide.channel_stride = 1;
    wide.axes[WIDTH] = (brz_window_axis){
        .input = width->output, .output = width->output, .kernel = 1, .stride = 1, .dilation = 1};
    wide.strides[WIDTH] = width->stride * channels;
    wide.image_stride = brz_round_up(row, 16 / brz_dtype_bytes(stem->dtype));
    for (int s = WIDTH - 1; s >= 0; s--) {
        wide.strides[s] = wide.image_stride;
        wide.image_stride *= wide.axes[s].input;
    }
    return wide;
}

typedef struct copy {
    const brz_patches *patches;
    brz_view src, dst;
    int channels;
    bool is_second;
    int64_t runs, row_runs; // of 16 bytes
} copy;

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const copy *c = context;
    const brz_patches *p = c->patches;
    const brz_space space = {
        5, {p->images, p->axes[0].input, p->axes[1].input, p->axes[2].input, p->channels}};
    const brz_view src = {.place = c->src.place,
                          .dtype = c->src.dtype,
                          .strides = {p->image_stride, p->strides[0], p->strides[1], p->strides[2],
                                      p->channel_stride}};
    recipe->entry = "stem";
    recipe->files[0] = &brz_source_stem_cl;
    brz_gpu_start_early(plan, recipe);
    brz_define(recipe, "SRC_TYPE", src.dtype);
    brz_define(recipe, "DST_TYPE", c->dst.dtype);
    brz_define(recipe, "CHANNELS", c->channels);
    brz_emit_space(recipe, &space);
    brz_emit_view(recipe, "src", &space, &src);
    brz_pass_view(recipe, "dst", &c->dst);
    brz_pass_size(recipe, "is_second", c->is_second);
    brz_pass_size(recipe, "runs", c->runs);
    brz_pass_size(recipe, "row_runs", c->row_runs);
    brz_pass_size(recipe, "pad", p->axes[WIDTH].pad);
    brz_reach(recipe, c->runs * 16);
}

static bool lies_as(const brz_patches *p, const brz_patches *wide, int channels) {
    bool same = p->channels == channels && (p->channel_stride == 1 || channels == 1) &&
                !p->axes[WIDTH].pad && p->strides[WIDTH] == channels &&
                p->axes[WIDTH].input * channels == wide->strides[WIDTH - 1] &&
                (p->images == 1 || p->image_stride == wide->image_stride);
    for (int s = 0; s < WIDTH; s++)
        same &= p->axes[s].input == 1 || p->strides[s] == wide->strides[s];
    return same;
}

brz_status brz_plan_stem(brz_plan *plan, brz_stem *stem, brz_view *images) {
    const brz_patches wide = brz_stem_patches(stem);
    const brz_dtype dtype = stem->dtype;
    if (images->dtype == dtype && images->alignment == 16 &&
        lies_as(stem->given, &wide, stem->channels))
        return BRZ_OK;
    const int64_t bytes = brz_dtype_bytes(dtype),
                  runs = wide.images * wide.image_stride * bytes / 16;
    const copy c = {
        .patches = stem->given,
        .src = *images,
        .dst = {.place = brz_plan_scratch(plan, runs * 16), .dtype = dtype, .alignment = 16},
        .channels = stem->channels,
        .is_second = stem->copies++ > 0,
        .runs = runs,
        .row_runs = wide.strides[WIDTH - 1] * bytes / 16};
    *images = c.dst;
    return brz_generic_launch(plan, brz_ceil_div(runs, THREADS), THREADS, describe, &c);
}

// Each output channel is an image of one window.
brz_status brz_plan_stem_filter(brz_plan *plan, brz_stem *stem, brz_dtype dtype,
                                brz_contraction *product, int64_t tap_channels,
                                int64_t *tap_stride) {
    brz_view *filter = &product->b;
    const int n = brz_axis_n(product);
    brz_patches windows = {.images = brz_size_n(product),
                           .channels = stem->given->channels,
                           .image_stride = filter->strides[n],
                           .channel_stride = filter->strides[BRZ_AXIS_K]};
    int64_t stride = windows.channels * windows.channel_stride;
    for (int s = WIDTH; s >= 0; s--) {
        const int64_t kernel = stem->given->axes[s].kernel;
        windows.axes[s] = (brz_window_axis){kernel, 1, kernel, 1, 1, 0};
        windows.strides[s] = stride;
        stride *= kernel;
    }
    windows.axes[WIDTH].kernel = tap_channels / stem->channels;
    brz_stem of_filter = {&windows, dtype, stem->channels, stem->copies};
    BRZ_TRY(brz_plan_stem(plan, &of_filter, filter));
    const brz_patches wide = brz_stem_patches(&of_filter);
    filter->strides[n] = wide.image_stride;
    filter->strides[BRZ_AXIS_K] = 1;
    *tap_stride = wide.strides[WIDTH - 1];
    return BRZ_OK;
}
