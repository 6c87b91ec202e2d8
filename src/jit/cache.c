// Kernels in memory: a hash table under one lock, which is never held while compiling. The first
// thread to ask for a key builds its kernel, and later ones wait for it. Kernels that nobody holds
// stay in a queue, and beyond its limit the one unused the longest is unloaded.
#include "jit/cache.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "jit/cache_disk.h"
#include "jit/cache_hash.h"
#include "jit/cache_probe.h"
#include "runtime/dl.h"

enum { BUCKETS = 1024 };

typedef struct entry {
    brz_kernel kernel; // first, so that a kernel's address is its entry's
    struct entry *next_in_bucket;
    struct entry *older, *newer; // among the idle
    int holders;
    bool is_built;
    brz_outcome *failure; // of a failed build; NULL if even that could not be kept
    bool has_failed;
    uint64_t hash;
    size_t key_bytes;
    char key[];
} entry;

typedef struct brz_kernel_cache {
    pthread_mutex_t lock;
    pthread_cond_t built;
    entry *buckets[BUCKETS];
    entry *oldest, *newest;
    int idle_count;
    _Atomic int64_t compiles;
    brz_disk_cache disk;
} kernel_cache;

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Takes the code over.
static brz_status load(brz_device *device, brz_binary_code *code, const char *name,
                       brz_kernel *kernel) {
    kernel->resources = code->resources;
    const brz_status status = device->backend->load
                                  ? device->backend->load(device, code, name, &kernel->function)
                                  : BRZ_OK;
    free(code->bytes);
    return status;
}

static brz_status build_source(brz_device *device, const char *name, const char *source,
                               brz_kernel *kernel) {
    kernel_cache *cache = device->kernels;
    const bool uses_disk = device->hw.loads_binaries;
    brz_binary_code code = {0};
    if (uses_disk && brz_disk_cache_read(&cache->disk, device->compiler, source, &code)) {
        if (!load(device, &code, name, kernel)) return BRZ_OK;
        brz_debug("the cached binary of %s does not load: %s", name, brz_last_error());
    }

    const double start = seconds_now();
    code = (brz_binary_code){0};
    cache->compiles++;
    const brz_status status = device->backend->compile(device, source, &code);
    if (status) return brz_fail(status, "compiling %s: %s", name, brz_last_error());
    brz_debug("compiled %s for %s in %d ms", name, device->id,
              (int)((seconds_now() - start) * 1e3));
    if (uses_disk) brz_disk_cache_write(&cache->disk, device->compiler, source, &code);
    return load(device, &code, name, kernel);
}

static brz_status build(brz_device *device, const brz_kernel_request *request, brz_kernel *kernel) {
    brz_text source = {0};
    request->render(request->context, &source);
    brz_status status = brz_text_status(&source);
    if (!status) status = build_source(device, request->entry, brz_text_string(&source), kernel);
    brz_text_free(&source);
    return status;
}

static void destroy_entry(brz_device *device, entry *e) {
    if (!e->has_failed && device->backend->unload)
        device->backend->unload(device, e->kernel.function);
    free(e->failure);
    free(e);
}

static void leave_table(kernel_cache *cache, const entry *e) {
    entry **link = &cache->buckets[e->hash % BUCKETS];
    while (*link != e) link = &(*link)->next_in_bucket;
    *link = e->next_in_bucket;
}

static void join_idle(kernel_cache *cache, entry *e) {
    e->older = cache->newest;
    e->newer = NULL;
    *(e->older ? &e->older->newer : &cache->oldest) = e;
    cache->newest = e;
    cache->idle_count++;
}

static void leave_idle(kernel_cache *cache, const entry *e) {
    *(e->older ? &e->older->newer : &cache->oldest) = e->newer;
    *(e->newer ? &e->newer->older : &cache->newest) = e->older;
    cache->idle_count--;
}

