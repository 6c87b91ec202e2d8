// Creates many primitives on all cores.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#include "ops/primitive.h"

enum { MAX_THREADS = 64 };

typedef struct job {
    brz_device *device;
    size_t count;
    const void *const *descs;
    brz_primitive **primitives;
    atomic_size_t next;

    pthread_mutex_t lock; // over the first failure, in the caller's order
    size_t failed_at;
    brz_status status;
    char message[BRZ_MESSAGE_BYTES];
} job;

static void *work(void *context) {
    job *shared = context;
    for (size_t i; (i = atomic_fetch_add(&shared->next, 1)) < shared->count;) {
        const brz_status status =
            brz_primitive_create(shared->device, shared->descs[i], &shared->primitives[i]);
        if (!status) continue;
        atomic_store(&shared->next, shared->count);
        pthread_mutex_lock(&shared->lock);
        if (!shared->status || i < shared->failed_at) {
            shared->status = status;
            shared->failed_at = i;
            snprintf(shared->message, sizeof shared->message, "%s", brz_last_error());
        }
        pthread_mutex_unlock(&shared->lock);
    }
    return NULL;
}

brz_status brz_create_many(brz_device *device, size_t count, const void *const descs[],
                           brz_primitive *primitives[]) {
    if (!device) return brz_fail(BRZ_INVALID, "device is NULL");
    if (count && (!descs || !primitives))
        return brz_fail(BRZ_INVALID, "count is %zu, but %s is NULL", count,
                        descs ? "primitives" : "descs");
    for (size_t i = 0; i < count; i++) primitives[i] = NULL;
    job shared = {.device = device,
                  .count = count,
                  .descs = descs,
                  .primitives = primitives,
                  .lock = PTHREAD_MUTEX_INITIALIZER};

    cpu_set_t cores;
    const int core_count = sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
    const int64_t wanted = brz_lesser(brz_lesser(core_count, MAX_THREADS), (int64_t)count) - 1;
    pthread_t threads[MAX_THREADS];
    int started = 0;
    while (started < wanted && !pthread_create(&threads[started], NULL, work, &shared)) started++;
    work(&shared);
    while (started) pthread_join(threads[--started], NULL);

    if (!shared.status) return BRZ_OK;
    for (size_t i = 0; i < count; i++) {
        brz_primitive_destroy(primitives[i]);
        primitives[i] = NULL;
    }
    return brz_fail(shared.status, "descriptor %zu: %s", shared.failed_at, shared.message);
}
