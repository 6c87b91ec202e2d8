// The kernel cache, over a back end whose "binary" is its source and whose compiles can be held up.
#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"
#include "runtime/facts.h"
#include "runtime_kernels.h"

static char folder[] = TEST_BINARY_DIR "/cache-test-XXXXXX";
static atomic_int compiling, most_compiling, company_wanted, loaded;

// Waits, for 10 s at most, until `company_wanted` compiles have been under way at once.
static brz_status fake_compile(brz_device *device, const char *source, brz_binary_code *code) {
    (void)device;
    const int now = ++compiling;
    if (now > most_compiling) most_compiling = now;
    for (int i = 0; i < 10000 && most_compiling < company_wanted; i++) usleep(1000);
    if (strstr(source, "slow")) usleep(50000);
    compiling--;
    if (strstr(source, "broken")) return brz_fail_compile("fake", "note: a\n1: error: broken\n");
    const brz_status status = brz_code_from_source(source, code);
    code->resources = (brz_resources){168, 8, 16, 1};
    return status;
}

static brz_status fake_load(brz_device *device, const brz_binary_code *code, const char *entry,
                            void **function) {
    (void)device, (void)entry;
    *function = strndup(code->bytes, code->size);
    loaded++;
    return BRZ_OK;
}

static void fake_unload(brz_device *device, void *function) {
    (void)device;
    free(function);
    loaded--;
}

static const brz_backend compiler = {.name = "fake", .compile = fake_compile};
static const brz_backend loader = {
    .name = "fake", .compile = fake_compile, .load = fake_load, .unload = fake_unload};

// It can load only once its cache is made, which spares it the probe.
static brz_device *open_fake(const char *version) {
    brz_device *device = calloc(1, sizeof *device);
    *device = (brz_device){.backend = &compiler, .references = 1, .hw.loads_binaries = true};
    snprintf(device->compiler, sizeof device->compiler, "%s", version);
    EXPECT_OK(brz_kernel_cache_create(device));
    device->backend = &loader;
    return device;
}

static bool gives(brz_device *device, const char *body) {
    brz_kernel *kernel;
    if (test_acquire(device, body, &kernel)) return false;
    const char *text = kernel->function;
    const bool right = strcmp(text + strlen(text) - strlen(body), body) == 0 &&
                       kernel->resources.registers == 168 && kernel->resources.serialized;
    brz_kernel_release(device, kernel);
    return right;
}

// How many compiles a new device needs for this kernel.
static int64_t compiles_for(const char *version, const char *body) {
    brz_device *device = open_fake(version);
    EXPECT(gives(device, body), "wrong kernel for \"%.20s\"", body);
    const int64_t compiles = brz_kernel_compiles(device);
    brz_device_close(device);
    return compiles;
}

static glob_t files_in_folder(void) {
    char pattern[sizeof folder + 2];
    glob_t files = {0};
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    glob(pattern, 0, NULL, &files);
    return files;
}

static size_t empty_folder(void) {
    glob_t files = files_in_folder();
    const size_t count = files.gl_pathc;
    for (size_t i = 0; i < count; i++) remove(files.gl_pathv[i]);
    globfree(&files);
    setenv("BRAZEN_CACHE_DIR", folder, 1);
    return count;
}

typedef struct asker {
    brz_device *device;
    const char *body;
} asker;

static void *ask(void *context) {
    const asker *self = context;
    brz_kernel *kernel;
    if (strstr(self->body, "broken"))
        EXPECT_ERROR(test_acquire(self->device, self->body, &kernel), BRZ_DEVICE_ERROR,
                     "compiling test: fake failed: 1: error: broken");
    else
        EXPECT(gives(self->device, self->body), "wrong kernel for %s", self->body);
    return NULL;
}

