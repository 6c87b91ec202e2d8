// What `brazen check` cannot see in Hopper's contraction: what is chosen, and that kernels which
// start early still run in order.
#include <brazen/config.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "plan/contraction.h"

#if BRZ_GPU_NVIDIA
#include "gpu/nvidia/sm90/tiles.h"

extern const brz_impl brz_sm90_contraction, brz_sm90_decode;

static const brz_hw h100 = {
    .dialect = BRZ_DIALECT_CUDA, .generation = 90, .units = 132, .shared_bytes = 232448};
static brz_contraction problem;

static void describe(brz_dtype dtype, int64_t m, int64_t k, int64_t n) {
    const brz_space space = {2, {m, n}};
    const brz_view dst = brz_view_dense((brz_place){1, 0}, dtype, &space);
    problem.k = k;
    problem.a = (brz_view){.dtype = dtype, .alignment = 16, .strides = {k, [BRZ_AXIS_K] = 1}};
    problem.b = (brz_view){.dtype = dtype, .alignment = 16, .strides = {0, k, [BRZ_AXIS_K] = 1}};
    brz_chain_init(&problem.chain, &space, &dst);
}

static brz_choices choose(const brz_hw *hw) {
    brz_choices choices = {0};
    brz_sm90_contraction.choose(hw, &(brz_tuning){.shared = -1}, &problem, &choices);
    return choices;
}

static void test_declines(void) {
    describe(BRZ_F32, 512, 512, 512);
    EXPECT(strstr(choose(&h100).why, "strict"), "strict f32 is offered tensor cores");
    describe(BRZ_F16, 512, 512, 512);
    brz_hw ampere = h100;
    ampere.generation = 80;
    EXPECT(strstr(choose(&ampere).why, "Hopper"), "Ampere is offered wgmma");
    describe(BRZ_F16, (int64_t)1 << 31, 8, 8);
    EXPECT(strstr(choose(&h100).why, "31 bits"), "2^31 rows are offered 32-bit coordinates");
}

// A config's variant is its kernel; clusters and splits are launch parameters.
static void test_sweeps_share_kernels(void) {
    static const int64_t widths[] = {200, 1024, 4096, 14336, 50257};
    for (int w = 0; w < BRZ_COUNT(widths); w++) {
        unsigned variants = 0;
        for (int64_t m = 1; m <= 8192; m++) {
            describe(BRZ_BF16, m, 1024, widths[w]);
            variants |= 1u << choose(&h100).configs[0].variant;
        }
        EXPECT(__builtin_popcount(variants) <= 6, "N = %" PRId64 " takes tiles %#x", widths[w],
               variants);
    }
}

static void test_splits(void) {
    describe(BRZ_BF16, 4, 16384, 512);
    EXPECT(choose(&h100).configs[0].splits > 1, "eight tiles of a long K are not split");
    // A block with no step would wait for ever, and one with two tiles would meet the others twice.
    for (int64_t k = 1; k < 600; k += 31) {
        const int64_t n = 9 * k;
        describe(BRZ_BF16, 100, k, n);
        const brz_choices choices = choose(&h100);
        for (const brz_config *c = choices.configs; c < choices.configs + choices.count; c++) {
            const int64_t tiles = brz_ceil_div(100, c->tile_m) * brz_ceil_div(n, brz_sm90_width(c));
            EXPECT(c->splits == 1 ||
                       (c->splits <= brz_ceil_div(k, c->tile_k) && tiles * c->splits <= h100.units),
                   "k = %" PRId64 " as %s", k, c->label);
        }
    }
}

static void test_choices(void) {
    describe(BRZ_BF16, 1 << 20, 64, 197);
    brz_config best = choose(&h100).configs[0];
    EXPECT(brz_sm90_width(&best) >= 197, "unaligned rows are cut in two by %s", best.label);
    describe(BRZ_BF16, 1 << 20, 64, 40);
    const brz_choices choices = choose(&h100);
    int residents = 0;
    for (const brz_config *c = choices.configs; c < choices.configs + choices.count; c++) {
        EXPECT(!c->abreast, "one column of tiles is offered %s", c->label);
        EXPECT(!c->residents || c->tile_n == 64, "there is no room for %s", c->label);
        residents += c->residents;
    }
    EXPECT(residents, "many small tiles are not offered two blocks in a multiprocessor");
}

static void test_longest_chain(void) {
    describe(BRZ_BF16, 4096, 4096, 4096);
    for (int s = 0; s < BRZ_MAX_POST_OPS; s++)
        brz_chain_append(&problem.chain, s % 2 ? BRZ_POW : BRZ_SELECT, 1, 1.7f,
                         s % 2 ? NULL : problem.chain.views, s % 2 ? NULL : problem.chain.views);
    const brz_choices choices = choose(&h100);
    brz_sm90_fit fit;
    if (!EXPECT(choices.count, "32 steps leave the tensor cores: %s", choices.why)) return;
    brz_sm90_fit_tile(&h100, &(brz_tuning){.shared = -1}, &problem,
                      &brz_sm90_tiles[choices.configs[0].variant], &fit);
    EXPECT(fit.rolled && fit.injection.batch == 8, "32 steps are unrolled, or in wide batches");
}

