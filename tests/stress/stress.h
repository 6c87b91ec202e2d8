// `stress` takes the cases of `brazen check`, and puts each through one kind of ordeal.
#pragma once

#include "core/dtype.h"
#include "session.h"

// A case, and the device with that case's tuning.
typedef struct subject {
    const session *session;
    const test_case *test;
    problem *problem;
    brz_device device;
} subject;

// An ordeal fails with brz_last_error() saying what went wrong.
typedef brz_status (*ordeal_fn)(subject *s);
#define wrong(...) brz_fail(BRZ_INVALID, __VA_ARGS__)

brz_status stress_answers(subject *s);     // answers.c
brz_status stress_descriptors(subject *s); // descriptors.c
brz_status stress_versions(subject *s);    // versions.c
brz_status stress_arguments(subject *s);   // arguments.c
brz_status stress_failures(subject *s);    // failures.c
brz_status stress_repeats(subject *s);     // repeats.c
brz_status stress_threads(subject *s);
brz_status stress_float_mode(subject *s);
brz_status stress_graph(subject *s); // graph.c
brz_status stress_long(subject *s);  // sizes.c
brz_status stress_huge(subject *s);
brz_status stress_shapes(subject *s); // shapes.c
brz_status stress_plans(subject *s);  // paper.c

// Opens a device by name, or else a paper one for a recorded GPU such as sm_90a.
brz_status stress_open(const char *name, brz_device **opened);
static inline bool can_run(const brz_device *device) { return device->backend->stream_create; }

// The fields of a kind's descriptor after `size` and `kind`, a letter for each: t points to a
// tensor and p to anything else; P is the post-ops, u has 32 bits, c counts an array, z is unused,
// f is a float, and l has 64 bits. Later fields may be missing.
const char *descriptor_fields(const void *desc);
static inline size_t field_bytes(char field) {
    return field == 'P'                                   ? sizeof(brz_post_ops)
           : field == 't' || field == 'p' || field == 'l' ? 8
                                                          : 4;
}
