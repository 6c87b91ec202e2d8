// What the differential test cannot show: the intended differences, and what oneDNN's CPU engine
// lacks. Usage: test_beyond cpu|gpu|has-gpu
#include <oneapi/dnnl/dnnl_graph.h>

#include "check.h"
#include "undeclared.h"

static dnnl_engine_t engine;
static dnnl_stream_t stream;
static dnnl_primitive_desc_t pd;

static dnnl_memory_t with(int id, const void *values) {
    return holding(dnnl_primitive_desc_query_md(pd, dnnl_query_exec_arg_md, id), engine, values);
}
#define GIVEN(id, ...)                                                                             \
    { DNNL_ARG_##id, with(DNNL_ARG_##id, (float[]){__VA_ARGS__}) }

static void run(int count, const dnnl_exec_arg_t *args) {
    dnnl_primitive_t primitive;
    OK(dnnl_primitive_create(&primitive, pd));
    OK(dnnl_primitive_execute(primitive, stream, count, args));
    OK(dnnl_primitive_destroy(primitive));
}

static void reorder(dnnl_memory_t from, dnnl_memory_t to) {
    const_dnnl_memory_desc_t src, dst;
    OK(dnnl_memory_get_memory_desc(from, &src));
    OK(dnnl_memory_get_memory_desc(to, &dst));
    OK(dnnl_reorder_primitive_desc_create(&pd, src, engine, dst, engine, NULL));
    run(ARGS({DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}));
}

static void test_empty_product_has_its_bias(void) {
    dnnl_memory_desc_t row = tagged(DIMS(1, 2), dnnl_ab);
    OK(dnnl_matmul_primitive_desc_create(&pd, engine, tagged(DIMS(1, 0), dnnl_ab),
                                         tagged(DIMS(0, 2), dnnl_ab), row, row, NULL));
    dnnl_memory_t dst = with(DNNL_ARG_DST, (float[]){9, 9});
    run(ARGS({DNNL_ARG_SRC, with(DNNL_ARG_SRC, NULL)},
             {DNNL_ARG_WEIGHTS, with(DNNL_ARG_WEIGHTS, NULL)}, GIVEN(BIAS, 1, 2),
             {DNNL_ARG_DST, dst}));
    HOLDS(dst, 1, 2);
}

// With x = (1, 1), the first output's gradient is (1/2, -1/2).
static void test_rms_norm_has_the_true_gradient(void) {
    dnnl_memory_desc_t row = tagged(DIMS(1, 2), dnnl_ab);
    OK(dnnl_layer_normalization_backward_primitive_desc_create(
        &pd, engine, dnnl_backward_data, row, row, row, NULL, 0, dnnl_rms_norm, NULL, NULL));
    dnnl_memory_t diff = with(DNNL_ARG_DIFF_SRC, NULL);
    run(ARGS(GIVEN(SRC, 1, 1), GIVEN(VARIANCE, 1), GIVEN(DIFF_DST, 1, 0),
             {DNNL_ARG_DIFF_SRC, diff}));
    HOLDS(diff, 0.5f, -0.5f);
}

// With zero weights the gate is 1/2 and the candidate 0, so dst = (1 - attention) state / 2.
static void test_augru_has_the_true_gradient(void) {
    dnnl_memory_desc_t one = tagged(DIMS(1, 1, 1), dnnl_tnc);
    dnnl_memory_desc_t state = tagged(DIMS(1, 1, 1, 1), dnnl_ldnc);
    dnnl_memory_desc_t weights = tagged(DIMS(1, 1, 1, 3, 1), dnnl_ldigo);
#define TENSORS one, state, one, weights, weights, NULL, one, NULL
#define INPUTS                                                                                     \
    GIVEN(SRC_LAYER, 0), GIVEN(SRC_ITER, 1), GIVEN(AUGRU_ATTENTION, 0.25f),                        \
        GIVEN(WEIGHTS_LAYER, 0, 0, 0), GIVEN(WEIGHTS_ITER, 0, 0, 0), GIVEN(DST_LAYER, 0)
    OK(dnnl_augru_forward_primitive_desc_create(&pd, engine, dnnl_forward_training,
                                                dnnl_unidirectional_left2right, TENSORS, 0, NULL));
    dnnl_memory_t workspace = with(DNNL_ARG_WORKSPACE, NULL);
    run(ARGS(INPUTS, {DNNL_ARG_WORKSPACE, workspace}));
    OK(dnnl_augru_backward_primitive_desc_create(
        &pd, engine, dnnl_backward, dnnl_unidirectional_left2right, TENSORS, TENSORS, 0, pd, NULL));
    dnnl_memory_t of_state = with(DNNL_ARG_DIFF_SRC_ITER, NULL);
    dnnl_memory_t of_attention = with(DNNL_ARG_DIFF_AUGRU_ATTENTION, NULL);
    run(ARGS(INPUTS, {DNNL_ARG_WORKSPACE, workspace}, GIVEN(DIFF_DST_LAYER, 1),
             GIVEN(DIFF_SRC_LAYER, 0), GIVEN(DIFF_WEIGHTS_LAYER, 0, 0, 0),
             GIVEN(DIFF_WEIGHTS_ITER, 0, 0, 0), {DNNL_ARG_DIFF_SRC_ITER, of_state},
             {DNNL_ARG_DIFF_AUGRU_ATTENTION, of_attention}));
    HOLDS(of_state, 0.375f);
    HOLDS(of_attention, -0.5f);
}

static void test_batch_norm_adds_before_its_relu(void) {
    const unsigned flags = dnnl_use_global_stats | dnnl_fuse_norm_add_relu;
    dnnl_memory_desc_t column = tagged(DIMS(3, 1), dnnl_ab);
    OK(dnnl_batch_normalization_forward_primitive_desc_create(&pd, engine, dnnl_forward_training,
                                                              column, column, 0, flags, NULL));
    dnnl_memory_t dst = with(DNNL_ARG_DST, NULL), kept = with(DNNL_ARG_WORKSPACE, NULL);
    run(ARGS(GIVEN(SRC, 3, 5, -1), GIVEN(SRC_1, -2, 1, 4), GIVEN(MEAN, 1), GIVEN(VARIANCE, 4),
             {DNNL_ARG_DST, dst}, {DNNL_ARG_WORKSPACE, kept}));
    HOLDS(dst, 0, 3, 3);
    OK(dnnl_batch_normalization_backward_primitive_desc_create(
        &pd, engine, dnnl_backward_data, column, column, column, 0, flags, pd, NULL));
    dnnl_memory_t diff = with(DNNL_ARG_DIFF_SRC, NULL), diff1 = with(DNNL_ARG_DIFF_SRC_1, NULL);
    run(ARGS(GIVEN(SRC, 3, 5, -1), GIVEN(DIFF_DST, 2, 4, 6), GIVEN(MEAN, 1), GIVEN(VARIANCE, 4),
             {DNNL_ARG_WORKSPACE, kept}, {DNNL_ARG_DIFF_SRC, diff}, {DNNL_ARG_DIFF_SRC_1, diff1}));
    HOLDS(diff, 0, 2, 3);
    HOLDS(diff1, 0, 4, 6);
}

static void test_packed_weights(void) {
    dnnl_memory_desc_t packed, row = tagged(DIMS(1, 2), dnnl_ab);
    OK(dnnl_memory_desc_create_with_packed_encoding(&packed, DIMS(2, 2), dnnl_f32, 3));
    OK(dnnl_matmul_primitive_desc_create(&pd, engine, row, packed, NULL, row, NULL));
    dnnl_primitive_desc_t matmul = pd;
    dnnl_memory_t weights = with(DNNL_ARG_WEIGHTS, NULL), dst = with(DNNL_ARG_DST, NULL);
    reorder(holding(tagged(DIMS(2, 2), dnnl_ab), engine, (float[]){1, 2, 0, 3}), weights);
    pd = matmul;
    run(ARGS(GIVEN(SRC, 1, 10), {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, dst}));
    HOLDS(dst, 1, 32);
}

// The views share a block of 8 channels, so neither may take the rest of it for padding.
static void test_views_leave_their_neighbours(void) {
    dnnl_memory_desc_t whole = tagged(DIMS(2, 8, 1), dnnl_aBc8b), view;
    dnnl_memory_t all = holding(whole, engine, (float[16]){[2] = 7, [10] = 8}), part;
    OK(dnnl_memory_desc_create_submemory(&view, whole, (dnnl_dims_t){1, 2, 1}, (dnnl_dims_t){1}));
    void *handle;
    OK(dnnl_memory_get_data_handle(all, &handle));
    OK(dnnl_memory_create(&part, view, engine, handle));
    reorder(holding(tagged(DIMS(1, 2, 1), dnnl_abc), engine, (float[]){1, 2}), part);
    HOLDS(all, 0, 0, 7, 0, 0, 0, 0, 0, 1, 2, 8, 0);
}

// A decoder feeds its state back beside a context, so that dst_iter is a part of src_iter.
static void test_state_inside_its_input(void) {
    dnnl_memory_desc_t one = tagged(DIMS(1, 2, 1), dnnl_tnc), narrow;
    dnnl_memory_desc_t wide = tagged(DIMS(1, 1, 2, 2), dnnl_ldnc);
    OK(dnnl_memory_desc_create_submemory(&narrow, wide, (dnnl_dims_t){1, 1, 2, 1},
                                         (dnnl_dims_t){0}));
    OK(dnnl_vanilla_rnn_forward_primitive_desc_create(
        &pd, engine, dnnl_forward_inference, dnnl_eltwise_relu, dnnl_unidirectional_left2right, one,
        wide, tagged(DIMS(1, 1, 1, 1, 1), dnnl_ldigo), tagged(DIMS(1, 1, 2, 1, 1), dnnl_ldigo),
        NULL, one, narrow, 0, 0, 0, NULL));
    dnnl_memory_t state = with(DNNL_ARG_SRC_ITER, (float[]){1, 2, 3, 4});
    run(ARGS(GIVEN(SRC_LAYER, 1, 2), GIVEN(WEIGHTS_LAYER, 100), GIVEN(WEIGHTS_ITER, 10, 1),
             GIVEN(DST_LAYER, 0, 0), {DNNL_ARG_SRC_ITER, state}, {DNNL_ARG_DST_ITER, state}));
    HOLDS(state, 112, 2, 234, 4);
}

static void test_zero_pad(void) {
    dnnl_memory_desc_t desc;
    OK(dnnl_memory_desc_create_with_string_tag(&desc, DIMS(3), dnnl_f32, "A4a"));
    dnnl_memory_t memory = holding(desc, engine, (float[]){1, 2, 3, 4});
    OK(dnnl_impl_zero_pad(memory, stream));
    HOLDS(memory, 1, 2, 3, 0);
}

// Equal descriptors share a kernel, but not their constants.
static void test_cache(void) {
    dnnl_memory_desc_t one = tagged(DIMS(1), dnnl_a);
    for (int capacity = 0; capacity < 3; capacity++) {
        int reported;
        OK(dnnl_set_primitive_cache_capacity(capacity));
        OK(dnnl_get_primitive_cache_capacity(&reported));
        CHECK(reported == capacity);
        for (int i = 0; i < 4; i++) {
            const float factor = (float)(2 + i % 2);
            OK(dnnl_sum_primitive_desc_create(&pd, engine, one, 1, &factor,
                                              (const_dnnl_memory_desc_t[]){one}, NULL));
            dnnl_memory_t dst = with(DNNL_ARG_DST, NULL);
            run(ARGS(GIVEN(MULTIPLE_SRC, 5), {DNNL_ARG_DST, dst}));
            HOLDS(dst, 5 * factor);
        }
    }
    CHECK(dnnl_primitive_desc_next_impl(pd) == dnnl_last_impl_reached);
    CHECK(dnnl_set_primitive_cache_capacity(-1) == dnnl_invalid_arguments);
}

static void test_what_is_left_out(void) {
    dnnl_graph_graph_t graph;
    OK(dnnl_set_verbose(0));
    CHECK(dnnl_graph_graph_create(&graph, dnnl_cpu) == dnnl_unimplemented);
    dnnl_memory_desc_t desc;
    CHECK(dnnl_memory_desc_create_with_blob(&desc, (uint8_t[1024]){2}) == dnnl_invalid_arguments);
    dnnl_engine_t absent;
    CHECK(dnnl_engine_create(&absent, dnnl_gpu, dnnl_engine_get_count(dnnl_gpu)) ==
          dnnl_invalid_arguments);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (strcmp(argv[1], "has-gpu") == 0) return !dnnl_engine_get_count(dnnl_gpu);
    OK(dnnl_engine_create(&engine, strcmp(argv[1], "gpu") == 0 ? dnnl_gpu : dnnl_cpu, 0));
    OK(dnnl_stream_create(&stream, engine, dnnl_stream_out_of_order));
    test_empty_product_has_its_bias();
    test_rms_norm_has_the_true_gradient();
    test_augru_has_the_true_gradient();
    test_batch_norm_adds_before_its_relu();
    test_packed_weights();
    test_views_leave_their_neighbours();
    test_state_inside_its_input();
    test_zero_pad();
    test_cache();
    test_what_is_left_out();
    printf("test_beyond passed on the %s\n", argv[1]);
    return 0;
}
