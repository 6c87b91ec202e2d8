// What oneDNN exports for its own test programs, though none of its headers declares it.
#pragma once

#include <oneapi/dnnl/dnnl.h>

// `tag` is a tag's canonical name, such as "aBcd16b", whether or not the enum has it.
DNNL_API dnnl_status_t dnnl_memory_desc_create_with_string_tag(dnnl_memory_desc_t *result,
                                                               int ndims, const dnnl_dims_t dims,
                                                               dnnl_data_type_t type,
                                                               const char *tag);
DNNL_API dnnl_status_t dnnl_memory_desc_set_data_type(dnnl_memory_desc_t desc,
                                                      dnnl_data_type_t type);
DNNL_API dnnl_status_t dnnl_impl_zero_pad(const_dnnl_memory_t memory, dnnl_stream_t stream);
