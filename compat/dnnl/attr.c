// An attribute's life, and its modes.
#include "attr.h"

dnnl_status_t attr_copy(attributes *to, const attributes *from) {
    if (!from) {
        *to = (attributes){.rnn_data_scale = 1};
        return dnnl_get_default_fpmath_mode(&to->fpmath);
    }
    *to = *from;
    to->post_ops.at = duplicate(from->post_ops.at, from->post_ops.count * sizeof(post_op));
    to->quantisations =
        duplicate(from->quantisations, from->quantisation_count * sizeof(quantisation));
    to->rnn_weights.values =
        duplicate(from->rnn_weights.values, from->rnn_weights.count * sizeof(float));
    to->rnn_projection.values =
        duplicate(from->rnn_projection.values, from->rnn_projection.count * sizeof(float));
    const bool is_whole =
        to->post_ops.at && to->quantisations && to->rnn_weights.values && to->rnn_projection.values;
    return is_whole ? dnnl_success : dnnl_out_of_memory;
}

void attr_release(attributes *attr) {
    free(attr->post_ops.at);
    free(attr->quantisations);
    free(attr->rnn_weights.values);
    free(attr->rnn_projection.values);
}

static dnnl_status_t create(attributes **result, const attributes *model) {
    NEED(result);
    attributes *attr = malloc(sizeof *attr);
    if (!attr) return dnnl_out_of_memory;
    const dnnl_status_t status = attr_copy(attr, model);
    if (status)
        dnnl_primitive_attr_destroy(attr);
    else
        *result = attr;
    return status;
}

dnnl_status_t dnnl_primitive_attr_create(attributes **result) { return create(result, NULL); }

dnnl_status_t dnnl_primitive_attr_clone(attributes **result, const attributes *attr) {
    NEED(attr);
    return create(result, attr);
}

