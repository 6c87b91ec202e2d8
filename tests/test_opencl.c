// The caller's own OpenCL context, out-of-order queue, buffers, pointers and events.
#include <brazen/config.h>

#include "harness.h"

#if BRZ_WITH_OPENCL
#include <brazen/opencl.h>

#include "runtime/dl.h"
#include "runtime/opencl/driver.h"
#include "runtime_kernels.h"

enum { BYTES = TEST_WORDS * sizeof(uint32_t), STEPS = 100 };

static struct extra_api {
    __typeof__(clCreateUserEvent) *create_gate;
    __typeof__(clSetUserEventStatus) *open_gate;
} extra;

static brz_status bind_extra(void) {
    static const brz_symbol symbols[] = {
        {"clCreateUserEvent", offsetof(struct extra_api, create_gate), false},
        {"clSetUserEventStatus", offsetof(struct extra_api, open_gate), false},
    };
    void *library;
    BRZ_TRY(brz_dl_open((const char *[]){"libOpenCL.so.1"}, 1, &library));
    return brz_dl_bind(library, symbols, BRZ_COUNT(symbols), &extra);
}

#define EXPECT_CL(call) EXPECT_OK(brz_opencl_check(call, #call))

// From a thread of its own, since a driver may block in an enqueue call until the gate is open.
static void *open_gate_soon(void *gate) {
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    EXPECT_CL(extra.open_gate(gate, CL_COMPLETE));
    return NULL;
}

// The caller's write is held back while Brazen's steps, which depend on it, are queued.
static void test_ordering(brz_stream *stream, const brz_kernel *step, cl_context context) {
    cl_command_queue queue = NULL;
    EXPECT_OK(brz_opencl_stream_handle(stream, &queue));
    cl_mem buffer = brz_cl.CreateBuffer(context, CL_MEM_READ_WRITE, 4 + BYTES, NULL, NULL);
    cl_event gate = extra.create_gate(context, NULL), written = NULL, finished = NULL;
    pthread_t opener;
    pthread_create(&opener, NULL, open_gate_soon, gate);
    uint32_t words[TEST_WORDS], expected = 1;
    for (int i = 0; i < TEST_WORDS; i++) words[i] = expected;
    EXPECT_CL(
        brz_cl.EnqueueWriteBuffer(queue, buffer, CL_FALSE, 4, BYTES, words, 1, &gate, &written));

    brz_event *event;
    if (!EXPECT_OK(brz_opencl_event_wrap(stream->device, written, &event))) return;
    brz_cl.ReleaseEvent(written);
    EXPECT_OK(brz_stream_wait_event(stream, event));
    for (uint32_t i = 0; i < STEPS; i++) {
        EXPECT_OK(test_step(stream, step, (brz_ref){buffer, 4}, (brz_ref){buffer, 4}, i));
        expected = 3 * expected + i;
    }
    pthread_join(opener, NULL);
    EXPECT_OK(brz_event_record(event, stream));
    EXPECT_OK(brz_opencl_event_handle(event, &finished));
    uint32_t last = 0;
    EXPECT_CL(
        brz_cl.EnqueueReadBuffer(queue, buffer, CL_TRUE, BYTES, 4, &last, 1, &finished, NULL));
    EXPECT(last == expected, "the steps gave %u, not %u", last, expected);
    EXPECT_ERROR(brz_event_elapsed(event, event, &(double){0}), BRZ_INVALID, "PROFILING_ENABLE");
    brz_event_destroy(event);
    brz_cl.ReleaseEvent(gate);
    brz_cl.ReleaseMemObject(buffer);
}

static void test_memory_both_ways(brz_stream *stream, const brz_kernel *step) {
    brz_device *device = stream->device;
    const brz_opencl_device *opencl = device->native;
    void *ours;
    brz_buffer buffer;
    if (!EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, 8 + BYTES, &ours))) return;
    EXPECT_OK(brz_opencl_memory_buffer(device, (char *)ours + 8, &buffer));
    EXPECT(opencl->usm.free ? !buffer.handle : buffer.handle && buffer.offset == 8, "wrong buffer");
    EXPECT_ERROR(brz_opencl_memory_buffer(device, &buffer, &buffer), BRZ_INVALID, "brz_alloc");

    if (opencl->svm) {
        void *theirs = brz_cl.SVMAlloc(opencl->context, CL_MEM_READ_WRITE, BYTES, 0);
        EXPECT_OK(test_step(stream, step, brz_ref_to(theirs), (brz_ref){0}, 2));
        EXPECT_OK(test_step(stream, step, brz_ref_to(ours), brz_ref_to(theirs), 1));
        EXPECT(test_words_are(stream, ours, 7), "the caller's SVM pointer gave a wrong result");
        brz_cl.SVMFree(opencl->context, theirs);
    }
    brz_free(device, ours);
}

static void test_stray_pointer(brz_device *device) {
    brz_stream *stream;
    brz_kernel *step;
    uint32_t on_host[TEST_WORDS];
    if (!EXPECT_OK(brz_stream_create(device, &stream)) ||
        !EXPECT_OK(test_acquire(device, test_step_source, &step)))
        return;
    EXPECT_ERROR(test_step(stream, step, brz_ref_to(on_host), (brz_ref){0}, 0), BRZ_INVALID,
                 "is not memory of opencl");
    brz_kernel_release(device, step);
    brz_stream_destroy(stream);
}

static void test_device(brz_device *listed) {
    test_stray_pointer(listed);
    cl_device_id id;
    if (!EXPECT_OK(bind_extra()) || !EXPECT_OK(brz_opencl_device_handles(listed, &id, NULL)))
        return;
    const cl_command_queue_properties any_order =
        brz_opencl_number(id, CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_context context = brz_cl.CreateContext(NULL, 1, &id, NULL, NULL, NULL);
    cl_command_queue queue = brz_cl.CreateCommandQueue(context, id, any_order, NULL);

    brz_device *device;
    brz_stream *stream;
    brz_kernel *step;
    EXPECT_ERROR(brz_opencl_stream_wrap(listed, queue, &stream), BRZ_INVALID, "another context");
    if (!EXPECT_OK(brz_opencl_device_wrap(id, context, NULL, &device)) ||
        !EXPECT_OK(brz_opencl_stream_wrap(device, queue, &stream)) ||
        !EXPECT_OK(test_acquire(device, test_step_source, &step)))
        return;
    brz_cl.ReleaseCommandQueue(queue);
    brz_cl.ReleaseContext(context);
    EXPECT(strcmp(brz_device_id(device), brz_device_id(listed)) == 0, "%s", brz_device_id(device));

    test_ordering(stream, step, context);
    test_memory_both_ways(stream, step);
    brz_kernel_release(device, step);
    brz_stream_destroy(stream);
    brz_device_close(device);
}

int main(void) {
    test_each_device_of("opencl", test_device);
    return test_finish();
}
#else
int main(void) {
    test_skip("this build has no OpenCL");
    return test_finish();
}
#endif