static entry *find(const kernel_cache *cache, uint64_t hash, const brz_kernel_request *request) {
    entry *e = cache->buckets[hash % BUCKETS];
    while (e && (e->hash != hash || e->key_bytes != request->key_bytes ||
                 memcmp(e->key, request->key, e->key_bytes) != 0))
        e = e->next_in_bucket;
    return e;
}

// Called with the lock held, which it lets go of meanwhile. A failure leaves the table at once, so
// that only the threads already waiting share it.
static entry *add_and_build(brz_device *device, uint64_t hash, const brz_kernel_request *request) {
    kernel_cache *cache = device->kernels;
    entry *e = calloc(1, sizeof *e + request->key_bytes);
    if (!e) return NULL;
    e->holders = 1;
    e->hash = hash;
    e->key_bytes = request->key_bytes;
    memcpy(e->key, request->key, request->key_bytes);
    e->next_in_bucket = cache->buckets[hash % BUCKETS];
    cache->buckets[hash % BUCKETS] = e;

    pthread_mutex_unlock(&cache->lock);
    const brz_status status = build(device, request, &e->kernel);
    if (status && (e->failure = malloc(sizeof *e->failure))) brz_outcome_keep(e->failure, status);
    pthread_mutex_lock(&cache->lock);

    if (status) leave_table(cache, e);
    e->has_failed = status;
    e->is_built = true;
    pthread_cond_broadcast(&cache->built);
    return e;
}

brz_status brz_kernel_acquire(brz_device *device, const brz_kernel_request *request,
                              brz_kernel **kernel) {
    *kernel = NULL;
    kernel_cache *cache = device->kernels;
    if (!cache) return brz_fail(BRZ_UNSUPPORTED, "%s does not compile kernels", device->id);
    const uint64_t hash = brz_hash(0, request->key, request->key_bytes);

    pthread_mutex_lock(&cache->lock);
    entry *e = find(cache, hash, request);
    if (e) {
        if (e->holders++ == 0) leave_idle(cache, e);
        while (!e->is_built) pthread_cond_wait(&cache->built, &cache->lock);
    } else {
        e = add_and_build(device, hash, request);
    }
    pthread_mutex_unlock(&cache->lock);

    if (!e) return brz_out_of_memory();
    if (e->has_failed) {
        const brz_status status = e->failure ? brz_outcome_replay(e->failure) : brz_out_of_memory();
        brz_kernel_release(device, &e->kernel);
        return status;
    }
    *kernel = &e->kernel;
    return BRZ_OK;
}

void brz_kernel_release(brz_device *device, brz_kernel *kernel) {
    if (!kernel) return;
    kernel_cache *cache = device->kernels;
    entry *e = (entry *)kernel, *unwanted = NULL;

    pthread_mutex_lock(&cache->lock);
    if (--e->holders == 0) {
        if (e->has_failed)
            unwanted = e;
        else
            join_idle(cache, e);
    }
    if (cache->idle_count > BRZ_IDLE_KERNELS) {
        unwanted = cache->oldest;
        leave_idle(cache, unwanted);
        leave_table(cache, unwanted);
    }
    pthread_mutex_unlock(&cache->lock);

    if (unwanted) destroy_entry(device, unwanted);
}

int64_t brz_kernel_compiles(const brz_device *device) {
    return device->kernels ? device->kernels->compiles : 0;
}

brz_status brz_kernel_cache_create(brz_device *device) {
    kernel_cache *cache = calloc(1, sizeof *cache);
    if (!cache) return brz_out_of_memory();
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->built, NULL);
    device->kernels = cache;
    BRZ_TRY(brz_disk_cache_open(&cache->disk));
    return device->backend->load ? brz_probe_binaries(device, &cache->disk) : BRZ_OK;
}

void brz_kernel_cache_destroy(brz_device *device) {
    kernel_cache *cache = device->kernels;
    if (!cache) return;
    for (entry *e = cache->oldest, *newer; e; e = newer) {
        newer = e->newer;
        destroy_entry(device, e);
    }
    brz_disk_cache_close(&cache->disk);
    pthread_cond_destroy(&cache->built);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
    device->kernels = NULL;
}