dnnl_status_t dnnl_primitive_attr_destroy(attributes *attr) {
    if (attr) attr_release(attr);
    free(attr);
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_get_post_ops(const attributes *attr, const_dnnl_post_ops_t *ops) {
    NEED(attr && ops);
    *ops = &attr->post_ops;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_post_ops(attributes *attr, const_dnnl_post_ops_t ops) {
    NEED(attr && ops);
    post_op *copy = duplicate(ops->at, ops->count * sizeof *copy);
    if (!copy) return dnnl_out_of_memory;
    free(attr->post_ops.at);
    attr->post_ops = (struct dnnl_post_ops){ops->count, copy};
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_get_dropout_v2(const attributes *attr, const memory_desc **mask,
                                                 dnnl_data_type_t *seed_type, int *has_offset,
                                                 int *is_on_host) {
    NEED(attr);
    GIVE(mask, &attr->dropout.mask);
    GIVE(seed_type, attr->dropout.seed_type);
    GIVE(has_offset, attr->dropout.has_offset);
    GIVE(is_on_host, attr->dropout.is_on_host);
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_get_dropout(const attributes *attr, const memory_desc **mask) {
    return dnnl_primitive_attr_get_dropout_v2(attr, mask, NULL, NULL, NULL);
}

dnnl_status_t dnnl_primitive_attr_set_dropout_v2(attributes *attr, const memory_desc *mask,
                                                 dnnl_data_type_t seed_type, int has_offset,
                                                 int is_on_host) {
    NEED(attr && mask);
    REQUIRE(seed_type == dnnl_s32 || seed_type == dnnl_s64, "dropout's seed is %s, not s32 or s64",
            dnnl_dt2str(seed_type));
    attr->dropout.mask = *mask;
    attr->dropout.seed_type = seed_type;
    attr->dropout.has_offset = has_offset != 0;
    attr->dropout.is_on_host = is_on_host != 0;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_dropout(attributes *attr, const memory_desc *mask) {
    return dnnl_primitive_attr_set_dropout_v2(attr, mask, dnnl_s32, false, false);
}

brz_math attr_math(const attributes *attr) {
    static const brz_math modes[] = {[dnnl_fpmath_mode_bf16] = BRZ_MATH_BF16,
                                     [dnnl_fpmath_mode_f16] = BRZ_MATH_F16,
                                     [dnnl_fpmath_mode_any] = BRZ_MATH_ANY,
                                     [dnnl_fpmath_mode_tf32] = BRZ_MATH_TF32};
    return modes[attr->fpmath];
}

dnnl_status_t dnnl_primitive_attr_get_fpmath_mode_v2(const attributes *attr,
                                                     dnnl_fpmath_mode_t *mode, int *on_integers) {
    NEED(attr);
    GIVE(mode, attr->fpmath);
    GIVE(on_integers, attr->fpmath_on_integers);
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_get_fpmath_mode(const attributes *attr,
                                                  dnnl_fpmath_mode_t *mode) {
    NEED(mode);
    return dnnl_primitive_attr_get_fpmath_mode_v2(attr, mode, NULL);
}

dnnl_status_t dnnl_primitive_attr_set_fpmath_mode_v2(attributes *attr, dnnl_fpmath_mode_t mode,
                                                     int on_integers) {
    NEED(attr);
    REQUIRE((unsigned)mode <= dnnl_fpmath_mode_tf32, "%d is not an fpmath mode", mode);
    attr->fpmath = mode;
    attr->fpmath_on_integers = on_integers != 0;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_fpmath_mode(attributes *attr, dnnl_fpmath_mode_t mode) {
    return dnnl_primitive_attr_set_fpmath_mode_v2(attr, mode, false);
}

dnnl_status_t dnnl_primitive_attr_get_deterministic(const attributes *attr, int *value) {
    NEED(attr && value);
    *value = attr->is_deterministic;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_deterministic(attributes *attr, int value) {
    NEED(attr);
    attr->is_deterministic = value != 0;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_get_accumulation_mode(const attributes *attr,
                                                        dnnl_accumulation_mode_t *mode) {
    NEED(attr && mode);
    *mode = attr->accumulation;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_accumulation_mode(attributes *attr,
                                                        dnnl_accumulation_mode_t mode) {
    NEED(attr);
    REQUIRE((unsigned)mode <= dnnl_accumulation_mode_f16, "%d is not an accumulation mode", mode);
    attr->accumulation = mode;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_get_scratchpad_mode(const attributes *attr,
                                                      dnnl_scratchpad_mode_t *mode) {
    NEED(attr && mode);
    *mode = attr->scratchpad;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_scratchpad_mode(attributes *attr,
                                                      dnnl_scratchpad_mode_t mode) {
    NEED(attr);
    REQUIRE((unsigned)mode <= dnnl_scratchpad_mode_user, "%d is not a scratchpad mode", mode);
    attr->scratchpad = mode;
    return dnnl_success;
}

static unsigned rounding_bit(int id) {
    return id == DNNL_ARG_DST            ? ROUNDS_DST
           : id == DNNL_ARG_DIFF_SRC     ? ROUNDS_DIFF_SRC
           : id == DNNL_ARG_DIFF_WEIGHTS ? ROUNDS_DIFF_WEIGHTS
                                         : 0;
}

dnnl_status_t dnnl_primitive_attr_get_rounding(attributes *attr, int id,
                                               dnnl_rounding_mode_t *mode) {
    NEED(attr);
    GIVE(mode, attr->stochastic & rounding_bit(id) ? dnnl_rounding_mode_stochastic
                                                   : dnnl_rounding_mode_environment);
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_rounding(attributes *attr, int id,
                                               dnnl_rounding_mode_t mode) {
    NEED(attr);
    const bool is_stochastic = mode == dnnl_rounding_mode_stochastic;
    REQUIRE(mode == dnnl_rounding_mode_environment || (is_stochastic && rounding_bit(id)),
            "argument %d cannot have rounding mode %d", id, mode);
    attr->stochastic &= ~rounding_bit(id);
    if (is_stochastic) attr->stochastic |= rounding_bit(id);
    return dnnl_success;
}
