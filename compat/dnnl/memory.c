#include "memory.h"

static bool is_on_host(const_dnnl_memory_t memory) {
    return !memory->engine || memory->engine->kind == dnnl_cpu;
}

static dnnl_status_t check_handle(const_dnnl_memory_t memory, int handle) {
    NEED(memory);
    REQUIRE(handle >= 0 && handle < desc_handles(&memory->desc), "the memory has no handle %d",
            handle);
    return dnnl_success;
}

// All that the caller may touch.
static size_t reach_of(const_dnnl_memory_t memory, int handle) {
    const size_t size = dnnl_memory_desc_get_size_v2(&memory->desc, handle);
    const size_t extent = desc_extent(&memory->desc, handle);
    return size > extent ? size : extent;
}

static dnnl_status_t allocate(dnnl_memory_t memory, int handle) {
    const size_t bytes = reach_of(memory, handle);
    if (!bytes) return dnnl_success;
    dnnl_engine_t engine = memory->engine;
    if (memory->buffers) return memory->buffers->create(engine, bytes, &memory->handles[handle]);
    // On OpenCL, device memory may be a buffer in disguise, which is no use as a pointer.
    TRY(BRAZEN(brz_alloc(engine->device, engine->buffers ? BRZ_MEMORY_SHARED : BRZ_MEMORY_DEVICE,
                         bytes, &memory->owned[handle])));
    memory->handles[handle] = memory->owned[handle];
    return dnnl_success;
}

dnnl_status_t memory_create(dnnl_memory_t *result, const memory_desc *desc, dnnl_engine_t engine,
                            bool in_buffers, int count, void **handles) {
    NEED(result && engine && handles);
    if (!desc) desc = &no_desc;
    REQUIRE(!desc_is_open(desc) && !desc_has_run_time(desc) &&
                desc->kind != dnnl_format_kind_host_scalar,
            "memory needs fixed dims and a layout");
    REQUIRE(count == desc_handles(desc), "the memory takes %d handles, not %d", desc_handles(desc),
            count);
    dnnl_memory_t memory = malloc(sizeof *memory);
    if (!memory) return dnnl_out_of_memory;
    *memory = (struct dnnl_memory){*desc, engine_retain(engine),
                                   .buffers = in_buffers ? engine->buffers : NULL};
    dnnl_status_t status = dnnl_success;
    for (int i = 0; i < count && !status; i++)
        status = handles[i] == DNNL_MEMORY_ALLOCATE
                     ? allocate(memory, i)
                     : dnnl_memory_set_data_handle_v2(memory, handles[i], i);
    if (status)
        dnnl_memory_destroy(memory);
    else
        *result = memory;
    return status;
}

dnnl_status_t dnnl_memory_create_v2(dnnl_memory_t *result, const memory_desc *desc,
                                    dnnl_engine_t engine, int count, void **handles) {
    return memory_create(result, desc, engine, true, count, handles);
}

dnnl_status_t dnnl_memory_create(dnnl_memory_t *result, const memory_desc *desc,
                                 dnnl_engine_t engine, void *handle) {
    const bool allocates = desc && handle == DNNL_MEMORY_ALLOCATE;
    return dnnl_memory_create_v2(result, desc, engine, allocates ? desc_handles(desc) : 1,
                                 (void *[]){handle, handle, handle});
}

dnnl_status_t dnnl_memory_create_host_scalar(dnnl_memory_t *result, const memory_desc *desc,
                                             void *value) {
    NEED(result && desc && value);
    REQUIRE(desc->kind == dnnl_format_kind_host_scalar, "the descriptor is not a host scalar's");
    dnnl_memory_t memory = malloc(sizeof *memory);
    if (!memory) return dnnl_out_of_memory;
    *memory = (struct dnnl_memory){*desc, .handles = {&memory->scalar}};
    *result = memory;
    return dnnl_memory_set_host_scalar_value(memory, value);
}

dnnl_status_t dnnl_memory_get_host_scalar_value(const_dnnl_memory_t memory, void *value) {
    NEED(memory && value);
    REQUIRE(!memory->engine, "the memory is not a host scalar");
    memcpy(value, &memory->scalar, dnnl_data_type_size(memory->desc.type));
    return dnnl_success;
}

dnnl_status_t dnnl_memory_set_host_scalar_value(dnnl_memory_t memory, const void *value) {
    NEED(memory && value);
    REQUIRE(!memory->engine, "the memory is not a host scalar");
    memcpy(&memory->scalar, value, dnnl_data_type_size(memory->desc.type));
    return dnnl_success;
}

