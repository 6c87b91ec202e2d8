// What is logged, and the frame of each line.
#include "verbose.h"

#include <regex.h>
#include <stdarg.h>
#include <strings.h>
#include <time.h>

#include "primitive.h"

enum { UNSET = -1, LOG_PROFILE = LOG_CREATION | LOG_EXECUTION };
static const int levels[] = {0, LOG_ERRORS | LOG_EXECUTION, LOG_ERRORS | LOG_PROFILE};

static atomic_int chosen = UNSET;
static bool has_filter, has_timestamps;
static regex_t filter;

static int apply_word(int flags, const char *word) {
    static const struct {
        const char *word;
        int flags;
    } words[] = {{"1", LOG_EXECUTION},
                 {"2", LOG_PROFILE},
                 {"error", LOG_ERRORS},
                 {"check", LOG_CHECKS},
                 {"dispatch", LOG_DISPATCH},
                 {"profile_create", LOG_CREATION},
                 {"profile_exec", LOG_EXECUTION},
                 {"profile", LOG_PROFILE},
                 {"all", LOG_ERRORS | LOG_CHECKS | LOG_DISPATCH | LOG_PROFILE}};
    if (strcmp(word, "0") == 0 || strcasecmp(word, "none") == 0) return 0;
    if (strncmp(word, "filter=", strlen("filter=")) == 0 && !has_filter)
        has_filter = !regcomp(&filter, word + strlen("filter="), REG_EXTENDED | REG_NOSUB);
    for (int i = 0; i < COUNT(words); i++)
        if (strcasecmp(word, words[i].word) == 0) flags |= words[i].flags;
    return flags;
}

static void read_environment(void) {
    const char *given = environment("VERBOSE"), *timestamps = environment("VERBOSE_TIMESTAMP");
    has_timestamps = timestamps && strcmp(timestamps, "0") != 0;
    int flags = LOG_ERRORS;
    char *words = given ? strdup(given) : NULL;
    for (char *rest = words; rest;) flags = apply_word(flags, strsep(&rest, ","));
    free(words);
    chosen = flags;
}

bool is_logging(unsigned what) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (chosen == UNSET) pthread_once(&once, read_environment);
    return chosen & what;
}

dnnl_status_t dnnl_set_verbose(int level) {
    REQUIRE(level >= 0 && level < COUNT(levels), "the verbose level is %d, not 0, 1 or 2", level);
    is_logging(0);
    chosen = levels[level];
    return dnnl_success;
}

// dnnl.hpp would then ask for a profiling stream. This library times a run by waiting for it.
dnnl_status_t dnnl_verbose_profiling_enabled(int *enabled) {
    NEED(enabled);
    *enabled = false;
    return dnnl_success;
}

double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static void print_preamble(void) {
    const dnnl_version_t *version = dnnl_version();
    printf("onednn_verbose,v1,info,oneDNN v%d.%d.%d (commit %s %s)\n"
           "onednn_verbose,v1,info,cpu,runtime:OpenMP\n"
           "onednn_verbose,v1,info,gpu,runtime:Brazen\n"
           "onednn_verbose,v1,primitive,info,template:%soperation,engine,primitive,implementation,"
           "prop_kind,memory_descriptors,attributes,auxiliary,problem_desc,exec_time\n",
           version->major, version->minor, version->patch, version->hash, brz_version(),
           has_timestamps ? "timestamp," : "");
}

static void begin_line(double time) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, print_preamble);
    flockfile(stdout);
    fputs("onednn_verbose,v1,", stdout);
    if (has_timestamps) printf("%f,", time);
}

static void end_line(void) {
    putchar('\n');
    fflush(stdout);
    funlockfile(stdout);
}

void log_refusal(dnnl_status_t status, const char *file, int line, const char *format, ...) {
    const int what = status == dnnl_invalid_arguments ? LOG_CHECKS
                     : status == dnnl_unimplemented   ? LOG_DISPATCH
                                                      : LOG_ERRORS;
    if (!is_logging(what)) return;
    const char *name = strrchr(file, '/') ? strrchr(file, '/') + 1 : file;
    begin_line(milliseconds());
    printf("primitive,%s,%.*s,",
           what == LOG_CHECKS     ? "create:check"
           : what == LOG_DISPATCH ? "create:dispatch"
                                  : "error",
           (int)strcspn(name, "."), name);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf(",%s:%d", name, line);
    end_line();
}

void log_error(const char *message) {
    if (!is_logging(LOG_ERRORS)) return;
    begin_line(milliseconds());
    printf("common,error,runtime,%s", message);
    end_line();
}

void log_primitive(const char *operation, const primitive_desc *pd, int count,
                   const dnnl_exec_arg_t *args, double start) {
    const double elapsed = milliseconds() - start;
    const char *kind = dnnl_prim_kind2str(pd->kind);
    if (has_filter && regexec(&filter, kind, 0, NULL, 0)) return;
    begin_line(start);
    printf("primitive,%s,", operation);
    if (crosses_engines(pd) && pd->src_engine->kind != pd->dst_engine->kind)
        printf("%s2", dnnl_engine_kind2str(pd->src_engine->kind));
    printf("%s,%s,%s,%s,",
           dnnl_engine_kind2str((pd->dst_engine ? pd->dst_engine : pd->engine)->kind), kind,
           pd->engine->implementation, dnnl_prop_kind2str(pd->propagation));
    print_tensors(stdout, pd, count, args);
    putchar(',');
    print_attributes(stdout, pd);
    putchar(',');
    print_parameters(stdout, pd);
    putchar(',');
    print_problem(stdout, pd, count, args);
    printf(",%g", elapsed);
    end_line();
}
