// Small things that every command uses.
#pragma once

#include "core/base.h"

// For bookkeeping, not for tensors: these end the program if memory runs out.
void *must_have(void *allocation);
void *allocate_zeroed(size_t count, size_t size);
char *formatted(const char *format, ...) BRZ_PRINTF(1);

// Well-mixed bits that depend only on the two arguments (SplitMix64).
static inline uint64_t random_bits(uint64_t seed, uint64_t position) {
    uint64_t x = seed + (position + 1) * 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

double seconds_now(void);

// A status line on standard error, if that is a terminal. Clear it before printing.
void progress_show(const char *activity, int64_t done, int64_t total);
void progress_clear(void);
