// Naming devices, their lifetime, the recorded ones, and CPU threads.
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"
#include "runtime/facts.h"
#include "runtime/runtimes.h"

static void test_names(void) {
    static const struct {
        const char *name;
        brz_status status;
        const char *words;
    } rows[] = {
        {"", BRZ_INVALID, "unknown device \"\""},
        {"cudaa", BRZ_INVALID, "\"cudaa\""},
        {"gpu:0", BRZ_INVALID, "expected cpu, gpu"},
        {"cuda:", BRZ_INVALID, "expected an index"},
        {"cuda:-1", BRZ_INVALID, "expected an index"},
        {"opencl:0x", BRZ_INVALID, "expected an index"},
        {"cpu:1", BRZ_UNAVAILABLE, "cpu:1 was asked for, but there is 1 cpu device"},
        {"cuda:900", BRZ_UNAVAILABLE, "cuda:900 was asked for, but there"},
        {"hip:900", BRZ_UNAVAILABLE, "hip:900 was asked for, but there"},
        {"level_zero:900", BRZ_UNAVAILABLE, "level_zero:900 was asked for, but there"},
        {"opencl:4294967296", BRZ_UNAVAILABLE, "opencl:4294967296 was asked for, but there"},
    };
    for (int i = 0; i < BRZ_COUNT(rows); i++) {
        brz_device *device = (brz_device *)&device;
        EXPECT_ERROR(brz_device_open(rows[i].name, &device), rows[i].status, rows[i].words);
        EXPECT(!device, "\"%s\" left a device", rows[i].name);
    }
}

static void test_default(void) {
    brz_device *device, *gpu;
    setenv("BRAZEN_DEVICE", "cpu", 1);
    EXPECT_OK(brz_device_open(NULL, &device));
    EXPECT(strcmp(brz_device_id(device), "cpu") == 0, "got %s", brz_device_id(device));
    EXPECT(*brz_device_name(device), "the CPU has no name");
    brz_device_close(device);

    setenv("BRAZEN_DEVICE", "tpu", 1);
    EXPECT_ERROR(brz_device_open(NULL, &device), BRZ_INVALID, "BRAZEN_DEVICE: unknown device");

    setenv("BRAZEN_DEVICE", "", 1);
    EXPECT_OK(brz_device_open(NULL, &device));
    const char *best = brz_device_open("gpu", &gpu) ? "cpu" : brz_device_id(gpu);
    EXPECT(strcmp(brz_device_id(device), best) == 0, "got %s, not %s", brz_device_id(device), best);
    brz_device_close(device);
    brz_device_close(gpu);
}

static void test_numbered(brz_device *named) {
    const bool is_cpu = strcmp(brz_device_id(named), "cpu") == 0;
    size_t count;
    brz_device *gpu;
    setenv("BRAZEN_DEVICE", brz_device_id(named), 1);
    EXPECT_OK(brz_gpu_count(&count));
    EXPECT(count == !is_cpu, "there are %zu GPUs", count);
    EXPECT_ERROR(brz_gpu_open(count, NULL, &gpu), BRZ_UNAVAILABLE, "the number of GPUs is");
    if (!is_cpu && EXPECT_OK(brz_gpu_open(0, NULL, &gpu)))
        EXPECT(strcmp(brz_device_id(gpu), brz_device_id(named)) == 0, "got %s", brz_device_id(gpu));
    brz_device_close(gpu);
    setenv("BRAZEN_DEVICE", "tpu", 1);
    EXPECT_ERROR(brz_gpu_count(&count), BRZ_INVALID, "BRAZEN_DEVICE: unknown runtime");
    unsetenv("BRAZEN_DEVICE");
}

static void test_isa_cap(void) {
    brz_device *device;
    setenv("BRAZEN_CPU_ISA", "portable", 1);
    if (EXPECT_OK(brz_device_open("cpu", &device)))
        EXPECT(device->hw.isa == BRZ_ISA_PORTABLE, "got %s", device->hw.architecture);
    brz_device_close(device);
    setenv("BRAZEN_CPU_ISA", "mmx", 1);
    EXPECT_ERROR(brz_device_open("cpu", &device), BRZ_INVALID, "\"mmx\"");
    unsetenv("BRAZEN_CPU_ISA");
}

