#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "core/base.h"

static const char usage[] =
    "usage: brazen devices [--json] [--verbose] [--runtime=R] [--type=cpu|gpu] [--legacy-init]\n"
    "       brazen check   [--device=D] [--every-config] [--no-guards] CASES\n"
    "       brazen bench   [--device=D] [--json] [--max-ms-per-prb=N] CASES\n"
    "       brazen explain [--device=D | --target=T] [--source] CASES\n"
    "\n"
    "D is cpu, gpu, or a runtime and an index such as cuda:1; T is a chip such as sm_90a.\n"
    "CASES are in benchdnn's syntax: a driver, such as --matmul, --conv or --sdpa, then its\n"
    "options, problems and --batch=FILE in any order.\n"
    "\n"
    "  --sample=N     take a seeded N of the cases\n"
    "  --start=N      begin at case N\n"
    "  --list         print the cases and run nothing\n"
    "  --tuning=TEXT  override the planner, as in impl=generic,choice=1\n"
    "  --misalign=N   offset every pointer by N elements\n"
    "  --seed=N       draw other data and another sample\n"
    "  --verbose      print a line for every case\n"
    "\n"
    "example: brazen check --matmul --dt=bf16 --attr-post-ops=gelu_erf 4096x768:768x3072\n";

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"devices", command_devices},
    {"check", command_check},
    {"bench", command_bench},
    {"explain", command_explain},
};

static int dispatch(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        }
    }
    if (argc < 2) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("brazen %s\n", brz_version());
        return EXIT_SUCCESS;
    }
    for (int i = 0; i < BRZ_COUNT(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0) return commands[i].run(argc - 2, argv + 2);
    fprintf(stderr, "brazen: '%s': expected devices, check, bench or explain\n", argv[1]);
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0); // a run that is killed keeps what it has reported
    const int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout)) return status;
    fputs("brazen: cannot write to standard output\n", stderr);
    return EXIT_FAILURE;
}
