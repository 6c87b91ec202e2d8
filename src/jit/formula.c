#include "jit/formula.h"

#include <math.h>

// Counted in NVIDIA's machine code; the derivatives are estimated from their parts. Algorithms that
// are not listed take about two instructions.
static const struct {
    int instructions, temporaries;
} costs[BRZ_STEP_END] = {
    [BRZ_ELU] = {20, 4},         [BRZ_TANH] = {30, 4},      [BRZ_LOGISTIC] = {16, 3},
    [BRZ_EXP] = {8, 2},          [BRZ_SQRT] = {4, 1},       [BRZ_LOG] = {26, 4},
    [BRZ_POW] = {110, 10},       [BRZ_SOFT_RELU] = {24, 4}, [BRZ_SWISH] = {20, 4},
    [BRZ_MISH] = {32, 5},        [BRZ_GELU_ERF] = {14, 3},  [BRZ_GELU_TANH] = {22, 4},
    [BRZ_HARDSIGMOID] = {3, 0},  [BRZ_HARDSWISH] = {6, 1},  [BRZ_DIV] = {16, 4},
    [BRZ_D_ELU] = {11, 2},       [BRZ_D_TANH] = {20, 4},    [BRZ_D_LOGISTIC] = {20, 4},
    [BRZ_D_SQRT] = {12, 2},      [BRZ_D_LOG] = {16, 4},     [BRZ_D_SOFT_RELU] = {17, 3},
    [BRZ_D_SWISH] = {24, 5},     [BRZ_D_MISH] = {36, 6},    [BRZ_D_GELU_ERF] = {26, 4},
    [BRZ_D_GELU_TANH] = {28, 6}, [BRZ_DROPOUT] = {32, 8},
};

static bool never_magnifies(const brz_step *step) {
    switch (step->algorithm) {
    case BRZ_RELU: return fabsf(step->alpha) <= 1;
    case BRZ_ADD:
    case BRZ_SUB:
    case BRZ_SUM:
    case BRZ_MIN:
    case BRZ_MAX:
    case BRZ_CLIP:
    case BRZ_CLIP_V2:
    case BRZ_ABS:
    case BRZ_SELECT:
    case BRZ_STORE: return true;
    default: return false;
    }
}

// Whether a small absolute error in this step's result is lost in the outputs' rounding.
static bool may_approximate(const brz_chain *chain, int step) {
    for (const brz_step *later = &chain->steps[step + 1]; later < chain->steps + chain->step_count;
         later++)
        if (!never_magnifies(later) || (later->algorithm == BRZ_STORE &&
                                        brz_dtype_bits(chain->views[later->operand].dtype) > 16))
            return false;
    return brz_dtype_bits(chain->views[0].dtype) <= 16;
}

brz_formula brz_formula_of(const brz_chain *chain, int index) {
    const brz_step *step = &chain->steps[index];
    const brz_algorithm algorithm = step->algorithm;
    if (algorithm == BRZ_RELU && step->alpha == 0) return (brz_formula){"relu_zero", 1, 0};
    if (algorithm == BRZ_POW && step->beta == 1) return (brz_formula){"pow_1", 1, 0};
    if (algorithm == BRZ_POW && step->beta == 2) return (brz_formula){"pow_2", 2, 0};
    if (algorithm == BRZ_POW && step->beta == 0.5f) return (brz_formula){"pow_half", 5, 1};
    if (algorithm == BRZ_GELU_ERF && may_approximate(chain, index))
        return (brz_formula){"gelu_erf_fast", 8, 2};
    if (algorithm == BRZ_GELU_TANH && may_approximate(chain, index))
        return (brz_formula){"gelu_tanh_fast", 8, 2};
    if (algorithm == BRZ_SWISH && may_approximate(chain, index))
        return (brz_formula){fabsf(step->alpha) >= 1 ? "swish_steep" : "swish_fast", 7, 2};
    return (brz_formula){brz_step_name(algorithm),
                         (int)brz_greater(costs[algorithm].instructions, 2),
                         costs[algorithm].temporaries};
}
