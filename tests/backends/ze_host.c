// The Level Zero back end over the test driver: the caller's objects, and the probe's fallback.
#include <brazen/level_zero.h>
#include <stdlib.h>

#include "harness.h"
#include "runtime/level_zero/driver.h"
#include "runtime_kernels.h"

#define EXPECT_ZE(call) EXPECT_OK(brz_ze_check(call, #call))

typedef struct callers {
    brz_ze_handles on;
    ze_command_list_handle_t list; // not in order
    ze_event_pool_handle_t pool;
    ze_event_handle_t filled, done;
    void *memory;
} callers;

static bool create_theirs(callers *their) {
    their->on = brz_ze_device_at(0);
    const ze_context_desc_t context = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    const ze_command_queue_desc_t queue = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                           .ordinal = 1};
    const ze_event_pool_desc_t pool = {.stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                                       .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                                       .count = 2};
    const ze_event_desc_t first = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC};
    const ze_event_desc_t second = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC, .index = 1};
    const ze_host_mem_alloc_desc_t host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    brz_ze_handles *on = &their->on;
    return EXPECT_ZE(brz_ze.ContextCreate(on->driver, &context, &on->context)) &&
           EXPECT_ZE(
               brz_ze.CommandListCreateImmediate(on->context, on->device, &queue, &their->list)) &&
           EXPECT_ZE(brz_ze.EventPoolCreate(on->context, &pool, 1, &on->device, &their->pool)) &&
           EXPECT_ZE(brz_ze.EventCreate(their->pool, &first, &their->filled)) &&
           EXPECT_ZE(brz_ze.EventCreate(their->pool, &second, &their->done)) &&
           EXPECT_ZE(brz_ze.MemAllocHost(on->context, &host, TEST_WORDS * sizeof(int), 64,
                                         &their->memory));
}

// The driver would object if any of these were gone already.
static void destroy_theirs(const callers *their) {
    EXPECT_ZE(brz_ze.MemFree(their->on.context, their->memory));
    EXPECT_ZE(brz_ze.EventDestroy(their->filled));
    EXPECT_ZE(brz_ze.EventDestroy(their->done));
    EXPECT_ZE(brz_ze.EventPoolDestroy(their->pool));
    EXPECT_ZE(brz_ze.CommandListDestroy(their->list));
    EXPECT_ZE(brz_ze.ContextDestroy(their->on.context));
}

// The caller fills the memory; our stream steps once, and then the caller's list twice.
static void pass_back_and_forth(const callers *their, brz_device *device) {
    brz_stream *theirs, *ours;
    brz_event *filled, *stepped, *done;
    brz_kernel *step;
    if (!EXPECT_OK(brz_level_zero_stream_wrap(device, their->list, &theirs)) ||
        !EXPECT_OK(brz_stream_create(device, &ours)) ||
        !EXPECT_OK(brz_level_zero_event_wrap(device, their->filled, &filled)) ||
        !EXPECT_OK(brz_level_zero_event_wrap(device, their->done, &done)) ||
        !EXPECT_OK(brz_event_create(device, &stepped)) ||
        !EXPECT_OK(test_acquire(device, test_step_source, &step)))
        return;
    ze_command_list_handle_t list = NULL;
    ze_event_handle_t handle = NULL;
    EXPECT(!brz_level_zero_stream_handle(theirs, &list) && list == their->list, "another list");
    EXPECT_ERROR(brz_level_zero_event_handle(stepped, &handle), BRZ_INVALID, "not been recorded");

    uint32_t ones[TEST_WORDS];
    for (int i = 0; i < TEST_WORDS; i++) ones[i] = 1;
    const brz_ref words = brz_ref_to(their->memory);
    EXPECT_ZE(brz_ze.CommandListAppendMemoryCopy(list, their->memory, ones, sizeof ones,
                                                 their->filled, 0, NULL));
    EXPECT_OK(brz_stream_wait_event(ours, filled));
    EXPECT_OK(test_step(ours, step, words, words, 1));
    EXPECT_OK(brz_event_record(stepped, ours));
    EXPECT_OK(brz_level_zero_event_handle(stepped, &handle));
    EXPECT_ZE(brz_ze.CommandListAppendBarrier(list, NULL, 1, &handle));
    EXPECT_OK(test_step(theirs, step, words, words, 2));
    EXPECT_OK(test_step(theirs, step, words, words, 3));
    EXPECT_OK(brz_event_record(done, theirs));
    EXPECT_ZE(brz_ze.EventHostSynchronize(their->done, UINT64_MAX));
    const uint32_t result = *(uint32_t *)their->memory;
    EXPECT(result == 3 * (3 * (3 + 1) + 2) + 3, "the steps gave %u", result);
    EXPECT_ERROR(brz_event_elapsed(stepped, done, &(double){0}), BRZ_UNSUPPORTED, "carry a time");

    brz_kernel_release(device, step);
    brz_event_destroy(filled);
    brz_event_destroy(stepped);
    brz_event_destroy(done);
    brz_stream_destroy(theirs);
    brz_stream_destroy(ours);
}

static void test_interop(void) {
    callers their;
    brz_device *device;
    if (!create_theirs(&their)) return;
    const brz_ze_handles *on = &their.on;
    EXPECT_ERROR(brz_level_zero_device_wrap(on->driver, on->device, NULL, NULL, &device),
                 BRZ_INVALID, "context is NULL");
    if (EXPECT_OK(brz_level_zero_device_wrap(on->driver, on->device, on->context, NULL, &device))) {
        brz_ze_handles out;
        EXPECT_OK(brz_level_zero_device_handles(device, &out.driver, &out.device, &out.context));
        EXPECT(memcmp(&out, on, sizeof out) == 0, "other handles came back");
        pass_back_and_forth(&their, device);
    }
    brz_device_close(device);
    destroy_theirs(&their);
}

static void count_warning(const char *line, void *context) {
    *(int *)context += strstr(line, "warning: level_zero:0 cannot use native binaries") &&
                       strstr(line, "INVALID_NATIVE_BINARY");
}

static void test_failed_probe(void) {
    setenv("TEST_QUIRKS", "bad-binaries", 1);
    setenv("BRAZEN_CACHE_DIR", "off", 1);
    int warnings = 0;
    brz_set_log(BRZ_LOG_RUNS, count_warning, &warnings);
    brz_device *device;
    brz_stream *stream;
    brz_kernel *step;
    void *memory;
    if (!EXPECT_OK(brz_device_open("level_zero", &device)) ||
        !EXPECT_OK(brz_stream_create(device, &stream)) ||
        !EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, TEST_WORDS * sizeof(int), &memory)) ||
        !EXPECT_OK(test_acquire(device, test_step_source, &step)))
        return;
    brz_set_log(BRZ_LOG_NONE, NULL, NULL);
    EXPECT(warnings == 1 && !device->hw.loads_binaries, "%d warnings", warnings);
    EXPECT_OK(test_step(stream, step, brz_ref_to(memory), (brz_ref){0}, 6));
    EXPECT(test_words_are(stream, memory, 6), "a kernel built from source gave a wrong result");
    brz_kernel_release(device, step);
    EXPECT_ERROR(test_acquire(device, "BRZ_KERNEL(1) test() { misspelt = 1; }", &step),
                 BRZ_DEVICE_ERROR, "misspelt");
    brz_free(device, memory);
    brz_stream_destroy(stream);
    brz_device_close(device);
}

int main(void) {
    int count;
    if (!EXPECT_OK(brz_ze_count(&count))) return test_finish();
    test_interop();
    test_failed_probe();
    return test_finish();
}
