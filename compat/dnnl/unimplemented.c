// The APIs that Brazen leaves out: graphs, micro-kernels, SYCL, thread pools and experiments.
//
// Their headers are not included, so that one body can stand for any parameters. The caller cleans
// up after a C call, which makes that safe.
#include "base.h"
#include "onednn_names.h"
#include "verbose.h"

#define AS_STUB(name)                                                                              \
    DNNL_API dnnl_status_t name(void);                                                             \
    dnnl_status_t name(void) {                                                                     \
        log_error(#name " is not implemented by Brazen, which has the primitive API only");        \
        return dnnl_unimplemented;                                                                 \
    }

EACH_UNIMPLEMENTED(AS_STUB)
#if !DNNL_EXPERIMENTAL_GROUPED_MEMORY
AS_STUB(dnnl_memory_desc_create_with_grouped_encoding)
#endif
#ifndef DNNL_EXPERIMENTAL_PROFILING
AS_STUB(dnnl_reset_profiling)
AS_STUB(dnnl_query_profiling_data)
#endif
