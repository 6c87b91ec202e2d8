// stress ORDEAL DEVICE CASES...
//
// DEVICE is one of `brazen check`'s, or a recorded GPU such as sm_90a. docs/limits.md lists the
// ordeals. A failure's line, in place of CASES, replays it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "harness.h"
#include "stress.h"

static const struct {
    const char *name;
    ordeal_fn run;
} ordeals[] = {
    {"plans", stress_plans},
    {"answers", stress_answers},
    {"descriptors", stress_descriptors},
    {"versions", stress_versions},
    {"arguments", stress_arguments},
    {"failures", stress_failures},
    {"repeats", stress_repeats},
    {"threads", stress_threads},
    {"float_mode", stress_float_mode},
    {"graph", stress_graph},
    {"long", stress_long},
    {"huge", stress_huge},
    {"shapes", stress_shapes},
};

static ordeal_fn ordeal;
static brz_device *device;

static void stress_cases(session *s) {
    brz_device *const cpu = s->device;
    s->device = device;
    for (const test_case *c = s->cases.at; c < s->cases.at + s->cases.count; c++) {
        subject one = {.session = s, .test = c, .problem = case_describe(c, &device->hw)};
        session_view(s, c, &one.device);
        if (one.problem->broken_rule)
            problem_judge(one.problem, VERDICT_SKIPPED, "%s", one.problem->broken_rule);
        if (!one.problem->verdict && ordeal(&one))
            problem_judge(one.problem, VERDICT_FAILED, "%s", brz_last_error());
        session_report(s, c, one.problem);
        free(one.problem);
    }
    s->device = cpu;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 0; argc > 3 && i < BRZ_COUNT(ordeals); i++)
        if (strcmp(argv[1], ordeals[i].name) == 0) ordeal = ordeals[i].run;
    if (!ordeal) {
        fputs("usage: stress ORDEAL DEVICE CASES...\n", stderr);
        return EXIT_USAGE;
    }
    const char *name = argv[2];
    const brz_status status = stress_open(name, &device);
    if (status == BRZ_UNAVAILABLE && strcmp(name, "cuda") == 0) {
        test_skip_for_lack_of_gpu("%s", brz_last_error());
    } else if (status == BRZ_UNAVAILABLE) {
        test_skip("%s", brz_last_error());
    } else if (EXPECT(!status, "%s", brz_last_error())) {
        argv[2] = "--device=cpu";
        EXPECT(session_main(FOR_CHECK, argc - 2, argv + 2, stress_cases) == 0, "a case failed");
    }
    brz_device_close(device);
    return test_finish();
}
