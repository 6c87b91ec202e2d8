#include "plan/convolution.h"

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem, brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_decline(choices, "it is not implemented");
}

const brz_impl brz_convolution_by_products = {"products", choose, NULL};
