// What `brazen check` cannot see of the CPU engine, on each instruction set: that threads change no
// bit, that nothing is read past a tensor's end, and that conversions are exact.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/dtype.h"
#include "harness.h"

// Memory that ends at a page which cannot be touched.
typedef struct fenced {
    char *mapping, *data;
    size_t mapped, bytes;
} fenced;

static fenced fenced_random(const brz_tensor *tensor) {
    fenced f = {0};
    const size_t page = (size_t)sysconf(_SC_PAGESIZE),
                 size = (size_t)brz_dtype_bytes(tensor->dtype);
    EXPECT_OK(brz_tensor_bytes(tensor, &f.bytes));
    f.mapped = (f.bytes / page + 2) * page;
    f.mapping = mmap(NULL, f.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!EXPECT(f.mapping != MAP_FAILED &&
                    !mprotect(f.mapping, f.mapped - page, PROT_READ | PROT_WRITE),
                "cannot map memory"))
        exit(test_finish());
    f.data = f.mapping + f.mapped - page - f.bytes;

    // Either sign, with an exponent that is moderate in each floating type.
    uint32_t state = (uint32_t)f.bytes;
    for (size_t at = 0; at < f.bytes; at += size) {
        state = state * 1664525 + 1013904223;
        const uint32_t bits = (state & 0x81ffffff) | 0x3c000000;
        memcpy(f.data + at, (const char *)&bits + sizeof bits - size, size);
    }
    return f;
}

static void run_once(const brz_device_desc *setup, const void *desc, brz_args args) {
    brz_device *device = NULL;
    brz_stream *stream = NULL;
    brz_primitive *primitive = NULL;
    if (EXPECT_OK(brz_device_create(setup, &device)) &&
        EXPECT_OK(brz_stream_create(device, &stream)) &&
        EXPECT_OK(brz_create_many(device, 1, &desc, &primitive)))
        EXPECT_OK(brz_run(primitive, stream, args));
    brz_primitive_destroy(primitive);
    brz_stream_destroy(stream);
    brz_device_close(device);
}

// The last of the tensors is the result.
static void expect_same_bits(const char *what, const void *desc, uint32_t count,
                             const brz_tensor *const tensors[], const brz_slot slots[]) {
    fenced memory[5];
    brz_arg args[4];
    for (uint32_t i = 0; i < count; i++) {
        memory[i] = fenced_random(tensors[i]);
        args[i] = (brz_arg){slots[i], memory[i].data};
    }
    memory[count] = fenced_random(tensors[count - 1]);
    const fenced *alone = &memory[count - 1], *shared = &memory[count];

    static const uint32_t thread_counts[] = {1, 2, 3, 7, 64};
    for (int i = 0; i < BRZ_COUNT(thread_counts); i++) {
        const uint32_t threads = thread_counts[i];
        const fenced *dst = i ? shared : alone;
        memset(dst->data, 0xff - i, dst->bytes);
        args[count - 1] = (brz_arg){slots[count - 1], dst->data};
        run_once(BRZ_DEVICE(.name = "cpu", .threads = threads,
                            .parallel_for = threads > 3 ? test_run_backwards : NULL),
                 desc, (brz_args){args, count, sizeof *args});
        if (i)
            EXPECT(memcmp(alone->data, shared->data, alone->bytes) == 0,
                   "%s: %u threads differ from one", what, threads);
    }
    for (uint32_t i = 0; i <= count; i++) munmap(memory[i].mapping, memory[i].mapped);
}

static void test_threads_and_ends(const int64_t mkn[3], brz_dtype dtype, int transposes) {
    const int64_t m = mkn[0], k = mkn[1], n = mkn[2];
    brz_tensor a = *BRZ_TENSOR_WITH(dtype, BRZ_DIMS(m, k), BRZ_STRIDES(1, m));
    brz_tensor b = *BRZ_TENSOR_WITH(dtype, BRZ_DIMS(k, n), BRZ_STRIDES(1, k));
    const brz_tensor *bias = BRZ_TENSOR(dtype, 1, n), *c = BRZ_TENSOR(BRZ_F32, m, n);
    if (!(transposes & 1)) a = *BRZ_TENSOR(dtype, m, k);
    if (!(transposes & 2)) b = *BRZ_TENSOR(dtype, k, n);
    const brz_matmul_desc *desc = BRZ_MATMUL(.src = &a, .weights = &b, .bias = bias, .dst = c,
                                             .post_ops = BRZ_POST_OPS(brz_gelu_erf()));
    char what[64];
    snprintf(what, sizeof what, "%s %dx%dx%d, transposes %d", brz_dtype_name(dtype), (int)m, (int)k,
             (int)n, transposes);
    expect_same_bits(what, desc, 4, (const brz_tensor *[]){&a, &b, bias, c},
                     (brz_slot[]){BRZ_SRC, BRZ_WEIGHTS, BRZ_BIAS, BRZ_DST});
}

