// The post-op injector's negotiation, and that a tighter grant changes the code but not the result.
#include <string.h>

#include "api_support.h"
#include "jit/formula.h"
#include "jit/injector.h"
#include "ops/primitive.h"

static const brz_hw any_hw;
static const brz_space space = {2, {256, 512}};
static const brz_site site = {.width = 2,
                              .rows = 2,
                              .row_step = 8,
                              .col_step = 8,
                              .min_batch = 8,
                              .max_batch = 32,
                              .tile_n = 128,
                              .tile_bytes = 4096};
static brz_chain chain;

static void start_chain(brz_dtype dst_type) {
    const brz_view dst = brz_view_dense((brz_place){1, 0}, dst_type, &space);
    brz_chain_init(&chain, &space, &dst);
}

static void append(brz_algorithm algorithm, brz_dtype operand_type, bool per_column) {
    brz_view operand = brz_view_dense((brz_place){2, 0}, operand_type, &space);
    if (per_column) operand.strides[0] = 0;
    brz_chain_append(&chain, algorithm, 0, 0, operand_type ? &operand : NULL, NULL);
}

static brz_injection fit(int registers, int shared) {
    return brz_injector_fit(&any_hw, &chain, &site, (brz_scratch){registers, shared});
}

static void test_negotiation(void) {
    start_chain(BRZ_BF16);
    append(BRZ_ADD, BRZ_F32, true);
    append(BRZ_MUL, BRZ_BF16, false);
    const brz_needs needs = brz_injector_needs(&any_hw, &chain, &site);
    EXPECT(fit(needs.preferred.registers, 0).batch == 32, "the preferred scratch buys less");
    EXPECT(fit(needs.preferred.registers - 1, 0).batch == 16, "one register less buys as much");
    EXPECT(fit(needs.minimum.registers, 0).batch == 8, "the minimum does not buy the least batch");
    EXPECT(fit(needs.minimum.registers - 1, 0).batch == 0, "less than the minimum buys a batch");

    const brz_injection all = fit(64, needs.preferred.shared), little = fit(64, 512);
    EXPECT(all.staged_tile == 2 && all.staged_columns == 1, "not everything is staged");
    EXPECT(little.staged_tile < 0 && little.staged_columns == 1, "512 bytes hold one column");

    append(BRZ_SUB, BRZ_F32, false);
    EXPECT(brz_injector_needs(&any_hw, &chain, &site).preferred.registers ==
               needs.preferred.registers,
           "steps do not share their scratch");

    start_chain(BRZ_BF16);
    append(BRZ_STORE, BRZ_BF16, false);
    EXPECT(fit(64, 1 << 16).staged_tile < 0, "an output is staged as if it were read");
}

static void test_approximations(void) {
    static const struct {
        const char *name;
        brz_dtype dst;
        brz_algorithm next;
        brz_dtype operand;
        bool approximates;
    } rows[] = {
        {"a residual into 16 bits", BRZ_BF16, BRZ_ADD, BRZ_F32, true},
        {"an f32 destination", BRZ_F32, BRZ_ADD, BRZ_F32, false},
        {"a factor that may be large", BRZ_BF16, BRZ_MUL, BRZ_F32, false},
        {"a steep function", BRZ_F16, BRZ_LOG, 0, false},
        {"an f32 second output", BRZ_F16, BRZ_STORE, BRZ_F32, false},
    };
    for (int r = 0; r < BRZ_COUNT(rows); r++) {
        start_chain(rows[r].dst);
        append(BRZ_GELU_ERF, 0, false);
        append(rows[r].next, rows[r].operand, false);
        const char *formula = brz_formula_of(&chain, 0).name;
        EXPECT(!strcmp(formula, rows[r].approximates ? "gelu_erf_fast" : "gelu_erf"), "%s takes %s",
               rows[r].name, formula);
    }
}

enum { M = 200, K = 40, N = 264 };

// Gives the batch that `explain` reports, and the result from malloc.
static float *run_tuned(const char *id, const char *tuning, int *batch) {
    brz_device *device = NULL;
    brz_stream *stream = NULL;
    brz_primitive *primitive = NULL;
    if (!EXPECT_OK(brz_device_create(BRZ_DEVICE(.name = id, .tuning = tuning), &device)))
        return NULL;
    const brz_matmul_desc *desc =
        BRZ_MATMUL(.src = BRZ_TENSOR(BRZ_F32, M, K), .weights = BRZ_TENSOR(BRZ_F32, K, N),
                   .bias = BRZ_TENSOR(BRZ_F32, N), .dst = BRZ_TENSOR(BRZ_F32, M, N),
                   .math = BRZ_MATH_TF32,
                   .post_ops = BRZ_POST_OPS(brz_linear(0.0625f, 0), brz_gelu_erf(), brz_sum(0.5f)));
    brz_text trace = {0};
    EXPECT_OK(brz_explain(device, desc, &trace, NULL));
    const char *words = strstr(brz_text_string(&trace), "batches of ");
    *batch = words ? (int)strtol(words + strlen("batches of "), NULL, 10) : 0;
    brz_text_free(&trace);

    EXPECT_OK(brz_stream_create(device, &stream));
    EXPECT_OK(brz_matmul_create(device, desc, &primitive));
    float *src = test_array(device, stream, (int64_t)M * K, SRC_SALT);
    float *weights = test_array(device, stream, (int64_t)K * N, WEIGHTS_SALT);
    float *dst = test_array(device, stream, (int64_t)M * N, DST_SALT);
    EXPECT_OK(brz_run(
        primitive, stream,
        BRZ_ARGS({BRZ_SRC, src}, {BRZ_WEIGHTS, weights}, {BRZ_BIAS, weights}, {BRZ_DST, dst})));
    float *result = test_download(stream, dst, (int64_t)M * N);
    brz_free(device, src);
    brz_free(device, weights);
    brz_free(device, dst);
    brz_primitive_destroy(primitive);
    brz_stream_destroy(stream);
    brz_device_close(device);
    return result;
}

static void test_budgets_agree(brz_device *device) {
    int wide, narrow;
    float *roomy = run_tuned(brz_device_id(device), "tile=128x128", &wide);
    float *tight = run_tuned(brz_device_id(device), "tile=128x128,registers=8,shared=0", &narrow);
    if (roomy && tight) {
        EXPECT(narrow > 0 && narrow < wide, "8 registers turn batches of %d into %d", wide, narrow);
        int differences = 0;
        for (int i = 0; i < M * N; i++) differences += roomy[i] != tight[i];
        EXPECT(!differences, "%d results depend on the budget", differences);
    }
    free(roomy);
    free(tight);
}

int main(void) {
    test_negotiation();
    test_approximations();
    test_each_device_of("opencl", test_budgets_agree);
    test_each_device_of("cuda", test_budgets_agree);
    return test_finish();
}
