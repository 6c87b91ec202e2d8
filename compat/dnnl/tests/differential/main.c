// Runs seeded random problems on whichever libdnnl.so.3 is loaded, and records what it sees, or
// compares that with a record. ../differential.sh does the one on oneDNN and the other on Brazen.
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "problem.h"

problem p;
place host, target;
struct tally tally;

#define AS_FAMILY(name) {#name, try_##name},
static const struct {
    const char *name;
    void (*attempt)(void);
} families[] = {EACH_FAMILY(AS_FAMILY)};

static place open_place(dnnl_engine_kind_t kind) {
    place opened;
    MUST(dnnl_engine_create(&opened.engine, kind, 0));
    MUST(dnnl_stream_create(&opened.stream, opened.engine, dnnl_stream_default_flags));
    return opened;
}

static void close_place(place opened) {
    MUST(dnnl_stream_destroy(opened.stream));
    MUST(dnnl_engine_destroy(opened.engine));
}

static char replay[128];
static size_t replay_length;

static void report_crash(int number) {
    _exit(write(STDERR_FILENO, replay, replay_length) < 0 ? 2 : 128 + number);
}

void must(dnnl_status_t status, const char *call) {
    if (!status) return;
    fprintf(stderr, "  %s gave %s\n%s", call, dnnl_status2str(status), replay);
    exit(2);
}

static bool agrees(uint64_t seed, const char *engine) {
    const int family = (int)(seed % COUNT(families));
    replay_length =
        snprintf(replay, sizeof replay,
                 "FAILED: %s. Replay: compat/dnnl/tests/differential.sh build %s %" PRIu64 " 1\n",
                 families[family].name, engine, seed);
    p = (problem){.seed = seed, .dice = mix(seed), .error = 2e-5};
    p.flaw = chance(20) ? between(1, 9) : 0;
    MUST(dnnl_primitive_attr_create(&p.attr));
    if (chance(25))
        MUST(dnnl_primitive_attr_set_scratchpad_mode(p.attr, dnnl_scratchpad_mode_user));
    if (errs("an attribute")) add_careless_attribute();
    (seed ? families[family].attempt : try_names)();
    end_problem();
    if (!transcript_end()) return true;
    if (p.mistake) fprintf(stderr, "  the problem's deliberate mistake: %s\n", p.mistake);
    fputs(replay, stderr);
    return false;
}

int main(int argc, char **argv) {
    const bool records = argc == 5 && strcmp(argv[1], "record") == 0;
    if (!records && (argc != 4 || strcmp(argv[1], "compare") != 0)) {
        fprintf(stderr, "usage: %s record FILE FIRST_SEED COUNT | compare FILE cpu|gpu\n", argv[0]);
        return 2;
    }
    FILE *file = fopen(argv[2], records ? "wb" : "rb");
    if (!file) {
        perror(argv[2]);
        return 2;
    }
    transcript_open(file, records);
    signal(SIGSEGV, report_crash);
    signal(SIGFPE, report_crash);
    signal(SIGABRT, report_crash);
    dup2(memfd_create("log", 0), STDOUT_FILENO); // for describe_log
    const bool on_gpu = !records && strcmp(argv[3], "gpu") == 0;
    host = open_place(dnnl_cpu);
    target = open_place(on_gpu ? dnnl_gpu : dnnl_cpu);

    uint64_t seed = records ? strtoull(argv[3], NULL, 10) : 0;
    const long wanted = records ? strtol(argv[4], NULL, 10) : -1;
    int problems = 0, failures = 0;
    for (; problems != wanted && transcript_begin(&seed); seed++, problems++)
        failures += !agrees(seed, on_gpu ? "gpu" : "cpu");
    close_place(target);
    close_place(host);
    fprintf(
        stderr,
        "%s on %.7s: %d problems, %d failed. Primitives: %d run, %d refused alike, %d in Brazen "
        "alone, %d mistakes that only Brazen refuses\n",
        argv[1], dnnl_version()->hash, problems, failures, tally.ran, tally.refused, tally.beyond,
        tally.stricter);
    return fclose(file) || failures || !problems;
}
