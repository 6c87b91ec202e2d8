// The test harness. Each tests/test_*.c is one program, whose main() ends in `return
// test_finish()`.
#pragma once

#include "core/base.h"

// Each expectation records a failure, lets the test go on, and says whether it held.
#define EXPECT(condition, ...)                                                                     \
    ((condition) ? (test_pass(), true) : (test_fail(__FILE__, __LINE__, __VA_ARGS__), false))
#define EXPECT_OK(call) test_status(__FILE__, __LINE__, #call, (call), BRZ_OK, NULL)
// The call fails with `status`, and brz_last_error() contains `words`.
#define EXPECT_ERROR(call, status, words)                                                          \
    test_status(__FILE__, __LINE__, #call, (call), (status), (words))

// Says why something could not be tested. Under CI=true the first form fails the test.
void test_skip(const char *format, ...) BRZ_PRINTF(1);
void test_skip_for_lack_of_gpu(const char *format, ...) BRZ_PRINTF(1);

// Calls `test` on cpu, every opencl:N and every cuda:N, and reports a runtime without devices as a
// skip. BRAZEN_TEST_DEVICES=cuda,opencl:1 narrows the list.
typedef void (*test_device_fn)(brz_device *device);
void test_each_device(test_device_fn test);
// Likewise, for one runtime: "cpu", "opencl" or "cuda".
void test_each_device_of(const char *runtime, test_device_fn test);

// A brz_parallel_for_fn that stands in for any number of threads, and runs the last task first.
void test_run_backwards(int count, brz_task_fn task, void *task_context, void *context);

// Names what is being tested in later failures; NULL clears it. The text must stay alive.
void test_context(const char *context);

// The exit status: 1 after a failure, 77 (ctest's "skipped") if everything was skipped, else 0.
int test_finish(void);

void test_pass(void);
void test_fail(const char *file, int line, const char *format, ...) BRZ_PRINTF(3);
bool test_status(const char *file, int line, const char *call, brz_status got, brz_status want,
                 const char *words);
