// Lets a HIP kernel run on the host. Work-groups run one after another. Each thread is a coroutine
// that runs until its next barrier, so a missing barrier gives a wrong result.
#include <math.h>
#include <stdlib.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(threads)

#define VECTORS(name, type)                                                                        \
    struct alignas(8) name##2 {                                                                    \
        type x, y;                                                                                 \
    };                                                                                             \
    struct alignas(16) name##4 {                                                                   \
        type x, y, z, w;                                                                           \
    };
VECTORS(float, float)
VECTORS(int, int)
VECTORS(uint, unsigned)
#undef VECTORS

static struct { unsigned x; } threadIdx, blockIdx, gridDim;

// Hidden, or each kernel would share these with the first one loaded.
namespace [[gnu::visibility("hidden")]] on_host {
enum { MAX_THREADS = 1024, STACK_BYTES = 128 << 10 };
ucontext_t scheduler, fibers[MAX_THREADS];
bool finished[MAX_THREADS];

struct call {
    virtual void operator()() = 0;
    virtual ~call() {}
} * current;

template <class Body> call *call_of(Body body) {
    struct held : call {
        Body body;
        explicit held(Body given) : body(given) {}
        void operator()() override { body(); }
    };
    return new held(body);
}

// Braces evaluate in order, so the parameters are read one after another.
template <class... Types> call *bind(void (*kernel)(Types...), void **parameters) {
    struct binder {
        call *bound;
        binder(void (*function)(Types...), Types... values)
            : bound(call_of([=] { function(values...); })) {}
    };
    return binder{kernel, *static_cast<Types *>(*parameters++)...}.bound;
}

void run_thread() {
    (*current)();
    finished[threadIdx.x] = true;
}

void run_group(unsigned threads, char *stacks) {
    for (unsigned t = 0; t < threads; t++) {
        getcontext(&fibers[t]);
        fibers[t].uc_stack = {stacks + size_t{t} * STACK_BYTES, 0, STACK_BYTES};
        fibers[t].uc_link = &scheduler;
        makecontext(&fibers[t], run_thread, 0);
        finished[t] = false;
    }
    for (bool any = true; any;) {
        any = false;
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) {
            if (finished[threadIdx.x]) continue;
            any = true;
            swapcontext(&scheduler, &fibers[threadIdx.x]);
        }
    }
}
} // namespace gnu::visibility("hidden")]]on_host

static void __syncthreads() { swapcontext(&on_host::fibers[threadIdx.x], &on_host::scheduler); }

extern "C" void on_host_run(void *captured, unsigned groups, unsigned threads) {
    using namespace on_host;
    char *stacks = static_cast<char *>(malloc(size_t{threads} * STACK_BYTES));
    current = static_cast<call *>(captured);
    gridDim.x = groups;
    for (blockIdx.x = 0; blockIdx.x < groups; blockIdx.x++) run_group(threads, stacks);
    delete current;
    free(stacks);
}

#define EXPORT_ENTRY                                                                               \
    extern "C" void *on_host_capture(void **parameters) { return on_host::bind(ENTRY, parameters); }
