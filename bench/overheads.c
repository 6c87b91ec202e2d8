// Measures what Brazen costs besides its kernels' own time: compiles, creation and launches.
#include "overheads.h"

#include <brazen/config.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "core/dtype.h"
#include "jit/cache.h"

static const char usage[] =
    "usage: overheads [--device=D | --target=T]\n"
    "Measures compiles, creation and launches, starting from an empty kernel cache of its own.\n"
    "A target, such as sm_90a, needs no GPU and leaves out the launches.\n";
static const char second_process[] = "--second-process";

enum { MAX_M = 8192, SIDE = 4096 };
static const brz_dtype swept_types[] = {BRZ_BF16, BRZ_F32};

void must(brz_status status) {
    if (!status) return;
    fprintf(stderr, "overheads: %s\n", brz_last_error());
    exit(EXIT_FAILURE);
}

double now_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec * 1e-3;
}

static int ascending(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double quantile(double *samples, int count, double share) {
    qsort(samples, (size_t)count, sizeof *samples, ascending);
    return samples[(int)(share * (count - 1))];
}

brz_primitive *create_matmul(brz_device *device, brz_dtype type, int64_t m, int64_t k, int64_t n,
                             brz_post_ops post_ops) {
    brz_primitive *primitive;
    must(brz_matmul_create(
        device,
        BRZ_MATMUL(.src = BRZ_TENSOR(type, m, k),
                   .weights = BRZ_TENSOR_WITH(type, BRZ_DIMS(k, n), BRZ_STRIDES(1, k)),
                   .dst = BRZ_TENSOR(type, m, n), .post_ops = post_ops),
        &primitive));
    return primitive;
}

// Creates a matmul for each M, timing each, and gives the number of compiles.
static int64_t sweep(brz_device *device, brz_dtype type, double times[MAX_M]) {
    const int64_t before = brz_kernel_compiles(device);
    for (int m = 1; m <= MAX_M; m++) {
        const double start = now_us();
        brz_primitive *primitive = create_matmul(device, type, m, SIDE, SIDE, (brz_post_ops){0});
        times[m - 1] = now_us() - start;
        brz_primitive_destroy(primitive);
    }
    return brz_kernel_compiles(device) - before;
}

static void report_sweeps(brz_device *device) {
    static double times[MAX_M];
    for (int t = 0; t < BRZ_COUNT(swept_types); t++) {
        const int64_t compiles = sweep(device, swept_types[t], times);
        printf("%s, M = 1..%d, K = N = %d\n", brz_dtype_name(swept_types[t]), MAX_M, SIDE);
        printf("  kernels compiled: %" PRId64 "\n", compiles);
        printf("  creating a new shape: %.1f us (median), %.1f us (99th percentile)\n",
               quantile(times, MAX_M, 0.5), quantile(times, MAX_M, 0.99));
    }
}

static void report_second_sweeps(brz_device *device) {
    static double times[MAX_M];
    for (int t = 0; t < BRZ_COUNT(swept_types); t++) sweep(device, swept_types[t], times);
    printf("the same sweeps in a second process\n  kernels compiled: %" PRId64 "\n",
           brz_kernel_compiles(device));
}

static double time_compile(brz_device *device, const char *what, brz_post_ops post_ops) {
    const int64_t before = brz_kernel_compiles(device);
    const double start = now_us();
    brz_primitive *primitive = create_matmul(device, BRZ_F16, SIDE, SIDE, SIDE, post_ops);
    const double seconds = (now_us() - start) * 1e-6;
    printf("  %s: %.2f s, %" PRId64 " compiled, %s\n", what, seconds,
           brz_kernel_compiles(device) - before, brz_primitive_impl(primitive));
    brz_primitive_destroy(primitive);
    return seconds;
}

// In f16, which no sweep has compiled; those have warmed the compiler up.
static void report_chain(brz_device *device) {
    const brz_post_op pattern[] = {brz_add(BRZ_TENSOR(BRZ_F32, 1, SIDE)),
                                   brz_gelu_erf(),
                                   brz_linear(0.5f, 1),
                                   brz_tanh(),
                                   brz_mul(BRZ_TENSOR(BRZ_F16, SIDE, SIDE)),
                                   brz_swish(1),
                                   brz_clip(-2, 2),
                                   brz_leaky_relu(0.1f)};
    brz_post_op steps[BRZ_MAX_POST_OPS];
    for (int s = 0; s < BRZ_COUNT(steps); s++) steps[s] = pattern[s % BRZ_COUNT(pattern)];

    printf("compiling f16, M = K = N = %d\n", SIDE);
    const double plain = time_compile(device, "plain", (brz_post_ops){0});
    const double chain =
        time_compile(device, "32 post-ops", (brz_post_ops){steps, BRZ_COUNT(steps), sizeof *steps});
    printf("  ratio: %.2f\n", chain / plain);
}

static bool run_second_process(char *device_option) {
    char *arguments[] = {"overheads", (char *)second_process, device_option, NULL};
    pid_t child;
    int status;
    fflush(stdout);
    return !posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ) &&
           waitpid(child, &status, 0) == child && status == 0;
}

static char cache_folder[] = "/tmp/brazen-overheads-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_cache(void) { nftw(cache_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

static const char *value_of(const char *option, const char *prefix) {
    return option && !strncmp(option, prefix, strlen(prefix)) ? option + strlen(prefix) : NULL;
}

int main(int argc, char **argv) {
    const bool is_second = argc > 1 && !strcmp(argv[1], second_process);
    char *option = argv[1 + is_second];
    const char *name = value_of(option, "--device="), *target = value_of(option, "--target=");
    if (argc > 2 + is_second || (option && !name && !target)) {
        fputs(usage, stderr);
        return 2;
    }
    if (!is_second && (!mkdtemp(cache_folder) || atexit(remove_cache) ||
                       setenv("BRAZEN_CACHE_DIR", cache_folder, 1))) {
        perror("overheads: cannot make a cache folder");
        return EXIT_FAILURE;
    }

    brz_device *device;
    must(target ? brz_device_open_target(target, NULL, &device) : brz_device_open(name, &device));
    bool succeeded = true;
    if (is_second) {
        report_second_sweeps(device);
    } else {
        printf("%s (%s)\n", brz_device_name(device), brz_device_id(device));
        report_sweeps(device);
        succeeded = run_second_process(option);
        if (device->hw.dialect != BRZ_DIALECT_NONE) report_chain(device);
#if BRZ_WITH_CUDA
        if (device->hw.dialect == BRZ_DIALECT_CUDA && !target) report_launch(device);
#endif
    }
    brz_device_close(device);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