// Programs drop a temporary as soon as its last use is in a stream.
dnnl_status_t dnnl_memory_destroy(dnnl_memory_t memory) {
    if (!memory) return dnnl_success;
    for (int i = 0; i < MAX_HANDLES; i++) {
        if (memory->buffers && memory->handles[i]) memory->buffers->release(memory->handles[i]);
        if (!memory->owned[i]) continue;
        if (!is_on_host(memory)) engine_wait(memory->engine);
        brz_free(memory->engine->device, memory->owned[i]);
    }
    dnnl_engine_destroy(memory->engine);
    free(memory);
    return dnnl_success;
}

dnnl_status_t dnnl_memory_get_memory_desc(const_dnnl_memory_t memory, const memory_desc **desc) {
    NEED(memory && desc);
    *desc = &memory->desc;
    return dnnl_success;
}

dnnl_status_t dnnl_memory_get_engine(const_dnnl_memory_t memory, dnnl_engine_t *engine) {
    NEED(memory && engine);
    *engine = memory->engine;
    return dnnl_success;
}

dnnl_status_t dnnl_memory_get_data_handle_v2(const_dnnl_memory_t memory, void **data, int handle) {
    NEED(data);
    if (memory) TRY(check_handle(memory, handle));
    *data = memory ? memory->handles[handle] : NULL;
    return dnnl_success;
}

dnnl_status_t dnnl_memory_get_data_handle(const_dnnl_memory_t memory, void **data) {
    return dnnl_memory_get_data_handle_v2(memory, data, 0);
}

dnnl_status_t dnnl_memory_set_data_handle_v2(dnnl_memory_t memory, void *data, int handle) {
    TRY(check_handle(memory, handle));
    REQUIRE(memory->engine, "a host scalar takes a value, not a handle");
    if (memory->buffers && data) TRY(memory->buffers->retain(data));
    if (memory->buffers && memory->handles[handle])
        memory->buffers->release(memory->handles[handle]);
    memory->handles[handle] = data;
    return dnnl_success;
}

dnnl_status_t dnnl_memory_set_data_handle(dnnl_memory_t memory, void *data) {
    return dnnl_memory_set_data_handle_v2(memory, data, 0);
}

dnnl_status_t memory_transfer(const_dnnl_memory_t memory, int handle, void *host, size_t bytes,
                              bool to_host) {
    if (!bytes) return dnnl_success;
    void *data = memory->handles[handle];
    REQUIRE(data && host && memory->engine, "the memory has no data");
    TRY(engine_wait(memory->engine));
    if (memory->buffers)
        return memory->buffers->transfer(memory->engine, data, host, bytes, to_host);
    brz_stream *stream = memory->engine->transfers;
    TRY(BRAZEN(brz_copy(stream, to_host ? host : data, to_host ? data : host, bytes)));
    return BRAZEN(brz_stream_synchronize(stream));
}

dnnl_status_t memory_copy(const_dnnl_memory_t to, const_dnnl_memory_t from, size_t bytes) {
    if (is_on_host(from)) return memory_transfer(to, 0, from->handles[0], bytes, false);
    if (is_on_host(to)) return memory_transfer(from, 0, to->handles[0], bytes, true);
    void *host = malloc(bytes + 1);
    dnnl_status_t status = host ? memory_transfer(from, 0, host, bytes, true) : dnnl_out_of_memory;
    if (!status) status = memory_transfer(to, 0, host, bytes, false);
    free(host);
    return status;
}

// A view may end where its parent does, short of its own size.
static size_t mapped_bytes(const_dnnl_memory_t memory, int handle) {
    return memory->handles[handle] ? desc_extent(&memory->desc, handle) : 0;
}

dnnl_status_t dnnl_memory_map_data_v2(const_dnnl_memory_t memory, void **mapped, int handle) {
    NEED(mapped);
    TRY(check_handle(memory, handle));
    const size_t bytes = mapped_bytes(memory, handle);
    *mapped = bytes && is_on_host(memory) ? memory->handles[handle] : NULL;
    if (!bytes || is_on_host(memory)) return dnnl_success;
    void *host;
    if (posix_memalign(&host, 64, reach_of(memory, handle))) return dnnl_out_of_memory;
    const dnnl_status_t status = memory_transfer(memory, handle, host, bytes, true);
    if (status)
        free(host);
    else
        *mapped = host;
    return status;
}

dnnl_status_t dnnl_memory_unmap_data_v2(const_dnnl_memory_t memory, void *mapped, int handle) {
    TRY(check_handle(memory, handle));
    if (!mapped || is_on_host(memory)) return dnnl_success;
    const dnnl_status_t status =
        memory_transfer(memory, handle, mapped, mapped_bytes(memory, handle), false);
    free(mapped);
    return status;
}

dnnl_status_t dnnl_memory_map_data(const_dnnl_memory_t memory, void **mapped) {
    return dnnl_memory_map_data_v2(memory, mapped, 0);
}

dnnl_status_t dnnl_memory_unmap_data(const_dnnl_memory_t memory, void *mapped) {
    return dnnl_memory_unmap_data_v2(memory, mapped, 0);
}
