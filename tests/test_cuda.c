// What is particular to CUDA: the compiler's report, contexts, the caller's objects and graphs.
#include <brazen/config.h>

#include "harness.h"

#if BRZ_GPU_NVIDIA
#include <brazen/cuda.h>
#include <stdlib.h>

#include "runtime/cuda/driver.h"
#include "runtime/dl.h"
#include "runtime_kernels.h"

// 1024 threads in two groups leave each 32 registers.
static const char spilling_source[] =
    "BRZ_KERNEL_RESIDENT(1024, 2) test(volatile float *x) {\n"
    "    float held[64];\n"
    "    BRZ_UNROLL for (int i = 0; i < 64; i++) held[i] = x[i];\n"
    "    BRZ_UNROLL for (int i = 0; i < 64; i++) x[i] = held[63 - i];\n"
    "}\n";

// Reading an accumulator before the wait forces ptxas to wait after each instruction.
static const char serialized_source[] =
    "BRZ_KERNEL(128) test(float *x, brz_u64 a, brz_u64 b, int n) {\n"
    "    float d0 = 0, d1 = 0, d2 = 0, d3 = 0;\n"
    "    asm volatile(\"wgmma.fence.sync.aligned;\");\n"
    "    BRZ_UNROLL for (int i = 0; i < 2; i++) {\n"
    "        asm volatile(\"wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 \"\n"
    "                     \"{%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;\"\n"
    "                     : \"+f\"(d0), \"+f\"(d1), \"+f\"(d2), \"+f\"(d3) : \"l\"(a), \"l\"(b));\n"
    "        d0 *= n;\n"
    "    }\n"
    "    asm volatile(\"wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;\");\n"
    "    x[0] = d0 + d1 + d2 + d3;\n"
    "}\n";

static brz_resources resources_of(brz_device *device, const char *body) {
    brz_kernel *kernel;
    if (!EXPECT_OK(test_acquire(device, body, &kernel))) return (brz_resources){0};
    const brz_resources resources = kernel->resources;
    brz_kernel_release(device, kernel);
    return resources;
}

// Twice, since NVRTC's own cache would drop the report the second time.
static void test_compiler_report(void) {
    setenv("BRAZEN_CACHE_DIR", "off", 1);
    brz_device *device;
    EXPECT_ERROR(brz_device_open_target("sm_9", NULL, &device), BRZ_INVALID, "sm_90a");
    for (int round = 0; round < 2; round++) {
        const brz_status status = brz_device_open_target("sm_90a", NULL, &device);
        if (status == BRZ_UNAVAILABLE) {
            test_skip_for_lack_of_gpu("%s", brz_last_error());
            break;
        }
        if (!EXPECT_OK(status)) break;
        EXPECT(device->hw.units == 132 && (device->hw.matrix_types & BRZ_TYPE_BIT(BRZ_F8_E4M3)),
               "the record is not an H100's");
        brz_stream *stream;
        EXPECT_ERROR(brz_stream_create(device, &stream), BRZ_UNSUPPORTED, "cannot run");

        brz_resources used = resources_of(device, test_step_source);
        EXPECT(used.registers > 0 && !used.spill_bytes && !used.stack_bytes && !used.serialized,
               "a small kernel: %d registers, %d spilt", used.registers, used.spill_bytes);
        used = resources_of(device, spilling_source);
        EXPECT(used.registers == 32 && used.spill_bytes >= 128 && used.stack_bytes >= 128,
               "a spilling kernel: %d registers, %d spilt", used.registers, used.spill_bytes);
        EXPECT(resources_of(device, serialized_source).serialized, "serialized wgmma was missed");
        brz_kernel *kernel;
        EXPECT_ERROR(test_acquire(device, "BRZ_KERNEL(1) test() { misspelt = 1; }", &kernel),
                     BRZ_DEVICE_ERROR, "\"misspelt\" is undefined");
        brz_device_close(device);
    }
    unsetenv("BRAZEN_CACHE_DIR");
}

// What the tests need of the driver and the library does not.
static struct extra_api {
    cu_result (*context_create)(cu_context *, unsigned, int);
    cu_result (*context_destroy)(cu_context);
    cu_result (*begin_capture)(cu_stream, unsigned);
    cu_result (*end_capture)(cu_stream, void **);
    cu_result (*instantiate)(void **, void *, unsigned long long);
    cu_result (*replay)(void *, cu_stream);
    cu_result (*destroy_instance)(void *);
    cu_result (*destroy_graph)(void *);
} extra;

static brz_status bind_extra(void) {
    static const brz_symbol symbols[] = {
        {"cuCtxCreate_v2", offsetof(struct extra_api, context_create), false},
        {"cuCtxDestroy_v2", offsetof(struct extra_api, context_destroy), false},
        {"cuStreamBeginCapture_v2", offsetof(struct extra_api, begin_capture), false},
        {"cuStreamEndCapture", offsetof(struct extra_api, end_capture), false},
        {"cuGraphInstantiateWithFlags", offsetof(struct extra_api, instantiate), false},
        {"cuGraphLaunch", offsetof(struct extra_api, replay), false},
        {"cuGraphExecDestroy", offsetof(struct extra_api, destroy_instance), false},
        {"cuGraphDestroy", offsetof(struct extra_api, destroy_graph), false},
    };
    void *library;
    BRZ_TRY(brz_dl_open((const char *[]){"libcuda.so.1"}, 1, &library));
    return brz_dl_bind(library, symbols, BRZ_COUNT(symbols), &extra);
}

