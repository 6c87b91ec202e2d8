// Layout tags, and the tensors that they describe.
#pragma once

#include "values.h"

// A tag in its plain spelling: aliases such as nchw are already letters from a.
typedef struct layout_tag {
    brz_layout layout;            // BRZ_STRIDED, BRZ_ANY or BRZ_HOST_SCALAR
    char order[BRZ_MAX_RANK + 2]; // lower case, outermost first, perhaps with an x
    int block_count;
    brz_block blocks[BRZ_MAX_BLOCKS];
} layout_tag;

static const layout_tag ROW_MAJOR = {.layout = BRZ_STRIDED, .order = "abx"};

// All that options say about one tensor.
typedef struct tensor_spec {
    brz_dtype dtype;
    layout_tag tag;
    dim_list strides; // if given, they replace the tag's order and keep its blocks
    dim_mask mask;    // for tensors that take their dims from dst
} tensor_spec;

brz_status parse_tag(const char *text, void *value); // layout_tag

// Reads DT, MASK, TAG and STRIDES, of which any may be empty and keep the spec's value.
brz_status parse_spec(const char *const parts[4], tensor_spec *spec);

brz_status layout_tensor(const tensor_spec *spec, const dim_list *dims, brz_tensor *tensor);

// Hides the dims in `mask`, and the strides that depend on them, until run time.
brz_tensor with_dynamic_dims(const brz_tensor *tensor, uint32_t mask);
