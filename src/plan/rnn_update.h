// A cell's update: a map with several inputs and outputs, by a formula of math/rnn_formulas.h.
#pragma once

#include "math/rnn_values.h"
#include "plan/dispatch.h"

// clang-format off
#define BRZ_CELL_FORMULAS(X) \
    X(LSTM, lstm) X(RESET, reset) X(GRU, gru) X(LBR_GRU, lbr_gru) \
    X(VANILLA_BACKWARD, vanilla_backward) X(LSTM_BACKWARD, lstm_backward) \
    X(RESET_BACKWARD, reset_backward) X(GRU_BACKWARD, gru_backward) \
    X(LBR_GRU_BACKWARD, lbr_gru_backward)
// clang-format on
#define BRZ_CELL_FORMULA_ENUM(NAME, name) BRZ_UPDATE_##NAME,
typedef enum brz_cell_formula {
    BRZ_CELL_FORMULAS(BRZ_CELL_FORMULA_ENUM) BRZ_UPDATES
} brz_cell_formula;

// A view whose dtype is 0 is absent. An output may be the memory of an input.
typedef struct brz_rnn_update {
    brz_cell_formula formula;
    brz_space space; // batch by channels, and not empty
    brz_view in[BRZ_CELL_INPUTS], out[BRZ_CELL_OUTPUTS];
} brz_rnn_update;

static inline bool brz_rnn_update_is_quantised(const brz_rnn_update *update) {
    return update->in[BRZ_CELL_SCALE].dtype;
}

// Every implementation has one configuration, named for the formula.
void brz_rnn_update_choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                           brz_choices *choices);

brz_status brz_plan_rnn_update(brz_plan *plan, const brz_rnn_update *problem);
