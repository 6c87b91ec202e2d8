// Random attributes, and the arguments that come with them.
#include "problem.h"

void provide(int id, desc d, filling with) {
    p.provisions[p.provision_count++] = (provision){id, d, .filling = with};
}

static desc masked(shape owner, int mask, dnnl_dim_t group, type t) {
    shape s = {1, {1}};
    for (int d = 0; d < owner.ndims; d++)
        if (mask >> d & 1) s.dims[0] *= owner.dims[d];
    s.dims[0] /= group;
    return dense(s, t);
}

// All steps are continuous, so that a rounding error stays one.
void add_post_ops(shape dst, unsigned kinds) {
    dnnl_post_ops_t ops;
    MUST(dnnl_post_ops_create(&ops));
    const int count = p.flaw || chance(50) ? 0 : between(1, 3);
    for (int i = 0; i < count; i++) {
        const int base = DNNL_ARG_ATTR_MULTIPLE_POST_OP(i);
        const unsigned kind = kinds & 1u << between(0, 3);
        if (kind == SUM && !i) {
            MUST(dnnl_post_ops_append_sum(ops, PICK(1, 2), chance(10), dnnl_data_type_undef));
        } else if (kind == BINARY && chance(15)) {
            MUST(dnnl_post_ops_append_binary_v2(ops, dnnl_binary_select,
                                                dense(broadcast_from(dst), dnnl_f32),
                                                dense(dst, dnnl_s8)));
            provide(base | DNNL_ARG_SRC_1, NULL, SIGNED);
            provide(base | DNNL_ARG_SRC_2, NULL, SMALL_COUNTS);
        } else if (kind == BINARY) {
            const shape s = broadcast_from(dst);
            MUST(dnnl_post_ops_append_binary(
                ops, PICK(dnnl_binary_add, dnnl_binary_mul, dnnl_binary_max, dnnl_binary_sub),
                chance(25) ? open_layout(s, dnnl_f32) : dense(s, PICK(dnnl_f32, dnnl_s8))));
            provide(base | DNNL_ARG_SRC_1, NULL, SIGNED);
        } else if (kind == PRELU) {
            const int mask = PICK(0, 2, 3);
            MUST(dnnl_post_ops_append_prelu(ops, mask));
            provide(base | DNNL_ARG_WEIGHTS, masked(dst, mask, 1, dnnl_f32), SIGNED);
        } else if (kinds & ELTWISE) {
            const int function = PICK(dnnl_eltwise_relu, dnnl_eltwise_linear, dnnl_eltwise_clip,
                                      dnnl_eltwise_gelu_erf, dnnl_eltwise_swish);
            MUST(dnnl_post_ops_append_eltwise(ops, function, 0.25f * between(0, 2), 2));
            p.is_exact &= function != dnnl_eltwise_gelu_erf && function != dnnl_eltwise_swish;
        } else {
            break;
        }
    }
    if (count) MUST(dnnl_primitive_attr_set_post_ops(p.attr, ops));
    MUST(dnnl_post_ops_destroy(ops));
}

// Groups are along a matmul's K, in the weights.
void add_factors(int id, shape owner, int mask, dnnl_dim_t group, type t) {
    const bool are_scales = id & DNNL_ARG_ATTR_SCALES, is_on_host = !mask && chance(20);
    MUST((are_scales ? dnnl_primitive_attr_set_scales_v2 : dnnl_primitive_attr_set_zero_points_v2)(
        p.attr, id % DNNL_ARG_ATTR_SCALES, mask, group > 1 ? 2 : 0, (dnnl_dims_t){group, 1}, t,
        is_on_host));
    dnnl_memory_desc_t scalar;
    if (is_on_host) MUST(dnnl_memory_desc_create_host_scalar(&scalar, t));
    provide(id, is_on_host ? keep(scalar) : masked(owner, mask, group, t),
            are_scales ? POWERS_OF_TWO : SMALL_COUNTS);
}

void add_scale(int id) {
    if (!p.flaw && chance(40)) add_factors(DNNL_ARG_ATTR_SCALES | id, (shape){0}, 0, 1, dnnl_f32);
}

void add_dropout(shape dst) {
    const shape one = {1, {1}};
    desc mask = dense(dst, dnnl_u8);
    MUST(dnnl_primitive_attr_set_dropout(p.attr, mask));
    provide(DNNL_ARG_ATTR_DROPOUT_MASK, mask, SMALL_COUNTS);
    provide(DNNL_ARG_ATTR_DROPOUT_PROBABILITY, dense(one, dnnl_f32), QUARTER);
    provide(DNNL_ARG_ATTR_DROPOUT_SEED, dense(one, dnnl_s32), SMALL_COUNTS);
}

void add_careless_attribute(void) {
    const int id = PICK(DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST), choice = between(0, 4);
    p.is_unchecked = choice == 2 || choice == 4;
    if (choice == 0) MUST(dnnl_primitive_attr_set_scales_mask(p.attr, id, 0));
    if (choice == 1) MUST(dnnl_primitive_attr_set_zero_points_mask(p.attr, id, 0));
    if (choice == 2) add_dropout((shape){2, {9, 9}});
    if (choice < 3) return;
    dnnl_post_ops_t ops;
    MUST(dnnl_post_ops_create(&ops));
    MUST(choice == 3 ? dnnl_post_ops_append_eltwise(ops, dnnl_eltwise_relu, 0, 0)
                     : dnnl_post_ops_append_binary(ops, dnnl_binary_add,
                                                   dense((shape){4, {9, 9, 9, 9}}, dnnl_f32)));
    MUST(dnnl_primitive_attr_set_post_ops(p.attr, ops));
    MUST(dnnl_post_ops_destroy(ops));
}
