// The drivers of convolution and deconvolution.
#include "weighted.h"

// All of them run as direct.
static brz_status parse_algorithm(const char *text, void *value) {
    return parse_choice(text,
                        "direct, wino, auto, convolution_direct, convolution_winograd, "
                        "convolution_auto, deconvolution_direct, deconvolution_winograd",
                        value);
}

static const option options[] = {
    WEIGHTED_OPTIONS,
    {"alg", "direct", parse_algorithm, 1, {WEIGHTED_AT(algorithm)}},
    {"groups-dim", "true", parse_bool, 1, {WEIGHTED_AT(groups_dim)}},
    {0},
};

static dim_list weights_dims(const keyed_problem *keys, int64_t channels, int64_t groups,
                             bool has_groups_dim) {
    dim_list dims = has_groups_dim
                        ? (dim_list){3, {groups, channels / groups, keys->channels / groups}}
                        : (dim_list){2, {channels, keys->channels / groups}};
    for (int i = 0; i < keys->rank; i++) dims.at[dims.rank++] = keys->axes[i].kernel;
    return dims;
}

static brz_status describe(const weighted_settings *s, const char *text, bool transposed,
                           problem *p) {
    int64_t channels = -1, given_groups = 0;
    const keyed_extra extras[] = {{"oc", &channels, NULL}, {"g", &given_groups, NULL}, {0}};
    keyed_problem keys;
    BRZ_TRY(parse_keyed(text, transposed ? "oikspd" : "iokspd", extras, s->batch, &keys));
    const int64_t groups = brz_greater(given_groups, 1);
    if (channels % groups || keys.channels % groups || groups > UINT32_MAX)
        return expected("a g that divides ic and oc", text);

    weighted_dims dims = {keyed_input_dims(&keys),
                          weights_dims(&keys, channels, groups, given_groups && s->groups_dim),
                          keyed_output_dims(&keys), transposed};
    dims.dst.at[1] = channels;
    brz_convolution_desc desc = weighted_describe(p, s, &dims);
    desc.kind = transposed ? BRZ_KIND_DECONVOLUTION : BRZ_KIND_CONVOLUTION;
    desc.groups = (uint32_t)groups;
    for (int i = 0; i < keys.rank; i++) {
        const keyed_axis *axis = &keys.axes[i];
        desc.window.strides[i] = axis->stride;
        desc.window.dilations[i] = axis->gap + 1;
        desc.window.pad_before[i] = axis->pad;
        desc.window.pad_after[i] = axis->pad_after;
        if (!axis->input != !axis->output)
            problem_judge(p, VERDICT_SKIPPED, "no padding gives these sizes");
    }
    problem_set_desc(p, &desc);
    return BRZ_OK;
}

static brz_status describe_conv(const void *settings, const char *text, problem *p) {
    return describe(settings, text, false, p);
}

static brz_status describe_deconv(const void *settings, const char *text, problem *p) {
    return describe(settings, text, true, p);
}

const driver conv_driver = {"conv", options, sizeof(weighted_settings), describe_conv};
const driver deconv_driver = {"deconv", options, sizeof(weighted_settings), describe_deconv};
