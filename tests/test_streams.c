// Memory, copies, scratch, order and events, alike on every device.
#include <pthread.h>
#include <stdlib.h>

#include "harness.h"
#include "runtime_kernels.h"

enum { BYTES = TEST_WORDS * sizeof(uint32_t) };

static void test_offset_copies(brz_device *device, brz_stream *stream) {
    unsigned char in[1000], out[1000] = {0};
    for (int i = 0; i < 1000; i++) in[i] = (unsigned char)(i * 7 + i / 256);
    void *a, *b;
    if (!EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, 1003, &a))) return;
    if (!EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, 5000, &b))) return;
    EXPECT((uintptr_t)a % 256 == 0 && (uintptr_t)b % 256 == 0, "%p and %p are misaligned", a, b);
    EXPECT_OK(brz_copy(stream, (char *)a + 3, in, sizeof in));
    EXPECT_OK(brz_copy(stream, (char *)b + 4000, (char *)a + 3, sizeof in));
    EXPECT_OK(brz_copy(stream, out, (char *)b + 4000, sizeof in));
    EXPECT_OK(brz_stream_synchronize(stream));
    EXPECT(memcmp(in, out, sizeof in) == 0, "a round trip changed the bytes");

    memset(out, 0, sizeof out);
    EXPECT_OK(brz_copy(stream, out, in, sizeof in));
    EXPECT_OK(brz_stream_synchronize(stream));
    EXPECT(memcmp(in, out, sizeof in) == 0, "a copy within the host changed the bytes");
    if (strncmp(brz_device_id(device), "opencl", 6) == 0)
        EXPECT_ERROR(brz_copy(stream, (char *)a + 4, in, sizeof in), BRZ_INVALID, "overruns");
    brz_free(device, a);
    brz_free(device, b);
}

static void test_bad_memory(brz_device *device, brz_stream *stream) {
    void *memory = &memory;
    EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, 0, &memory));
    EXPECT(!memory, "zero bytes gave an address");
    brz_free(device, NULL);
    EXPECT_ERROR(brz_alloc(device, BRZ_MEMORY_DEVICE, SIZE_MAX, &memory), BRZ_OUT_OF_MEMORY,
                 "18446744073709551615");
    if (device->kernels)
        EXPECT_ERROR(brz_alloc(device, BRZ_MEMORY_DEVICE, (size_t)1 << 44, &memory),
                     BRZ_OUT_OF_MEMORY, "17592186044416");
    EXPECT_ERROR(brz_alloc(device, (brz_memory_kind)3, 1, &memory), BRZ_INVALID, "brz_memory_kind");
    EXPECT_ERROR(brz_copy(stream, NULL, &memory, 1), BRZ_INVALID, "to is NULL");
    EXPECT_OK(brz_copy(stream, NULL, NULL, 0));
}

static void test_host_kinds(brz_device *device, brz_stream *stream, const brz_kernel *step) {
    for (brz_memory_kind kind = BRZ_MEMORY_HOST; kind <= BRZ_MEMORY_SHARED; kind++) {
        void *memory;
        const brz_status status = brz_alloc(device, kind, BYTES, &memory);
        if (status == BRZ_UNSUPPORTED && strstr(brz_last_error(), "only device memory")) continue;
        if (!EXPECT_OK(status)) continue;
        EXPECT((uintptr_t)memory % 256 == 0, "%p is misaligned", memory);
        uint32_t *words = memory;
        for (int i = 0; i < TEST_WORDS; i++) words[i] = 5;
        if (step) EXPECT_OK(test_step(stream, step, brz_ref_to(words), brz_ref_to(words), 1));
        EXPECT(test_words_are(stream, words, step ? 16 : 5), "a copy read the wrong words");
        EXPECT(words[TEST_WORDS - 1] == (step ? 16 : 5), "the host sees %u", words[TEST_WORDS - 1]);
        brz_free(device, memory);
    }
}

static void test_events(brz_device *device, brz_stream *stream) {
    brz_event *start, *end;
    double seconds = -1;
    if (!EXPECT_OK(brz_event_create(device, &start))) return;
    if (!EXPECT_OK(brz_event_create(device, &end))) return;
    EXPECT_OK(brz_event_synchronize(start));
    EXPECT_OK(brz_stream_wait_event(stream, start));
    EXPECT_OK(brz_event_record(start, stream));
    EXPECT_ERROR(brz_event_elapsed(start, end, &seconds), BRZ_INVALID, "end event has not been");

    EXPECT_OK(brz_event_synchronize(start));
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    EXPECT_OK(brz_event_record(end, stream));
    EXPECT_OK(brz_event_elapsed(start, end, &seconds));
    EXPECT(seconds > 0.015 && seconds < 15, "a sleep of 0.02 s took %g s", seconds);

    EXPECT_OK(brz_event_record(start, stream));
    EXPECT_OK(brz_event_elapsed(end, start, &seconds));
    EXPECT(seconds >= 0, "recording again did not move the event: %g s", seconds);
    brz_event_destroy(start);
    brz_event_destroy(end);
}

