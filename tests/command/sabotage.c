// Stands between the command and brz_run on the CPU, and damages each run as FAULT says: "KIND SLOT
// BYTE" acts on the f32 at that byte of that argument. TRACE is added to what brz_explain says.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"

// The linker's --wrap gives these their symbols.
brz_status real_run(const brz_primitive *primitive, brz_stream *stream,
                    brz_args args) __asm__("__real_brz_run");
brz_status damaged_run(const brz_primitive *primitive, brz_stream *stream,
                       brz_args args) __asm__("__wrap_brz_run");
brz_status real_explain(brz_device *device, const void *desc, brz_text *trace,
                        brz_text *sources) __asm__("__real_brz_explain");
brz_status damaged_explain(brz_device *device, const void *desc, brz_text *trace,
                           brz_text *sources) __asm__("__wrap_brz_explain");

static float *find_target(brz_args args, const char *place) {
    char *rest;
    const brz_slot slot = strtoull(place, &rest, 0);
    for (uint32_t i = 0; i < args.count; i++)
        if (args.items[i].slot == slot)
            return (float *)((char *)args.items[i].data + strtol(rest, NULL, 0));
    fprintf(stderr, "the run has no slot %s\n", place);
    abort();
}

static bool is(const char *fault, const char *kind) {
    return strncmp(fault, kind, strlen(kind)) == 0;
}

brz_status damaged_run(const brz_primitive *primitive, brz_stream *stream, brz_args args) {
    static int runs;
    const char *fault = getenv("FAULT");
    if (!fault) return real_run(primitive, stream, args);
    float *target = find_target(args, fault + strcspn(fault, " "));
    uint32_t bits;
    memcpy(&bits, target, sizeof bits);

    if (is(fault, "hide")) *target = 0; // an input, for this run only
    const brz_status status = real_run(primitive, stream, args);
    if (is(fault, "hide") || is(fault, "skip")) memcpy(target, &bits, sizeof bits);
    if (is(fault, "write")) *target = 12345;
    if (is(fault, "narrow")) { // an f64, to the best that f32 arithmetic could have given
        double wide;
        memcpy(&wide, target, sizeof wide);
        memcpy(target, &(double){(float)wide}, sizeof wide);
    }

    memcpy(&bits, target, sizeof bits);
    if (is(fault, "nan")) bits = 0x7fc00000;
    if (is(fault, "nudge")) bits += (uint32_t)strtol(fault + strlen("nudge"), NULL, 10);
    if (is(fault, "waver")) bits ^= (uint32_t)(runs++ % 2);
    memcpy(target, &bits, sizeof bits);
    return status;
}

brz_status damaged_explain(brz_device *device, const void *desc, brz_text *trace,
                           brz_text *sources) {
    const char *more = getenv("TRACE");
    if (more) brz_text_put(trace, more);
    return real_explain(device, desc, trace, sources);
}
