// Binding a driver or compiler at run time.
#pragma once

#include "core/base.h"

typedef struct brz_symbol {
    const char *name;
    size_t offset; // of its function pointer, in the table that is being filled
    bool optional; // left NULL if it is absent
} brz_symbol;

// Opens the first of `paths` that loads, for the life of the process. NULL entries are passed
// over. BRZ_UNAVAILABLE gives the loader's complaint about the first.
brz_status brz_dl_open(const char *const paths[], int count, void **library);
brz_status brz_dl_bind(void *library, const brz_symbol symbols[], int count, void *table);

// Tells one build of a library from another, where its own version number does not.
enum { BRZ_DL_BUILD_BYTES = 128 };
void brz_dl_name_build(void *library, char build[BRZ_DL_BUILD_BYTES]);

// The outcome of something that is tried once in a process, kept to tell every later caller.
typedef struct brz_outcome {
    brz_status status;
    char message[BRZ_MESSAGE_BYTES];
} brz_outcome;

void brz_outcome_keep(brz_outcome *outcome, brz_status status);
brz_status brz_outcome_replay(const brz_outcome *outcome);

// An environment variable; NULL if it is unset or empty.
const char *brz_setting(const char *name);
