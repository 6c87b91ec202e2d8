#include "cpu/workers.h"

enum {
    CYCLES_PER_WORKER = 8000, // a few times the cost of a fork and a join
    CLAIMS_PER_WORKER = 32,
};

typedef struct shared_work {
    brz_unit_fn run;
    const void *context;
    int64_t units, claim;
    _Atomic int64_t next;
} shared_work;

int brz_workers_for(const brz_hw *hw, double cycles) {
    const double useful = cycles / CYCLES_PER_WORKER;
    return (int)brz_greater(1, useful < hw->units ? (int)useful : hw->units);
}

// Workers claim units as they go, so one that starts late or shares its core holds nobody up.
static void work(int worker, void *context) {
    shared_work *w = context;
    for (;;) {
        const int64_t first = atomic_fetch_add_explicit(&w->next, w->claim, memory_order_relaxed);
        if (first >= w->units) return;
        const int64_t end = brz_lesser(first + w->claim, w->units);
        for (int64_t unit = first; unit < end; unit++) w->run(w->context, worker, unit);
    }
}

void brz_share_units(const brz_device *device, int workers, int64_t units, brz_unit_fn run,
                     const void *context) {
    workers = (int)brz_lesser(workers, units);
    if (workers <= 1) {
        for (int64_t unit = 0; unit < units; unit++) run(context, 0, unit);
        return;
    }
    const int64_t claim = brz_greater(1, units / workers / CLAIMS_PER_WORKER);
    shared_work w = {.run = run, .context = context, .units = units, .claim = claim};
    brz_parallel_for(device, workers, work, &w);
}
