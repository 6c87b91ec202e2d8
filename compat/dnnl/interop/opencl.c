// The OpenCL interop functions, and buffers, which are OpenCL's usual handles.
#include <brazen/opencl.h>
#include <dlfcn.h>
#include <oneapi/dnnl/dnnl_ocl.h>

#include "memory.h"

// Brazen has loaded the library by the time that any of these is called.
#define EACH_CALL(X)                                                                               \
    X(CreateBuffer)                                                                                \
    X(RetainMemObject) X(ReleaseMemObject) X(EnqueueReadBuffer) X(EnqueueWriteBuffer) X(RetainEvent)
#define AS_FIELD(name) __typeof__(cl##name) *name;
static struct { EACH_CALL(AS_FIELD) } calls;

static void bind_calls(void) {
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
#define AS_BINDING(name) *(void **)&calls.name = dlsym(library, "cl" #name);
    EACH_CALL(AS_BINDING)
}

static __typeof__(calls) *cl(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_calls);
    return &calls;
}

static dnnl_status_t from_opencl(cl_int error, const char *action) {
    if (!error) return dnnl_success;
    const dnnl_status_t status =
        error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY ||
                error == CL_INVALID_BUFFER_SIZE
            ? dnnl_out_of_memory
        : error == CL_INVALID_MEM_OBJECT || error == CL_INVALID_VALUE ? dnnl_invalid_arguments
                                                                      : dnnl_runtime_error;
    return REFUSE(status, "OpenCL could not %s: error %d", action, error);
}

static dnnl_status_t create_buffer(dnnl_engine_t engine, size_t bytes, void **buffer) {
    cl_context context;
    TRY(dnnl_ocl_interop_engine_get_context(engine, &context));
    cl_int error;
    *buffer = cl()->CreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    return from_opencl(error, "create a buffer");
}

static dnnl_status_t retain_buffer(void *buffer) {
    return from_opencl(cl()->RetainMemObject(buffer), "retain a buffer");
}

static void release_buffer(void *buffer) { cl()->ReleaseMemObject(buffer); }

static dnnl_status_t transfer(dnnl_engine_t engine, void *buffer, void *host, size_t bytes,
                              bool to_host) {
    cl_command_queue queue;
    TRY(BRAZEN(brz_opencl_stream_handle(engine->transfers, &queue)));
    return from_opencl(
        to_host ? cl()->EnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, host, 0, NULL, NULL)
                : cl()->EnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, bytes, host, 0, NULL, NULL),
        "copy a buffer");
}

const buffer_calls opencl_buffers = {create_buffer, retain_buffer, release_buffer, transfer};

static dnnl_status_t check_opencl(dnnl_engine_t engine) {
    REQUIRE(engine && engine->buffers,
            "the engine is not OpenCL's; BRAZEN_DEVICE=opencl makes the GPU engines so");
    return dnnl_success;
}

dnnl_status_t dnnl_ocl_interop_engine_create(dnnl_engine_t *result, cl_device_id id,
                                             cl_context context) {
    NEED(result);
    brz_device *device;
    TRY(BRAZEN(brz_opencl_device_wrap(id, context, NULL, &device)));
    return engine_adopt(dnnl_gpu, device, result);
}

dnnl_status_t dnnl_ocl_interop_engine_get_cache_blob_id(cl_device_id id, size_t *size,
                                                        uint8_t *blob) {
    NEED(id);
    return give_engine_blob(size, blob);
}

dnnl_status_t dnnl_ocl_interop_engine_get_cache_blob(dnnl_engine_t engine, size_t *size,
                                                     uint8_t *blob) {
    TRY(check_opencl(engine));
    return give_engine_blob(size, blob);
}

dnnl_status_t dnnl_ocl_interop_engine_create_from_cache_blob(dnnl_engine_t *result, cl_device_id id,
                                                             cl_context context, size_t size,
                                                             const uint8_t *blob) {
    TRY(check_engine_blob(size, blob));
    return dnnl_ocl_interop_engine_create(result, id, context);
}

dnnl_status_t dnnl_ocl_interop_engine_get_context(dnnl_engine_t engine, cl_context *context) {
    NEED(context);
    TRY(check_opencl(engine));
    return BRAZEN(brz_opencl_device_handles(engine->device, NULL, context));
}

