// Recurrent networks.
#include "problem.h"

enum {
    SRC,
    STATE,
    CELL,
    ATTENTION,
    WEIGHTS,
    STATE_WEIGHTS,
    PEEPHOLE,
    PROJECTION,
    BIAS,
    DST,
    DST_STATE,
    DST_CELL,
    MEMBERS
};

typedef struct network {
    dnnl_alg_kind_t cell, activation;
    dnnl_rnn_direction_t direction;
    bool is_int8;
    type t;
    shape shapes[MEMBERS];
} network;

static void choose_shapes(network *n, bool trains) {
    const bool is_lstm = n->cell == dnnl_vanilla_lstm, attends = n->cell >= dnnl_vanilla_augru;
    const bool projects = is_lstm && n->t == dnnl_f32 && chance(30);
    n->direction = attends ? dnnl_unidirectional_left2right : between(1, 4);
    const int layers = attends ? 1 : between(1, 2), steps = between(1, 3), batch = between(1, 3);
    const int sides = n->direction >= dnnl_bidirectional_concat ? 2 : 1;
    const int gates = is_lstm ? 4 : n->cell == dnnl_vanilla_rnn ? 1 : 3;
    const int hidden = between(2, 6), state = projects ? between(2, 6) : hidden;
    const int inputs = layers > 1 ? state : between(2, 6);
    const int extra = n->cell == dnnl_lbr_gru || n->cell == dnnl_lbr_augru;
    shape *s = n->shapes;
    s[SRC] = (shape){3, {steps, batch, inputs}};
    s[DST] = (shape){3, {steps, batch, state << (n->direction == dnnl_bidirectional_concat)}};
    s[WEIGHTS] = (shape){5, {layers, sides, inputs, gates, hidden}};
    s[STATE_WEIGHTS] = (shape){5, {layers, sides, state, gates, hidden}};
    s[BIAS] = (shape){4, {layers, sides, gates + extra, hidden}};
    for (int end = 0; end < 2; end++) {
        // Without a first state, oneDNN 3.13 still adds to the gradient of its weights.
        if (chance(30) && (end || !trains)) continue;
        s[end ? DST_STATE : STATE] = (shape){4, {layers, sides, batch, state}};
        if (is_lstm) s[end ? DST_CELL : CELL] = (shape){4, {layers, sides, batch, hidden}};
    }
    if (attends) s[ATTENTION] = (shape){3, {steps, batch, 1}};
    if (is_lstm && !n->is_int8 && chance(30)) s[PEEPHOLE] = (shape){4, {layers, sides, 3, hidden}};
    if (projects) s[PROJECTION] = (shape){4, {layers, sides, hidden, state}};
}

static void lay_out(const network *n, bool are_gradients, desc *d) {
    for (int m = 0; m < MEMBERS; m++) {
        const bool is_matrix = m == WEIGHTS || m == STATE_WEIGHTS || m == PROJECTION;
        const bool is_f32 =
            are_gradients || m == CELL || m == DST_CELL || m == BIAS || m == PEEPHOLE;
        const type t = is_f32 ? dnnl_f32 : !n->is_int8 ? n->t : is_matrix ? dnnl_s8 : dnnl_u8;
        d[m] = !n->shapes[m].ndims ? NULL : (is_matrix ? open_layout : dense)(n->shapes[m], t);
    }
    const int victim = PICK(SRC, WEIGHTS, STATE_WEIGHTS, DST);
    d[victim] = flawed(d[victim]);
}

static void quantise(const network *n) {
    float scales[4 * 6];
    const dnnl_dim_t *dims = n->shapes[WEIGHTS].dims;
    const int count = chance(50) ? 1 : (int)(dims[3] * dims[4]);
    for (int i = 0; i < count; i++) scales[i] = (float)PICK(16, 32, 64);
    MUST(dnnl_primitive_attr_set_rnn_data_qparams(p.attr, 32, (float)PICK(4, 32)));
    MUST(
        dnnl_primitive_attr_set_rnn_weights_qparams(p.attr, count, count > 1 ? 3 << 3 : 0, scales));
    MUST(dnnl_primitive_attr_set_scratchpad_mode(p.attr, dnnl_scratchpad_mode_library));
    p.weights_attr = p.attr;
}

