// The log: silent unless BRAZEN_VERBOSE or brz_set_log asks.
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base.h"

enum { LEVEL_UNSET = -1 };

static atomic_int log_level = LEVEL_UNSET;
// Recursive, since a sink may call Brazen.
static pthread_mutex_t sink_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static brz_log_fn log_sink;
static void *log_context;

void brz_set_log(brz_log_level level, brz_log_fn sink, void *context) {
    pthread_mutex_lock(&sink_lock);
    log_sink = sink;
    log_context = context;
    atomic_store(&log_level, (int)level);
    pthread_mutex_unlock(&sink_lock);
}

static int level_from_environment(void) {
    const char *text = getenv("BRAZEN_VERBOSE");
    if (!text) return BRZ_LOG_NONE;
    char *end;
    const long level = strtol(text, &end, 10);
    if (!*end && level >= 0) return (int)brz_lesser(level, BRZ_LOG_DEBUG);
    fputs("# brazen: warning: BRAZEN_VERBOSE should be 0, 1 or 2; taking it as 1\n", stderr);
    return BRZ_LOG_RUNS;
}

bool brz_logging(brz_log_level level) {
    int current = atomic_load_explicit(&log_level, memory_order_relaxed);
    if (current == LEVEL_UNSET) {
        atomic_compare_exchange_strong(&log_level, &current, level_from_environment());
        current = atomic_load(&log_level);
    }
    return current >= (int)level;
}

void brz_log(brz_log_level level, const char *format, ...) {
    if (!brz_logging(level)) return;
    char *lines;
    va_list values;
    va_start(values, format);
    const int length = vasprintf(&lines, format, values);
    va_end(values);
    if (length < 0) return;

    // A message's further lines, from a compiler or a user's text, must stay comments too.
    pthread_mutex_lock(&sink_lock);
    for (char *line = lines, *end; line < lines + length; line = end + 1) {
        for (end = line; *end && *end != '\n';) end++;
        *end = '\0';
        if (line > lines) *--line = '#';
        if (log_sink)
            log_sink(line, log_context);
        else
            fprintf(stderr, "%s\n", line);
    }
    pthread_mutex_unlock(&sink_lock);
    free(lines);
}