dnnl_status_t dnnl_ocl_interop_get_device(dnnl_engine_t engine, cl_device_id *id) {
    NEED(id);
    TRY(check_opencl(engine));
    return BRAZEN(brz_opencl_device_handles(engine->device, id, NULL));
}

dnnl_status_t dnnl_ocl_interop_stream_create(dnnl_stream_t *result, dnnl_engine_t engine,
                                             cl_command_queue queue) {
    NEED(result && engine);
    brz_stream *stream;
    TRY(BRAZEN(brz_opencl_stream_wrap(engine->device, queue, &stream)));
    return stream_adopt(engine, stream, result);
}

dnnl_status_t dnnl_ocl_interop_stream_get_command_queue(dnnl_stream_t stream,
                                                        cl_command_queue *queue) {
    NEED(stream);
    return BRAZEN(brz_opencl_stream_handle(stream->brazen, queue));
}

dnnl_status_t dnnl_ocl_interop_memory_create_v2(dnnl_memory_t *result, const memory_desc *desc,
                                                dnnl_engine_t engine,
                                                dnnl_ocl_interop_memory_kind_t kind, int count,
                                                void **handles) {
    NEED(desc);
    REQUIRE((unsigned)kind <= dnnl_ocl_interop_buffer, "%d is not a kind of memory", kind);
    cl_context shared; // from now on, Brazen takes the caller's pointers
    TRY(dnnl_ocl_interop_engine_get_context(engine, &shared));
    return memory_create(result, desc, engine, kind == dnnl_ocl_interop_buffer, count, handles);
}

dnnl_status_t dnnl_ocl_interop_memory_create(dnnl_memory_t *result, const memory_desc *desc,
                                             dnnl_engine_t engine,
                                             dnnl_ocl_interop_memory_kind_t kind, void *handle) {
    return dnnl_ocl_interop_memory_create_v2(result, desc, engine, kind, 1, &handle);
}

dnnl_status_t dnnl_ocl_interop_memory_get_memory_kind(const_dnnl_memory_t memory,
                                                      dnnl_ocl_interop_memory_kind_t *kind) {
    NEED(memory && kind);
    TRY(check_opencl(memory->engine));
    *kind = memory->buffers ? dnnl_ocl_interop_buffer : dnnl_ocl_interop_usm;
    return dnnl_success;
}

dnnl_status_t dnnl_ocl_interop_memory_get_mem_object(const_dnnl_memory_t memory, cl_mem *buffer) {
    NEED(buffer);
    REQUIRE(!memory || memory->buffers, "the memory is not an OpenCL buffer");
    *buffer = memory ? memory->handles[0] : NULL;
    return dnnl_success;
}

dnnl_status_t dnnl_ocl_interop_memory_set_mem_object(dnnl_memory_t memory, cl_mem buffer) {
    REQUIRE(memory && memory->buffers, "the memory is not an OpenCL buffer");
    return dnnl_memory_set_data_handle(memory, buffer);
}

// The caller owns the event.
static dnnl_status_t give_event(dnnl_stream_t stream, cl_event *result) {
    brz_event *event;
    TRY(BRAZEN(brz_event_create(stream->engine->device, &event)));
    dnnl_status_t status = BRAZEN(brz_event_record(event, stream->brazen));
    if (!status) status = BRAZEN(brz_opencl_event_handle(event, result));
    if (!status) status = from_opencl(cl()->RetainEvent(*result), "retain an event");
    brz_event_destroy(event);
    return status;
}

dnnl_status_t dnnl_ocl_interop_primitive_execute(const_dnnl_primitive_t primitive,
                                                 dnnl_stream_t stream, int count,
                                                 const dnnl_exec_arg_t *args,
                                                 const cl_event *dependencies, int dependency_count,
                                                 cl_event *done) {
    NEED(stream && (dependencies || dependency_count <= 0));
    TRY(check_opencl(stream->engine));
    for (int i = 0; i < dependency_count; i++) {
        brz_event *event;
        TRY(BRAZEN(brz_opencl_event_wrap(stream->engine->device, dependencies[i], &event)));
        TRY(stream_follow(stream, event));
    }
    TRY(dnnl_primitive_execute(primitive, stream, count, args));
    return done ? give_event(stream, done) : dnnl_success;
}
