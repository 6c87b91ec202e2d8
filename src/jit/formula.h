// Chooses the function in math/formulas.h for each step of a chain, and estimates its cost.
#pragma once

#include "plan/chain.h"

typedef struct brz_formula {
    const char *name;              // brz_op_<name>
    int instructions, temporaries; // per value
} brz_formula;

brz_formula brz_formula_of(const brz_chain *chain, int index);
