// The HIP back end over the test library: discovery, records, and the caller's objects.
#include <brazen/hip.h>
#include <stdlib.h>

#include "harness.h"
#include "runtime/hip/driver.h"
#include "runtime/runtimes.h"
#include "runtime_kernels.h"

static void test_records(void) {
    static const struct {
        const char *architecture, *family;
        uint32_t wave_size;
        bool has_matrix_cores, has_tf32;
    } rows[] = {
        {"gfx999", "", 64, false, false},      {"gfx942", "CDNA3", 64, true, true},
        {"gfx1100", "RDNA3", 32, true, false}, {"gfx906", "GCN5", 64, false, false},
        {"gfx90a", "CDNA2", 64, true, false},  {"gfx1030", "RDNA2", 32, false, false},
        {"gfx1201", "RDNA4", 32, true, false},
    };
    for (int i = 0; i < BRZ_COUNT(rows); i++) {
        brz_hw hw;
        brz_identity identity;
        if (!EXPECT_OK(brz_runtime_describe(brz_runtime_named("hip", 3), i, &hw, &identity)))
            continue;
        EXPECT(!strcmp(hw.architecture, rows[i].architecture) &&
                   !strcmp(hw.family, rows[i].family) && hw.subgroup_sizes == rows[i].wave_size &&
                   (hw.matrix_types != 0) == rows[i].has_matrix_cores &&
                   (hw.matrix_types >> BRZ_F32 & 1) == rows[i].has_tf32,
               "%s came out as %s %s", rows[i].architecture, hw.architecture, hw.family);
        EXPECT(hw.driver_version[0] == 6 && hw.driver_version[1] == 3 &&
                   hw.driver_version[2] == 42134,
               "wrong driver version");
    }
}

// The caller's objects are on device 1, while its thread's current device is 2.
static void test_interop(brz_device *device) {
    hip_stream their_stream;
    hip_event their_event;
    void *memory, *handle = NULL;
    brz_hip.device_choose(1);
    brz_hip.stream_create(&their_stream, 0);
    brz_hip.event_create(&their_event);
    brz_hip.alloc(&memory, TEST_WORDS * sizeof(int));
    brz_hip.device_choose(2);

    brz_stream *theirs, *ours;
    brz_event *event;
    brz_kernel *step;
    if (!EXPECT_OK(brz_hip_stream_wrap(device, their_stream, &theirs)) ||
        !EXPECT_OK(brz_stream_create(device, &ours)) ||
        !EXPECT_OK(brz_hip_event_wrap(device, their_event, &event)) ||
        !EXPECT_OK(test_acquire(device, test_step_source, &step)))
        return;
    int index = -1;
    EXPECT(!brz_hip_device_index(device, &index) && index == 1, "device %d", index);
    EXPECT(!brz_hip_stream_handle(theirs, &handle) && handle == their_stream, "another stream");
    EXPECT(!brz_hip_event_handle(event, &handle) && handle == their_event, "another event");

    EXPECT_OK(test_step(theirs, step, brz_ref_to(memory), (brz_ref){0}, 4));
    EXPECT_OK(brz_event_record(event, theirs));
    EXPECT_OK(brz_stream_wait_event(ours, event));
    EXPECT(test_words_are(ours, memory, 4), "the caller's event did not order the streams");
    EXPECT_ERROR(
        brz_hip_launch(ours, step->function, &(brz_launch){.groups = 1 << 24, .group_size = 256}),
        BRZ_UNSUPPORTED, "2^32 threads");

    brz_kernel_release(device, step);
    brz_event_destroy(event);
    brz_stream_destroy(theirs);
    brz_stream_destroy(ours);
    EXPECT(!brz_hip.device_current(&index) && index == 2, "the current device became %d", index);
    // The library would object if any of these were gone already.
    brz_hip.event_destroy(their_event);
    brz_hip.stream_destroy(their_stream);
    brz_hip.free(memory);
}

int main(void) {
    setenv("TEST_HIP_DEVICES", "gfx999,gfx942,gfx1100,gfx906,gfx90a,gfx1030,gfx1201", 1);
    brz_device *device;
    EXPECT_ERROR(brz_device_open("hip:7", &device), BRZ_UNAVAILABLE, "there are 7 hip devices");
    EXPECT_ERROR(brz_device_open("hip", &device), BRZ_UNAVAILABLE, "does not know \"gfx999\"");
    test_records();
    if (EXPECT_OK(brz_device_open("gpu", &device)) && device->hw.vendor != BRZ_HW_NVIDIA)
        EXPECT(!strcmp(brz_device_id(device), "hip:1"), "the best GPU is %s",
               brz_device_id(device));
    brz_device_close(device);
    if (EXPECT_OK(brz_device_open("hip:1", &device))) test_interop(device);
    brz_device_close(device);
    return test_finish();
}