// Each pass of a padded 3 x 3 convolution, with channels last.
static void test_convolution(int64_t groups, int64_t in, int64_t out, int64_t side,
                             brz_dtype dtype) {
    const int64_t ic = groups * in, oc = groups * out, area = side * side;
    const brz_tensor *src = BRZ_TENSOR_WITH(dtype, BRZ_DIMS(3, ic, side, side),
                                            BRZ_STRIDES(area * ic, 1, side * ic, ic));
    const brz_tensor *dst = BRZ_TENSOR_WITH(dtype, BRZ_DIMS(3, oc, side, side),
                                            BRZ_STRIDES(area * oc, 1, side * oc, oc));
    const brz_tensor *weights = BRZ_TENSOR_WITH(dtype, BRZ_DIMS(groups, out, in, 3, 3),
                                                BRZ_STRIDES(out, 1, oc, 3 * in * oc, in * oc));
    const brz_tensor *bias = BRZ_TENSOR(dtype, oc);
    const brz_window window = {.pad_before = {1, 1}, .pad_after = {1, 1}};
    char what[64];
    snprintf(what, sizeof what, "%s convolution of %d groups", brz_dtype_name(dtype), (int)groups);
    expect_same_bits(
        what,
        BRZ_CONVOLUTION(.src = src, .weights = weights, .bias = bias, .dst = dst, .window = window),
        4, (const brz_tensor *[]){src, weights, bias, dst},
        (brz_slot[]){BRZ_SRC, BRZ_WEIGHTS, BRZ_BIAS, BRZ_DST});
    expect_same_bits(
        what,
        BRZ_CONVOLUTION(.diff_src = src, .weights = weights, .diff_dst = dst, .window = window), 3,
        (const brz_tensor *[]){dst, weights, src},
        (brz_slot[]){BRZ_DIFF(BRZ_DST), BRZ_WEIGHTS, BRZ_DIFF(BRZ_SRC)});
    expect_same_bits(
        what,
        BRZ_CONVOLUTION(.src = src, .diff_weights = weights, .diff_dst = dst, .window = window), 3,
        (const brz_tensor *[]){src, dst, weights},
        (brz_slot[]){BRZ_SRC, BRZ_DIFF(BRZ_DST), BRZ_DIFF(BRZ_WEIGHTS)});
}

static void reorder(const brz_tensor *src, const void *from, const brz_tensor *dst, void *to) {
    run_once(BRZ_DEVICE(.name = "cpu"), BRZ_REORDER(.src = src, .dst = dst),
             BRZ_ARGS({BRZ_SRC, from}, {BRZ_DST, to}));
}

enum { PATTERNS = 1 << 16, SIDE = 1 << 8 };

