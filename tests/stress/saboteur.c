#include "saboteur.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/dl.h"

saboteur sabotage;

static bool fails(const char *name) {
    if (!sabotage.is_watching || ++sabotage.calls != sabotage.failing) return false;
    sabotage.victim = name;
    return true;
}

static void *counted(void *block, int sign) {
    if (!block || !sabotage.is_watching) return block;
    sabotage.host_blocks += sign;
    sabotage.host_bytes += sign * (int64_t)malloc_usable_size(block);
    return block;
}

#define WRAPPED(type, name, ...)                                                                   \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

WRAPPED(void, free, void *block) { __real_free(counted(block, -1)); }

WRAPPED(void *, malloc, size_t bytes) {
    return fails("malloc") ? NULL : counted(__real_malloc(bytes), 1);
}

WRAPPED(void *, calloc, size_t count, size_t size) {
    return fails("calloc") ? NULL : counted(__real_calloc(count, size), 1);
}

WRAPPED(void *, realloc, void *block, size_t bytes) {
    return fails("realloc") ? NULL : counted(__real_realloc(counted(block, -1), bytes), 1);
}

WRAPPED(char *, strdup, const char *text) {
    return fails("strdup") ? NULL : counted(__real_strdup(text), 1);
}

WRAPPED(int, posix_memalign, void **block, size_t alignment, size_t bytes) {
    const int error =
        fails("posix_memalign") ? ENOMEM : __real_posix_memalign(block, alignment, bytes);
    if (!error) counted(*block, 1);
    return error;
}

// Every driver function takes at most 16 integers or pointers, and returns one. The 64-bit calling
// conventions let one signature stand for them all.
#define WORDS(type)                                                                                \
    type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k,        \
        type l, type m, type n, type o, type p
typedef intptr_t (*driver_fn)(WORDS(intptr_t));

enum { MAX_FUNCTIONS = 96 };
static struct {
    const char *name;
    driver_fn call;
} functions[MAX_FUNCTIONS];

static bool has_any(const char *name, const char *const parts[]) {
    while (*parts && !strstr(name, *parts)) parts++;
    return *parts;
}
#define HAS(name, ...) has_any(name, (const char *const[]){__VA_ARGS__, NULL})

// OpenCL's events and Level Zero's logs are by-products of other calls, and are not counted.
static int objects_lent(const char *name) {
    if (HAS(name, "clRetainEvent", "clReleaseEvent", "BuildLog")) return 0;
    if (HAS(name, "Destroy", "Free", "Release", "Unload", "CtxPop")) return -1;
    return HAS(name, "Create", "Alloc", "Malloc", "Retain", "ModuleLoad", "CtxPush");
}

// Which argument receives the error of an OpenCL function that returns an object; else 0.
static int error_argument(const char *name) {
    if (HAS(name, "clCreateKernel")) return 2;
    if (HAS(name, "clCreateCommandQueue")) return 3;
    if (HAS(name, "clCreateBuffer", "clCreateProgramWithSource")) return 4;
    return HAS(name, "clCreateContext") ? 5 : HAS(name, "clCreateProgramWithBinary") ? 6 : 0;
}

__attribute__((noinline)) static intptr_t intercept(WORDS(intptr_t), int index) {
    enum { CL_OUT_OF_RESOURCES = -5, OTHERS_ERROR = 2 };
    const char *name = functions[index].name;
    const bool gives_object = error_argument(name) || HAS(name, "clSVMAlloc", "clGetExtension");
    // Giving back cannot fail, nor can counting a reference, or the thread's choice of device.
    const bool is_sure = objects_lent(name) < 0 ||
                         HAS(name, "Destroy", "clRelease", "clRetain", "GetError", "cuCtxPush",
                             "cuCtxGetCurrent", "hipSetDevice", "hipGetDevice");
    const bool has_failed = !is_sure && fails(name);
    // A wait fails only once the work has ended, one way or another.
    intptr_t result = 0;
    if (!has_failed || HAS(name, "Synchronize", "clFinish", "clWait"))
        result = functions[index].call(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p);
    if (has_failed) {
        const intptr_t arguments[] = {0, b, c, d, e, f, g};
        int *error = (int *)arguments[error_argument(name)];
        if (error) *error = CL_OUT_OF_RESOURCES;
        return gives_object                     ? 0
               : *name == 'c' && name[1] == 'l' ? CL_OUT_OF_RESOURCES
                                                : OTHERS_ERROR;
    }
    const bool has_worked = gives_object ? result != 0 : (int)result == 0 || HAS(name, "clSVMFree");
    if (sabotage.is_watching && has_worked) sabotage.driver_objects += objects_lent(name);
    return result;
}

// clang-format off
#define SIXTEEN(X, high) \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
    X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define EVERY_INDEX(X) \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) SIXTEEN(X, 0x4) SIXTEEN(X, 0x5)
#define AS_STAND_IN(index) \
    static intptr_t stand_in_##index(WORDS(intptr_t)) { return intercept(WORDS(), index); }
#define AS_ENTRY(index) stand_in_##index,
EVERY_INDEX(AS_STAND_IN)
static const driver_fn stand_ins[] = {EVERY_INDEX(AS_ENTRY)};
// clang-format on

WRAPPED(brz_status, brz_dl_bind, void *library, const brz_symbol symbols[], int count,
        void *table) {
    static int used;
    BRZ_TRY(__real_brz_dl_bind(library, symbols, count, table));
    for (const brz_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        driver_fn *place = (driver_fn *)(void *)((char *)table + symbol->offset);
        if (!*place || HAS(symbol->name, "amd_comgr", "ocloc", "cuGraph", "Capture")) continue;
        if (used == BRZ_COUNT(stand_ins)) return brz_fail(BRZ_INVALID, "too many driver functions");
        functions[used].name = symbol->name;
        functions[used].call = *place;
        *place = stand_ins[used++];
    }
    return BRZ_OK;
}
