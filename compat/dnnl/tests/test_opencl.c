// The OpenCL interop functions, and cache blobs, on GPU engine 0, which must be OpenCL's.
#include <oneapi/dnnl/dnnl_ocl.h>

#include "check.h"

static dnnl_engine_t own_engine(cl_device_id *device, cl_context *context) {
    dnnl_engine_t first, engine;
    OK(dnnl_engine_create(&first, dnnl_gpu, 0));
    OK(dnnl_ocl_interop_get_device(first, device));
    size_t size;
    uint8_t blob[64];
    OK(dnnl_ocl_interop_engine_get_cache_blob_id(*device, &size, NULL));
    OK(dnnl_ocl_interop_engine_get_cache_blob(first, &size, NULL));
    OK(dnnl_ocl_interop_engine_get_cache_blob(first, &size, blob));
    OK(dnnl_engine_destroy(first));

    *context = clCreateContext(NULL, 1, device, NULL, NULL, NULL);
    CHECK(dnnl_ocl_interop_engine_create_from_cache_blob(&engine, *device, *context, size - 1,
                                                         blob) == dnnl_invalid_arguments);
    OK(dnnl_ocl_interop_engine_create_from_cache_blob(&engine, *device, *context, size, blob));
    cl_context same;
    OK(dnnl_ocl_interop_engine_get_context(engine, &same));
    CHECK(same == *context);
    return engine;
}

static dnnl_primitive_t relu_from_blob(dnnl_engine_t engine, const_dnnl_memory_desc_t desc) {
    dnnl_primitive_desc_t pd;
    dnnl_primitive_t relu;
    OK(dnnl_eltwise_forward_primitive_desc_create(&pd, engine, dnnl_forward_inference,
                                                  dnnl_eltwise_relu, desc, desc, 0, 0, NULL));
    OK(dnnl_primitive_create(&relu, pd));
    size_t size;
    OK(dnnl_primitive_get_cache_blob(relu, &size, NULL));
    uint8_t *blob = malloc(size);
    OK(dnnl_primitive_get_cache_blob(relu, &size, blob));
    OK(dnnl_primitive_destroy(relu));
    OK(dnnl_primitive_create_from_cache_blob(&relu, pd, size, blob));
    blob[size / 2]++;
    CHECK(dnnl_primitive_create_from_cache_blob(&relu, pd, size, blob) == dnnl_invalid_arguments);
    free(blob);
    OK(dnnl_primitive_desc_destroy(pd));
    return relu;
}

static dnnl_memory_t pointer_memory(dnnl_engine_t engine, const_dnnl_memory_desc_t desc) {
    dnnl_memory_t memory;
    const dnnl_status_t status = dnnl_ocl_interop_memory_create(
        &memory, desc, engine, dnnl_ocl_interop_usm, DNNL_MEMORY_ALLOCATE);
    if (status == dnnl_unimplemented && !getenv("CI")) {
        puts("SKIPPED: the device has neither USM nor fine-grained SVM");
        return holding(desc, engine, NULL);
    }
    OK(status);
    dnnl_ocl_interop_memory_kind_t kind;
    cl_mem buffer;
    OK(dnnl_ocl_interop_memory_get_memory_kind(memory, &kind));
    CHECK(kind == dnnl_ocl_interop_usm);
    CHECK(dnnl_ocl_interop_memory_get_mem_object(memory, &buffer) == dnnl_invalid_arguments);
    return memory;
}

int main(void) {
    cl_device_id device;
    cl_context context;
    dnnl_engine_t engine = own_engine(&device, &context), host;
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL), same_queue;
    cl_command_queue uploads = clCreateCommandQueue(context, device, 0, NULL);
    dnnl_stream_t stream;
    OK(dnnl_ocl_interop_stream_create(&stream, engine, queue));
    OK(dnnl_ocl_interop_stream_get_command_queue(stream, &same_queue));
    CHECK(same_queue == queue);

    dnnl_memory_desc_t desc = tagged(DIMS(4), dnnl_a);
    dnnl_primitive_t relu = relu_from_blob(engine, desc);
    float values[] = {-1, 2, -3, 4};
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof values, NULL, NULL),
           same_buffer;
    dnnl_memory_t src;
    OK(dnnl_ocl_interop_memory_create(&src, desc, engine, dnnl_ocl_interop_buffer,
                                      DNNL_MEMORY_NONE));
    OK(dnnl_ocl_interop_memory_set_mem_object(src, buffer));
    OK(dnnl_ocl_interop_memory_get_mem_object(src, &same_buffer));
    CHECK(same_buffer == buffer);
    dnnl_memory_t dst = pointer_memory(engine, desc);

    // The upload is in another queue, and is held back until the primitive is in its own.
    cl_event gate = clCreateUserEvent(context, NULL), uploaded, done;
    CHECK(!clEnqueueWriteBuffer(uploads, buffer, CL_FALSE, 0, sizeof values, values, 1, &gate,
                                &uploaded));
    CHECK(!clFlush(uploads) && !clReleaseMemObject(buffer));
    OK(dnnl_ocl_interop_primitive_execute(
        relu, stream, ARGS({DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}), &uploaded, 1, &done));
    CHECK(!clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(!clWaitForEvents(1, &done) && !clReleaseEvent(done));
    HOLDS(dst, 0, 2, 0, 4);

    OK(dnnl_engine_create(&host, dnnl_cpu, 0));
    CHECK(dnnl_ocl_interop_get_device(host, &device) == dnnl_invalid_arguments);
    CHECK(dnnl_primitive_execute(relu, stream,
                                 ARGS({DNNL_ARG_SRC, holding(desc, host, values)},
                                      {DNNL_ARG_DST, dst})) == dnnl_invalid_arguments);

    // Each holds the engine, so they may go in any order.
    OK(dnnl_engine_destroy(engine));
    OK(dnnl_stream_destroy(stream));
    OK(dnnl_memory_destroy(src));
    OK(dnnl_memory_destroy(dst));
    OK(dnnl_primitive_destroy(relu));
    puts("test_opencl passed");
    return 0;
}
