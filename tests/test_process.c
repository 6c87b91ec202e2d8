// Living in another program's process: its locale, dlclose, fork, and devices that come and go.
#include <dlfcn.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api_support.h"
#include "core/text.h"
#include "ops/primitive.h"

enum { COUNT = 1 << 18 }; // enough for several threads

#define LEAKY_RELU                                                                                 \
    BRZ_ELTWISE(.src = BRZ_TENSOR(BRZ_F32, COUNT), .dst = BRZ_TENSOR(BRZ_F32, COUNT),              \
                .algorithm = BRZ_RELU, .alpha = 0.5f)

static bool runs_right(brz_device *device) {
    brz_stream *stream;
    brz_primitive *relu;
    if (!EXPECT_OK(brz_stream_create(device, &stream)) ||
        !EXPECT_OK(brz_eltwise_create(device, LEAKY_RELU, &relu)))
        return false;
    float *x = test_array(device, stream, COUNT, SRC_SALT);
    bool right = EXPECT_OK(brz_run(relu, stream, BRZ_ARGS({BRZ_SRC, x}, {BRZ_DST, x})));
    float *y = test_download(stream, x, COUNT);
    for (int i = 0; i < COUNT; i++)
        right &= y[i] == test_value(i, SRC_SALT) * (test_value(i, SRC_SALT) < 0 ? 0.5f : 1);
    free(y);
    brz_free(device, x);
    brz_primitive_destroy(relu);
    brz_stream_destroy(stream);
    return right;
}

static void keep_line(const char *line, void *text) { brz_text_put(text, line); }

// The log of a run, and the kernels' source.
static brz_text words_of(brz_device *device) {
    brz_text words = {0}, trace = {0};
    brz_set_log(BRZ_LOG_RUNS, keep_line, &words);
    EXPECT(runs_right(device), "the result is wrong");
    brz_set_log(BRZ_LOG_NONE, NULL, NULL);
    EXPECT_OK(brz_explain(device, LEAKY_RELU, &trace, &words));
    brz_text_free(&trace);
    return words;
}

static void test_locale(brz_device *device) {
    brz_text plain = words_of(device);
    setenv("LOCPATH", TEST_BINARY_DIR, 1);
    if (setlocale(LC_NUMERIC, "decimal_comma")) {
        brz_text other = words_of(device);
        EXPECT(strstr(plain.chars, "--alpha=0.5 ") && !strcmp(plain.chars, other.chars),
               "the log or the source follows the locale");
        char half[8];
        snprintf(half, sizeof half, "%.1f", 0.5);
        EXPECT(!strcmp(half, "0,5"), "the caller now prints %s", half);
        brz_text_free(&other);
    } else {
        test_skip("localedef has not made a locale with a decimal comma");
    }
    setlocale(LC_NUMERIC, "C");
    brz_text_free(&plain);
}

static int open_files(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        count += lseek(descriptor, 0, SEEK_CUR) >= 0;
    return count;
}

static void test_reopening(brz_device *first) {
    const int before = open_files();
    for (int i = 0; i < 8; i++) {
        brz_device *device;
        if (!EXPECT_OK(brz_device_open(brz_device_id(first), &device))) return;
        EXPECT(runs_right(device), "opening %d gave a wrong result", i);
        brz_device_close(device);
    }
    EXPECT(open_files() == before, "%d files were left open", open_files() - before);
}

static void expect_in_child(bool (*test)(brz_device *), brz_device *device, const char *what) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!test(device));
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT(status == 0, "%s: status %#x", what, status);
}

#define BOUND(name) (__extension__(__typeof__(name) *) dlsym(library, #name))

// Its threads and its fork handler outlive the handle.
static void use_and_unload(void) {
    void *library = dlopen(TEST_BINARY_DIR "/../libbrazen.so", RTLD_NOW);
    if (!EXPECT(library, "%s", dlerror())) return;
    brz_device *device;
    brz_stream *stream;
    brz_primitive *relu;
    float *x = calloc(COUNT, sizeof *x);
    x[COUNT - 1] = -2;
    EXPECT_OK(BOUND(brz_device_create)(BRZ_DEVICE(.name = "cpu", .threads = 4), &device));
    EXPECT_OK(BOUND(brz_stream_create)(device, &stream));
    EXPECT_OK(BOUND(brz_eltwise_create)(device, LEAKY_RELU, &relu));
    EXPECT_OK(BOUND(brz_run)(relu, stream, BRZ_ARGS({BRZ_SRC, x}, {BRZ_DST, x})));
    EXPECT(x[COUNT - 1] == -1, "the result is %g", (double)x[COUNT - 1]);
    free(x);
    BOUND(brz_primitive_destroy)(relu);
    BOUND(brz_stream_destroy)(stream);
    BOUND(brz_device_close)(device);
    dlclose(library);
    EXPECT(dlopen(TEST_BINARY_DIR "/../libbrazen.so", RTLD_NOW | RTLD_NOLOAD), "it was unmapped");
}

int main(void) {
    brz_device *cpu;
    if (!EXPECT_OK(brz_device_create(BRZ_DEVICE(.name = "cpu", .threads = 4), &cpu)))
        return test_finish();
    for (int i = 0; i < 2; i++) use_and_unload();
    EXPECT(runs_right(cpu), "the result is wrong");
    expect_in_child(runs_right, cpu, "after the parent's threads, a child hung or failed");
    brz_device_close(cpu);
    test_each_device(test_locale);
    test_each_device(test_reopening);
    return test_finish();
}
