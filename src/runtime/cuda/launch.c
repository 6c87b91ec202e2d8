// Loading and launching CUDA kernels.
#include <stdlib.h>

#include "core/dtype.h"
#include "runtime/cuda/driver.h"

typedef struct cuda_kernel {
    cu_module module;
    cu_function function;
} cuda_kernel;

// Opting in to all the shared memory costs nothing: a launch takes only what it asks for.
static cu_result prepare(cuda_kernel *kernel, const char *entry, int shared_bytes) {
    int fixed_bytes = 0;
    cu_result result = brz_cu.module_function(&kernel->function, kernel->module, entry);
    if (!result)
        result = brz_cu.function_get(&fixed_bytes, BRZ_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                     kernel->function);
    if (!result)
        result = brz_cu.function_set(kernel->function,
                                     BRZ_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     shared_bytes - fixed_bytes);
    if (result) brz_cu.module_unload(kernel->module);
    return result;
}

brz_status brz_cuda_load(brz_device *device, const brz_binary_code *code, const char *entry,
                         void **function) {
    cuda_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel) return brz_out_of_memory();
    const bool pushed = brz_cuda_enter(device);
    cu_result result = brz_cu.module_load(&kernel->module, code->bytes);
    if (!result) result = prepare(kernel, entry, device->hw.shared_bytes);
    if (result) free(kernel);
    *function = result ? NULL : kernel;
    return brz_cuda_check(brz_cuda_leave(pushed, result), "load a kernel");
}

// The kernel may still be queued.
void brz_cuda_unload(brz_device *device, void *function) {
    cuda_kernel *kernel = function;
    const bool pushed = brz_cuda_enter(device);
    brz_cu.context_synchronize();
    brz_cuda_leave(pushed, brz_cu.module_unload(kernel->module));
    free(kernel);
}

static unsigned element_type(const brz_tile_map *map) {
    switch (map->dtype) {
    case BRZ_F32:
        return map->as_tf32 ? BRZ_CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                            : BRZ_CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case BRZ_F16: return BRZ_CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case BRZ_BF16: return BRZ_CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case BRZ_F64: return BRZ_CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    case BRZ_S32: return BRZ_CU_TENSOR_MAP_DATA_TYPE_INT32;
    default: return BRZ_CU_TENSOR_MAP_DATA_TYPE_UINT8;
    }
}

static int swizzle_of(const brz_tile_map *map) {
    switch ((int)map->box[0] * brz_dtype_bytes(map->dtype)) {
    case 32: return BRZ_CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return BRZ_CU_TENSOR_MAP_SWIZZLE_64B;
    default: return BRZ_CU_TENSOR_MAP_SWIZZLE_128B;
    }
}

static cu_result call_encoder(const brz_tile_map *map, void *base, cu_tensor_map *encoded) {
    enum {
        INTERLEAVE = BRZ_CU_TENSOR_MAP_INTERLEAVE_NONE,
        PROMOTION = BRZ_CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        FILL = BRZ_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
    };
    static const uint32_t ones[BRZ_TILE_MAP_RANK] = {1, 1, 1, 1, 1};
    if (map->gathers)
        return brz_cu.encode_im2col(encoded, element_type(map), (uint32_t)map->rank, base,
                                    map->dims, map->stride_bytes + 1, map->lower, map->upper,
                                    map->box[0], map->box[1], map->steps, INTERLEAVE,
                                    swizzle_of(map), PROMOTION, FILL);
    return brz_cu.encode_tiled(encoded, element_type(map), (uint32_t)map->rank, base, map->dims,
                               map->stride_bytes + 1, map->box, ones, INTERLEAVE, swizzle_of(map),
                               PROMOTION, FILL);
}

static brz_status encode(const brz_tile_map *map, brz_ref base, cu_tensor_map *encoded) {
    const cu_result result = call_encoder(map, brz_ref_address(base), encoded);
    if (!result) return BRZ_OK;
    const brz_status status = brz_cuda_fail(result, "encode a tensor map");
    return brz_fail(status,
                    "%s; address 0x%" PRIx64 ", rank %d, dims %" PRIu64 " %" PRIu64 " %" PRIu64
                    ", strides %" PRIu64 " %" PRIu64 ", box %" PRIu32 " %" PRIu32 " %" PRIu32,
                    brz_last_error(), base.at, map->rank, map->dims[0], map->dims[1], map->dims[2],
                    map->stride_bytes[1], map->stride_bytes[2], map->box[0], map->box[1],
                    map->box[2]);
}

static brz_status launch_in_context(cu_stream stream, cu_function function,
                                    const brz_launch *launch) {
    void *parameters[1 + BRZ_MAX_POINTERS + BRZ_MAX_TILE_MAPS], **next = parameters;
    cu_tensor_map maps[BRZ_MAX_TILE_MAPS];
    if (launch->value_bytes) *next++ = (void *)launch->values;
    for (int i = 0; i < launch->pointer_count; i++) *next++ = (void *)&launch->pointers[i].at;
    for (int i = 0; i < launch->map_count; i++) {
        BRZ_TRY(encode(&launch->maps[i], launch->pointers[launch->pointer_count + i], &maps[i]));
        *next++ = &maps[i];
    }

    cu_launch_attribute attributes[2];
    unsigned count = 0;
    if (launch->cluster_size > 1)
        attributes[count++] = (cu_launch_attribute){BRZ_CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                                    {(unsigned)launch->cluster_size, 1, 1}};
    if (launch->starts_early)
        attributes[count++] =
            (cu_launch_attribute){BRZ_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    const cu_launch_config config = {.grid = {(unsigned)launch->groups, 1, 1},
                                     .block = {(unsigned)launch->group_size, 1, 1},
                                     .shared_bytes = (unsigned)launch->shared_bytes,
                                     .stream = stream,
                                     .attributes = count ? attributes : NULL,
                                     .attribute_count = count};
    return brz_cuda_check(brz_cu.launch(&config, function, parameters, NULL), "launch a kernel");
}

brz_status brz_cuda_launch(brz_stream *stream, void *function, const brz_launch *launch) {
    if (!launch->groups) return BRZ_OK;
    BRZ_TRY(brz_launch_check_addresses(launch));
    const bool pushed = brz_cuda_enter(stream->device);
    const brz_status status = launch_in_context(brz_cuda_handle(stream),
                                                ((const cuda_kernel *)function)->function, launch);
    brz_cuda_leave(pushed, 0);
    return status;
}
