#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEVICES_PER_RUNTIME = 64 };

// Whether an entry of BRAZEN_TEST_DEVICES starts with `name` and goes on with one of `endings`.
static bool listed(const char *name, const char *endings) {
    const char *list = getenv("BRAZEN_TEST_DEVICES");
    if (!list || !*list) return true;
    const size_t length = strlen(name);
    for (const char *entry = list; entry; entry = strchr(entry, ',')) {
        entry += *entry == ',';
        if (strncmp(entry, name, length) == 0 && strchr(endings, entry[length])) return true;
    }
    return false;
}

void test_each_device_of(const char *runtime, test_device_fn test) {
    if (!listed(runtime, ",:")) return;
    const bool is_cpu = strcmp(runtime, "cpu") == 0;
    for (int index = 0; index < (is_cpu ? 1 : MAX_DEVICES_PER_RUNTIME); index++) {
        char name[32];
        snprintf(name, sizeof name, "%s:%d", runtime, index);
        brz_device *device;
        const brz_status status = brz_device_open(is_cpu ? runtime : name, &device);
        if (status == BRZ_UNAVAILABLE && index == 0 && strcmp(runtime, "cuda") == 0)
            test_skip_for_lack_of_gpu("%s: %s", runtime, brz_last_error());
        else if (status == BRZ_UNAVAILABLE && index == 0)
            test_skip("%s: %s", runtime, brz_last_error());
        else if (status != BRZ_UNAVAILABLE)
            EXPECT(status == BRZ_OK, "cannot open %s: %s", name, brz_last_error());
        if (status) return;

        if (listed(runtime, ",") || listed(name, ",")) {
            test_context(brz_device_id(device));
            test(device);
            test_context(NULL);
        }
        brz_device_close(device);
    }
}

void test_each_device(test_device_fn test) {
    test_each_device_of("cpu", test);
    test_each_device_of("opencl", test);
    test_each_device_of("cuda", test);
}

void test_run_backwards(int count, brz_task_fn task, void *task_context, void *context) {
    (void)context;
    while (count--) task(count, task_context);
}
