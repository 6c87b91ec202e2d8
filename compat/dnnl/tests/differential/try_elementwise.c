// Primitives that work element by element, and those that fold dims away.
#include "problem.h"

void try_eltwise(void) {
    const int function = chance(75) ? between(dnnl_eltwise_relu, dnnl_eltwise_hardswish)
                                    : between(dnnl_eltwise_relu_use_dst_for_bwd,
                                              dnnl_eltwise_clip_v2_use_dst_for_bwd);
    const float alpha = errs("a negative alpha") ? -1 : 0.5f * between(1, 3);
    const float beta = errs("a low beta") ? 0.125f : alpha + 0.5f * between(0, 2);
    const shape s = some_shape(1, 5);
    const type t = some_type();
    const char *name = dnnl_alg_kind2str(function);
    if (strstr(name, "sqrt") || function == dnnl_eltwise_log || function == dnnl_eltwise_pow)
        provide(DNNL_ARG_SRC, NULL, POSITIVE);
    const dnnl_prop_kind_t pass = some_forward();
    const bool drops = !p.flaw && t == dnnl_f32 && chance(15);
    desc src = errs("src as any") ? open_layout(s, t) : drops ? dense(s, t) : some_layout(s, t);
    if (pass == dnnl_forward_inference) add_post_ops(s, BINARY);
    if (drops) add_dropout(s);
    if (!run(dnnl_eltwise_forward_primitive_desc_create(
            &p.pd, target.engine, pass, algorithm(function), src, flawed(same_layout(src, s, t)),
            alpha, beta, p.attr)) ||
        pass != dnnl_forward_training || drops)
        return;
    run(dnnl_eltwise_backward_primitive_desc_create(
        &p.pd, target.engine, function, flawed(same_layout(src, s, t)), same_layout(src, s, t), src,
        alpha, beta, errs("no hint") ? NULL : p.forward, p.attr));
}

void try_binary(void) {
    const int operation = between(dnnl_binary_add, dnnl_binary_select);
    const shape s = some_shape(1, 5), other = broadcast_from(s);
    const type t = some_type();
    desc src = some_layout(s, t);
    desc src1 = chance(50) ? same_layout(src, other, t) : dense(other, some_type());
    if (operation == dnnl_binary_div) provide(DNNL_ARG_SRC_1, NULL, POSITIVE);
    if (operation == dnnl_binary_select) provide(DNNL_ARG_SRC_2, NULL, SMALL_COUNTS);
    p.is_exact = operation != dnnl_binary_div;
    p.layouts_differ = elements_of(other) != elements_of(s);
    add_scale(DNNL_ARG_SRC_0);
    add_scale(DNNL_ARG_SRC_1);
    add_post_ops(s, ELTWISE | BINARY | SUM);
    run(dnnl_binary_primitive_desc_create_v2(
        &p.pd, target.engine, algorithm(operation), flawed(src), flawed(src1),
        operation == dnnl_binary_select ? dense(s, dnnl_s8) : NULL,
        flawed(same_layout(src, s, some_type())), p.attr));
}

void try_prelu(void) {
    const shape s = some_shape(1, 5), slopes = broadcast_from(s);
    const type t = some_float();
    if (!elements_of(s)) return; // oneDNN 3.13 crashes on these, and on padded layouts
    desc src = plain_layout(s, t);
    desc weights = same_layout(src, slopes, t);
    p.is_unchecked = true;
    p.layouts_differ = elements_of(slopes) != elements_of(s);
    if (!run(dnnl_prelu_forward_primitive_desc_create(&p.pd, target.engine, some_forward(), src,
                                                      flawed(weights),
                                                      flawed(same_layout(src, s, t)), p.attr)))
        return;
    weights = queried(DNNL_ARG_WEIGHTS);
    // For some other broadcasts, oneDNN 3.13 leaves the gradients unwritten.
    const size_t count = elements_of(slopes);
    p.ignores_values |= count > 1 && count < elements_of(s) && count != (size_t)slopes.dims[1];
    run(dnnl_prelu_backward_primitive_desc_create(&p.pd, target.engine, src, weights,
                                                  flawed(same_layout(src, s, t)), flawed(weights),
                                                  src, p.forward, p.attr));
}

// Rows with gaps, as a view of a wider tensor.
static desc some_view(shape s, type t) {
    shape wider = s;
    wider.dims[s.ndims - 1] += 3;
    dnnl_memory_desc_t view;
    MUST(dnnl_memory_desc_create_submemory(&view, dense(wider, t), s.dims, (dnnl_dims_t){0}));
    return keep(view);
}

void try_reorder(void) {
    const shape s = some_shape(1, 6);
    const type from = chance(85) ? some_type() : (type)PICK(dnnl_f16, dnnl_s32, dnnl_f8_e4m3);
    const type to = chance(30) ? from : some_type();
    desc src = chance(15) ? some_view(s, from) : some_layout(s, from);
    desc dst = chance(15) ? some_view(s, to) : chance(25) && to == from ? src : some_layout(s, to);
    p.is_exact = true;
    if (!p.flaw && chance(50)) {
        if (chance(60))
            add_factors(DNNL_ARG_ATTR_SCALES | PICK(DNNL_ARG_SRC, DNNL_ARG_DST), s, between(0, 1),
                        1, dnnl_f32);
        if (chance(40))
            add_factors(DNNL_ARG_ATTR_ZERO_POINTS | PICK(DNNL_ARG_SRC, DNNL_ARG_DST), s, 0, 1,
                        dnnl_s32);
        else
            add_post_ops(s, SUM);
    }
    if (!p.flaw && s.ndims > 1 && chance(10)) {
        provide(DNNL_ARG_FROM, dense(s, from), SIGNED);
        provide(DNNL_ARG_TO, dense(s, to), SIGNED);
        shape unknown = s;
        unknown.dims[s.ndims - 1] = DNNL_RUNTIME_DIM_VAL;
        src = dense(unknown, from);
        dst = dense(unknown, to);
        p.layouts_differ = true; // the log's are ambiguous
    }
    dnnl_engine_t src_engine = chance(30) ? host.engine : target.engine;
    dnnl_engine_t dst_engine = chance(30) ? host.engine : target.engine;
    run(dnnl_reorder_primitive_desc_create(&p.pd, flawed(src), src_engine,
                                           errs("dst as any") ? open_layout(s, to) : flawed(dst),
                                           dst_engine, p.attr));
}

