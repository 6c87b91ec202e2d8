// Every generation of Intel GPU gets the right record. The argument is the runtime to go through.
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "harness.h"
#include "intel_gpus.h"
#include "runtime/runtimes.h"

static void check(const intel_gpu *gpu, const brz_hw *hw, const brz_identity *identity,
                  const int driver_version[3]) {
    const uint32_t f64 = gpu->expected.f64_atomics ? BRZ_TYPE_BIT(BRZ_F64) : 0;
    const bool misreports_cache = strcmp(gpu->name, "lnl") == 0;
    test_context(gpu->name);
    EXPECT(hw->vendor == BRZ_HW_INTEL && hw->is_gpu, "not an Intel GPU");
    EXPECT(strcmp(hw->architecture, gpu->expected.architecture) == 0, "%s", hw->architecture);
    EXPECT(strcmp(hw->family, gpu->expected.family) == 0, "family %s", hw->family);
    EXPECT(hw->ip_version == intel_ip_version(gpu), "IP version %x", hw->ip_version);
    EXPECT(hw->stepping == (int)gpu->stepping, "stepping %d", hw->stepping);
    EXPECT(hw->units == gpu->expected.xe_cores, "%d units", hw->units);
    EXPECT(hw->subgroup_sizes == 16 + 32, "subgroup sizes %u", hw->subgroup_sizes);
    EXPECT((hw->matrix_types >> BRZ_BF16 & 1) == gpu->expected.systolic, "matrix types %x",
           hw->matrix_types);
    EXPECT(hw->atomic_add_types == (BRZ_TYPE_BIT(BRZ_F32) | f64), "atomics %x",
           hw->atomic_add_types);
    EXPECT(hw->cache_bytes[1] == (misreports_cache ? 8 << 20 : INTEL_CACHE_BYTES), "wrong cache");
    EXPECT(identity->is_integrated == gpu->is_integrated, "wrongly integrated or discrete");
    EXPECT(memcmp(hw->driver_version, driver_version, sizeof hw->driver_version) == 0,
           "driver %d.%d.%d", hw->driver_version[0], hw->driver_version[1], hw->driver_version[2]);
    test_context(NULL);
}

int main(int argc, char **argv) {
    const brz_runtime *runtime = argc == 2 ? brz_runtime_named(argv[1], strlen(argv[1])) : NULL;
    if (!runtime) return EXIT_FAILURE;
    const bool is_opencl = strcmp(argv[1], "opencl") == 0;
    brz_text names = {0};
    for (int i = 0; i < INTEL_GPU_COUNT; i++)
        brz_text_printf(&names, "%s%s", !i ? "" : is_opencl ? "," : "+", intel_gpus[i].name);
    setenv(is_opencl ? "TEST_CL_PLATFORMS" : "TEST_ZE_DRIVERS", names.chars, 1);
    brz_text_free(&names);

    int count, checked = 0;
    EXPECT_OK(brz_runtime_count(runtime, &count));
    for (int index = 0; index < count; index++) {
        brz_hw hw;
        brz_identity identity;
        if (!EXPECT_OK(brz_runtime_describe(runtime, index, &hw, &identity))) continue;
        for (const intel_gpu *gpu = intel_gpus; gpu < intel_gpus + INTEL_GPU_COUNT; gpu++) {
            if (strcmp((const char *)identity.uuid, gpu->name) != 0) continue;
            check(gpu, &hw, &identity,
                  !is_opencl   ? (int[]){1, 6, 33578}
                  : gpu->major ? (int[]){24, 35, 30872}
                               : (int[]){0, 0, 0});
            checked++;
        }
    }
    EXPECT(checked == INTEL_GPU_COUNT, "only %d GPUs were found", checked);
    return test_finish();
}
