// Turns a descriptor's attributes into arguments and steps.
#include "pd.h"

static dnnl_dim_t group_along(const quantisation *shape, int ndims, int dim) {
    const int place = dim - (ndims - shape->group_count);
    return place >= 0 ? shape->groups[place] : 1;
}

memory_desc desc_shaped(const quantisation *shape, const memory_desc *owner) {
    if (shape->is_on_host) return desc_host_scalar(shape->type);
    dnnl_dims_t dims = {0};
    for (int d = 0; d < owner->ndims; d++) {
        dims[d] = shape->mask >> d & 1 ? owner->dims[d] : 1;
        if (dims[d] > 1) dims[d] /= group_along(shape, owner->ndims, d);
    }
    memory_desc desc = desc_dense(owner->ndims, dims, shape->type);
    if (shape->id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE && owner->ndims > 2) {
        int channels_last[DNNL_MAX_NDIMS] = {0};
        for (int i = 1; i < owner->ndims; i++) channels_last[i] = i + 1 < owner->ndims ? i + 1 : 1;
        desc_pack(&desc, channels_last);
    }
    return desc;
}

static argument *add_shaped(primitive_desc *pd, role as, usage use, const quantisation *shape,
                            const argument *owner) {
    const memory_desc desc = desc_shaped(shape, &owner->desc);
    argument *a = pd_add(pd, as, use, &desc);
    if (!a) return NULL;
    a->owner = owner;
    a->shape = *shape;
    return a;
}

static dnnl_status_t check_shape(const quantisation *shape, const argument *owner) {
    const memory_desc *desc = &owner->desc;
    if (shape->group_count > desc->ndims)
        return UNIMPLEMENTED("%s has more group dims than dims", owner->role.name);
    for (int d = 0; d < desc->ndims; d++) {
        const dnnl_dim_t group = group_along(shape, desc->ndims, d);
        if (shape->mask >> d & 1 && group > 1 && (desc->dims[d] < 0 || desc->dims[d] % group))
            return UNIMPLEMENTED("groups of %" PRId64 " do not divide dim %d of %s", group, d,
                                 owner->role.name);
    }
    return dnnl_success;
}

static dnnl_status_t add_quantisation(primitive_desc *pd, const quantisation *given,
                                      unsigned takes) {
    const bool are_scales = given->id & DNNL_ARG_ATTR_SCALES;
    const bool are_sums = !are_scales && !(given->id & DNNL_ARG_ATTR_ZERO_POINTS);
    if (are_sums && pd->kind == dnnl_matmul) return dnnl_success; // Brazen finds them itself
    const int owner_id = given->id & ~(DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS);
    const char *name = are_scales ? "scales" : "zero points";
    argument *owner = pd_find(pd, owner_id);
    if (!owner && pd->kind == dnnl_reorder) return dnnl_success; // it may share a layer's attribute
    if (!owner || !(takes & (are_scales ? TAKES_SCALES : TAKES_ZERO_POINTS)) ||
        (given->computed && pd->kind != dnnl_matmul))
        return UNIMPLEMENTED("this %s takes no such %s for argument %d",
                             dnnl_prim_kind2str(pd->kind), name, owner_id);
    if (!tensor_of(owner)) return dnnl_success;
    TRY(check_shape(given, owner));

    const bool is_step = takes & SCALES_RESULT && owner_id == DNNL_ARG_SRC;
    const brz_slot slot = is_step      ? pd_next_slot(pd)
                          : are_scales ? BRZ_SCALES(owner->role.slot)
                                       : BRZ_ZERO_POINTS(owner->role.slot);
    argument *a = add_shaped(pd, (role){given->id, slot, .name = name},
                             given->computed ? WRITTEN : READ, given, owner);
    if (!a) return pd->status;
    a->is_hidden = true;
    if (is_step)
        pd_step(pd, brz_mul(&a->tensor));
    else
        *(are_scales ? &owner->tensor.scales : &owner->tensor.zero_points) = &a->tensor;
    return dnnl_success;
}

static const brz_tensor *add_scalar(primitive_desc *pd, role as, dnnl_data_type_t type,
                                    bool is_on_host) {
    const memory_desc desc =
        is_on_host ? desc_host_scalar(type) : desc_dense(1, &(dnnl_dim_t){1}, type);
    argument *a = pd_add(pd, as, READ, &desc);
    if (a) a->is_hidden = true;
    return tensor_of(a);
}

// Without an offset, oneDNN draws its older sequence from the seed's low half.
static void add_dropout(primitive_desc *pd) {
    const bool on_host = pd->attr.dropout.is_on_host, has_offset = pd->attr.dropout.has_offset;
    role probability = role_of(DNNL_ARG_ATTR_DROPOUT_PROBABILITY);
    probability.slot = pd_next_slot(pd);
    brz_post_op step = brz_dropout(add_scalar(pd, probability, dnnl_f32, on_host), 0, 0, 0);
    step.seed = add_scalar(pd, role_of(DNNL_ARG_ATTR_DROPOUT_SEED),
                           has_offset ? pd->attr.dropout.seed_type : dnnl_s32, on_host);
    if (has_offset)
        step.offset = add_scalar(pd, role_of(DNNL_ARG_ATTR_DROPOUT_OFFSET), dnnl_s64, on_host);
    argument *mask =
        pd_add(pd, role_of(DNNL_ARG_ATTR_DROPOUT_MASK), WRITTEN, &pd->attr.dropout.mask);
    if (mask) mask->is_hidden = true;
    if (mask && mask->desc.type == dnnl_s8) mask->tensor.dtype = BRZ_U8;
    step.mask = tensor_of(mask);
    pd_step(pd, step);
}