static void test_versions(void) {
    static const struct {
        const char *text;
        int version[3];
    } rows[] = {
        {"24.35.30872.22", {24, 35, 30872}},
        {"550.54", {550, 54, 0}},
        {"3.1+debian", {3, 1, 0}},
        {"", {0}},
        {"31", {0}},
        {"v1.2.3", {0}},
        {"1.99999999999.3", {0}},
    };
    for (int i = 0; i < BRZ_COUNT(rows); i++) {
        int got[3] = {-1, -1, -1};
        brz_parse_version(rows[i].text, got);
        EXPECT(memcmp(got, rows[i].version, sizeof got) == 0, "\"%s\" gave %d.%d.%d", rows[i].text,
               got[0], got[1], got[2]);
    }
}

static void test_lifetime_and_units(brz_device *first) {
    const char *name = brz_device_id(first);
    brz_device *device;
    brz_stream *stream;
    brz_event *event, *foreign;
    if (!EXPECT_OK(brz_device_open(name, &device)) ||
        !EXPECT_OK(brz_stream_create(device, &stream)) ||
        !EXPECT_OK(brz_event_create(device, &event)) ||
        !EXPECT_OK(brz_event_create(first, &foreign)))
        return;
    brz_device_close(device);
    EXPECT_OK(brz_event_record(event, stream));
    EXPECT_ERROR(brz_event_record(foreign, stream), BRZ_INVALID, "different brz_device");
    brz_stream_destroy(stream);
    EXPECT_OK(brz_event_synchronize(event));
    brz_event_destroy(event);
    brz_event_destroy(foreign);

    if (first->hw.dialect == BRZ_DIALECT_NONE) return;
    const uint32_t units = (uint32_t)first->hw.units;
    if (EXPECT_OK(
            brz_device_create(BRZ_DEVICE(.name = name, .reserved_units = units - 1), &device)))
        EXPECT(device->hw.units == 1, "%d units are left", device->hw.units);
    brz_device_close(device);
    EXPECT_ERROR(brz_device_create(BRZ_DEVICE(.name = name, .reserved_units = units), &device),
                 BRZ_INVALID, "reserved_units");
}

enum { TASKS = 1000 };

static void count_visit(int index, void *context) { ((atomic_int *)context)[index]++; }

static bool visits_each_once(const brz_device *device, int count) {
    atomic_int visits[TASKS] = {0};
    brz_parallel_for(device, count, count_visit, visits);
    bool right = true;
    for (int i = 0; i < TASKS; i++) right &= visits[i] == (i < count);
    return right;
}

static void note_team(int index, void *context) { ((int *)context)[index] = omp_get_num_threads(); }

static void run_backwards(int count, brz_task_fn task, void *task_context, void *context) {
    ++*(int *)context;
    while (count--) task(count, task_context);
}

static void test_threads(void) {
    brz_device *device;
    if (!EXPECT_OK(brz_device_create(BRZ_DEVICE(.name = "cpu", .threads = 3), &device))) return;
    EXPECT(device->hw.units == 3, "%d units", device->hw.units);
    const int counts[] = {0, 1, 2, 3, 4, TASKS};
    for (int i = 0; i < BRZ_COUNT(counts); i++)
        EXPECT(visits_each_once(device, counts[i]), "with %d tasks", counts[i]);
    int teams[2];
    brz_parallel_for(device, 2, note_team, teams);
    EXPECT(teams[1] == 3, "%d threads ran", teams[1]);

    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        _exit(!visits_each_once(device, TASKS));
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT(status == 0, "a forked child hung or failed: status %d", status);
    brz_device_close(device);

    int calls = 0;
    if (!EXPECT_OK(brz_device_create(BRZ_DEVICE(.name = "cpu", .parallel_for = run_backwards,
                                                .parallel_for_context = &calls),
                                     &device)))
        return;
    EXPECT(visits_each_once(device, TASKS) && calls == 1, "the caller's pool ran %d times", calls);
    brz_device_close(device);
    EXPECT_ERROR(brz_device_create(BRZ_DEVICE(.name = "cpu", .threads = UINT32_MAX), &device),
                 BRZ_INVALID, "4294967295 threads");
}

int main(void) {
    test_names();
    test_default();
    test_each_device(test_numbered);
    test_isa_cap();
    test_versions();
    test_threads();
    test_each_device(test_lifetime_and_units);
    return test_finish();
}