#define EXPECT_CUDA(call) EXPECT_OK(brz_cuda_check(call, #call))

// Writes 3 `mark` to `out`, by way of scratch.
static void write_through_scratch(brz_stream *stream, const brz_kernel *step, size_t bytes,
                                  void *out, uint32_t mark) {
    brz_ref scratch;
    if (!EXPECT_OK(brz_cuda_borrow(stream, bytes, &scratch))) return;
    EXPECT_OK(test_step(stream, step, scratch, (brz_ref){0}, mark));
    EXPECT_OK(test_step(stream, step, brz_ref_to(out), scratch, 0));
    brz_cuda_give_back(stream, scratch);
}

// The stream's own scratch moves between the capture and each replay.
static void test_graph(brz_stream *stream, const brz_kernel *step, void *out) {
    void *handle = NULL, *graph = NULL, *instance = NULL;
    EXPECT_OK(brz_cuda_stream_handle(stream, &handle));
    if (!EXPECT_CUDA(extra.begin_capture(handle, 0))) return;
    write_through_scratch(stream, step, 1024, out, 5);
    if (!EXPECT_CUDA(extra.end_capture(handle, &graph))) return;
    EXPECT_CUDA(extra.instantiate(&instance, graph, 0));
    for (size_t megabytes = 4; instance && megabytes <= 256; megabytes *= 8) {
        write_through_scratch(stream, step, megabytes << 20, out, 1);
        EXPECT(test_words_are(stream, out, 3), "wrong result with %zu MB of scratch", megabytes);
        EXPECT_CUDA(extra.replay(instance, handle));
        EXPECT(test_words_are(stream, out, 15), "the graph gave a wrong result");
    }
    extra.destroy_instance(instance);
    extra.destroy_graph(graph);
}

// Uses the caller's stream, event and memory, then shows that they are still alive.
static void test_in_context(cu_context context) {
    cu_stream their_stream;
    cu_event their_event;
    cu_address their_memory;
    if (!EXPECT_CUDA(brz_cu.stream_create(&their_stream, BRZ_CU_STREAM_NON_BLOCKING)) ||
        !EXPECT_CUDA(brz_cu.event_create(&their_event, 0)) ||
        !EXPECT_CUDA(brz_cu.alloc(&their_memory, TEST_WORDS * sizeof(int))))
        return;
    void *out = brz_ref_address((brz_ref){.at = their_memory}), *handle = NULL;

    brz_device *device;
    brz_stream *stream, *default_stream;
    brz_event *event;
    brz_kernel *step;
    if (!EXPECT_OK(brz_cuda_device_wrap(NULL, NULL, &device)) ||
        !EXPECT_OK(brz_cuda_stream_wrap(device, their_stream, &stream)) ||
        !EXPECT_OK(brz_cuda_stream_wrap(device, NULL, &default_stream)) ||
        !EXPECT_OK(brz_cuda_event_wrap(device, their_event, &event)) ||
        !EXPECT_OK(test_acquire(device, test_step_source, &step)))
        return;
    EXPECT(!brz_cuda_device_context(device, &handle) && handle == context, "another context");
    EXPECT(!brz_cuda_event_handle(event, &handle) && handle == their_event, "another event");

    write_through_scratch(stream, step, 1024, out, 9);
    EXPECT_OK(brz_event_record(event, stream));
    EXPECT_OK(brz_stream_wait_event(default_stream, event));
    EXPECT(test_words_are(default_stream, out, 27), "the caller's memory holds a wrong result");
    test_graph(stream, step, out);
    EXPECT_ERROR(test_step(stream, step, (brz_ref){&handle, 0}, (brz_ref){0}, 0), BRZ_INVALID,
                 "BRZ_IN_BUFFER");

    brz_kernel_release(device, step);
    brz_event_destroy(event);
    brz_stream_destroy(stream);
    brz_stream_destroy(default_stream);
    brz_device_close(device);
    EXPECT_CUDA(brz_cu.event_destroy(their_event));
    EXPECT_CUDA(brz_cu.stream_destroy(their_stream));
    EXPECT_CUDA(brz_cu.free(their_memory));
}

static void test_gpu(brz_device *device) {
    cu_context context = NULL;
    brz_device *none;
    EXPECT(!brz_cu.context_current(&context) && !context, "opening left a context current");
    EXPECT_ERROR(brz_cuda_device_wrap(NULL, NULL, &none), BRZ_INVALID, "no current one");
    if (!EXPECT_OK(bind_extra())) return;
    // The second context may get the first one's address, but none of its kernels.
    for (int round = 0; round < 2; round++) {
        const brz_cuda_device *cuda = device->native;
        if (!EXPECT_CUDA(extra.context_create(&context, 0, cuda->handle))) return;
        test_in_context(context);
        EXPECT_CUDA(extra.context_destroy(context));
    }
}

int main(void) {
    brz_device *cpu;
    brz_stream *stream;
    EXPECT_OK(brz_device_open("cpu", &cpu));
    EXPECT_ERROR(brz_cuda_stream_wrap(cpu, NULL, &stream), BRZ_INVALID, "of cuda, not of cpu");
    brz_device_close(cpu);
    test_compiler_report();
    test_each_device_of("cuda", test_gpu);
    return test_finish();
}
#else
int main(void) {
    test_skip_for_lack_of_gpu("BRAZEN_GPU_VENDORS leaves NVIDIA out");
    return test_finish();
}
#endif
