// A problem is src, then gate and up, then down if there is one: 8x64:64x256:256x64.
#include "driver.h"

typedef struct settings {
    attributes attributes;
    tensor_spec src, weights, dst;
    brz_algorithm activation;
    dim_mask dynamic;
} settings;

static brz_status parse_activation(const char *text, void *value) {
    static const brz_algorithm algorithms[] = {BRZ_SWISH, BRZ_GELU_ERF, BRZ_GELU_TANH, BRZ_RELU};
    int position;
    BRZ_TRY(parse_choice(text, "swish, gelu_erf, gelu_tanh, relu", &position));
    *(brz_algorithm *)value = algorithms[position];
    return BRZ_OK;
}

#define AT(field) offsetof(settings, field)
static const option options[] = {
    {"alg", "swish", parse_activation, 1, {AT(activation)}},
    {"dt", "f32", parse_dtype, 3, {AT(src.dtype), AT(weights.dtype), AT(dst.dtype)}},
    {"stag", "any", parse_tag, 1, {AT(src.tag)}},
    {"wtag", "any", parse_tag, 1, {AT(weights.tag)}},
    {"dtag", "any", parse_tag, 1, {AT(dst.tag)}},
    {"strides", "", parse_strides, 3, {AT(src.strides), AT(weights.strides), AT(dst.strides)}},
    {"runtime_dims_mask", "0", parse_mask, 1, {AT(dynamic)}},
    {0},
};

static brz_status describe(const void *given, const char *text, problem *p) {
    const settings *s = given;
    dim_list shapes[3];
    BRZ_TRY(parse_shapes(text, 2, 3, "a problem such as 8x64:64x256:256x64", shapes));
    const dim_list *src = &shapes[0], *gate = &shapes[1], *down = &shapes[2];
    const int last = src->rank - 1;
    if (last < 1 || gate->rank != 2 || src->at[last] != gate->at[0] ||
        (down->rank && (down->rank != 2 || gate->at[1] != down->at[0])))
        return expected("...xMxK:KxH, and perhaps :HxN", text);
    dim_list dst = *src;
    dst.at[last] = (down->rank ? down : gate)->at[1];
    p->depth = src->at[last];
    const uint32_t dynamic = s->dynamic.bits & ((1u << last) - 1);
    tensor_spec last_layer = s->weights;
    last_layer.strides.rank = 0; // they are for K x H

    brz_gated_mlp_desc *desc =
        BRZ_GATED_MLP(.activation = s->activation, .math = s->attributes.math);
    desc->dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->dst, &dst, dynamic);
    desc->src = problem_add(p, BRZ_SRC, ROLE_FACTOR, "src", &s->src, src, dynamic);
    desc->gate = problem_add(p, BRZ_GATE_WEIGHTS, ROLE_WEIGHTS, "gate", &s->weights, gate, 0);
    desc->up = problem_add(p, BRZ_UP_WEIGHTS, ROLE_WEIGHTS, "up", &s->weights, gate, 0);
    if (down->rank)
        desc->down = problem_add(p, BRZ_DOWN_WEIGHTS, ROLE_WEIGHTS, "down", &last_layer, down, 0);
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver gated_mlp_driver = {"gated_mlp", options, sizeof(settings), describe};
