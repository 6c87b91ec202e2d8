// The attributes that declare scales and zero points.
#include "attr.h"

static dnnl_status_t set(attributes *attr, quantisation given, const dnnl_dim_t *groups) {
    NEED(attr);
    REQUIRE(given.mask >= 0, "the mask is negative: %d", given.mask);
    REQUIRE(given.group_count >= 0 && given.group_count <= DNNL_MAX_NDIMS &&
                (groups || !given.group_count),
            "%d group dims were promised", given.group_count);
    REQUIRE(given.mask || !given.group_count, "a single value has no groups");
    REQUIRE(!given.mask || !given.is_on_host, "a host scalar has no mask");
    for (int d = 0; d < given.group_count; d++) {
        REQUIRE(groups[d] > 0, "a group has size %" PRId64, groups[d]);
        given.groups[d] = groups[d];
    }
    int at = 0; // they are kept in the order of their ids, as the log shows them
    while (at < attr->quantisation_count && attr->quantisations[at].id < given.id) at++;
    if (at == attr->quantisation_count || attr->quantisations[at].id != given.id) {
        quantisation *all =
            realloc(attr->quantisations, (attr->quantisation_count + 1) * sizeof given);
        if (!all) return dnnl_out_of_memory;
        memmove(all + at + 1, all + at, (attr->quantisation_count++ - at) * sizeof given);
        attr->quantisations = all;
    }
    attr->quantisations[at] = given;
    return dnnl_success;
}

static bool is_operand(int id) {
    return id == DNNL_ARG_SRC || id == DNNL_ARG_WEIGHTS || id == DNNL_ARG_DST;
}

dnnl_status_t dnnl_primitive_attr_set_scales_v3(attributes *attr, int id, int mask, int group_count,
                                                const dnnl_dims_t groups, dnnl_data_type_t type,
                                                int is_on_host, dnnl_quantization_mode_t mode) {
    REQUIRE(is_operand(id & ~DNNL_ARG_ATTR_POST_OP_DW) || id == DNNL_ARG_SRC_1 ||
                id == DNNL_ARG_SRC_2 || id == DNNL_ARG_WEIGHTS_1 || id == DNNL_ARG_WEIGHTS_2 ||
                (id >= DNNL_ARG_MULTIPLE_SRC && id < DNNL_ARG_MULTIPLE_DST),
            "argument %d takes no scales", id);
    REQUIRE(type == dnnl_f32 || type == dnnl_bf16 || type == dnnl_f16 ||
                (mask && (type == dnnl_e8m0 || type == dnnl_f8_e4m3)),
            "scales with mask %d cannot be %s", mask, dnnl_dt2str(type));
    REQUIRE(mode > dnnl_quantization_mode_undef && mode <= dnnl_quantization_mode_dynamic_fp,
            "%d is not a quantization mode", mode);
    const bool is_computed = id == DNNL_ARG_DST && mode != dnnl_quantization_mode_static_sazp;
    return set(attr,
               (quantisation){DNNL_ARG_ATTR_SCALES | id, mask, group_count, .type = type,
                              .is_on_host = is_on_host, .computed = is_computed ? mode : 0},
               groups);
}

dnnl_status_t dnnl_primitive_attr_set_scales_v2(attributes *attr, int id, int mask, int group_count,
                                                const dnnl_dims_t groups, dnnl_data_type_t type,
                                                int is_on_host) {
    return dnnl_primitive_attr_set_scales_v3(attr, id, mask, group_count, groups, type, is_on_host,
                                             dnnl_quantization_mode_static_sazp);
}

dnnl_status_t dnnl_primitive_attr_set_scales(attributes *attr, int id, int mask, int group_count,
                                             const dnnl_dims_t groups, dnnl_data_type_t type) {
    return dnnl_primitive_attr_set_scales_v2(attr, id, mask, group_count, groups, type, false);
}

dnnl_status_t dnnl_primitive_attr_set_scales_mask(attributes *attr, int id, int mask) {
    return dnnl_primitive_attr_set_scales(attr, id, mask, 0, NULL, dnnl_f32);
}

