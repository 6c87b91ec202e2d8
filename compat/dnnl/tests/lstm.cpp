// A two-layer LSTM, forward and backward, with a scratchpad of its own. Usage: lstm [cpu|gpu]
#include "example.hpp"

int main(int argc, char **argv) {
    session s(argc, argv);
    const memory::dim layers = 2, steps = 6, batch = 4, width = 32;
    const memory::dims matrices = {layers, 1, width, 4, width};
    const memory::desc sequence = floats({steps, batch, width}, tag::tnc);
    const memory::desc state = floats({layers, 1, batch, width}, tag::ldnc);
    const memory::desc bias = floats({layers, 1, 4, width}, tag::ldgo);
    const memory::desc stored = floats(matrices, tag::ldigo), any = floats(matrices, tag::any);
    const auto direction = rnn_direction::unidirectional_left2right;
    primitive_attr attr;
    attr.set_scratchpad_mode(scratchpad_mode::user);

    const lstm_forward::primitive_desc forward(s.device, prop_kind::forward_training, direction,
                                               sequence, state, state, any, any, bias, sequence,
                                               state, state, attr);
    const lstm_backward::primitive_desc backward(s.device, prop_kind::backward, direction, sequence,
                                                 state, state, any, any, bias, sequence, state,
                                                 state, sequence, state, state, any, any, bias,
                                                 sequence, state, state, forward, attr);

    const memory weights = s.random(stored, 0.2f), state_weights = s.random(stored, 0.2f);
    std::unordered_map<int, memory> args;
    args[DNNL_ARG_SRC_LAYER] = s.random(sequence, 1);
    args[DNNL_ARG_SRC_ITER] = s.random(state, 1);
    args[DNNL_ARG_SRC_ITER_C] = s.random(state, 1);
    args[DNNL_ARG_BIAS] = s.random(bias, 0.5f);
    args[DNNL_ARG_WEIGHTS_LAYER] = s.as(weights, forward.weights_layer_desc());
    args[DNNL_ARG_WEIGHTS_ITER] = s.as(state_weights, forward.weights_iter_desc());
    args[DNNL_ARG_DST_LAYER] = memory(sequence, s.device);
    args[DNNL_ARG_DST_ITER] = memory(state, s.device);
    args[DNNL_ARG_DST_ITER_C] = memory(state, s.device);
    args[DNNL_ARG_WORKSPACE] = memory(forward.workspace_desc(), s.device);
    args[DNNL_ARG_SCRATCHPAD] = memory(forward.scratchpad_desc(), s.device);
    lstm_forward(forward).execute(s.queue, args);
    s.print("outputs", args[DNNL_ARG_DST_LAYER]);
    s.print("states", args[DNNL_ARG_DST_ITER]);
    s.print("cells", args[DNNL_ARG_DST_ITER_C]);

    args[DNNL_ARG_WEIGHTS_LAYER] = s.as(weights, backward.weights_layer_desc());
    args[DNNL_ARG_WEIGHTS_ITER] = s.as(state_weights, backward.weights_iter_desc());
    args[DNNL_ARG_SCRATCHPAD] = memory(backward.scratchpad_desc(), s.device);
    args[DNNL_ARG_DIFF_DST_LAYER] = s.random(sequence, 1);
    args[DNNL_ARG_DIFF_DST_ITER] = s.random(state, 1);
    args[DNNL_ARG_DIFF_DST_ITER_C] = s.random(state, 1);
    args[DNNL_ARG_DIFF_SRC_LAYER] = memory(sequence, s.device);
    args[DNNL_ARG_DIFF_SRC_ITER] = memory(state, s.device);
    args[DNNL_ARG_DIFF_SRC_ITER_C] = memory(state, s.device);
    args[DNNL_ARG_DIFF_WEIGHTS_LAYER] =
        s.as(s.random(stored, 0), backward.diff_weights_layer_desc());
    args[DNNL_ARG_DIFF_WEIGHTS_ITER] = s.as(s.random(stored, 0), backward.diff_weights_iter_desc());
    args[DNNL_ARG_DIFF_BIAS] = s.random(bias, 0);
    lstm_backward(backward).execute(s.queue, args);
    s.print("inputs'_gradient", args[DNNL_ARG_DIFF_SRC_LAYER]);
    s.print("cells'_gradient", args[DNNL_ARG_DIFF_SRC_ITER_C]);
    s.print("weights'_gradient", args[DNNL_ARG_DIFF_WEIGHTS_LAYER]);
    s.print("state_weights'_gradient", args[DNNL_ARG_DIFF_WEIGHTS_ITER]);
    s.print("bias's_gradient", args[DNNL_ARG_DIFF_BIAS]);
}
