// `brazen check`. Cases go a window at a time: all cores create its primitives, and then run its
// small cases side by side, or share the work of each large one.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "expectation.h"
#include "ops/primitive.h"
#include "plan/dispatch.h"
#include "session.h"
#include "support.h"
#include "trial.h"

enum { WINDOW = 256, SCATTER = 7919 }; // a prime above any window's number of primitives
enum { HOST_COPIES = 2 };              // of each tensor: before a run, and after
static const double SMALL_COST = 0x1p28;

typedef struct entry {
    const test_case *test;
    problem *problem;
    bool runnable, done;
    candidate *candidates; // one for each choice
} entry;

typedef struct checker {
    session *session;
    int choices;        // how many primitives each case has
    workbench *benches; // one for each thread
    entry window[WINDOW];
    int size, reported;
    int64_t first; // the window's place among the cases
    atomic_bool broken;
} checker;

static void create_candidate(checker *k, entry *e, int choice) {
    candidate *c = &e->candidates[choice];
    session_view(k->session, e->test, &c->device);
    if (k->session->every_config) c->device.tuning.choice = choice;
    const brz_status status = brz_primitive_create(&c->device, e->problem->desc, &c->primitive);
    if (status == BRZ_OK) return;
#pragma omp critical(verdicts)
    problem_accepts(e->problem, status);
}

// Neighbours tend to need the same kernel, and would wait for one compile; so take them scattered.
static void create_primitives(checker *k) {
    const int count = k->size * k->choices;
#pragma omp parallel for schedule(dynamic) if (k->session->device->hw.dialect != BRZ_DIALECT_NONE)
    for (int i = 0; i < count; i++) {
        const int task = i * SCATTER % count;
        entry *e = &k->window[task / k->choices];
        progress_show("compiling for case", k->first + i / k->choices + 1, k->session->cases.count);
        if (e->runnable) create_candidate(k, e, task % k->choices);
    }
}

static int distinct_candidates(const checker *k, const entry *e, candidate **distinct) {
    int count = 0;
    for (candidate *c = e->candidates; c < e->candidates + k->choices; c++) {
        bool repeats = false;
        for (int i = 0; i < count && !repeats; i++)
            repeats = strcmp(brz_primitive_impl(c->primitive),
                             brz_primitive_impl(distinct[i]->primitive)) == 0;
        if (!repeats) distinct[count++] = c;
    }
    return count;
}

static void try_entry(checker *k, entry *e) {
    problem *p = e->problem;
    workbench *bench = &k->benches[omp_get_thread_num()];
    bench->misalign = session_misalign(k->session, e->test);
    candidate *distinct[BRZ_MAX_CONFIGS];
    const int count = distinct_candidates(k, e, distinct);
    trial_run(bench, p, distinct, count);
    if (bench->broken) k->broken = true;
    for (int i = 0; i < count && p->verdict == VERDICT_PASSED; i++) {
        const size_t used = strlen(p->reason);
        snprintf(p->reason + used, sizeof p->reason - used, "%s%s", i ? "; " : "",
                 brz_primitive_impl(distinct[i]->primitive));
    }
}

static void finish_entry(checker *k, entry *e) {
    if (k->broken) return;
    if (e->problem->verdict == VERDICT_PASSED) try_entry(k, e);
#pragma omp critical(verdicts)
    {
        e->done = true;
        for (; k->reported < k->size && k->window[k->reported].done; k->reported++)
            session_report(k->session, k->window[k->reported].test, k->window[k->reported].problem);
        progress_show("checked", k->first + k->reported, k->session->cases.count);
    }
}

static void check_window(checker *k) {
    const session *s = k->session;
    for (int i = 0; i < k->size; i++) {
        const test_case *test = &s->cases.at[k->first + i];
        problem *p = case_describe(test, &s->device->hw);
        if (p->broken_rule) problem_judge(p, VERDICT_SKIPPED, "%s", p->broken_rule);
        session_check_memory(s, p, HOST_COPIES);
        // Only a primitive that is told of the misalignment names the configuration that will run.
        if (s->every_config && session_misalign(s, test)) problem_declare_misaligned(p);
        k->window[i] =
            (entry){.test = test,
                    .problem = p,
                    .runnable = !p->verdict,
                    .candidates = allocate_zeroed((size_t)k->choices, sizeof(candidate))};
    }
    k->reported = 0;
    create_primitives(k);

    // The CPU engine needs the threads itself.
    if (s->device->hw.dialect != BRZ_DIALECT_NONE && k->size > 1) {
#pragma omp parallel for schedule(dynamic)
        for (int i = 0; i < k->size; i++) {
            entry *e = &k->window[i];
            if (!e->runnable || checking_cost(e->problem) < SMALL_COST) finish_entry(k, e);
        }
    }
    for (int i = 0; i < k->size; i++)
        if (!k->window[i].done) finish_entry(k, &k->window[i]);

    for (int i = 0; i < k->size; i++) {
        entry *e = &k->window[i];
        if (i >= k->reported && e->done) session_report(k->session, e->test, e->problem);
        for (int choice = 0; choice < k->choices; choice++)
            brz_primitive_destroy(e->candidates[choice].primitive);
        free(e->candidates);
        free(e->problem);
    }
}

static void check_cases(session *s) {
    checker *k = allocate_zeroed(1, sizeof *k);
    k->session = s;
    k->choices = s->every_config ? BRZ_MAX_CONFIGS : 1;
    const int threads = omp_get_max_threads();
    k->benches = allocate_zeroed((size_t)threads, sizeof *k->benches);
    for (int i = 0; i < threads; i++)
        k->benches[i] = (workbench){.device = s->device,

                                    .guards = !s->no_guards,
                                    .seed = (uint64_t)s->seed};

    for (; k->first < s->cases.count && !k->broken; k->first += WINDOW) {
        k->size = (int)brz_lesser(WINDOW, s->cases.count - k->first);
        check_window(k);
    }
    progress_clear();
    if (k->broken)
        fputs("brazen: the device has failed, so the other cases were not run. With "
              "OMP_NUM_THREADS=1 cases run one at a time; --start=N resumes.\n",
              stderr);
    for (int i = 0; i < threads; i++) workbench_free(&k->benches[i]);
    free(k->benches);
    free(k);
}

int command_check(int argc, char **argv) {
    return session_main(FOR_CHECK, argc, argv, check_cases);
}
