#include "weighted.h"

static const option options[] = {WEIGHTED_OPTIONS, {0}};

static brz_status describe(const void *given, const char *text, problem *p) {
    const weighted_settings *s = given;
    int64_t channels = -1;
    const keyed_extra extras[] = {{"oc", &channels, NULL}, {0}};
    keyed_problem keys;
    BRZ_TRY(parse_keyed(text, "i", extras, s->batch, &keys));
    weighted_dims dims = {
        keyed_input_dims(&keys), keyed_input_dims(&keys), {2, {keys.batch, channels}}, false};
    dims.weights.at[0] = channels;
    const brz_convolution_desc t = weighted_describe(p, s, &dims);
    problem_set_desc(p, BRZ_INNER_PRODUCT(.src = t.src, .weights = t.weights, .bias = t.bias,
                                          .dst = t.dst, .diff_src = t.diff_src,
                                          .diff_weights = t.diff_weights, .diff_bias = t.diff_bias,
                                          .diff_dst = t.diff_dst, .post_ops = t.post_ops,
                                          .math = t.math));
    return BRZ_OK;
}

const driver ip_driver = {"ip", options, sizeof(weighted_settings), describe};