static void ask_together(brz_device *device, const char *const bodies[4]) {
    pthread_t threads[4];
    asker askers[4];
    for (int i = 0; i < 4; i++) {
        askers[i] = (asker){device, bodies[i]};
        pthread_create(&threads[i], NULL, ask, &askers[i]);
    }
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static void test_memory(void) {
    setenv("BRAZEN_CACHE_DIR", "off", 1);
    brz_device *device = open_fake("1");
    ask_together(device, (const char *[]){"slow", "slow", "slow", "slow"});
    EXPECT(brz_kernel_compiles(device) == 1, "one kernel was compiled more than once");
    company_wanted = 4;
    ask_together(device, (const char *[]){"a", "b", "c", "d"});
    EXPECT(most_compiling == 4, "only %d compiles ran at once", most_compiling);
    ask_together(device, (const char *[]){"slow broken", "slow broken", "slow broken", "broken"});

    brz_kernel *held;
    EXPECT_OK(test_acquire(device, "held", &held));
    for (int i = 0; i < 2 * BRZ_IDLE_KERNELS; i++) {
        char body[16];
        snprintf(body, sizeof body, "%d", i);
        EXPECT(gives(device, body) && gives(device, "a"), "wrong kernel for %s", body);
    }
    EXPECT(loaded == BRZ_IDLE_KERNELS + 1, "%d kernels are loaded", loaded);
    const int64_t before = brz_kernel_compiles(device);
    EXPECT(gives(device, "held") && gives(device, "a") && brz_kernel_compiles(device) == before,
           "a kernel in use was dropped");
    EXPECT(gives(device, "b") && brz_kernel_compiles(device) == before + 1, "the oldest was kept");
    brz_kernel_release(device, held);
    brz_device_close(device);
    EXPECT(loaded == 0, "%d kernels were never unloaded", loaded);
    EXPECT(access("off", F_OK) != 0, "\"off\" was taken for a folder");
}

static void test_damage(void) {
    empty_folder();
    EXPECT(compiles_for("1", "k") == 1, "an empty cache had the kernel");
    EXPECT(compiles_for("1", "k") == 0, "the disk was not used");
    glob_t files = files_in_folder();
    struct stat about;
    if (!EXPECT(files.gl_pathc == 1 && !stat(files.gl_pathv[0], &about), "expected one file"))
        return;
    for (long at = 0; at < about.st_size; at += at < 64 ? 1 : 331) {
        FILE *file = fopen(files.gl_pathv[0], "r+b");
        fseek(file, at, SEEK_SET);
        const int byte = fgetc(file);
        fseek(file, at, SEEK_SET);
        fputc(byte ^ 0x80, file);
        fclose(file);
        EXPECT(compiles_for("1", "k") == 1, "damage at byte %ld went unnoticed", at);
        EXPECT(!truncate(files.gl_pathv[0], at) && compiles_for("1", "k") == 1,
               "a cut at byte %ld went unnoticed", at);
    }
    globfree(&files);
    EXPECT(compiles_for("1", "k") == 0, "the file was not repaired");
    EXPECT(compiles_for("2", "k") == 1, "another compiler's binary was used");

    setenv("BRAZEN_CACHE_DIR", TEST_SOURCE_DIR "/test_cache.c/below-a-file", 1);
    for (int i = 0; i < 2; i++) EXPECT(compiles_for("1", "k") == 1, "an unwritable cache was used");
}

static void test_disk_limit(void) {
    empty_folder();
    char notes[sizeof folder + 8];
    snprintf(notes, sizeof notes, "%s/notes", folder);
    fclose(fopen(notes, "w"));
    setenv("BRAZEN_CACHE_MB", "1", 1);
    static char body[150000]; // held twice, so three files fit
    memset(body, 'x', sizeof body - 1);
    for (const char *version = "abacd"; *version; version++) {
        compiles_for((char[]){*version, 0}, body);
        usleep(20000); // file times are coarse
    }
    EXPECT(compiles_for("a", body) == 0 && compiles_for("d", body) == 0, "a recent file went");
    EXPECT(compiles_for("b", body) == 1, "the file unused the longest stayed");
    EXPECT(access(notes, F_OK) == 0, "someone else's file was removed");
    EXPECT(empty_folder() == 4, "expected three kernels and the notes");

    setenv("BRAZEN_CACHE_MB", "1G", 1);
    brz_device device = {.backend = &compiler};
    EXPECT_ERROR(brz_kernel_cache_create(&device), BRZ_INVALID, "BRAZEN_CACHE_MB is \"1G\"");
    brz_kernel_cache_destroy(&device);
    unsetenv("BRAZEN_CACHE_MB");
}

static void test_racing_processes(void) {
    empty_folder();
    for (int i = 0; i < 8; i++)
        if (fork() == 0) _exit(!gives(open_fake("1"), "slow"));
    for (int i = 0, status = -1; i < 8; i++)
        EXPECT(wait(&status) > 0 && status == 0, "a process failed: status %d", status);
    EXPECT(compiles_for("1", "slow") == 0, "the race left the cache unusable");
    EXPECT(empty_folder() == 1, "the race left files behind");
}

// A limit on a file's size ends its writer half-way or, with the signal ignored, fills the disk.
static void test_cut_writes(void) {
    for (int is_killed = 0; is_killed < 2; is_killed++) {
        empty_folder();
        if (fork() == 0) {
            signal(SIGXFSZ, is_killed ? SIG_DFL : SIG_IGN);
            setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100});
            _exit(!gives(open_fake("1"), "k"));
        }
        int status = -1;
        wait(&status);
        EXPECT(is_killed ? WTERMSIG(status) == SIGXFSZ : status == 0, "status %d", status);
        EXPECT(compiles_for("1", "k") == 1, "half a file was used");
        EXPECT(compiles_for("1", "k") == 0, "half a file left the cache unusable");
        EXPECT(empty_folder() == 1u + is_killed, "a failed write left its file behind");
    }
}