dnnl_status_t dnnl_primitive_attr_set_zero_points_v2(attributes *attr, int id, int mask,
                                                     int group_count, const dnnl_dims_t groups,
                                                     dnnl_data_type_t type, int is_on_host) {
    REQUIRE(is_operand(id) || id == DNNL_ARG_SRC_2 || id == DNNL_ARG_WEIGHTS_1 ||
                id == DNNL_ARG_WEIGHTS_2,
            "argument %d takes no zero points", id);
    const bool is_plain = id == DNNL_ARG_DST || id == DNNL_ARG_SRC_2;
    REQUIRE(is_plain ? type == dnnl_s32 && !group_count
                     : type_is_integer(type) && (mask || type_bits(type) >= 8),
            "argument %d takes no zero points of %s with this mask or these groups", id,
            dnnl_dt2str(type));
    return set(attr,
               (quantisation){DNNL_ARG_ATTR_ZERO_POINTS | id, mask, group_count, .type = type,
                              .is_on_host = is_on_host},
               groups);
}

dnnl_status_t dnnl_primitive_attr_set_zero_points(attributes *attr, int id, int mask,
                                                  int group_count, const dnnl_dims_t groups,
                                                  dnnl_data_type_t type) {
    return dnnl_primitive_attr_set_zero_points_v2(attr, id, mask, group_count, groups, type, false);
}

dnnl_status_t dnnl_primitive_attr_set_zero_points_mask(attributes *attr, int id, int mask) {
    return dnnl_primitive_attr_set_zero_points(attr, id, mask, 0, NULL, dnnl_s32);
}

dnnl_status_t dnnl_primitive_attr_set_precomputed_reductions(attributes *attr, int id, int mask,
                                                             int group_count,
                                                             const dnnl_dims_t groups,
                                                             dnnl_data_type_t type) {
    REQUIRE(id == DNNL_ARG_SRC && type == dnnl_s32, "precomputed reductions are src's, in s32");
    return set(
        attr,
        (quantisation){DNNL_ARG_ATTR_PRECOMPUTED_REDUCTIONS | id, mask, group_count, .type = type},
        groups);
}

dnnl_status_t dnnl_primitive_attr_set_rnn_data_qparams(attributes *attr, float scale, float shift) {
    NEED(attr);
    attr->rnn_data_scale = scale;
    attr->rnn_data_shift = shift;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_get_rnn_data_qparams(const attributes *attr, float *scale,
                                                       float *shift) {
    NEED(attr);
    GIVE(scale, attr->rnn_data_scale);
    GIVE(shift, attr->rnn_data_shift);
    return dnnl_success;
}

static dnnl_status_t set_rnn_scales(rnn_scales *scales, dnnl_dim_t count, int mask,
                                    const float *values) {
    NEED(values);
    REQUIRE(count > 0 && count <= INT32_MAX && mask >= 0,
            "%" PRId64 " scales were given, with mask %d", count, mask);
    float *copy = duplicate(values, count * sizeof *copy);
    if (!copy) return dnnl_out_of_memory;
    free(scales->values);
    *scales = (rnn_scales){count, count > 1 ? mask : 0, copy};
    return dnnl_success;
}

static dnnl_status_t get_rnn_scales(const rnn_scales *scales, dnnl_dim_t *count, int *mask,
                                    const float **values) {
    static const float one = 1;
    GIVE(count, scales->count ? scales->count : 1);
    GIVE(mask, scales->mask);
    GIVE(values, scales->count ? scales->values : &one);
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_set_rnn_weights_qparams(attributes *attr, dnnl_dim_t count,
                                                          int mask, const float *values) {
    NEED(attr);
    return set_rnn_scales(&attr->rnn_weights, count, mask, values);
}

dnnl_status_t dnnl_primitive_attr_get_rnn_weights_qparams(const attributes *attr, dnnl_dim_t *count,
                                                          int *mask, const float **values) {
    NEED(attr);
    return get_rnn_scales(&attr->rnn_weights, count, mask, values);
}

dnnl_status_t dnnl_primitive_attr_set_rnn_weights_projection_qparams(attributes *attr,
                                                                     dnnl_dim_t count, int mask,
                                                                     const float *values) {
    NEED(attr);
    return set_rnn_scales(&attr->rnn_projection, count, mask, values);
}

dnnl_status_t dnnl_primitive_attr_get_rnn_weights_projection_qparams(const attributes *attr,
                                                                     dnnl_dim_t *count, int *mask,
                                                                     const float **values) {
    NEED(attr);
    return get_rnn_scales(&attr->rnn_projection, count, mask, values);
}