// `brazen check` takes its bound from the label, so that must say what the sums are.
static void test_short_sums(void) {
    static const struct {
        brz_dtype weights, dst;
        brz_math math;
        bool are_short;
    } rows[] = {{BRZ_F8_E5M2, BRZ_BF16, BRZ_MATH_STRICT, true},
                {BRZ_F8_E4M3, BRZ_F32, BRZ_MATH_STRICT, false},
                {BRZ_F8_E4M3, BRZ_F32, BRZ_MATH_TF32, true},
                {BRZ_S8, BRZ_BF16, BRZ_MATH_STRICT, false}};
    for (int i = 0; i < BRZ_COUNT(rows); i++) {
        describe(BRZ_F8_E4M3, 512, 512, 512);
        problem.b.dtype = rows[i].weights;
        problem.math = rows[i].math;
        brz_allow_short_sums(&problem, rows[i].dst);
        const brz_config best = choose(&h100).configs[0];
        const bool is_labelled = strstr(best.label, BRZ_SHORT_SUMS_LABEL);
        EXPECT(is_labelled == rows[i].are_short && best.tile_k == (is_labelled ? 128 : 64),
               "row %d runs as %s, in steps of %d", i, best.label, best.tile_k);
    }
}

static void test_narrow_weights(void) {
    for (int64_t k = 256; k <= 4096; k *= 2) {
        describe(BRZ_BF16, 1, k, 512);
        problem.b.dtype = BRZ_U4;
        brz_choices choices = {0};
        brz_sm90_decode.choose(&h100, &(brz_tuning){.shared = -1}, &problem, &choices);
        EXPECT(choices.count && choices.configs[0].tile_m == 16, "one row takes a tall tile");
        EXPECT(k < 4096 || choices.configs[0].splits > 1, "four tiles of a long K are not split");
        for (const brz_config *c = choices.configs; c < choices.configs + choices.count; c++)
            EXPECT(c->splits <= k / c->tile_k, "k = %" PRId64 " as %s", k, c->label);
    }
}

enum { SIDE = 512, ROTATIONS = 101 };

// Multiplies by a permutation again and again, between two buffers. Each run reads what the one
// before wrote, and overwrites what it read.
static void rotate_columns(brz_device *device, brz_stream *stream, int64_t rows) {
    enum { BF16_ONE = 0x3f80 };
    const size_t count = (size_t)rows * SIDE, weight_count = (size_t)SIDE * SIDE;
    const size_t bytes = (2 * count + weight_count) * sizeof(uint16_t);
    uint16_t *host = calloc(1, bytes), *memory = NULL;
    for (size_t i = 0; i < count; i++) host[i] = (uint16_t)(BF16_ONE + i % 1021);
    for (size_t k = 0; k < SIDE; k++) host[2 * count + k * SIDE + (k + 1) % SIDE] = BF16_ONE;
    EXPECT_OK(brz_alloc(device, BRZ_MEMORY_DEVICE, bytes, (void **)&memory));
    EXPECT_OK(brz_copy(stream, memory, host, bytes));

    brz_primitive *rotate = NULL;
    const brz_tensor *values = BRZ_TENSOR(BRZ_BF16, rows, SIDE);
    EXPECT_OK(brz_matmul_create(
        device,
        BRZ_MATMUL(.src = values, .weights = BRZ_TENSOR(BRZ_BF16, SIDE, SIDE), .dst = values),
        &rotate));
    for (size_t r = 0; r < ROTATIONS; r++)
        EXPECT_OK(
            brz_run(rotate, stream,
                    BRZ_ARGS({BRZ_SRC, memory + r % 2 * count}, {BRZ_WEIGHTS, memory + 2 * count},
                             {BRZ_DST, memory + (r + 1) % 2 * count})));
    EXPECT_OK(brz_copy(stream, host + count, memory + ROTATIONS % 2 * count, count * sizeof *host));
    EXPECT_OK(brz_stream_synchronize(stream));

    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += host[count + i / SIDE * SIDE + (i + ROTATIONS) % SIDE] != host[i];
    EXPECT(!wrong, "%zu wrong after %s", wrong, brz_primitive_impl(rotate));
    brz_primitive_destroy(rotate);
    brz_free(device, memory);
    free(host);
}

static void test_runs_in_order(brz_device *device) {
    brz_stream *stream;
    if (!EXPECT_OK(brz_stream_create(device, &stream))) return;
    rotate_columns(device, stream, 8); // so few blocks that many runs are resident at once
    rotate_columns(device, stream, 20000);
    brz_stream_destroy(stream);

    brz_device *narrow;
    const brz_device_desc *desc = BRZ_DEVICE(.name = brz_device_id(device), .reserved_units = 7);
    if (!EXPECT_OK(brz_device_create(desc, &narrow))) return;
    if (EXPECT_OK(brz_stream_create(narrow, &stream))) rotate_columns(narrow, stream, 20000);
    brz_stream_destroy(stream);
    brz_device_close(narrow);
}
#endif

int main(void) {
#if BRZ_GPU_NVIDIA
    test_declines();
    test_sweeps_share_kernels();
    test_splits();
    test_choices();
    test_longest_chain();
    test_short_sums();
    test_narrow_weights();
    test_each_device_of("cuda", test_runs_in_order);
#else
    test_skip_for_lack_of_gpu("this build leaves NVIDIA out");
#endif
    return test_finish();
}
