// What `brazen check` cannot see in the generic kernels: that tiles fit the device, that copies
// keep every bit, that split sums repeat, and that very large grids and offsets work.
#include <stdlib.h>
#include <string.h>

#include "gpu/generic/contraction_tiles.h"
#include "gpu/generic/generic.h"
#include "harness.h"

static brz_choices choices_for(const brz_hw *hw, int64_t m, int64_t k, int64_t n) {
    static brz_contraction problem;
    const brz_space space = {2, {m, n}};
    const brz_view dst = brz_view_dense((brz_place){1, 0}, BRZ_F32, &space);
    problem.k = k;
    problem.a = problem.b = dst;
    brz_chain_init(&problem.chain, &space, &dst);
    brz_choices choices = {0};
    brz_generic_contraction.choose(hw, &(brz_tuning){.shared = -1}, &problem, &choices);
    return choices;
}

static void test_tiles_fit(void) {
    brz_hw hw = {.units = 24, .max_group_size = 64, .shared_bytes = 32768};
    brz_choices choices = choices_for(&hw, 4096, 4096, 4096);
    EXPECT(choices.count > 0, "no tile for 64 threads: %s", choices.why);
    for (int c = 0; c < choices.count; c++)
        EXPECT(brz_generic_tile_threads(&brz_generic_tiles[choices.configs[c].variant]) <= 64,
               "%s needs more than 64 threads", choices.configs[c].label);

    hw.max_group_size = 256;
    choices = choices_for(&hw, 4096, 4096, 4096);
    EXPECT(!strncmp(choices.configs[0].label, "128x128x8", 9), "in 32 KiB the choice is %s",
           choices.configs[0].label);

    hw.shared_bytes = 1024;
    choices = choices_for(&hw, 4096, 4096, 4096);
    EXPECT(!choices.count && strstr(choices.why, "1024 bytes"), "1 KiB gave \"%s\"", choices.why);
}

static void test_choices(void) {
    const brz_hw hw = {.units = 132, .max_group_size = 1024, .shared_bytes = 49152};
    const brz_config thin = choices_for(&hw, 1, 4096, 4096).configs[0];
    EXPECT(thin.tile_m == 8 && thin.splits > 1, "one row takes %s", thin.label);
    const brz_config large = choices_for(&hw, 8192, 4096, 4096).configs[0];
    EXPECT(large.tile_m == 128 && large.splits == 1, "8192 rows take %s", large.label);

    // An empty slice would leave its partial sums unwritten.
    for (int64_t k = 1; k < 3000; k += 7) {
        const brz_choices choices = choices_for(&hw, 3, k, 70);
        for (const brz_config *c = choices.configs; c < choices.configs + choices.count; c++) {
            const int64_t slice = brz_round_up(brz_ceil_div(k, c->splits), c->tile_k);
            EXPECT((c->splits - 1) * slice < k, "k = %" PRId64 " as %s", k, c->label);
        }
    }
}

// Runs a primitive on copies of `src` and `dst`, with src as the weights too if `has_weights`.
static bool run_on(brz_device *device, const brz_primitive *primitive, bool has_weights,
                   const void *src, size_t src_bytes, void *dst, size_t dst_bytes) {
    brz_stream *stream = NULL;
    void *from = NULL, *to = NULL;
    bool ran = EXPECT_OK(brz_stream_create(device, &stream)) &&
               EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, src_bytes, &from)) &&
               EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, dst_bytes, &to));
    brz_args args = BRZ_ARGS({BRZ_SRC, from}, {BRZ_DST, to}, {BRZ_WEIGHTS, from});
    args.count -= !has_weights;
    ran = ran && EXPECT_OK(brz_copy(stream, from, src, src_bytes)) &&
          EXPECT_OK(brz_copy(stream, to, dst, dst_bytes)) &&
          EXPECT_OK(brz_run(primitive, stream, args)) &&
          EXPECT_OK(brz_copy(stream, dst, to, dst_bytes)) &&
          EXPECT_OK(brz_stream_synchronize(stream));
    brz_free(device, from);
    brz_free(device, to);
    brz_stream_destroy(stream);
    return ran;
}

