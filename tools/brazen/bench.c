// `brazen bench`: one case at a time, so that nothing disturbs the clock.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "jit/cache.h"
#include "json.h"
#include "ops/primitive.h"
#include "session.h"
#include "support.h"
#include "timing.h"

enum { DEFAULT_MILLISECONDS = 100 };

typedef struct figures {
    const char *impl;
    timing timing;
    double gflops, gbps, create_seconds;
    int64_t compiles;
} figures;

static void print_json_string(const char *key, const char *text) {
    printf("\"%s\": ", key);
    json_print_string(text, strlen(text));
    fputs(", ", stdout);
}

static void print_json(const session *s, const test_case *c, const figures *f) {
    putchar('{');
    print_json_string("problem", c->line);
    print_json_string("device", brz_device_id(s->device));
    print_json_string("device_name", brz_device_name(s->device));
    print_json_string("impl", f->impl);
    printf("\"time_us\": %.6g, \"min_us\": %.6g, \"runs\": %" PRId64 ", \"gflops\": %.6g, "
           "\"gbps\": %.6g, \"create_us\": %.6g, \"compiles\": %" PRId64 "}\n",
           1e6 * f->timing.median, 1e6 * f->timing.least, f->timing.runs, f->gflops, f->gbps,
           1e6 * f->create_seconds, f->compiles);
}

static void print_row(const test_case *c, const figures *f) {
    printf("%11.2f %10.1f %8.1f %10.0f  %s # %s\n", 1e6 * f->timing.median, f->gflops, f->gbps,
           1e6 * f->create_seconds, c->line, f->impl);
}

// Two for each term of a contraction; otherwise one for each element.
static double operations(const problem *p) {
    return (double)element_count(&p->operands[0].actual) * (p->depth ? 2 * (double)p->depth : 1);
}

static brz_status bench_case(const session *s, const test_case *c, problem *p) {
    brz_device view;
    session_view(s, c, &view);
    const int64_t compiles_before = brz_kernel_compiles(s->device);
    const double began = seconds_now();
    brz_primitive *primitive;
    BRZ_TRY(brz_primitive_create(&view, p->desc, &primitive));
    figures f = {.create_seconds = seconds_now() - began};
    f.impl = brz_primitive_impl(primitive);

    const double seconds =
        1e-3 * (double)(s->milliseconds ? s->milliseconds : DEFAULT_MILLISECONDS);
    brz_status status = problem_resolve(p, primitive);
    if (!status)
        status = time_primitive(&view, p, primitive, session_misalign(s, c), seconds, &f.timing);
    if (!status) {
        const double giga_per_second = f.timing.median > 0 ? 1e-9 / f.timing.median : 0;
        f.gflops = operations(p) * giga_per_second;
        f.gbps = f.timing.bytes * giga_per_second;
        f.compiles = brz_kernel_compiles(s->device) - compiles_before;
        progress_clear();
        if (s->json)
            print_json(s, c, &f);
        else
            print_row(c, &f);
    }
    brz_primitive_destroy(primitive);
    return status;
}

static void bench_cases(session *s) {
    if (!s->json)
        printf("%s: %s\n%11s %10s %8s %10s  %s\n", brz_device_id(s->device),
               brz_device_name(s->device), "time, us", "GFLOP/s", "GB/s", "create, us",
               "problem # implementation");
    for (int64_t i = 0; i < s->cases.count; i++) {
        const test_case *c = &s->cases.at[i];
        progress_show("timing case", i + 1, s->cases.count);
        problem *p = case_describe(c, &s->device->hw);
        session_check_memory(s, p, 0);
        if (p->verdict == VERDICT_PASSED) problem_accepts(p, bench_case(s, c, p));
        session_report(s, c, p);
        free(p);
    }
}

int command_bench(int argc, char **argv) {
    return session_main(FOR_BENCH, argc, argv, bench_cases);
}
