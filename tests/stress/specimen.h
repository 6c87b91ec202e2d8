// A primitive with data to run on. Each buffer has its exact size, so that a sanitizer sees strays.
#pragma once

#include "stress.h"

typedef struct specimen {
    const problem *problem;
    const brz_primitive *primitive;
    brz_device *device;
    brz_stream *stream;
    size_t bytes[MAX_OPERANDS];
    unsigned char *initial[MAX_OPERANDS]; // on the host; an output's is poison
    void *memory[MAX_OPERANDS];
    void *pointers[MAX_OPERANDS]; // what a run passes
} specimen;

// The primitive, with the problem's layouts resolved.
brz_status subject_create(subject *s, brz_primitive **primitive);

// Makes only the host's side.
brz_status specimen_fill(specimen *sp, const problem *p);
// Makes both sides, with each pointer offset by `misalign` elements. Close it even after a failure.
brz_status specimen_open(specimen *sp, subject *s, const brz_primitive *primitive, int misalign);
void specimen_close(specimen *sp);

// Uploads every operand.
brz_status specimen_reset(specimen *sp);
brz_status specimen_run(specimen *sp);
// Waits, and gives a hash of the outputs.
brz_status specimen_digest(specimen *sp, uint64_t *digest);
// All three.
brz_status specimen_outcome(specimen *sp, uint64_t *digest);

static inline bool on_host(const operand *o) { return o->actual.layout == BRZ_HOST_SCALAR; }

// Calls `test` with an open specimen, and the digest of its first run.
typedef brz_status (*specimen_fn)(subject *s, specimen *sp, uint64_t first);
brz_status with_specimen(subject *s, specimen_fn test);
