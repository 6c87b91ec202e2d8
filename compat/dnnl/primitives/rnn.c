#include "primitives/rnn.h"

typedef struct member {
    int id, ndims;
    brz_slot slot;
    const char *name, *diff_name;
    size_t field, diff_field; // in Brazen's descriptor
} member;

#define MEMBER(id, slot, name, field, ndims)                                                       \
    {                                                                                              \
        DNNL_ARG_##id, ndims, slot, name, "diff_" name, offsetof(brz_rnn_desc, field),             \
            offsetof(brz_rnn_desc, diff_##field)                                                   \
    }
static const member members[RNN_MEMBERS] = {
    MEMBER(SRC_LAYER, BRZ_SRC, "src_layer", src, 3),
    MEMBER(SRC_ITER, BRZ_RNN_SRC_STATE, "src_iter", src_state, 4),
    MEMBER(SRC_ITER_C, BRZ_RNN_SRC_CELL, "src_iter_c", src_cell, 4),
    MEMBER(AUGRU_ATTENTION, BRZ_RNN_ATTENTION, "attention", attention, 3),
    MEMBER(WEIGHTS_LAYER, BRZ_WEIGHTS, "wei_layer", weights, 5),
    MEMBER(WEIGHTS_ITER, BRZ_RNN_STATE_WEIGHTS, "wei_iter", state_weights, 5),
    MEMBER(WEIGHTS_PEEPHOLE, BRZ_RNN_PEEPHOLE, "wei_peephole", peephole, 4),
    MEMBER(WEIGHTS_PROJECTION, BRZ_RNN_PROJECTION, "wei_proj", projection, 4),
    MEMBER(BIAS, BRZ_BIAS, "bias", bias, 4),
    MEMBER(DST_LAYER, BRZ_DST, "dst_layer", dst, 3),
    MEMBER(DST_ITER, BRZ_RNN_DST_STATE, "dst_iter", dst_state, 4),
    MEMBER(DST_ITER_C, BRZ_RNN_DST_CELL, "dst_iter_c", dst_cell, 4),
};

static bool has(const network *n, int m) { return desc_is_given(n->values[m]); }

static dnnl_status_t check(const network *n) {
    if (!n->is_backward) TRY(check_forward(n->pass));
    REQUIRE(!n->is_backward || n->pass == dnnl_backward, "%s is not backward",
            dnnl_prop_kind2str(n->pass));
    REQUIRE(n->direction >= dnnl_unidirectional_left2right &&
                n->direction <= dnnl_bidirectional_sum,
            "%d is not a direction", n->direction);
    REQUIRE(n->cell != dnnl_vanilla_rnn || n->activation == dnnl_eltwise_relu ||
                n->activation == dnnl_eltwise_tanh || n->activation == dnnl_eltwise_logistic,
            "an RNN's activation cannot be %s", dnnl_alg_kind2str(n->activation));
    REQUIRE(has(n, SRC_LAYER) && has(n, DST_LAYER) && has(n, WEIGHTS_LAYER) &&
                has(n, WEIGHTS_ITER) && (has(n, ATTENTION) || n->cell < dnnl_vanilla_augru),
            "src_layer, dst_layer, both weights and an AUGRU's attention are needed");
    REQUIRE(n->cell != dnnl_vanilla_lstm ||
                (has(n, SRC_ITER) == has(n, SRC_ITER_C) && has(n, DST_ITER) == has(n, DST_ITER_C)),
            "an LSTM's state and cell come together");
    for (int m = 0; m < RNN_MEMBERS; m++) {
        REQUIRE(!has(n, m) || n->values[m]->ndims == members[m].ndims, "%s must have %d dims",
                members[m].name, members[m].ndims);
        if (!n->is_backward) continue;
        REQUIRE(has(n, m) == desc_is_given(n->diffs[m]) &&
                    (!has(n, m) || desc_same_dims(n->values[m], n->diffs[m])),
                "%s and its gradient must come together, with the same dims", members[m].name);
    }
    return check_hint(n->hint, dnnl_rnn);
}

const brz_tensor *rnn_add_scales(primitive_desc *pd, brz_slot slot, const rnn_scales *scales,
                                 const memory_desc *weights, bool inverts) {
    const memory_desc desc =
        desc_shaped(&(quantisation){.mask = scales->mask, .type = dnnl_f32}, weights);
    const size_t count = dnnl_memory_desc_get_size(&desc) / sizeof(float);
    if (scales->mask && count > (size_t)scales->count) {
        pd_fail(pd, INVALID("the mask needs %zu scales, not %" PRId64, count, scales->count));
        return NULL;
    }
    float *values = malloc((count + 1) * sizeof *values);
    if (!values) {
        pd_fail(pd, dnnl_out_of_memory);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        values[i] = !scales->count ? 1 : inverts ? 1 / scales->values[i] : scales->values[i];
    const brz_tensor *tensor = pd_constant(pd, slot, &desc, values);
    free(values);
    return tensor;
}

// oneDNN stores scale x + shift, so Brazen's scales are the reciprocals.
static void quantise(primitive_desc *pd, int m, argument *a) {
    const attributes *attr = &pd->attr;
    const brz_slot slot = members[m].slot;
    if (m >= WEIGHTS_LAYER && m <= PROJECTION) {
        a->tensor.scales = rnn_add_scales(
            pd, BRZ_SCALES(slot), m == PROJECTION ? &attr->rnn_projection : &attr->rnn_weights,
            &a->desc, true);
        return;
    }
    const memory_desc one = desc_dense(1, &(dnnl_dim_t){1}, dnnl_f32);
    a->tensor.scales = pd_constant(pd, BRZ_SCALES(slot), &one, &(float){1 / attr->rnn_data_scale});
    a->tensor.zero_points = pd_constant(pd, BRZ_ZERO_POINTS(slot), &one, &attr->rnn_data_shift);
}

// The weights close ranks in a query, but sources and destinations keep their places.
static role role_in(const network *n, int m, bool is_diff) {
    role as = {members[m].id, members[m].slot, members[m].name, dnnl_query_src_md, m};
    if (m >= DST_LAYER) {
        as.query = dnnl_query_dst_md;
        as.index = m - DST_LAYER;
    } else if (m >= WEIGHTS_LAYER) {
        as.query = dnnl_query_weights_md;
        as.index = 0;
        for (int before = WEIGHTS_LAYER; before < m; before++) as.index += has(n, before);
    }
    if (is_diff)
        as = (role){as.id + TO_DIFF, BRZ_DIFF(as.slot), members[m].diff_name, as.query + 1,
                    as.index};
    if (m == ATTENTION) as.query = dnnl_query_undef;
    return as;
}

static void add_member(primitive_desc *pd, const network *n, int m, bool is_diff,
                       brz_rnn_desc *desc) {
    const bool is_dst = m >= DST_LAYER, is_written = is_diff ? !is_dst : is_dst && !n->is_backward;
    role as = role_in(n, m, is_diff);
    if (is_dst && !is_diff && n->is_backward) as.slot = 0; // the workspace has all that is needed
    memory_desc given = has(n, m) ? *(is_diff ? n->diffs : n->values)[m] : no_desc;
    if (desc_is_open(&given) && (is_dst || m < WEIGHTS_LAYER)) desc_pack(&given, NULL);
    argument *a = pd_add(pd, as, is_written ? WRITTEN : READ, &given);
    if (a && (given.type == dnnl_u8 || given.type == dnnl_s8) && !is_diff) quantise(pd, m, a);
    *(const brz_tensor **)((char *)desc + (is_diff ? members[m].diff_field : members[m].field)) =
        tensor_of(a);
}

static void add_parameters(primitive_desc *pd, const network *n) {
    PD_PARAMETER(pd, dnnl_query_cell_kind, n->cell);
    PD_PARAMETER(pd, dnnl_query_direction, n->direction);
    PD_PARAMETER(pd, dnnl_query_activation_kind, n->activation);
    PD_PARAMETER(pd, dnnl_query_alpha_f32, n->alpha);
    PD_PARAMETER(pd, dnnl_query_undef, n->flags); // for the key and the log
}

dnnl_status_t rnn_create(primitive_desc **result, dnnl_engine_t engine, const network *n) {
    TRY(check(n));
    primitive_desc *pd;
    TRY(pd_begin(&pd, engine, dnnl_rnn, n->pass, n->attr));
    add_parameters(pd, n);
    brz_rnn_desc *desc =
        BRZ_RNN(.cell = n->cell == dnnl_vanilla_rnn                            ? BRZ_RNN_VANILLA
                        : n->cell == dnnl_vanilla_lstm                         ? BRZ_RNN_LSTM
                        : n->cell == dnnl_lbr_gru || n->cell == dnnl_lbr_augru ? BRZ_RNN_LBR_GRU
                                                                               : BRZ_RNN_GRU,
                .direction = n->direction - dnnl_unidirectional_left2right,
                .activation = eltwise_to_brazen(n->activation), .alpha = n->alpha,
                .has_workspace = n->pass != dnnl_forward_inference, .math = attr_math(&pd->attr),
                .accumulate =
                    n->is_backward && !(n->flags & dnnl_rnn_flags_diff_weights_overwrite));
    for (int is_diff = 0; is_diff <= n->is_backward; is_diff++)
        for (int m = 0; m < RNN_MEMBERS; m++) add_member(pd, n, m, is_diff, desc);
    const memory_desc unknown = desc_open(1, &(dnnl_dim_t){1}, dnnl_u8); // Brazen gives its size
    if (desc->has_workspace)
        pd_add(pd, role_of(DNNL_ARG_WORKSPACE), n->is_backward ? READ : WRITTEN, &unknown);
    return pd_finish(pd, desc, NULL, TAKES_RNN_SCALES, result);
}
