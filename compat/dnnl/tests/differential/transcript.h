// What a problem saw of a library. One run records it, and another compares what it sees with that.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

void transcript_open(FILE *file, bool records);
// Recording, it starts the problem `*seed`. Comparing, it finds the next one, if there is any.
bool transcript_begin(uint64_t *seed);
// Gives the number of differences, which have been printed.
int transcript_end(void);

// Must be the same in both runs.
__attribute__((format(printf, 1, 2))) void fact(const char *format, ...);
// Gives the recorded number, which may differ.
int recorded(int number);
// Each may be off by `relative` of itself, plus `overall` of the largest, plus `absolute`.
void values(const char *name, const float *data, size_t count, double relative, double overall,
            double absolute);
// Ends the comparison of this problem, and is no fault.
void transcript_skip(void);
__attribute__((format(printf, 1, 2))) void differs(const char *format, ...);