#define PLAIN(d) d[SRC], d[STATE], d[WEIGHTS], d[STATE_WEIGHTS], d[BIAS], d[DST], d[DST_STATE]
#define ATTENDING(d)                                                                               \
    d[SRC], d[STATE], d[ATTENTION], d[WEIGHTS], d[STATE_WEIGHTS], d[BIAS], d[DST], d[DST_STATE]
#define WITH_CELL(d)                                                                               \
    d[SRC], d[STATE], d[CELL], d[WEIGHTS], d[STATE_WEIGHTS], d[PEEPHOLE], d[PROJECTION], d[BIAS],  \
        d[DST], d[DST_STATE], d[DST_CELL]
#define CREATE(name, TENSORS)                                                                      \
    (diffs ? dnnl_##name##_backward_primitive_desc_create(                                         \
                 &p.pd, target.engine, pass, n->direction, TENSORS(d), TENSORS(diffs), flags,      \
                 p.forward, p.attr)                                                                \
           : dnnl_##name##_forward_primitive_desc_create(&p.pd, target.engine, pass, n->direction, \
                                                         TENSORS(d), 0, p.attr))

static dnnl_status_t create(const network *n, dnnl_prop_kind_t pass, desc *d, desc *diffs) {
    const unsigned flags = between(0, 1);
    switch (n->cell) {
    case dnnl_vanilla_lstm: return CREATE(lstm, WITH_CELL);
    case dnnl_vanilla_gru: return CREATE(gru, PLAIN);
    case dnnl_lbr_gru: return CREATE(lbr_gru, PLAIN);
    case dnnl_vanilla_augru: return CREATE(augru, ATTENDING);
    case dnnl_lbr_augru: return CREATE(lbr_augru, ATTENDING);
    default:
        return diffs ? dnnl_vanilla_rnn_backward_primitive_desc_create(
                           &p.pd, target.engine, pass, n->activation, n->direction, PLAIN(d),
                           PLAIN(diffs), flags, 0.25f, 0, p.forward, p.attr)
                     : dnnl_vanilla_rnn_forward_primitive_desc_create(
                           &p.pd, target.engine, pass, algorithm(n->activation), n->direction,
                           PLAIN(d), 0, 0.25f, 0, p.attr);
    }
}

void try_rnn(void) {
    network n = {.cell = PICK(dnnl_vanilla_rnn, dnnl_vanilla_lstm, dnnl_vanilla_lstm,
                              dnnl_vanilla_gru, dnnl_lbr_gru, dnnl_vanilla_augru, dnnl_lbr_augru)};
    n.activation = PICK(dnnl_eltwise_relu, dnnl_eltwise_tanh, dnnl_eltwise_logistic);
    const dnnl_prop_kind_t pass = some_forward();
    n.is_int8 =
        pass == dnnl_forward_inference && n.cell == dnnl_vanilla_lstm && !p.flaw && chance(60);
    n.t = n.is_int8 ? dnnl_u8 : pass == dnnl_forward_inference ? some_float() : dnnl_f32;
    choose_shapes(&n, pass == dnnl_forward_training);
    if (n.is_int8) quantise(&n);
    if (n.shapes[ATTENTION].ndims) provide(DNNL_ARG_AUGRU_ATTENTION, NULL, QUARTER);
    p.layouts_differ = true;
    p.ignores_values |= n.is_int8 && n.direction == dnnl_bidirectional_sum;
    p.error = n.is_int8 ? 0x1p-5 : 1e-4;
    desc d[MEMBERS], diffs[MEMBERS];
    lay_out(&n, false, d);
    if (!run(create(&n, pass, d, NULL)) || pass != dnnl_forward_training) return;
    p.ignores_values |= n.shapes[ATTENTION].ndims;
    lay_out(&n, true, diffs);
    run(create(&n, dnnl_backward, d, diffs));
}
