// Holds our declarations of HIP and hipRTC against AMD's headers.
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <hip/hiprtc.h>

#include "harness.h"
#include "runtime/hip/declarations.h"

static void expect(bool same, const char *what) { EXPECT(same, "mismatch: %s", what); }

#define SAME_VALUE(name, value) expect((name) == (value), #name);
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SAME_FUNCTION(field, symbol, parameters)                                                   \
    expect(__builtin_types_compatible_p(__typeof__(symbol), hip_result parameters), #symbol);
// NOLINTEND(bugprone-macro-parentheses)

int main(void) {
    BRZ_HIP_CONSTANTS(SAME_VALUE)
    BRZ_HIP_SYMBOLS(SAME_FUNCTION)
    BRZ_HIPRTC_SYMBOLS(SAME_FUNCTION)
    expect((uintptr_t)hipStreamPerThread == BRZ_HIP_STREAM_PER_THREAD, "hipStreamPerThread");
    expect(sizeof(hipDeviceProp_t) <= BRZ_HIP_PROPERTIES_BYTES, "hipDeviceProp_t");
    expect(offsetof(hipDeviceProp_t, gcnArchName) ==
               (HIP_VERSION_MAJOR < 6 ? BRZ_HIP_5_ARCHITECTURE_AT : BRZ_HIP_6_ARCHITECTURE_AT),
           "gcnArchName");
    return test_finish();
}
