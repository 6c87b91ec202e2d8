// An RNN's text form.
#include <string.h>

#include "ops/print.h"
#include "ops/rnn.h"

// NAME:DT:TAG[:STRIDES], at the member's whole rank.
static void print_tensor(const brz_operation *op, const brz_rnn_member *m, bool is_diff,
                         const char **before, brz_text *text) {
    const brz_tensor *given = brz_rnn_tensor(op, is_diff ? BRZ_DIFF(m->slot) : m->slot);
    if (!given) return;
    brz_tensor tensor = *given;
    brz_tensor_extend(&tensor, (int)strlen(m->dims));
    brz_text_join(text, *before, is_diff ? m->diff_name : m->name, ":",
                  brz_dtype_name(tensor.dtype), NULL);
    brz_print_tag(text, ":", &tensor);
    brz_print_strides(text, ":", 1, &tensor);
    *before = "+";
}

static bool scales_each_column(const brz_operation *op) {
    const brz_tensor *scales = brz_rnn_tensor(op, BRZ_SCALES(BRZ_WEIGHTS));
    return scales && scales->rank && scales->dims[scales->rank - 1] > 1;
}

void brz_rnn_print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    static const char *const cells[] = {"VANILLA_RNN", "VANILLA_LSTM", "VANILLA_GRU", "LBR_GRU"};
    static const char *const directions[] = {"left2right", "right2left", "concat", "sum"};
    static const char *const maths[] = {"strict", "tf32", "f16", "bf16", "any"};
    (void)declared;
    const brz_rnn_settings *s = brz_rnn_settings_of(op);
    const brz_rnn_shape *shape = &s->shape;
    const bool has_workspace = brz_operation_find(op, BRZ_WORKSPACE) != BRZ_NO_OPERAND;
    const char *forward = has_workspace ? "FWD_D" : "FWD_I";
    brz_text_join(text, " --prop=", s->backward ? "BWD_DW" : forward, " --alg=", cells[shape->cell],
                  " --direction=", directions[shape->direction], NULL);
    if (shape->cell == BRZ_RNN_VANILLA) {
        brz_text_join(text, " --activation=", brz_algorithm_name(op->algorithm), " --alpha=", NULL);
        brz_text_float(text, op->alpha);
    }
    brz_text_join(text, " --flags=", s->backward && !s->accumulates ? "O" : "",
                  s->reset_first ? "R" : "", s->backward && has_workspace ? "W" : "",
                  scales_each_column(op) ? " --scaling=per_oc" : "", NULL);
    const char *before = " --tensors=";
    for (int is_diff = 0; is_diff < 2; is_diff++)
        for (int m = 0; m < BRZ_RNN_MEMBERS; m++)
            print_tensor(op, &brz_rnn_members[m], is_diff, &before, text);
    if (op->math) brz_text_join(text, " --attr-fpmath=", maths[op->math], NULL);
    brz_print_post_ops(text, op);
    brz_text_join(text, " l", BRZ_DIGITS(shape->layers), "t", BRZ_DIGITS(shape->steps), "mb",
                  BRZ_DIGITS(shape->batch), "sic", BRZ_DIGITS(shape->states), "slc",
                  BRZ_DIGITS(shape->inputs), "dhc", BRZ_DIGITS(shape->hidden), "dic",
                  BRZ_DIGITS(shape->outputs), NULL);
}