enum { MAX_INPUTS = 70 };

static void gather(bool joins) {
    const int count = chance(8) && !p.flaw ? MAX_INPUTS : between(1, 4);
    shape s = some_shape(1, count > 4 ? 2 : 5), whole = s;
    const int axis = between(0, s.ndims - 1);
    const type t = count > 4 ? dnnl_f32 : some_type();
    desc srcs[MAX_INPUTS];
    float factors[MAX_INPUTS];
    if (joins) whole.dims[axis] = 0;
    for (int i = 0; i < count; i++) {
        if (joins) whole.dims[axis] += s.dims[axis] = PICK(1, 3, 8);
        factors[i] = 0.5f * between(1, 4);
        srcs[i] = count > 4 ? dense(s, t) : some_layout(s, t);
        if (i && errs("an input's dims")) srcs[i] = dense((shape){s.ndims, {9, 9, 9, 9, 9}}, t);
        provide(DNNL_ARG_MULTIPLE_SRC + i, NULL, SIGNED);
        if (joins && count <= 4) add_scale(DNNL_ARG_MULTIPLE_SRC + i);
    }
    p.layouts_differ = chance(50);
    p.is_exact = joins;
    const type to = joins ? t : some_float();
    desc dst = !p.layouts_differ ? flawed(plain_layout(whole, to))
               : chance(50)      ? open_layout(whole, to)
                                 : NULL;
    p.layouts_differ |= !dst;
    const int given = errs("no inputs") ? 0 : count;
    run(joins ? dnnl_concat_primitive_desc_create(&p.pd, target.engine, dst, given, axis, srcs,
                                                  p.attr)
              : dnnl_sum_primitive_desc_create(&p.pd, target.engine, dst, given, factors, srcs,
                                               p.attr));
}

void try_concat(void) { gather(true); }
void try_sum(void) { gather(false); }

void try_shuffle(void) {
    shape s = some_shape(1, 5);
    const int axis = between(0, s.ndims - 1), group = between(1, 4);
    s.dims[axis] = group * between(1, 5);
    const type t = some_type();
    desc src = some_layout(s, t);
    p.is_exact = true;
    if (!run(dnnl_shuffle_forward_primitive_desc_create(
            &p.pd, target.engine, some_forward(), src, flawed(same_layout(src, s, t)),
            errs("an axis") ? s.ndims : axis, errs("a group size") ? PICK(0, 7, 21) : group,
            p.attr)))
        return;
    run(dnnl_shuffle_backward_primitive_desc_create(
        &p.pd, target.engine, flawed(same_layout(src, s, t)), src, axis, group, p.forward, p.attr));
}

void try_softmax(void) {
    const shape s = some_shape(1, 5);
    const int axis = between(0, s.ndims - 1), kind = PICK(dnnl_softmax_accurate, dnnl_softmax_log);
    const dnnl_prop_kind_t pass = some_forward();
    const bool trains = pass == dnnl_forward_training;
    const type t = some_float(), to = trains ? t : some_type();
    desc src = some_layout(s, t);
    if (to == dnnl_s8 || to == dnnl_u8) {
        add_scale(DNNL_ARG_SRC);
        add_scale(DNNL_ARG_DST);
    }
    if (!trains) add_post_ops(s, ELTWISE | BINARY);
    p.is_unchecked = true;
    if (!run(dnnl_softmax_forward_primitive_desc_create(
            &p.pd, target.engine, pass, algorithm(kind), src, flawed(same_layout(src, s, to)),
            errs("an axis") ? PICK(-1, 5) : axis, p.attr)) ||
        !trains)
        return;
    run(dnnl_softmax_backward_primitive_desc_create(
        &p.pd, target.engine, kind, flawed(same_layout(src, s, t)), same_layout(src, s, t), src,
        axis, errs("no hint") ? NULL : p.forward, p.attr));
}

void try_reduction(void) {
    const int kind = between(dnnl_reduction_max, dnnl_reduction_norm_lp_power_p_sum);
    const shape s = some_shape(1, kind == dnnl_reduction_mul ? 2 : 5), kept = broadcast_from(s);
    desc src = some_layout(s, kind == dnnl_reduction_mul ? dnnl_f32 : some_type());
    p.layouts_differ = true;
    add_post_ops(kept, ELTWISE | BINARY | SUM);
    run(dnnl_reduction_primitive_desc_create(
        &p.pd, target.engine, algorithm(kind), src, flawed(same_layout(src, kept, some_float())),
        errs("a low p") ? 0.5f : (float)between(1, 3), 0.5f * between(0, 2), p.attr));
}