// Every pattern widens exactly, survives a transpose, and is what its neighbourhood rounds to.
static void test_16_bit_type(brz_dtype dtype) {
    static uint16_t all[PATTERNS], got[PATTERNS];
    static float wide[PATTERNS], near[PATTERNS];
    const brz_tensor *narrow = BRZ_TENSOR(dtype, SIDE, SIDE),
                     *f32 = BRZ_TENSOR(BRZ_F32, SIDE, SIDE);
    for (int i = 0; i < PATTERNS; i++) all[i] = (uint16_t)i;
    reorder(narrow, all, f32, wide);
    reorder(narrow, all, BRZ_TENSOR_WITH(dtype, BRZ_DIMS(SIDE, SIDE), BRZ_STRIDES(1, SIDE)), got);
    int wrong = 0;
    for (int i = 0; i < PATTERNS; i++) {
        const float want = brz_dtype_read(dtype, &all[i]);
        wrong +=
            isnan(want) ? !isnan(wide[i]) : wide[i] != want || !signbit(wide[i]) != !signbit(want);
        wrong += got[i % SIDE * SIDE + i / SIDE] != i;
    }
    EXPECT(!wrong, "%s: %d patterns changed when widened or moved", brz_dtype_name(dtype), wrong);

    for (int side = -1; side <= 1; side++) { // of the tie between a pattern and the next
        for (int i = 0; i < PATTERNS; i++) {
            near[i] = wide[i];
            if (!isfinite(wide[i])) continue;
            const float tie =
                wide[i] + (isinf(wide[i + 1]) ? wide[i] - wide[i - 1] : wide[i + 1] - wide[i]) / 2;
            near[i] = side ? nextafterf(tie, wide[i + (side > 0)]) : tie;
        }
        reorder(f32, near, narrow, got);
        wrong = 0;
        for (int i = 0; i < PATTERNS; i++) {
            const bool goes_up = isfinite(wide[i]) && (side ? side > 0 : i % 2);
            wrong +=
                isnan(wide[i]) ? !isnan(brz_dtype_read(dtype, &got[i])) : got[i] != i + goes_up;
        }
        EXPECT(!wrong, "%s: %d values on side %d of a tie are misrounded", brz_dtype_name(dtype),
               wrong, side);
    }
}

static void test_integers(void) {
    enum { COUNT = 11 };
    static const float from[COUNT] = {0.5f, 1.5f,     2.5f,      -2.5f,   300,          -300,
                                      NAN,  INFINITY, -INFINITY, 0x1p31f, 2147483520.0f};
    static const int32_t want[COUNT] = {0, 2,         2,         -2,        300,       -300,
                                        0, INT32_MAX, INT32_MIN, INT32_MAX, 2147483520};
    int32_t s32[COUNT] = {0}, copied[COUNT] = {0};
    int8_t s8[COUNT] = {0};
    uint8_t u8[COUNT] = {0};
    reorder(BRZ_TENSOR(BRZ_F32, COUNT), from, BRZ_TENSOR(BRZ_S32, COUNT), s32);
    reorder(BRZ_TENSOR(BRZ_F32, COUNT), from, BRZ_TENSOR(BRZ_S8, COUNT), s8);
    reorder(BRZ_TENSOR(BRZ_F32, COUNT), from, BRZ_TENSOR(BRZ_U8, COUNT), u8);
    reorder(BRZ_TENSOR(BRZ_S32, COUNT), want, BRZ_TENSOR(BRZ_S32, COUNT), copied);
    for (int i = 0; i < COUNT; i++)
        EXPECT(s32[i] == want[i] && copied[i] == want[i] &&
                   s8[i] == brz_lesser(brz_greater(want[i], -128), 127) &&
                   u8[i] == brz_lesser(brz_greater(want[i], 0), 255),
               "%g became %d, %d and %d; its copy is %d", from[i], s32[i], s8[i], u8[i], copied[i]);
}

static void test_isa(brz_device *device) {
    (void)device;
    static const int64_t shapes[][3] = {
        {1, 301, 1031}, {7, 4130, 67}, {17, 70, 304}, {203, 130, 3}, {67, 1101, 131}};
    static const brz_dtype dtypes[] = {BRZ_F32, BRZ_BF16, BRZ_F16};
    test_context(getenv("BRAZEN_CPU_ISA"));
    for (int s = 0; s < BRZ_COUNT(shapes); s++)
        for (int d = 0; d < BRZ_COUNT(dtypes); d++)
            for (int transposes = 0; transposes < 4; transposes++)
                test_threads_and_ends(shapes[s], dtypes[d], transposes);
    for (int d = 0; d < 2; d++) {
        test_convolution(1, 3, 19, 39, dtypes[d]); // enough pixels to split the weights' gradient
        test_convolution(2, 37, 70, 5, dtypes[d]);
        test_convolution(2, 36, 4, 23, dtypes[d]); // folded columns
        test_convolution(21, 1, 1, 39, dtypes[d]);
    }
    test_16_bit_type(BRZ_F16);
    test_16_bit_type(BRZ_BF16);
    test_integers();
}

int main(void) {
    // A processor that lacks one of these runs the widest that it has.
    static const char *const isas[] = {"portable", "avx2", "avx512", "avx512_bf16"};
    for (int i = 0; i < BRZ_COUNT(isas); i++) {
        setenv("BRAZEN_CPU_ISA", isas[i], 1);
        test_each_device_of("cpu", test_isa);
    }
    return test_finish();
}
