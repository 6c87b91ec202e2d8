// Programs built against other versions of the header keep working: structs only ever grow.
#include "harness.h"

// The first release's layout. These numbers may never change.
_Static_assert(offsetof(brz_tensor, dims) == 16 && offsetof(brz_tensor, strides) == 112 &&
                   offsetof(brz_tensor, alignment) == 208 && offsetof(brz_tensor, blocks) == 216,
               "brz_tensor");
_Static_assert(offsetof(brz_post_op, zero_point) == 16 && offsetof(brz_post_op, condition) == 32,
               "brz_post_op");
_Static_assert(offsetof(brz_matmul_desc, dst) == 32 && offsetof(brz_matmul_desc, math) == 56,
               "brz_matmul_desc");
_Static_assert(offsetof(brz_eltwise_desc, algorithm) == 40 &&
                   offsetof(brz_eltwise_desc, beta) == 48,
               "brz_eltwise_desc");
_Static_assert(offsetof(brz_binary_desc, dst) == 32 && offsetof(brz_binary_desc, algorithm) == 56,
               "brz_binary_desc");
_Static_assert(offsetof(brz_reorder_desc, post_ops) == 24, "brz_reorder_desc");
_Static_assert(offsetof(brz_device_desc, threads) == 40, "brz_device_desc");
_Static_assert(sizeof(brz_post_ops) == 16 && sizeof(brz_args) == 16, "these are passed by value");

// Each struct as a later version might have it.
#define NEWER(type)                                                                                \
    struct {                                                                                       \
        type known;                                                                                \
        uint64_t added;                                                                            \
    }

typedef struct newer_program {
    NEWER(brz_tensor) tensor;
    NEWER(brz_post_op) steps[2];
    NEWER(brz_reorder_desc) desc;
    NEWER(brz_arg) args[2];
    float src[4], dst[4];
} newer_program;

static void write_program(newer_program *p) {
    *p = (newer_program){.src = {-1, 2, -3, 4}};
    p->tensor.known = *BRZ_TENSOR_WITH(BRZ_F32, BRZ_DIMS(4), .alignment = 4);
    p->tensor.known.size = sizeof p->tensor;
    p->steps[0].known = brz_relu();
    p->steps[1].known = brz_linear(10, 1);
    p->desc.known = *BRZ_REORDER(.src = &p->tensor.known, .dst = &p->tensor.known,
                                 .post_ops = {&p->steps[0].known, 2, sizeof *p->steps});
    p->desc.known.size = sizeof p->desc;
    p->args[0].known = (brz_arg){BRZ_SRC, p->src};
    p->args[1].known = (brz_arg){BRZ_DST, p->dst};
}

static brz_status run_program(brz_device *device, newer_program *p) {
    brz_primitive *primitive;
    BRZ_TRY(brz_reorder_create(device, &p->desc.known, &primitive));
    brz_stream *stream;
    EXPECT_OK(brz_stream_create(device, &stream));
    const brz_status status =
        brz_run(primitive, stream, (brz_args){&p->args[0].known, 2, sizeof *p->args});
    brz_stream_destroy(stream);
    brz_primitive_destroy(primitive);
    return status;
}

static void test_newer_structs(brz_device *device) {
    newer_program p;
    write_program(&p);
    EXPECT_OK(run_program(device, &p));
    EXPECT(p.dst[0] == 1 && p.dst[1] == 21 && p.dst[2] == 1 && p.dst[3] == 41,
           "the result is wrong");

    uint64_t *const added[] = {&p.tensor.added, &p.steps[1].added, &p.desc.added, &p.args[1].added};
    for (int i = 0; i < BRZ_COUNT(added); i++) {
        write_program(&p);
        *added[i] = 1;
        EXPECT_ERROR(run_program(device, &p), BRZ_UNSUPPORTED, "newer than Brazen");
    }
}

static void test_unset_sizes(brz_device *device) {
    newer_program p;
    uint32_t *const sizes[] = {&p.tensor.known.size, &p.desc.known.size,
                               &p.desc.known.post_ops.step_size};
    for (int i = 0; i < 2 * BRZ_COUNT(sizes); i++) {
        write_program(&p);
        *sizes[i / 2] = i % 2 ? 0 : 0xcccccccc;
        EXPECT_ERROR(run_program(device, &p), BRZ_INVALID, "set it to the size of its struct");
    }
}

// A query's answer goes back into a descriptor, so it must not leave newer fields undefined.
static void test_queries(brz_device *device) {
    newer_program p;
    write_program(&p);
    NEWER(brz_tensor) answer = {.known.size = sizeof answer};
    EXPECT_OK(brz_query_tensor(device, &p.desc, BRZ_DST, &answer.known));
    EXPECT(answer.known.dims[0] == 4 && answer.known.strides[0] == 1 && answer.added == 0,
           "the answer is wrong");
    p.desc.known.dst = &answer.known;
    EXPECT_OK(run_program(device, &p));

    brz_tensor unset = {0};
    EXPECT_ERROR(brz_query_tensor(device, &p.desc, BRZ_DST, &unset), BRZ_INVALID, "has size 0");
    EXPECT(unset.rank == 0, "a tensor of size 0 was written to");
}

int main(void) {
    test_each_device_of("cpu", test_newer_structs);
    test_each_device_of("cpu", test_unset_sizes);
    test_each_device_of("cpu", test_queries);
    return test_finish();
}