// Every f16 pattern, signalling NaNs included, through each kernel.
static void test_copies_keep_bits(brz_device *device) {
    enum { SIDE = 256 };
    static const struct {
        const char *kernel;
        int64_t row_stride, col_stride;
    } rows[] = {{"direct", SIDE + 8, 1}, {"realign", SIDE + 1, 1}, {"transpose", 1, SIDE}};
    static uint16_t src[SIDE * SIDE], dst[SIDE * (SIDE + 8)];
    for (int i = 0; i < BRZ_COUNT(src); i++) src[i] = (uint16_t)i;

    for (int r = 0; r < BRZ_COUNT(rows); r++) {
        const brz_tensor *to = BRZ_TENSOR_WITH(BRZ_F16, BRZ_DIMS(SIDE, SIDE),
                                               BRZ_STRIDES(rows[r].row_stride, rows[r].col_stride));
        brz_primitive *copy;
        if (!EXPECT_OK(brz_reorder_create(
                device, BRZ_REORDER(.src = BRZ_TENSOR(BRZ_F16, SIDE, SIDE), .dst = to), &copy)))
            continue;
        EXPECT(strstr(brz_primitive_impl(copy), rows[r].kernel), "%s in place of %s",
               brz_primitive_impl(copy), rows[r].kernel);
        memset(dst, 0, sizeof dst);
        if (run_on(device, copy, false, src, sizeof src, dst, sizeof dst)) {
            int wrong = 0;
            for (int i = 0; i < BRZ_COUNT(src); i++)
                wrong += dst[i / SIDE * rows[r].row_stride + i % SIDE * rows[r].col_stride] != i;
            EXPECT(!wrong, "%s changed %d patterns", rows[r].kernel, wrong);
        }
        brz_primitive_destroy(copy);
    }
}

static void test_split_sums_repeat(brz_device *device) {
    enum { K = 16384, N = 8 };
    static float operand[K * N];
    for (int i = 0; i < BRZ_COUNT(operand); i++) operand[i] = 1.0f / (float)(i % 1021 + 1);
    brz_primitive *matmul;
    if (!EXPECT_OK(brz_matmul_create(device,
                                     BRZ_MATMUL(.src = BRZ_TENSOR(BRZ_F32, 1, K),
                                                .weights = BRZ_TENSOR(BRZ_F32, K, N),
                                                .dst = BRZ_TENSOR(BRZ_F32, 1, N)),
                                     &matmul)))
        return;
    // One unit has nobody to share the work with.
    EXPECT(strstr(brz_primitive_impl(matmul), "split") || device->hw.units == 1,
           "%s does not split k", brz_primitive_impl(matmul));
    uint32_t first[N] = {0}, again[N] = {0};
    run_on(device, matmul, true, operand, sizeof operand, first, sizeof first);
    for (int run = 0; run < 8; run++)
        if (run_on(device, matmul, true, operand, sizeof operand, again, sizeof again))
            EXPECT(first[0] && !memcmp(first, again, sizeof first), "run %d differs", run);
    brz_primitive_destroy(matmul);
}

// Offsets past 2^31, and rows so short that their threads do not fit in one launch.
static void test_huge_copy(brz_device *device) {
    const int64_t rows = (INT64_C(1) << 30) + 1000, cols = 2;
    const size_t bytes = (size_t)(rows * cols);
    uint8_t *src = malloc(bytes), *dst = calloc(bytes, 1);
    brz_primitive *copy = NULL;
    if (EXPECT(src && dst, "out of host memory") &&
        EXPECT_OK(brz_reorder_create(
            device,
            BRZ_REORDER(.src = BRZ_TENSOR_WITH(BRZ_U8, BRZ_DIMS(rows, cols), BRZ_STRIDES(1, rows)),
                        .dst = BRZ_TENSOR(BRZ_U8, rows, cols)),
            &copy))) {
        for (size_t i = 0; i < bytes; i++) src[i] = (uint8_t)(i ^ i >> 11 ^ i >> 24);
        int64_t wrong = 0;
        if (run_on(device, copy, false, src, bytes, dst, bytes))
            for (int64_t row = 0; row < rows; row++)
                wrong += dst[2 * row] != src[row] || dst[2 * row + 1] != src[rows + row];
        EXPECT(!wrong, "%" PRId64 " rows are wrong", wrong);
    }
    brz_primitive_destroy(copy);
    free(src);
    free(dst);
}

static void test_kernels(brz_device *device) {
    test_copies_keep_bits(device);
    test_split_sums_repeat(device);
}

int main(void) {
    test_tiles_fit();
    test_choices();
    test_each_device_of("opencl", test_kernels);
    test_each_device_of("cuda", test_kernels);
    test_each_device_of("cuda", test_huge_copy);
    return test_finish();
}
