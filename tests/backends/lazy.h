// The heart of the test drivers: queues that do nothing until someone waits, and then only what the
// wait depends on. A missing dependency therefore gives a wrong result every time. Misuse and leaks
// end the process with a message. Every function needs the lock.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LAZY_MAX_USES = 128 };

typedef struct lazy_queue {
    struct lazy_command *first;
    bool in_order; // if not, the commands between two barriers run backwards
} lazy_queue;

typedef struct lazy_signal {
    bool is_set;
    lazy_queue *setter;
    int64_t nanoseconds; // when it was set
} lazy_signal;

typedef struct lazy_command {
    struct lazy_command *next;
    void (*run)(void *data); // may be NULL
    void *data;              // from malloc, and freed after the run
    lazy_signal *awaits, *sets;
    bool is_barrier;
    const void *uses[LAZY_MAX_USES]; // addresses inside objects that must live until the run
} lazy_command;

// Holds the lock until the end of the block.
int lazy_lock(void);
void lazy_unlock(const int *held);
#define LAZY_LOCKED __attribute__((cleanup(lazy_unlock), unused)) const int held_ = lazy_lock()

_Noreturn void lazy_die(const char *complaint);
void *lazy_copy_of(const void *data, size_t bytes);
int64_t lazy_now(void);
// Whether TEST_QUIRKS holds the word.
bool lazy_has_quirk(const char *word);

// Objects and allocations. One that is still registered at exit is a leak.
void lazy_register(const void *start, size_t bytes, const char *kind);
void lazy_unregister(const void *start, const char *kind);
void *lazy_new(size_t bytes, const char *kind); // zeroed and registered
void lazy_delete(void *made, const char *kind);
const char *lazy_kind_at(const void *address); // NULL if no object holds it
bool lazy_is_in_use(const void *start, size_t bytes);

lazy_queue *lazy_queue_create(bool in_order);
void lazy_queue_destroy(lazy_queue *queue);
void lazy_push(lazy_queue *queue, const lazy_command *command);
lazy_command lazy_copy_command(void *to, const void *from, size_t bytes);
void lazy_reach(lazy_signal *signal);
void lazy_drain(lazy_queue *queue); // NULL: all of them
