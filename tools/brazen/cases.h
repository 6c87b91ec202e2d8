// benchdnn's syntax: options hold lists of values, and a problem runs over their product.
#pragma once

#include <regex.h>

#include "driver.h"

// What a batch file has set for the cases that follow in it.
typedef struct overrides {
    const char *tuning; // added to the command line's; may be NULL
    int64_t misalign;   // 0: the command line's
} overrides;

typedef struct test_case {
    int64_t number; // its place among all the cases, before --sample and --start
    const driver *driver;
    char *line;        // "--matmul --reset --dt=f16 4x8:8x2", which runs it again
    size_t problem_at; // where the problem starts in it
    overrides overrides;
} test_case;

typedef struct case_list {
    test_case *at;
    int64_t count, capacity;
} case_list;

enum { MAX_LISTS = 32, MAX_COMBINATIONS = 1000000 };

typedef struct value_list {
    char *name;
    char *values; // joined by commas
} value_list;

// The options that are in force. It starts zeroed.
typedef struct case_reader {
    const driver *driver;
    int list_count;
    value_list lists[MAX_LISTS];
    bool has_match;
    regex_t match;
} case_reader;

// Takes a driver, one of its options, or a problem, whose cases it appends.
brz_status case_reader_take(case_reader *reader, const char *word, case_list *cases);
void case_reader_reset(case_reader *reader);

// The result is from malloc. `hw` may be NULL.
struct brz_hw;
problem *case_describe(const test_case *c, const struct brz_hw *hw);

void cases_free(case_list *cases);