static const brz_tensor *add_operand(primitive_desc *pd, int id, brz_slot slot,
                                     const memory_desc *desc, const argument *dst) {
    bool broadcasts = desc->ndims == dst->desc.ndims;
    for (int d = 0; d < desc->ndims; d++)
        broadcasts &= desc->dims[d] == 1 || desc->dims[d] == dst->desc.dims[d];
    if (!broadcasts && desc->kind != dnnl_format_kind_host_scalar)
        pd_fail(pd,
                INVALID("a binary post-op's operand must have dst's dims, or 1 in their place"));
    return tensor_of(pd_add(pd, (role){id, slot, .name = "a post-op's operand"}, READ, desc));
}

static dnnl_status_t add_post_op(primitive_desc *pd, int index, const argument *dst) {
    const post_op *op = &pd->attr.post_ops.at[index];
    const int base = DNNL_ARG_ATTR_MULTIPLE_POST_OP(index);
    const brz_slot slot = pd_next_slot(pd);
    brz_post_op step;
    if (op->kind == dnnl_eltwise) {
        step = brz_eltwise(eltwise_to_brazen(op->algorithm), op->alpha, op->beta);
    } else if (op->kind == dnnl_sum) {
        step = brz_sum_as(op->alpha, op->zero_point, type_to_brazen(op->types[0]));
    } else if (op->kind == dnnl_prelu) {
        const quantisation shape = {base | DNNL_ARG_WEIGHTS, op->mask, .type = dnnl_f32};
        step = brz_prelu(tensor_of(
            add_shaped(pd, (role){shape.id, slot, .name = "PReLU's slopes"}, READ, &shape, dst)));
    } else if (op->kind == dnnl_binary) {
        step = brz_binary(binary_to_brazen(op->algorithm),
                          add_operand(pd, base | DNNL_ARG_SRC_1, slot, &op->operand, dst));
        if (step.algorithm == BRZ_SELECT)
            step.condition =
                add_operand(pd, base | DNNL_ARG_SRC_2, BRZ_POST_OP_CONDITION(pd->step_count),
                            &op->condition, dst);
    } else {
        return UNIMPLEMENTED("Brazen has no depthwise post-op: run it as a convolution");
    }
    pd_step(pd, step);
    return dnnl_success;
}

static dnnl_status_t check_takes(const primitive_desc *pd, unsigned takes) {
    const attributes *attr = &pd->attr;
    const bool has_rnn_scales = attr->rnn_weights.count || attr->rnn_projection.count ||
                                attr->rnn_data_scale != 1 || attr->rnn_data_shift != 0;
    bool has_operands = false;
    for (int i = 0; i < attr->post_ops.count; i++)
        has_operands |=
            attr->post_ops.at[i].kind == dnnl_binary || attr->post_ops.at[i].kind == dnnl_prelu;
    const char *refused = attr->post_ops.count && !(takes & TAKES_POST_OPS) ? "post-ops"
                          : has_operands && !(takes & TAKES_OPERANDS) ? "binary or PReLU post-ops"
                          : attr->dropout.seed_type && !(takes & TAKES_DROPOUT) ? "dropout"
                          : attr->stochastic & ~(takes & TAKES_ROUNDING ? ROUNDS_DST : 0)
                              ? "stochastic rounding"
                          : has_rnn_scales && !(takes & TAKES_RNN_SCALES) ? "RNN scales"
                                                                          : NULL;
    if (!refused) return dnnl_success;
    return UNIMPLEMENTED("this %s takes no %s", dnnl_prim_kind2str(pd->kind), refused);
}

void pd_add_attributes(primitive_desc *pd, void *desc, unsigned takes) {
    const attributes *attr = &pd->attr;
    pd_fail(pd, check_takes(pd, takes));
    for (int i = 0; i < attr->quantisation_count && !pd->status; i++)
        pd_fail(pd, add_quantisation(pd, &attr->quantisations[i], takes));
    if (pd->status) return;
    if (attr->dropout.seed_type) add_dropout(pd);
    for (int i = 0; i < attr->post_ops.count; i++)
        pd_fail(pd, add_post_op(pd, i, pd_find(pd, DNNL_ARG_DST)));
    if (!(takes & TAKES_ROUNDING)) return;

    brz_matmul_desc *matmul = desc;
    const argument *dst_scales = pd_find(pd, DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST);
    if (dst_scales && dst_scales->use == WRITTEN) matmul->dst_scaling = BRZ_SCALES_COMPUTED;
    if (attr->stochastic)
        matmul->rounding_seed =
            add_scalar(pd, role_of(DNNL_ARG_ATTR_ROUNDING_SEED), dnnl_s32, false);
}
