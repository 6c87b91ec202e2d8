// --matmul describes three primitives: the plain one, the grouped one and the sparse one.
#pragma once

#include "driver.h"

typedef enum encoding { ENCODING_DENSE, ENCODING_CSR, ENCODING_COO, ENCODING_PACKED } encoding;

typedef struct encoding_spec {
    encoding form;
    float sparsity; // the share of zeros
} encoding_spec;

typedef struct grouping {
    bool is_present, over_k, is_even;
    int64_t count;
    int32_t ends[MAX_GROUPS];
} grouping;

typedef struct matmul_settings {
    attributes attributes;
    tensor_spec src, weights, bias, dst;
    dim_mask dynamic_src, dynamic_weights;
    encoding_spec encodings[3];
    grouping groups;
} matmul_settings;

brz_status parse_encoding(const char *text, void *value); // encoding_spec
brz_status parse_grouping(const char *text, void *value); // grouping

// `shapes` are those of src and weights, and then of dst where it is a plain product's.
brz_status describe_grouped_matmul(const matmul_settings *s, const dim_list shapes[2], problem *p);
void describe_sparse_matmul(const matmul_settings *s, const dim_list shapes[3], problem *p);
