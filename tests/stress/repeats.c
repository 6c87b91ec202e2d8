// A run gives the same bits however often it is repeated, from however many threads, and whatever
// the caller's floating-point mode.
#include <fenv.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "specimen.h"

enum { RUNS = 100, THREADS = 16, RUNS_PER_THREAD = 4, POOL_THREADS = 3, STACK_BYTES = 1 << 20 };

static brz_status expect_outcome(specimen *sp, uint64_t first, int runs) {
    for (int run = 0; run < runs; run++) {
        uint64_t digest;
        BRZ_TRY(specimen_outcome(sp, &digest));
        if (digest != first) return wrong("run %d gave other bits", run);
    }
    return BRZ_OK;
}

static brz_status repeat(subject *s, specimen *sp, uint64_t first) {
    (void)s;
    return expect_outcome(sp, first, RUNS);
}

brz_status stress_repeats(subject *s) { return with_specimen(s, repeat); }

typedef struct worker {
    pthread_t thread;
    pthread_barrier_t *start;
    specimen specimen;
    uint64_t digest;
    brz_status status;
    char message[BRZ_MESSAGE_BYTES];
} worker;

static void *work(void *context) {
    worker *w = context;
    pthread_barrier_wait(w->start);
    w->status = specimen_outcome(&w->specimen, &w->digest);
    if (!w->status) w->status = expect_outcome(&w->specimen, w->digest, RUNS_PER_THREAD - 1);
    snprintf(w->message, sizeof w->message, "%s", brz_last_error());
    return NULL;
}

// Odd threads have misaligned pointers, so that they race to make a second plan.
static brz_status race(subject *s, specimen *sp, uint64_t first) {
    static worker workers[THREADS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    brz_status status = BRZ_OK;
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.start = &start};
        if (!status) status = specimen_open(&workers[i].specimen, s, sp->primitive, i % 2);
    }
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
#ifndef BRZ_SANITIZED
    pthread_attr_setstacksize(&small_stack, STACK_BYTES);
#endif
    for (int i = 0; i < THREADS && !status; i++)
        pthread_create(&workers[i].thread, &small_stack, work, &workers[i]);
    pthread_attr_destroy(&small_stack);
    for (int i = 0; i < THREADS && !status; i++) pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) {
        if (!status && workers[i].status) status = wrong("thread %d: %s", i, workers[i].message);
        if (!status && workers[i].digest != (i % 2 ? workers[1].digest : first))
            status = wrong("thread %d got other bits", i);
        specimen_close(&workers[i].specimen);
    }
    pthread_barrier_destroy(&start);
    return status;
}

typedef struct pool_job {
    brz_task_fn task;
    void *context;
    int count;
    atomic_int next;
} pool_job;

static void *drain(void *context) {
    pool_job *job = context;
    for (int i; (i = atomic_fetch_add_explicit(&job->next, 1, memory_order_relaxed)) < job->count;)
        job->task(i, job->context);
    return NULL;
}

// ThreadSanitizer cannot see how OpenMP synchronises.
static void on_plain_threads(int count, brz_task_fn task, void *task_context, void *context) {
    (void)context;
    pool_job job = {task, task_context, count, 0};
    pthread_t threads[POOL_THREADS];
    for (int i = 0; i < POOL_THREADS; i++) pthread_create(&threads[i], NULL, drain, &job);
    for (int i = 0; i < POOL_THREADS; i++) pthread_join(threads[i], NULL);
}

brz_status stress_threads(subject *s) {
    s->device.parallel_for = on_plain_threads;
    if (s->device.hw.dialect == BRZ_DIALECT_NONE)
        s->device.hw.units = s->device.threads = POOL_THREADS;
    return with_specimen(s, race);
}

static void enter_odd_mode(void) {
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040); // subnormal numbers become zero
#endif
}

static unsigned current_mode(void) {
    unsigned mode = (unsigned)(fegetround() | fegetexcept());
#ifdef __x86_64__
    mode |= (_mm_getcsr() & ~0x3fu) << 16;
#endif
    return mode;
}

// A caller's pool may have a mode of its own.
static void in_odd_mode(int count, brz_task_fn task, void *task_context, void *mode_was_lost) {
    femode_t before;
    fegetmode(&before);
    enter_odd_mode();
    const unsigned odd = current_mode();
    for (int i = 0; i < count; i++) task(i, task_context);
    if (current_mode() != odd) *(bool *)mode_was_lost = true;
    fesetmode(&before);
}

static brz_status run_in_odd_mode(subject *s, specimen *sp, uint64_t first) {
    static bool mode_was_lost;
    mode_was_lost = false;
    s->device.parallel_for = in_odd_mode;
    s->device.parallel_for_context = &mode_was_lost;
    enter_odd_mode();
    const unsigned odd = current_mode();
    brz_device *other = NULL;
    brz_primitive *primitive = NULL;
    brz_status status = stress_open(s->device.id, &other);
    if (!status) status = subject_create(s, &primitive);
    sp->primitive = primitive;
    if (!status) status = expect_outcome(sp, first, 1);
    brz_primitive_destroy(primitive);
    brz_device_close(other);
    mode_was_lost |= current_mode() != odd;
    fesetenv(FE_DFL_ENV);
    return !status && mode_was_lost ? wrong("the caller's mode was changed") : status;
}

brz_status stress_float_mode(subject *s) { return with_specimen(s, run_in_odd_mode); }
