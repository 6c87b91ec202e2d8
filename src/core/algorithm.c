#include "core/algorithm.h"

#define AS_ROW(suffix, name, parameters) [BRZ_##suffix] = {#name, parameters},
// clang-format off
static const struct {
    const char *name;
    int parameters;
} algorithms[BRZ_STEP_END] = {
    BRZ_ELTWISE_ALGORITHMS(AS_ROW)
    BRZ_PAIRWISE_ALGORITHMS(AS_ROW)
    BRZ_DERIVATIVES(AS_ROW)
    [BRZ_D_POW] = {"d_pow", 2},
    [BRZ_D_PRELU] = {"d_prelu", 0},
    [BRZ_SELECT] = {"select", 0},
    [BRZ_SUM] = {"sum", 2},
    [BRZ_STORE] = {"store", 0},
    [BRZ_DROPOUT] = {"dropout", 0},
};
// clang-format on

const char *brz_algorithm_name(uint32_t algorithm) {
    return algorithm < BRZ_ALGORITHM_END ? algorithms[algorithm].name : NULL;
}

const char *brz_step_name(brz_algorithm algorithm) { return algorithms[algorithm].name; }

int brz_algorithm_parameters(brz_algorithm algorithm) { return algorithms[algorithm].parameters; }
