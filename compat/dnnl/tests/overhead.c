// What libdnnl.so.3 adds to a run: the same tiny fused matmul through it and through brz_run.
// Usage: overhead [cpu|gpu]
#include <brazen/brazen.h>
#include <time.h>

#include "check.h"

enum { SIZE = 8, CALLS = 200, ROUNDS = 301 };

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times) {
    qsort(times, ROUNDS, sizeof *times, compare);
    return times[ROUNDS / 2];
}

static dnnl_primitive_t create_matmul(dnnl_engine_t engine, const_dnnl_memory_desc_t square) {
    dnnl_post_ops_t ops;
    dnnl_primitive_attr_t attr;
    dnnl_primitive_desc_t pd;
    dnnl_primitive_t matmul;
    OK(dnnl_post_ops_create(&ops));
    OK(dnnl_post_ops_append_binary(ops, dnnl_binary_add, square));
    OK(dnnl_primitive_attr_create(&attr));
    OK(dnnl_primitive_attr_set_post_ops(attr, ops));
    OK(dnnl_matmul_primitive_desc_create(&pd, engine, square, square, square, square, attr));
    OK(dnnl_primitive_create(&matmul, pd));
    return matmul;
}

int main(int argc, char **argv) {
    const bool on_gpu = argc > 1 && strcmp(argv[1], "gpu") == 0;
    static const float zeros[SIZE * SIZE];
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    OK(dnnl_engine_create(&engine, on_gpu ? dnnl_gpu : dnnl_cpu, 0));
    OK(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    dnnl_memory_desc_t square = tagged(DIMS(SIZE, SIZE), dnnl_ab);
    dnnl_primitive_t layered = create_matmul(engine, square);
    dnnl_exec_arg_t args[] = {{DNNL_ARG_SRC, NULL},
                              {DNNL_ARG_WEIGHTS, NULL},
                              {DNNL_ARG_BIAS, NULL},
                              {DNNL_ARG_DST, NULL},
                              {DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, NULL}};
    enum { COUNT = sizeof args / sizeof *args };

    brz_device *device;
    brz_stream *queue;
    brz_primitive *direct;
    const brz_tensor *tensor = BRZ_TENSOR(BRZ_F32, SIZE, SIZE);
    CHECK(!(on_gpu ? brz_gpu_open(0, NULL, &device) : brz_device_open("cpu", &device)));
    CHECK(!brz_stream_create(device, &queue));
    CHECK(!brz_matmul_create(device,
                             BRZ_MATMUL(.src = tensor, .weights = tensor, .bias = tensor,
                                        .dst = tensor, .post_ops = BRZ_POST_OPS(brz_add(tensor))),
                             &direct));
    brz_arg slots[] = {{BRZ_SRC, NULL},
                       {BRZ_WEIGHTS, NULL},
                       {BRZ_BIAS, NULL},
                       {BRZ_DST, NULL},
                       {BRZ_POST_OP(0), NULL}};
    for (int i = 0; i < COUNT; i++) {
        args[i].memory = holding(square, engine, zeros);
        void *data;
        CHECK(!brz_alloc(device, BRZ_MEMORY_DEVICE, sizeof zeros, &data));
        CHECK(!brz_copy(queue, data, zeros, sizeof zeros));
        slots[i].data = data;
    }

    // The two take turns, and no queue fills, so each time is the host's alone.
    static double ours[ROUNDS], theirs[ROUNDS], added[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = microseconds();
        for (int i = 0; i < CALLS; i++)
            CHECK(!brz_run(direct, queue, (brz_args){slots, COUNT, sizeof *slots}));
        ours[round] = (microseconds() - start) / CALLS;
        CHECK(!brz_stream_synchronize(queue));
        start = microseconds();
        for (int i = 0; i < CALLS; i++) OK(dnnl_primitive_execute(layered, stream, COUNT, args));
        theirs[round] = (microseconds() - start) / CALLS;
        OK(dnnl_stream_wait(stream));
        added[round] = theirs[round] - ours[round];
    }
    printf("%s: brz_run takes %.2f us, and dnnl_primitive_execute %.2f us, which adds %.2f us\n",
           brz_device_name(device), median(ours), median(theirs), median(added));
    return 0;
}
