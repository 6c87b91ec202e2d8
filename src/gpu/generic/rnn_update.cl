// A thread updates WIDTH neighbouring channels of one row of the batch. It loads all their inputs
// before it stores, so an output may replace an input. Threads share nothing.
BRZ_KERNEL(THREADS) rnn_update(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    const brz_index slot = (args->first_group + brz_group()) * THREADS + brz_thread();
    const brz_index per_row = (brz_dim(args, BRZ_COL) + WIDTH - 1) / WIDTH;
    brz_coord at;
    at.i[BRZ_ROW] = slot / per_row;
    at.i[BRZ_COL] = slot % per_row * WIDTH;
    follow_previous_kernel();
    if (at.i[BRZ_ROW] >= brz_dim(args, BRZ_ROW)) return;

    float inputs[BRZ_CELL_INPUTS][WIDTH] = {{0.0f}}, outputs[BRZ_CELL_OUTPUTS][WIDTH];
    load_inputs(args, at, inputs);
    BRZ_UNROLL
    for (int channel = 0; channel < WIDTH; channel++) {
        float in[BRZ_CELL_INPUTS], out[BRZ_CELL_OUTPUTS] = {0.0f};
        BRZ_EACH(BRZ_CELL_INPUTS, 1) in[i] = inputs[i][channel];
        FORMULA(in, out, QUANTISED);
        BRZ_EACH(BRZ_CELL_OUTPUTS, 1) outputs[i][channel] = out[i];
    }
    store_outputs(args, at, outputs);
}
