// What check, bench and explain share: their options, cases and device, and the tally.
#pragma once

#include "cases.h"
#include "runtime/device.h"
#include "tokens.h"

typedef enum command { FOR_CHECK = 1, FOR_BENCH = 2, FOR_EXPLAIN = 4 } command;

typedef struct session {
    command which;
    const char *device_name, *target;
    overrides everywhere, in_file;
    bool json, source, every_config, no_guards, list, verbose;
    int64_t sample, start, seed, milliseconds;

    token_list tokens;
    case_list cases;
    brz_device *device;
    int64_t tally[VERDICT_MALFORMED];
} session;

// Reads the arguments, opens the device and calls `run`. Returns the exit status.
int session_main(command which, int argc, char **argv, void (*run)(session *s));

// Makes a copy of the device with the case's own tuning. It shares the context and the kernel
// cache, which a device opened apart would not. It is never closed, and must outlive what is made
// on it.
void session_view(const session *s, const test_case *c, brz_device *view);
int64_t session_misalign(const session *s, const test_case *c);

// Fails a case whose tensors do not fit on the device, or `host_copies` times on the host. The
// system might promise that much memory, and then kill whichever process it likes.
void session_check_memory(const session *s, problem *p, int host_copies);

// Counts a finished case, and prints a line if it failed or is unimplemented, or for --verbose.
void session_report(session *s, const test_case *c, const problem *p);
