#include "lazy.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct object {
    struct object *next;
    const void *start;
    size_t bytes;
    const char *kind;
} object;

static const char queue_kind[] = "queue";
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static object *objects;

int lazy_lock(void) { return pthread_mutex_lock(&lock); }

void lazy_unlock(const int *held) {
    (void)held;
    pthread_mutex_unlock(&lock);
}

void lazy_die(const char *complaint) {
    fflush(stdout);
    fprintf(stderr, "test driver: %s\n", complaint);
    _exit(99);
}

__attribute__((destructor)) static void report_leaks(void) {
    for (const object *o = objects; o; o = o->next) fprintf(stderr, "leaked: %s\n", o->kind);
    if (objects) lazy_die("objects were leaked");
}

void *lazy_copy_of(const void *data, size_t bytes) {
    void *copy = malloc(bytes);
    if (!copy) lazy_die("out of memory");
    return memcpy(copy, data, bytes);
}

int64_t lazy_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

bool lazy_has_quirk(const char *word) {
    const char *quirks = getenv("TEST_QUIRKS");
    return quirks && strstr(quirks, word);
}

static bool is_within(const void *address, const void *start, size_t bytes) {
    return (uintptr_t)address - (uintptr_t)start < bytes;
}

bool lazy_is_in_use(const void *start, size_t bytes) {
    for (const object *o = objects; o; o = o->next) {
        if (o->kind != queue_kind) continue;
        for (const lazy_command *c = ((const lazy_queue *)o->start)->first; c; c = c->next) {
            if (is_within(c->awaits, start, bytes) || is_within(c->sets, start, bytes)) return true;
            for (int i = 0; i < LAZY_MAX_USES; i++)
                if (is_within(c->uses[i], start, bytes)) return true;
        }
    }
    return false;
}

void lazy_register(const void *start, size_t bytes, const char *kind) {
    objects = lazy_copy_of(&(object){objects, start, bytes, kind}, sizeof(object));
}

void lazy_unregister(const void *start, const char *kind) {
    object **link = &objects;
    while (*link && (*link)->start != start) link = &(*link)->next;
    object *found = *link;
    if (!found || strcmp(found->kind, kind) != 0) lazy_die("destroying what is not of that kind");
    if (lazy_is_in_use(start, found->bytes)) lazy_die("destroying what a queued command uses");
    *link = found->next;
    free(found);
}

void *lazy_new(size_t bytes, const char *kind) {
    void *made = calloc(1, bytes);
    if (!made) lazy_die("out of memory");
    lazy_register(made, bytes, kind);
    return made;
}

void lazy_delete(void *made, const char *kind) {
    lazy_unregister(made, kind);
    free(made);
}

const char *lazy_kind_at(const void *address) {
    for (const object *o = objects; o; o = o->next)
        if (is_within(address, o->start, o->bytes)) return o->kind;
    return NULL;
}

lazy_queue *lazy_queue_create(bool in_order) {
    lazy_queue *queue = lazy_new(sizeof *queue, queue_kind);
    queue->in_order = in_order;
    return queue;
}

void lazy_queue_destroy(lazy_queue *queue) {
    if (queue->first) lazy_die("destroying a queue that has work left");
    lazy_delete(queue, queue_kind);
}

void lazy_push(lazy_queue *queue, const lazy_command *command) {
    if (lazy_kind_at(queue) != queue_kind) lazy_die("using a queue that was destroyed");
    if (command->sets && (command->sets->is_set || command->sets->setter))
        lazy_die("signalling an event that was not reset");
    if (command->sets) command->sets->setter = queue;
    lazy_command **link = &queue->first;
    while (*link) link = &(*link)->next;
    *link = lazy_copy_of(command, sizeof *command);
}

typedef struct copy {
    void *to;
    const void *from;
    size_t bytes;
} copy;

static void run_copy(void *data) {
    const copy *c = data;
    memmove(c->to, c->from, c->bytes);
}

lazy_command lazy_copy_command(void *to, const void *from, size_t bytes) {
    return (lazy_command){.run = run_copy,
                          .data = lazy_copy_of(&(copy){to, from, bytes}, sizeof(copy)),
                          .uses = {to, from}};
}

// NOLINTBEGIN(misc-no-recursion): a command runs those that it waits for
static void run_one(lazy_queue *queue) {
    lazy_command **link = &queue->first;
    while (!queue->in_order && !(*link)->is_barrier && (*link)->next && !(*link)->next->is_barrier)
        link = &(*link)->next;
    lazy_command *command = *link;
    if (command->awaits && !command->awaits->is_set) {
        lazy_reach(command->awaits);
        return;
    }
    *link = command->next;
    if (command->run) command->run(command->data);
    if (command->sets) *command->sets = (lazy_signal){.is_set = true, .nanoseconds = lazy_now()};
    free(command->data);
    free(command);
}

void lazy_reach(lazy_signal *signal) {
    while (!signal->is_set) {
        if (!signal->setter) lazy_die("waiting for an event that nothing will signal");
        run_one(signal->setter);
    }
}
// NOLINTEND(misc-no-recursion)

static lazy_queue *any_busy_queue(void) {
    for (const object *o = objects; o; o = o->next)
        if (o->kind == queue_kind && ((const lazy_queue *)o->start)->first)
            return (lazy_queue *)o->start;
    return NULL;
}

void lazy_drain(lazy_queue *queue) {
    for (lazy_queue *busy; (busy = queue ? queue : any_busy_queue()) && busy->first;) run_one(busy);
}
