// What check, bench and explain share: their options, cases and device, and the tally.
#pragma once

#include "cases.h"
#include "runtime/device.h"
#include "tokens.h"

typedef enum command { FOR_CHECK = 1, FOR_BENCH = 2, FOR_EXPLAIN = 4 } command;

enum { MAX_MISALIGN = 256 };

typedef struct session {
    command which;
    const char *device_name, *target, *tuning;
    bool json, source, every_config, no_guards, list, verbose;
    int64_t sample, start, seed, misalign, milliseconds;

    token_list tokens;
    case_list cases;
    brz_device *device;
    int64_t tally[VERDICT_MALFORMED];
} session;

// Reads the arguments, opens the device and calls `run`. Returns the exit status.
int session_main(command which, int argc, char **argv, void (*run)(session *s));

// Counts a finished case, and prints a line if it failed or is unimplemented, or for --verbose.
void session_report(session *s, const test_case *c, const problem *p);
