#include "gpu/nvidia/sm90/stem.h"

#include "gpu/generic/support.h"
#include "jit/access.h"

extern const brz_source brz_source_sm90_stem_cu;

enum { WIDTH = BRZ_MAX_SPATIAL - 1, MOST_CHANNELS = 16, THREADS = 256 };

int brz_sm90_stem_channels(const brz_patches *patches, brz_dtype dtype) {
    const brz_window_axis *width = &patches->axes[WIDTH];
    if (patches->channels > MOST_CHANNELS || width->kernel == 1 || width->dilation != 1) return 0;
    int channels = 1; // wide pixels must start on 16 bytes
    while (channels < patches->channels || width->stride * channels * brz_dtype_bytes(dtype) % 16)
        channels *= 2;
    return channels;
}

brz_patches brz_sm90_stem_patches(const brz_patches *patches, int channels, brz_dtype dtype) {
    const brz_window_axis *width = &patches->axes[WIDTH];
    const int64_t row = ((width->output - 1) * width->stride + width->kernel) * channels;
    brz_patches wide = *patches;
    wide.channels = width->kernel * channels;
    wide.channel_stride = 1;
    wide.axes[WIDTH] = (brz_window_axis){
        .input = width->output, .output = width->output, .kernel = 1, .stride = 1, .dilation = 1};
    wide.strides[WIDTH] = width->stride * channels;
    wide.image_stride = brz_round_up(row, 16 / brz_dtype_bytes(dtype));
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
    recipe->entry = "sm90_stem";
    recipe->files[0] = &brz_source_sm90_stem_cu;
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

brz_status brz_sm90_plan_stem(brz_plan *plan, const brz_patches *patches, int channels,
                              brz_dtype dtype, brz_view *view, int *copies) {
    const brz_patches wide = brz_sm90_stem_patches(patches, channels, dtype);
    if (view->dtype == dtype && view->alignment == 16 && lies_as(patches, &wide, channels))
        return BRZ_OK;
    const int64_t bytes = brz_dtype_bytes(dtype),
                  runs = wide.images * wide.image_stride * bytes / 16;
    const copy c = {
        .patches = patches,
        .src = *view,
        .dst = {.place = brz_plan_scratch(plan, runs * 16), .dtype = dtype, .alignment = 16},
        .channels = channels,
        .is_second = (*copies)++ > 0,
        .runs = runs,
        .row_runs = wide.strides[WIDTH - 1] * bytes / 16};
    *view = c.dst;
    return brz_generic_launch(plan, brz_ceil_div(runs, THREADS), THREADS, describe, &c);
}