static void test_trust(void) {
    enum { NOBODY = 65534 };
    empty_folder();
    compiles_for("1", "k");
    glob_t files = files_in_folder();
    if (!EXPECT(files.gl_pathc == 1, "expected one file")) return;
    const char *file = files.gl_pathv[0];
    EXPECT(!chmod(folder, 0555) && compiles_for("1", "k") == 0, "a read-only cache was not read");
    EXPECT(!chmod(folder, 0770) && compiles_for("1", "k") == 1, "a group's folder was trusted");
    EXPECT(!chmod(folder, 01777) && compiles_for("1", "k") == 1 && compiles_for("2", "k") == 1,
           "everyone's folder was trusted");
    chmod(folder, 0700);
    EXPECT(!chmod(file, 0666) && compiles_for("1", "k") == 1, "everyone's file was trusted");
    if (geteuid() == 0 && !chown(file, NOBODY, NOBODY)) {
        EXPECT(compiles_for("1", "k") == 1, "another user's file was trusted");
        EXPECT(!chown(folder, NOBODY, NOBODY) && compiles_for("1", "k") == 1 &&
                   !chown(folder, 0, 0),
               "another user's folder was trusted");
    }
    EXPECT(!unlink(file) && !mkfifo(file, 0600) && compiles_for("1", "k") == 1, "a FIFO was read");
    EXPECT(compiles_for("1", "k") == 0, "the cache did not recover");
    globfree(&files);
    EXPECT(empty_folder() == 1, "an untrusted folder was written to");
}

static void test_no_home(void) {
    if (fork() == 0) {
        clearenv();
        _exit(compiles_for("1", "k") + compiles_for("1", "k"));
    }
    int status = -1;
    wait(&status);
    EXPECT(WEXITSTATUS(status) == 2, "status %#x", status);
}

// The second opening shares nothing with the first but the disk.
static void test_real_device(brz_device *listed) {
    empty_folder();
    for (int opening = 0; opening < 2; opening++) {
        brz_device *device;
        brz_stream *stream;
        brz_kernel *kernel;
        void *memory;
        if (!EXPECT_OK(brz_device_open(brz_device_id(listed), &device)) ||
            !EXPECT_OK(brz_stream_create(device, &stream)) ||
            !EXPECT_OK(test_acquire(device, test_step_source, &kernel)) ||
            !EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, TEST_WORDS * sizeof(int), &memory)))
            return;
        EXPECT(device->hw.loads_binaries, "the probe failed");
        EXPECT(brz_kernel_compiles(device) == !opening, "opening %d compiled wrongly", opening);
        EXPECT_OK(test_step(stream, kernel, brz_ref_to(memory), (brz_ref){0}, 7));
        EXPECT(test_words_are(stream, memory, 7), "the kernel gave a wrong result");
        brz_kernel_release(device, kernel);
        if (opening)
            EXPECT_ERROR(test_acquire(device, "BRZ_KERNEL(1) test() { misspelt = 1; }", &kernel),
                         BRZ_DEVICE_ERROR, "misspelt");
        brz_free(device, memory);
        brz_stream_destroy(stream);
        brz_device_close(device);
    }
}

int main(void) {
    if (!EXPECT(mkdtemp(folder), "%s: %s", folder, strerror(errno))) return test_finish();
    test_memory();
    test_damage();
    test_disk_limit();
    test_racing_processes();
    test_cut_writes();
    test_trust();
    test_no_home();
    test_each_device_of("opencl", test_real_device);
    test_each_device_of("cuda", test_real_device);
    empty_folder();
    rmdir(folder);
    return test_finish();
}
