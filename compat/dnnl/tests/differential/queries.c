// Puts every query's answer into the transcript.
#include <inttypes.h>
#include <unistd.h>

#include "problem.h"

static void print_dims(FILE *out, const char *name, const dnnl_dim_t *dims, int count) {
    fprintf(out, " %s=", name);
    for (int i = 0; i < count; i++) fprintf(out, "%" PRId64 ",", dims[i]);
}

static void print_array(FILE *out, desc d, const char *name, dnnl_query_t what, int count) {
    const dnnl_dims_t *dims;
    if (!dnnl_memory_desc_query(d, what, &dims)) print_dims(out, name, *dims, count);
}

static int small_answer(desc d, dnnl_query_t what) {
    int answer;
    const dnnl_status_t status = dnnl_memory_desc_query_v2(d, what, 0, &answer);
    return status ? -(int)status : answer;
}

// A dim of 1 may have any stride.
static void print_layout(FILE *out, desc d, int ndims) {
    const int blocks = small_answer(d, dnnl_query_inner_nblks_s32);
    const int handles = small_answer(d, dnnl_query_num_handles_s32);
    dnnl_dim_t offset = 0, entries = -1;
    dnnl_memory_desc_query(d, dnnl_query_submemory_offset_s64, &offset);
    dnnl_memory_desc_query_v2(d, dnnl_query_nnz_s64, 0, &entries);
    fprintf(out, " kind=%d encoding=%d blocks=%d offset=%" PRId64 " nnz=%" PRId64,
            small_answer(d, dnnl_query_format_kind), small_answer(d, dnnl_query_sparse_encoding),
            blocks, offset, entries);
    for (int handle = 0; handle < handles; handle++) {
        type t = dnnl_data_type_undef;
        dnnl_memory_desc_query_v2(d, dnnl_query_data_type, handle, &t);
        fprintf(out, " %s:%zu", dnnl_dt2str(t), dnnl_memory_desc_get_size_v2(d, handle));
    }
    print_array(out, d, "padded", dnnl_query_padded_dims, ndims);
    print_array(out, d, "padded_offsets", dnnl_query_padded_offsets, ndims);
    print_array(out, d, "block_sizes", dnnl_query_inner_blks, blocks);
    print_array(out, d, "block_dims", dnnl_query_inner_idxs, blocks);
    const dnnl_dims_t *strides, *padded;
    if (dnnl_memory_desc_query(d, dnnl_query_strides, &strides)) return;
    MUST(dnnl_memory_desc_query(d, dnnl_query_padded_dims, &padded));
    dnnl_dims_t shown;
    for (int i = 0; i < ndims; i++) shown[i] = (*padded)[i] == 1 ? 0 : (*strides)[i];
    print_dims(out, "strides", shown, ndims);
}

static void print_desc(FILE *out, desc d, bool with_layout) {
    const shape s = shape_of(d);
    print_dims(out, dnnl_dt2str(type_of(d)), s.dims, s.ndims);
    if (with_layout) print_layout(out, d, s.ndims);
}

static char text[2048];
static FILE *begin_text(void) { return fmemopen(text, sizeof text, "w"); }
static void end_text(FILE *out) {
    fclose(out);
    fact("%s", text);
}

void describe_desc(const char *name, desc d, bool with_layout) {
    FILE *out = begin_text();
    fputs(name, out);
    print_desc(out, d, with_layout);
    end_text(out);
}

static void describe_parameter(const_dnnl_primitive_desc_t pd, dnnl_query_t what, int spatial) {
    union {
        int32_t small;
        int64_t large;
        const dnnl_dim_t *dims;
        const float *factors;
    } answer = {.large = 0};
    const dnnl_status_t status = dnnl_primitive_desc_query(pd, what, 0, &answer);
    const bool is_array =
        (what >= dnnl_query_strides && what <= dnnl_query_padding_r) || what == dnnl_query_kernel;
    FILE *out = begin_text();
    fprintf(out, "query %d: %s", what, dnnl_status2str(status));
    if (!status && is_array) {
        print_dims(out, "", answer.dims, spatial);
    } else if (!status && what == dnnl_query_factors) {
        for (int i = 0; i < spatial; i++) fprintf(out, " %g", answer.factors[i]);
    } else if (!status) {
        fprintf(out, " %" PRIx64, answer.large);
    }
    end_text(out);
}

static bool is_empty(desc d) { return !d || !shape_of(d).ndims; }

// A workspace is opaque, and an LRN may have one or not.
void describe_pd(const_dnnl_primitive_desc_t pd) {
    const int has_workspace =
        !is_empty(dnnl_primitive_desc_query_md(pd, dnnl_query_workspace_md, 0));
    dnnl_primitive_kind_t kind;
    MUST(dnnl_primitive_desc_query(pd, dnnl_query_primitive_kind, 0, &kind));
    fact("%s with %d tensors, workspace %d", dnnl_prim_kind2str(kind),
         dnnl_primitive_desc_query_s32(pd, dnnl_query_num_of_inputs_s32, 0) +
             dnnl_primitive_desc_query_s32(pd, dnnl_query_num_of_outputs_s32, 0) - has_workspace,
         has_workspace && kind != dnnl_lrn);

    int spatial = 0;
    FILE *out;
    for (dnnl_query_t what = dnnl_query_src_md; what <= dnnl_query_diff_dst_md; what++) {
        out = begin_text();
        fprintf(out, "descriptors %d:", what);
        for (int index = 0; index < 5; index++) {
            desc d = dnnl_primitive_desc_query_md(pd, what, index);
            if (is_empty(d)) continue;
            fprintf(out, " [%d]", index);
            print_desc(out, d, !p.layouts_differ);
            if (!index) spatial = shape_of(d).ndims - 2;
        }
        end_text(out);
    }
    describe_parameter(pd, dnnl_query_prop_kind, spatial);
    for (dnnl_query_t what = dnnl_query_strides; what <= dnnl_query_group_size_s64; what++)
        describe_parameter(pd, what, spatial);
}

// The latest "exec" line, but for the engine, the implementation, the time, and layouts that may
// differ.
void describe_log(void) {
    static char log[1 << 16];
    fflush(stdout);
    const ssize_t size = pread(STDOUT_FILENO, log, sizeof log - 1, 0);
    log[size < 0 ? 0 : size] = 0;
    rewind(stdout);
    if (ftruncate(STDOUT_FILENO, 0)) MUST(dnnl_runtime_error);
    char *line = strstr(log, "onednn_verbose,v1,primitive,exec,");
    enum { ENGINE = 4, IMPLEMENTATION = 6, TENSORS = 8, TIME = 12 };
    FILE *out = begin_text();
    fputs("log:", out);
    for (int field = 0; line && field < TIME; field++) {
        const char *content = strsep(&line, ",");
        const bool is_free = field == TENSORS && (p.layouts_differ || p.has_unit_dims);
        if (field > ENGINE && field != IMPLEMENTATION && !is_free) fprintf(out, ",%s", content);
    }
    end_text(out);
}