// Two streams take turns on one array, ordered only by an event that is recorded over and over.
static void test_order_across_streams(brz_device *device, brz_stream *stream,
                                      const brz_kernel *step) {
    brz_stream *streams[2] = {stream};
    brz_event *turn;
    void *memory;
    if (!EXPECT_OK(brz_stream_create(device, &streams[1])) ||
        !EXPECT_OK(brz_event_create(device, &turn)) ||
        !EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, BYTES + 4, &memory)))
        return;
    const brz_ref words = brz_ref_to((char *)memory + 4);
    uint32_t expected = 0;
    for (uint32_t i = 0; i < 200; i++) {
        EXPECT_OK(brz_stream_wait_event(streams[i % 2], turn));
        EXPECT_OK(test_step(streams[i % 2], step, words, i ? words : (brz_ref){0}, i));
        EXPECT_OK(brz_event_record(turn, streams[i % 2]));
        expected = 3 * expected + i;
    }
    EXPECT_OK(brz_stream_wait_event(stream, turn));
    brz_event_destroy(turn);
    brz_stream_destroy(streams[1]);
    EXPECT(test_words_are(stream, (char *)memory + 4, expected), "launches ran out of order");
    brz_free(device, memory);
}

typedef struct borrower {
    brz_stream *stream;
    const brz_kernel *step;
    uint32_t mark;
} borrower;

static void *pass_through_scratch(void *context) {
    const borrower *self = context;
    brz_stream *stream = self->stream;
    const brz_backend *backend = stream->device->backend;
    void *out;
    if (!EXPECT_OK(brz_alloc(stream->device, BRZ_MEMORY_DEVICE, BYTES, &out))) return NULL;
    for (uint32_t round = 0; round < 40; round++) {
        const uint32_t mark = self->mark + round;
        const size_t bytes = (size_t)BYTES << round % 16;
        brz_ref scratch;
        if (!EXPECT_OK(backend->borrow(stream, bytes, &scratch))) break;
        const brz_ref tail = {scratch.buffer, scratch.at + bytes - BYTES};
        EXPECT(scratch.at % 256 == 0, "scratch is misaligned");
        if (self->step) {
            EXPECT_OK(test_step(stream, self->step, tail, (brz_ref){0}, mark));
            EXPECT_OK(test_step(stream, self->step, brz_ref_to(out), tail, 0));
        } else {
            for (int i = 0; i < TEST_WORDS; i++) ((uint32_t *)brz_ref_address(tail))[i] = 3 * mark;
            sched_yield();
            memcpy(out, brz_ref_address(tail), BYTES);
        }
        backend->give_back(stream, scratch);
        EXPECT(test_words_are(stream, out, 3 * mark), "another thread wrote to this scratch");
    }
    brz_free(stream->device, out);
    return NULL;
}

static void test_scratch_among_threads(brz_stream *stream, const brz_kernel *step) {
    pthread_t threads[4];
    borrower borrowers[4];
    for (int i = 0; i < 4; i++) {
        borrowers[i] = (borrower){stream, step, 1000 * (uint32_t)(i + 1)};
        pthread_create(&threads[i], NULL, pass_through_scratch, &borrowers[i]);
    }
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static void test_device(brz_device *device) {
    brz_stream *stream;
    brz_kernel *step = NULL;
    if (!EXPECT_OK(brz_stream_create(device, &stream))) return;
    if (device->kernels) EXPECT_OK(test_acquire(device, test_step_source, &step));
    test_offset_copies(device, stream);
    test_bad_memory(device, stream);
    test_host_kinds(device, stream, step);
    test_events(device, stream);
    test_scratch_among_threads(stream, step);
    if (step) test_order_across_streams(device, stream, step);
    brz_kernel_release(device, step);
    brz_stream_destroy(stream);
}

// With an argument, tests only the device of that name.
int main(int argc, char **argv) {
    brz_device *device;
    if (argc == 1) {
        test_each_device(test_device);
    } else if (EXPECT_OK(brz_device_open(argv[1], &device))) {
        test_device(device);
        brz_device_close(device);
    }
    return test_finish();
}
