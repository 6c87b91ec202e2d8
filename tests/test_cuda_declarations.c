// Holds our declarations of CUDA and NVRTC against NVIDIA's headers.
#include <string.h>

#include "harness.h"

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cuda.h>
#include <nvrtc.h>

#include "runtime/cuda/declarations.h"

static void expect(bool same, const char *what) { EXPECT(same, "mismatch: %s", what); }

#define SAME_SIZE(ours, theirs)                                                                    \
    expect(sizeof(ours) == sizeof(theirs) && _Alignof(ours) >= _Alignof(theirs), #theirs);
#define SAME_FIELD(ours, our_field, theirs, their_field)                                           \
    expect(offsetof(ours, our_field) == offsetof(theirs, their_field), #their_field);

static void test_layouts(void) {
    SAME_SIZE(cu_uuid, CUuuid)
    SAME_SIZE(cu_tensor_map, CUtensorMap)
    SAME_SIZE(cu_launch_attribute, CUlaunchAttribute)
    SAME_FIELD(cu_launch_attribute, id, CUlaunchAttribute, id)
    SAME_FIELD(cu_launch_attribute, value[0], CUlaunchAttribute, value.clusterDim.x)
    SAME_FIELD(cu_launch_attribute, value[2], CUlaunchAttribute, value.clusterDim.z)
    SAME_FIELD(cu_launch_attribute, value[0], CUlaunchAttribute,
               value.programmaticStreamSerializationAllowed)
    SAME_SIZE(cu_launch_config, CUlaunchConfig)
    SAME_FIELD(cu_launch_config, grid, CUlaunchConfig, gridDimX)
    SAME_FIELD(cu_launch_config, block, CUlaunchConfig, blockDimX)
    SAME_FIELD(cu_launch_config, shared_bytes, CUlaunchConfig, sharedMemBytes)
    SAME_FIELD(cu_launch_config, stream, CUlaunchConfig, hStream)
    SAME_FIELD(cu_launch_config, attributes, CUlaunchConfig, attrs)
    SAME_FIELD(cu_launch_config, attribute_count, CUlaunchConfig, numAttrs)
    SAME_SIZE(cu_pool_properties, CUmemPoolProps)
    SAME_FIELD(cu_pool_properties, allocation_type, CUmemPoolProps, allocType)
    SAME_FIELD(cu_pool_properties, handle_types, CUmemPoolProps, handleTypes)
    SAME_FIELD(cu_pool_properties, location_type, CUmemPoolProps, location.type)
    SAME_FIELD(cu_pool_properties, location_id, CUmemPoolProps, location.id)
    expect((uintptr_t)CU_STREAM_PER_THREAD == BRZ_CU_STREAM_PER_THREAD, "CU_STREAM_PER_THREAD");
}

// With the layouts shown equal, signatures are compared in NVIDIA's own struct types.
#define cu_uuid CUuuid
#define cu_tensor_map CUtensorMap
#define cu_launch_config CUlaunchConfig
#define cu_pool_properties CUmemPoolProps

#define EXPANDED(name) #name
#define SAME_VALUE(name, value) expect((name) == (value), #name);
// The header renames a function that has a later version. Only cuEventElapsedTime's may be passed
// over, since drivers before 12.8 lack it.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SAME_FUNCTION(field, symbol, parameters)                                                   \
    expect(__builtin_types_compatible_p(__typeof__(symbol), cu_result parameters), #symbol);       \
    expect(!strcmp(#symbol, EXPANDED(symbol)) || !strcmp(#symbol, "cuEventElapsedTime"),           \
           #symbol " is superseded");
// NOLINTEND(bugprone-macro-parentheses)

int main(void) {
    test_layouts();
    BRZ_CUDA_CONSTANTS(SAME_VALUE)
    BRZ_CUDA_SYMBOLS(SAME_FUNCTION)
    BRZ_NVRTC_SYMBOLS(SAME_FUNCTION)
    return test_finish();
}
#else
int main(void) {
    test_skip("cuda.h and nvrtc.h are not under CUDA_HOME or /usr/local/cuda");
    return test_finish();
}
#endif
