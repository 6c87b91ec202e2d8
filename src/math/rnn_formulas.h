// Every recurrent cell's update, once, for the GPU dialects and for the CPU's vector code. Like
// formulas.h, which comes before it, this is embedded in kernels as well as included.

#define BRZ_CELL_FORMULA(name)                                                                     \
    REAL_FN void brz_cell_##name(const real *in, real *out, REAL_UNUSED bool quantised)

REAL_FN real cell_tanh(real x) { return brz_op_tanh(x, 0.0f, 0.0f); }
REAL_FN real cell_gate(const real *in, int gate) {
    return in[BRZ_CELL_GATE + gate] + in[BRZ_CELL_RECURRENT + gate];
}

REAL_FN real cell_state(const real *in, bool quantised) {
    if (!quantised) return in[BRZ_CELL_H];
    return (in[BRZ_CELL_H] - in[BRZ_CELL_ZERO_POINT]) * in[BRZ_CELL_SCALE];
}

REAL_FN real cell_stored(real h, const real *in, bool quantised) {
    if (!quantised) return h;
    return real_divide(h, in[BRZ_CELL_SCALE]) + in[BRZ_CELL_ZERO_POINT];
}

// An absent peephole lets nothing through, not even an infinity.
REAL_FN real cell_peep(const real *in, int row, real x) {
    return real_gated(x, in[BRZ_CELL_PEEPHOLE + row]);
}

// ---- Forward ------------------------------------------------------------------------------------

BRZ_CELL_FORMULA(lstm) {
    const real i = real_logistic(cell_gate(in, 0) + cell_peep(in, 0, in[BRZ_CELL_C]));
    const real f = real_logistic(cell_gate(in, 1) + cell_peep(in, 1, in[BRZ_CELL_C]));
    const real g = cell_tanh(cell_gate(in, 2));
    const real c = real_fma_exact(f, in[BRZ_CELL_C], i * g);
    const real o = real_logistic(cell_gate(in, 3) + cell_peep(in, 2, c));
    out[BRZ_CELL_GATE] = i;
    out[BRZ_CELL_GATE + 1] = f;
    out[BRZ_CELL_GATE + 2] = g;
    out[BRZ_CELL_GATE + 3] = o;
    out[BRZ_CELL_C] = c;
    out[BRZ_CELL_H] = cell_stored(o * cell_tanh(c), in, quantised);
}

// The state as a GRU's candidate sees it.
BRZ_CELL_FORMULA(reset) {
    const real r = real_logistic(cell_gate(in, 1));
    out[BRZ_CELL_GATE + 1] = r;
    out[BRZ_CELL_H] = cell_stored(r * cell_state(in, quantised), in, quantised);
}

REAL_FN void cell_blend(const real *in, real *out, bool quantised, real candidate) {
    const real u = real_logistic(cell_gate(in, 0)), o = cell_tanh(candidate);
    const real kept = (1.0f - in[BRZ_CELL_ATTENTION]) * u;
    out[BRZ_CELL_GATE] = u;
    out[BRZ_CELL_GATE + 2] = o;
    out[BRZ_CELL_H] = cell_stored(
        real_fma_exact(kept, cell_state(in, quantised), (1.0f - kept) * o), in, quantised);
}

BRZ_CELL_FORMULA(gru) { cell_blend(in, out, quantised, cell_gate(in, 2)); }

BRZ_CELL_FORMULA(lbr_gru) {
    const real r = real_logistic(cell_gate(in, 1));
    const real share = in[BRZ_CELL_RECURRENT + 2] + in[BRZ_CELL_BIAS];
    out[BRZ_CELL_GATE + 1] = r;
    out[BRZ_CELL_GATE + 3] = share;
    cell_blend(in, out, quantised, real_fma_exact(r, share, in[BRZ_CELL_GATE + 2]));
}

// ---- Backward -----------------------------------------------------------------------------------

REAL_FN real cell_diff_h(const real *in) {
    return in[BRZ_CELL_FROM_ABOVE] + in[BRZ_CELL_FROM_LATER];
}
REAL_FN real cell_logistic_slope(real y) { return brz_op_d_logistic_dst(y, 0.0f, 0.0f); }
REAL_FN real cell_tanh_slope(real y) { return brz_op_d_tanh_dst(y, 0.0f, 0.0f); }

// The activation's slope comes in as the gate.
BRZ_CELL_FORMULA(vanilla_backward) { out[BRZ_CELL_GATE] = cell_diff_h(in) * in[BRZ_CELL_GATE]; }

BRZ_CELL_FORMULA(lstm_backward) {
    const real i = in[BRZ_CELL_GATE], f = in[BRZ_CELL_GATE + 1];
    const real g = in[BRZ_CELL_GATE + 2], o = in[BRZ_CELL_GATE + 3];
    const real dh = cell_diff_h(in), squashed = cell_tanh(in[BRZ_CELL_NEW_C]);
    const real d_o = dh * squashed * cell_logistic_slope(o);
    const real dc = in[BRZ_CELL_CARRY] + dh * o * cell_tanh_slope(squashed) + cell_peep(in, 2, d_o);
    const real d_i = dc * g * cell_logistic_slope(i);
    const real d_f = dc * in[BRZ_CELL_C] * cell_logistic_slope(f);
    out[BRZ_CELL_GATE] = d_i;
    out[BRZ_CELL_GATE + 1] = d_f;
    out[BRZ_CELL_GATE + 2] = dc * i * cell_tanh_slope(g);
    out[BRZ_CELL_GATE + 3] = d_o;
    out[BRZ_CELL_CARRY] = dc * f + cell_peep(in, 0, d_i) + cell_peep(in, 1, d_f);
}

// The attention's gradient is this channel's term of it.
BRZ_CELL_FORMULA(gru_backward) {
    const real u = in[BRZ_CELL_GATE], o = in[BRZ_CELL_GATE + 2];
    const real heed = 1.0f - in[BRZ_CELL_ATTENTION], kept = heed * u;
    const real dh = cell_diff_h(in), d_kept = dh * (in[BRZ_CELL_H] - o);
    out[BRZ_CELL_GATE] = d_kept * heed * cell_logistic_slope(u);
    out[BRZ_CELL_GATE + 2] = dh * (1.0f - kept) * cell_tanh_slope(o);
    out[BRZ_CELL_ATTENTION] = -d_kept * u;
    out[BRZ_CELL_CARRY] = dh * kept;
}

// The gradient of the reset state comes in from above.
BRZ_CELL_FORMULA(reset_backward) {
    const real r = in[BRZ_CELL_GATE + 1], d_reset = in[BRZ_CELL_FROM_ABOVE];
    out[BRZ_CELL_GATE + 1] = d_reset * in[BRZ_CELL_H] * cell_logistic_slope(r);
    out[BRZ_CELL_CARRY] = in[BRZ_CELL_CARRY] + d_reset * r;
}

BRZ_CELL_FORMULA(lbr_gru_backward) {
    brz_cell_gru_backward(in, out, quantised);
    const real r = in[BRZ_CELL_GATE + 1], d_o = out[BRZ_CELL_GATE + 2];
    out[BRZ_CELL_GATE + 1] = d_o * in[BRZ_CELL_GATE + 3] * cell_logistic_slope(r);
    out[BRZ_CELL_RECURRENT] = out[BRZ_CELL_GATE];
    out[BRZ_CELL_RECURRENT + 1] = out[BRZ_CELL_GATE + 1];
    out[BRZ_CELL_RECURRENT + 2] = d_o * r;
}
