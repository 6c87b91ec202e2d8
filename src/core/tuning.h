// Diagnostic overrides of the planner, written as "impl=sm90,choice=2,registers=16".
#pragma once

#include "core/base.h"

typedef struct brz_tuning {
    char impl[32]; // skip implementations whose name lacks this, in families where one has it
    char tile[48]; // skip configurations whose label lacks this, where one has it
    int choice;    // start at this rank among the configurations, modulo their number
    int registers; // the most scratch registers to grant the post-op injector; 0: no limit
    int shared;    // likewise, bytes of shared memory; -1: no limit
} brz_tuning;

brz_status brz_tuning_parse(const char *text, brz_tuning *tuning); // NULL gives the defaults
