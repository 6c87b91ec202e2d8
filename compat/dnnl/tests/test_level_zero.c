// The Level Zero interop functions, on GPU engine 0, which must be Level Zero's.
#include <oneapi/dnnl/dnnl_ze.h>

#include "check.h"

// A second engine on the handles of the first.
static dnnl_engine_t wrap_engine(dnnl_engine_t first) {
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    ze_context_handle_t context;
    OK(dnnl_ze_interop_engine_get_driver(first, &driver));
    OK(dnnl_ze_interop_engine_get_device(first, &device));
    OK(dnnl_ze_interop_engine_get_context(first, &context));
    size_t size;
    uint8_t blob[64];
    OK(dnnl_ze_interop_engine_get_cache_blob_id(driver, device, &size, NULL));
    OK(dnnl_ze_interop_engine_get_cache_blob(first, &size, NULL));
    OK(dnnl_ze_interop_engine_get_cache_blob(first, &size, blob));
    dnnl_engine_t engine;
    OK(dnnl_ze_interop_engine_create_from_cache_blob(&engine, driver, device, context, size, blob));
    return engine;
}

int main(void) {
    dnnl_engine_t first;
    dnnl_stream_t lender, earlier, later;
    ze_command_list_handle_t list, same_list;
    OK(dnnl_engine_create(&first, dnnl_gpu, 0));
    dnnl_engine_t engine = wrap_engine(first);
    OK(dnnl_stream_create(&lender, first, dnnl_stream_default_flags));
    OK(dnnl_stream_create(&earlier, engine, dnnl_stream_default_flags));
    OK(dnnl_ze_interop_stream_get_list(lender, &list));
    OK(dnnl_ze_interop_stream_create(&later, engine, list, false));
    OK(dnnl_ze_interop_stream_get_list(later, &same_list));
    CHECK(same_list == list);

    dnnl_memory_desc_t desc = tagged(DIMS(2), dnnl_a);
    dnnl_memory_t owner = holding(desc, first, (float[]){1, 2}), x;
    void *data;
    OK(dnnl_memory_get_data_handle(owner, &data));
    OK(dnnl_ze_interop_memory_create(&x, desc, engine, 1, &data));
    dnnl_primitive_desc_t pd;
    dnnl_primitive_t step;
    OK(dnnl_eltwise_forward_primitive_desc_create(&pd, engine, dnnl_forward_inference,
                                                  dnnl_eltwise_linear, desc, desc, 2, 1, NULL));
    OK(dnnl_primitive_create(&step, pd));

    // Only the event makes the second stream's step wait for the first's.
    const dnnl_exec_arg_t args[] = {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, x}};
    ze_event_handle_t stepped;
    OK(dnnl_ze_interop_primitive_execute(step, earlier, 2, args, 0, NULL, &stepped));
    OK(dnnl_ze_interop_primitive_execute(step, later, 2, args, 1, &stepped, NULL));
    OK(dnnl_stream_wait(later));
    HOLDS(owner, 7, 11);
    OK(dnnl_stream_destroy(later));
    OK(dnnl_stream_destroy(earlier));
    OK(dnnl_stream_destroy(lender));
    OK(dnnl_primitive_destroy(step));
    OK(dnnl_primitive_desc_destroy(pd));
    OK(dnnl_memory_destroy(x));
    OK(dnnl_memory_destroy(owner));
    OK(dnnl_engine_destroy(engine));
    OK(dnnl_engine_destroy(first));
    puts("test_level_zero passed");
    return 0;
}
