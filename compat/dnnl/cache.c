#include "cache.h"

#include "pd.h"

enum { UNSET = -1, DEFAULT_CAPACITY = 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static compiled *entries; // the most recently used first
static int capacity = UNSET;

static void enter(void) {
    pthread_mutex_lock(&lock);
    if (capacity != UNSET) return;
    const char *given = environment("PRIMITIVE_CACHE_CAPACITY");
    const long number = given ? strtol(given, NULL, 10) : -1;
    capacity = number >= 0 && number <= INT32_MAX ? (int)number : DEFAULT_CAPACITY;
}

static void drop(compiled *entry) {
    if (--entry->references) return;
    brz_primitive_destroy(entry->brazen);
    free(entry);
}

// Evicts what is past the capacity, and all that belongs to `leaving`.
static void trim_and_leave(dnnl_engine_t leaving) {
    int kept = 0;
    for (compiled **link = &entries, *entry; (entry = *link);) {
        if (kept < capacity && entry->engine != leaving) {
            link = &entry->next;
            kept++;
        } else {
            *link = entry->next;
            drop(entry);
        }
    }
    pthread_mutex_unlock(&lock);
}

static uint64_t hash_of(const char *bytes, size_t count) {
    uint64_t hash = count, word;
    for (size_t at = 0; at + sizeof word <= count; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        hash = (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15;
    }
    return hash;
}

static compiled *find(const primitive_desc *pd, uint64_t hash) {
    enter();
    compiled **link = &entries, *entry;
    for (; (entry = *link); link = &entry->next)
        if (entry->hash == hash && entry->engine == pd->engine &&
            entry->key_bytes == pd->key_bytes && memcmp(entry->key, pd->key, pd->key_bytes) == 0)
            break;
    if (entry) {
        *link = entry->next;
        entry->next = entries;
        entries = entry;
        entry->references++;
    }
    pthread_mutex_unlock(&lock);
    return entry;
}

dnnl_status_t cache_acquire(const primitive_desc *pd, compiled **result, bool *was_cached) {
    const uint64_t hash = hash_of(pd->key, pd->key_bytes);
    *result = find(pd, hash);
    GIVE(was_cached, *result != NULL);
    if (*result) return dnnl_success;

    brz_primitive *brazen;
    TRY(BRAZEN(brz_create_many(pd->engine->device, 1, (const void *[]){pd->brazen}, &brazen)));
    compiled *entry = malloc(sizeof *entry + pd->key_bytes);
    if (!entry) {
        brz_primitive_destroy(brazen);
        return dnnl_out_of_memory;
    }
    enter();
    *entry = (compiled){brazen, 2, entries, pd->engine, hash, pd->key_bytes};
    memcpy(entry->key, pd->key, pd->key_bytes);
    *result = entries = entry;
    trim_and_leave(NULL);
    return dnnl_success;
}

void cache_release(compiled *entry) {
    enter();
    if (entry) drop(entry);
    pthread_mutex_unlock(&lock);
}

void cache_forget(dnnl_engine_t engine) {
    enter();
    trim_and_leave(engine);
}

dnnl_status_t dnnl_get_primitive_cache_capacity(int *result) {
    NEED(result);
    enter();
    *result = capacity;
    pthread_mutex_unlock(&lock);
    return dnnl_success;
}

dnnl_status_t dnnl_set_primitive_cache_capacity(int wanted) {
    REQUIRE(wanted >= 0, "the capacity is negative: %d", wanted);
    enter();
    capacity = wanted;
    trim_and_leave(NULL);
    return dnnl_success;
}
