// The one place where CPU threads are started.
#include <omp.h>
#include <pthread.h>

#include "core/float_mode.h"
#include "runtime/device.h"

// libgomp's threads do not survive a fork, and a child that asks for them waits for ever. Any
// library in the process may have started them, so every child runs serially.
static bool in_forked_child;

static void note_fork(void) { in_forked_child = true; }

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

// The team always has the same size, since libgomp ends the threads that a smaller one leaves out.
// Each thread starts with the task of its own number, which keeps data in its cache between calls.
static void run_on_openmp(int threads, int count, brz_task_fn task, void *context) {
    atomic_llong taken = 0;
#pragma omp parallel num_threads(threads)
    {
        const femode_t callers = brz_float_mode_enter();
        const int team = omp_get_num_threads();
        for (long long i = omp_get_thread_num(); i < count;) {
            task((int)i, context);
            if (count <= team) break;
            i = team + atomic_fetch_add_explicit(&taken, 1, memory_order_relaxed);
        }
        brz_float_mode_leave(callers);
    }
}

typedef struct lent_task {
    brz_task_fn task;
    void *context;
} lent_task;

static void run_on_callers_thread(int index, void *context) {
    const lent_task *lent = context;
    const femode_t callers = brz_float_mode_enter();
    lent->task(index, lent->context);
    brz_float_mode_leave(callers);
}

void brz_parallel_for(const brz_device *device, int count, brz_task_fn task, void *context) {
    if (count > 1 && device->parallel_for)
        device->parallel_for(count, run_on_callers_thread, &(lent_task){task, context},
                             device->parallel_for_context);
    else if (count > 1 && device->threads > 1 && !in_forked_child)
        run_on_openmp(device->threads, count, task, context);
    else
        for (int i = 0; i < count; i++) task(i, context);
}
